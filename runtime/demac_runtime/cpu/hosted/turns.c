/* Host code and the codelet `resume` take turns.
 *
 * Host code is a fiber, which the worker that fires `resume` switches to. Any worker may, so the fiber borrows the
 * thread pointer of a thread that only sleeps: errno, thread-local variables and C++'s exceptions are that thread's.
 * A program with threads of its own could wait for one on the only worker, and a signal mask would not follow the
 * fiber. There the thread itself runs the host code, and `resume` sleeps until any thread calls a kernel. */
#include "hosted.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

enum { STACK_BYTES = 64 * MB, GUARD_BYTES = MB, EXITED = -1 };

static char *guard;
static bool has_begun, is_threaded, is_fork;
static __thread bool is_host;

static pthread_mutex_t one_call = PTHREAD_MUTEX_INITIALIZER;
static sem_t lent, asked, answered;
static codir_host_request request;
static int exit_status;

void codir_host_failed(const char *cause, const char *detail)
{
    codir_report((struct message){.kind = EVENT_REFUSED}, cause, detail);
}

static void wait_for(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0) {
    }
}

static void *lend_thread(void *unused)
{
    (void)unused;
    codir_watch_thread(guard, GUARD_BYTES, STACK_BYTES);
    is_host = true;
    is_threaded = is_threaded || !codir_make_fiber(guard + GUARD_BYTES + STACK_BYTES);
    if (is_threaded) {
        ucontext_t context;
        getcontext(&context);
        context.uc_stack = (stack_t){.ss_sp = guard + GUARD_BYTES, .ss_size = STACK_BYTES};
        context.uc_link = NULL;
        makecontext(&context, codir_run_host, 0);
        sem_post(&lent);
        setcontext(&context);
    }
    /* From here on it must leave its own variables alone, so no handler may run on it. */
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    sem_post(&lent);
    for (;;)
        syscall(SYS_ppoll, NULL, 0, NULL, NULL, 0);
    return NULL;
}

static void note_fork(void) { is_fork = true; }

static void begin(const char *words, int bytes)
{
    is_threaded = codir_open_host(words, bytes).needs_thread;
    codir_host_task = codir_self.running;
    sem_init(&lent, 0, 0);
    sem_init(&asked, 0, 0);
    sem_init(&answered, 0, 0);
    pthread_atfork(NULL, NULL, note_fork);

    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK;
    guard = mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_NONE, flags, -1, 0);
    if (guard == MAP_FAILED || mprotect(guard + GUARD_BYTES, STACK_BYTES, PROT_READ | PROT_WRITE) != 0)
        codir_refused(FAULT_STACK_OVERFLOW, STACK_BYTES);

    pthread_t thread;
    if (pthread_create(&thread, NULL, lend_thread, NULL) != 0)
        codir_refused(FAULT_STACK_OVERFLOW, STACK_BYTES);
    wait_for(&lent);
}

codir_host_request codir_host_resume(
    const char *words, int bytes, int *status, unsigned long long *tallies, int kernels)
{
    static uint64_t called;
    if (!has_begun) {
        has_begun = true;
        begin(words, bytes);
    } else if (request.kernel == EXITED) {
        codir_host_failed("the host code has exited, so it cannot be resumed", "");
    } else {
        tallies[2 * (request.kernel % CODIR_HOST_START) + 1] += codir_nanoseconds() - called;
        if (is_threaded)
            sem_post(&answered);
    }
    if (is_threaded)
        wait_for(&asked);
    else
        codir_enter_fiber();

    if (request.kernel == EXITED) {
        *status = exit_status;
        return request;
    }
    if (request.kernel < 0 || request.kernel % CODIR_HOST_START >= kernels)
        codir_host_failed("the host code calls a kernel that main.c does not have", "");
    called = codir_nanoseconds();
    if (request.kernel >= CODIR_HOST_WAIT)
        return request;
    tallies[2 * (request.kernel % CODIR_HOST_START)]++;
    /* With no worker left, the invoke that follows stays unstarted, for the host to export. */
    if (codir_exports_kernels)
        codir_share(0);
    return request;
}

static bool can_wait(void) { return is_threaded ? !codir_self.name : is_host; }

static void take_turn(codir_host_request next)
{
    if (!is_threaded) {
        request = next;
        codir_leave_fiber();
        return;
    }
    int error = errno, cancelling;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancelling);
    pthread_mutex_lock(&one_call);
    request = next;
    sem_post(&asked);
    wait_for(&answered);
    pthread_mutex_unlock(&one_call);
    pthread_setcancelstate(cancelling, NULL);
    errno = error;
}

/* The library finds this by name. */
void codir_host_enter(int kernel, const void *const *arguments)
{
    if (is_fork)
        codir_host_failed("a kernel was called in a child of `fork`, which has no workers", "");
    if (!can_wait())
        codir_host_failed("a kernel was called on a thread that the program's own sources did not start", "");
    take_turn((codir_host_request){kernel, arguments});
}

/* Where it cannot wait, as in a kernel, the exit goes on and ends the run like that of any `main`. */
void codir_host_exited(int status)
{
    exit_status = status;
    if (can_wait())
        take_turn((codir_host_request){EXITED, NULL});
}
