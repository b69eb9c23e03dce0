/* Totals for each timer of a profiled program, which go to the file $DEMAC_PROFILE as it ends. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* The first is the whole program's, whose `turns` are nanoseconds. */
struct total {
    uint64_t entries, turns, ticks;
};

struct open_timer {
    uint64_t depth, start;
};

/* The modelled host's cycles, in quarters. */
__thread unsigned long long demac_quarters;

static struct total *totals;
static int count, is_modelled;
static pid_t process;
static uint64_t first_tick, first_nanosecond;
static __thread struct open_timer *timers;

/* The library's clocks stand still in a trial. */
static uint64_t nanoseconds(void)
{
    struct timespec now;
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000ull + now.tv_nsec;
}

static inline uint64_t ticks(void)
{
    if (is_modelled)
        return demac_quarters;
#if defined __x86_64__
    return __builtin_ia32_rdtsc();
#elif defined __aarch64__
    uint64_t now;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(now));
    return now;
#else
    return nanoseconds();
#endif
}

__attribute__((constructor(101))) static void begin(void)
{
    int file = syscall(SYS_openat, AT_FDCWD, getenv("DEMAC_PROFILE"), O_RDWR);
    off_t bytes = lseek(file, 0, SEEK_END);
    totals = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (totals == MAP_FAILED)
        abort();
    close(file);
    count = bytes / sizeof *totals;
    is_modelled = getenv("DEMAC_MODELLED") != NULL;
    process = getpid();
    first_nanosecond = nanoseconds();
    first_tick = ticks();
}

void demac_enter(int number)
{
    if (!timers && !(timers = calloc(count, sizeof *timers)))
        abort();
    totals[number].entries++;
    if (!timers[number].depth++)
        timers[number].start = ticks();
}

/* In a recursion, only the outermost run has its time counted. */
void demac_leave(int number, unsigned long long turns)
{
    totals[number].turns += turns;
    if (!--timers[number].depth)
        totals[number].ticks += ticks() - timers[number].start;
}

__attribute__((destructor(101))) static void end(void)
{
    if (getpid() != process)
        return;
    for (int number = 1; timers && number < count; number++)
        if (timers[number].depth) {
            timers[number].depth = 1;
            demac_leave(number, 0);
        }
    totals[0] = (struct total){1, nanoseconds() - first_nanosecond, ticks() - first_tick};
}
