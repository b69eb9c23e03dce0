/* What the `main` procedure of a mapped program calls. Only a CPU has it. See docs/mapped-programs.md. */
#ifndef CODIR_HOST_H
#define CODIR_HOST_H

/* Added to a kernel's number, these ask that it be started while host code goes on, and wait for it after that. */
enum { CODIR_HOST_START = 1 << 16, CODIR_HOST_WAIT = 2 << 16 };

/* The number of the kernel that host code waits for, and each argument's address. It is -1 at the end. */
typedef struct {
    int kernel;
    const void *const *arguments;
} codir_host_request;

/* Runs the host code until it calls a kernel, or has exited with `status`. The first call starts it, with
 * `bytes` of strings as its arguments. `tallies` gets the calls and nanoseconds of each of the `kernels`. */
codir_host_request codir_host_resume(
    const char *words, int bytes, int *status, unsigned long long *tallies, int kernels);

#endif
