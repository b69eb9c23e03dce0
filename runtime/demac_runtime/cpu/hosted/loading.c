/* Host code from its loading to its exit. It is a library of its own, so its names clash with none of ours. */
#include "hosted.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

enum { EXECUTABLE_FILE = 0x10 }; /* MFD_EXEC, which kernels before 6.3 reject and hardened later ones require */

static char path[32];
static int word_count;
static char **word_list;
static void *library;
static pid_t process;

static void need(bool succeeded)
{
    if (!succeeded)
        codir_host_failed("the host code cannot be loaded: ", strerror(errno));
}

static void list_words(char *text, size_t bytes)
{
    for (size_t at = 0; at < bytes; at++)
        word_count += !text[at];
    need((word_list = calloc((size_t)word_count + 1, sizeof *word_list)));
    for (int index = 0; index < word_count; index++, text += strlen(text) + 1)
        word_list[index] = text;
}

struct appendix codir_open_host(const char *words, int bytes)
{
    struct appendix appendix;
    int program = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    need(program >= 0);
    off_t at = lseek(program, -(off_t)sizeof appendix, SEEK_END);
    need(read(program, &appendix, sizeof appendix) == sizeof appendix);

    size_t named = (size_t)appendix.name_bytes;
    char *text = calloc(named + 1 + (size_t)bytes, 1);
    at -= (off_t)named;
    need(text && pread(program, text, named, at) == (ssize_t)named);
    if (bytes)
        memcpy(text + named + 1, words, (size_t)bytes);
    list_words(text, named + 1 + (size_t)bytes);

    int copy = memfd_create("demac-host", MFD_CLOEXEC | EXECUTABLE_FILE);
    need(copy >= 0 || (copy = memfd_create("demac-host", MFD_CLOEXEC)) >= 0);
    for (off_t from = at - (off_t)appendix.library_bytes; from < at;)
        need(sendfile(copy, program, &from, (size_t)(at - from)) > 0);
    close(program);
    snprintf(path, sizeof path, "/proc/self/fd/%d", copy);
    return appendix;
}

/* The loader would call these last of all, and the process does not get that far. */
static void call_destructors(void)
{
    struct link_map *map;
    if (!library || dlinfo(library, RTLD_DI_LINKMAP, &map) != 0)
        return;
    void (**functions)(void) = NULL;
    size_t count = 0;
    for (const ElfW(Dyn) *entry = map->l_ld; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_FINI_ARRAY)
            functions = (void (**)(void))(map->l_addr + entry->d_un.d_ptr);
        if (entry->d_tag == DT_FINI_ARRAYSZ)
            count = entry->d_un.d_val / sizeof *functions;
    }
    while (functions && count > 0)
        functions[--count]();
}

/* It was registered before the program's own handlers, so it follows them. */
static void on_host_exit(int status, void *unused)
{
    (void)unused;
    if (getpid() != process)
        return;
    call_destructors();
    fflush(NULL);
    codir_host_exited(status);
}

/* After `pthread_exit` in `main`, a program lasts as long as its other threads. */
static void outlast_threads(void *unused)
{
    (void)unused;
    enum { OWN_LINKS = 2, THIS_THREAD = 1 };
    struct stat tasks;
    while (getpid() == process && stat("/proc/self/task", &tasks) == 0
        && (int)tasks.st_nlink > OWN_LINKS + THIS_THREAD + codir_worker_count)
        usleep(1000);
    exit(0);
}

void codir_run_host(void)
{
    process = getpid();
    on_exit(on_host_exit, NULL);
    library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    int (*start)(int, char **, char **) = library ? dlsym(library, "codir_host_main") : NULL;
    if (!start)
        codir_host_failed("the host code cannot be loaded: ", dlerror());
    int status;
    pthread_cleanup_push(outlast_threads, NULL);
    errno = 0;
    status = start(word_count, word_list, environ);
    pthread_cleanup_pop(false);
    exit(status);
}
