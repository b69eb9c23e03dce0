/* What the files that run a mapped program's host code share. */
#ifndef CODIR_HOSTED_H
#define CODIR_HOSTED_H

#include "../runtime.h"

#include <codir_host.h>

/* loading.c. The executable ends with the host code as a shared library, the program's name, and this. Keep in
 * step with demac_compiler/hosted/images.py. */
struct appendix {
    uint64_t library_bytes, name_bytes, needs_thread;
};
struct appendix codir_open_host(const char *words, int bytes);
_Noreturn void codir_run_host(void);

/* fiber.c. It has the thread-local variables of the thread that makes it, if the architecture has fibers. */
bool codir_make_fiber(char *stack_end);
void codir_enter_fiber(void);
void codir_leave_fiber(void);

/* turns.c */
_Noreturn void codir_host_failed(const char *cause, const char *detail);
void codir_host_exited(int status);

#endif
