/* Clocks that read the same in every trial, so that a program may print times or take its seed from them. */
#define _GNU_SOURCE
#include <link.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/times.h>
#include <time.h>
#include <unistd.h>

enum { EPOCH = 1700000000 };

static long long readings;
static uintptr_t runtime_start, runtime_end;
static int (*real_clock_gettime)(clockid_t, struct timespec *);

void *demac_next(const char *name);

static int find_program(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; part++)
        if (part->p_type == PT_LOAD && part->p_flags & PF_X) {
            runtime_start = object->dlpi_addr + part->p_vaddr;
            runtime_end = runtime_start + part->p_memsz;
        }
    return 1;
}

/* In a mapped program the executable is demac's runtime, which needs the true time. */
__attribute__((constructor)) static void spare_runtime(int count, char **words)
{
    if (count > 0 && !strcmp(words[0], "demac-cpu")) {
        dl_iterate_phdr(find_program, NULL);
        real_clock_gettime = demac_next("clock_gettime");
    }
}

/* Each reading is a millisecond after the last. */
static long long milliseconds(void)
{
    return __atomic_add_fetch(&readings, 1, __ATOMIC_RELAXED);
}

int clock_gettime(clockid_t clock, struct timespec *now)
{
    uintptr_t caller = (uintptr_t)__builtin_return_address(0);
    if (caller >= runtime_start && caller < runtime_end)
        return real_clock_gettime(clock, now);
    long long passed = milliseconds();
    *now = (struct timespec){passed / 1000 + (clock == CLOCK_REALTIME ? EPOCH : 0), passed % 1000 * 1000000};
    return 0;
}

int timespec_get(struct timespec *now, int base)
{
    long long passed = milliseconds();
    *now = (struct timespec){EPOCH + passed / 1000, passed % 1000 * 1000000};
    return base;
}

int gettimeofday(struct timeval *now, void *zone)
{
    long long passed = milliseconds();
    (void)zone;
    *now = (struct timeval){EPOCH + passed / 1000, passed % 1000 * 1000};
    return 0;
}

time_t time(time_t *now)
{
    time_t seconds = EPOCH + milliseconds() / 1000;
    return now ? *now = seconds : seconds;
}

clock_t clock(void)
{
    return milliseconds() * (CLOCKS_PER_SEC / 1000);
}

clock_t times(struct tms *used)
{
    *used = (struct tms){.tms_utime = milliseconds() / 10};
    return used->tms_utime;
}

int getrusage(__rusage_who_t who, struct rusage *used)
{
    long long passed = milliseconds();
    (void)who;
    *used = (struct rusage){.ru_utime = {passed / 1000, passed % 1000 * 1000}};
    return 0;
}
