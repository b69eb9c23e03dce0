/* All that C made from an OpenMP program or an ordinary function needs. */
#ifndef CODIR_OMP_H
#define CODIR_OMP_H

#include <codir_omp_loops.h>
#include <codir_omp_tasks.h>
#include <codir_omp_teams.h>

/* `main`'s `argv`, from `bytes` of strings that follow each other. */
CODIR_LIBRARY char **codir_omp_begin_main(const char *name, const char *words, int bytes, int *count)
{
    *count = 1;
    for (int at = 0; at < bytes; at++)
        *count += !words[at];
    __SIZE_TYPE__ first = __builtin_strlen(name) + 1, pointers = (__SIZE_TYPE__)*count + 1;
    char **list = codir_take_memory(pointers * sizeof *list + first + (__SIZE_TYPE__)bytes);
    char *text = (char *)(list + pointers);
    __builtin_memcpy(text, name, first);
    if (bytes)
        __builtin_memcpy(text + first, words, (__SIZE_TYPE__)bytes);
    for (int index = 0; index < *count; index++, text += __builtin_strlen(text) + 1)
        list[index] = text;
    list[*count] = 0;
    return list;
}

#ifdef __linux__
extern char **codir_omp_environment __asm__("environ");
void codir_omp_finalize(void *) __asm__("__cxa_finalize");
int codir_omp_flush(void *) __asm__("fflush");

/* What `exit` does, short of ending the process. */
CODIR_LIBRARY void codir_omp_end_main(void)
{
    codir_omp_finalize(0);
    codir_omp_flush(0);
}
#else
static char *codir_omp_environment[1] __attribute__((unused));
CODIR_LIBRARY void codir_omp_end_main(void) {}
#endif

#endif
