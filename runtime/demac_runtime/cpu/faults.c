/* Every way in which a program can fail becomes one event that names the task. The process then ends. */
#include "runtime.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

enum { HANDLER_STACK_BYTES = 128 * KB, FLUSH_ATTEMPTS = 100 };

static __thread uintptr_t guard_begin, guard_end, stack_end;
static pthread_key_t thread_end;
static pid_t program;
codir_task codir_host_task;

int codir_task_index(codir_task task)
{
    for (int index = 0; index < codir_task_count; index++)
        if (codir_tasks[index] == task)
            return index;
    return -1;
}

/* It gives up if another thread keeps the stream's lock, because that thread may never run again. */
void codir_flush_printed(void)
{
    for (int attempt = 0; attempt < FLUSH_ATTEMPTS; attempt++) {
        if (ftrylockfile(stdout) == 0) {
            fflush_unlocked(stdout);
            funlockfile(stdout);
            return;
        }
        nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
    }
}

void codir_report(struct message event, const char *first, const char *second)
{
    static atomic_flag taken = ATOMIC_FLAG_INIT;
    static __thread struct message reporting;
    if (reporting.kind) {
        /* The program has damaged the stream too. Its first fault is the one that matters. */
        codir_send_event(reporting, "", "");
        _exit(1);
    }
    while (atomic_flag_test_and_set(&taken))
        nanosleep(&(struct timespec){.tv_sec = 1}, NULL);
    reporting = event;
    codir_flush_printed();
    codir_send_event(event, first, second);
    _exit(1);
}

static struct message fault_in(codir_task task, enum fault fault, int64_t detail)
{
    task = task || codir_self.name ? task : codir_host_task;
    return (struct message){EVENT_FAULT, {fault, detail, codir_task_index(task)}};
}

void codir_fault(enum fault fault, int64_t detail)
{
    codir_report(fault_in(codir_self.running, fault, detail), "", "");
}

void codir_fail(enum codir_failure failure, long detail) { codir_fault((enum fault)failure, detail); }

void codir_exhausted(enum fault purpose, uint64_t needed, uint64_t available)
{
    int task = codir_task_index(codir_self.running);
    codir_report((struct message){EVENT_EXHAUSTED, {purpose, (int64_t)needed, task, (int64_t)available}}, "", "");
}

/* The detail says whether the slot's frame had been released. */
void codir_overrun(codir_counter *slot)
{
    if (slot->head.kind != CODIR_SLOT || codir_task_index(slot->head.task) < 0)
        codir_fault(FAULT_BAD_SLOT, (int64_t)(uintptr_t)slot);
    codir_report(fault_in(slot->head.task, FAULT_SLOT_OVERRUN, slot->frame->count == 0), "", "");
}

void codir_overrun_of(codir_task codelet) { codir_report(fault_in(codelet, FAULT_SLOT_OVERRUN, 0), "", ""); }

/* Takes the place of glibc's, which would print the text and abort. */
_Noreturn void __assert_fail(const char *text, const char *file, unsigned line, const char *function)
{
    (void)function;
    codir_report(fault_in(codir_self.running, FAULT_ASSERTION, line), text, file);
}

#if !defined __x86_64__
/* ARM has no trap for it, so the compiler tests each divisor and calls this. */
_Noreturn void __ubsan_handle_divrem_overflow_minimal_abort(void) { codir_fault(FAULT_DIVISION, 0); }
#endif

static uintptr_t program_counter(const ucontext_t *context)
{
#if defined __x86_64__
    return (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
#elif defined __aarch64__
    return context->uc_mcontext.pc;
#else
    return context->uc_mcontext.arm_pc;
#endif
}

/* Code for ARMv7 has no stack probes, so a large array can take the stack pointer past the guard. */
static bool has_left_stack(const ucontext_t *context)
{
#if defined __arm__
    return stack_end && !codir_is_on_stack(context->uc_mcontext.arm_sp);
#else
    (void)context;
    return false;
#endif
}

static void on_signal(int number, siginfo_t *information, void *context)
{
    uintptr_t address = (uintptr_t)information->si_addr;
    if (number == SIGABRT)
        codir_fault(FAULT_ABORT, 0);
    if (number == SIGFPE)
        codir_fault(FAULT_DIVISION, 0);
    if (number == SIGILL || number == SIGTRAP)
        codir_fault(FAULT_ILLEGAL_INSTRUCTION, 0);
    if ((guard_begin <= address && address < guard_end) || has_left_stack(context))
        codir_fault(FAULT_STACK_OVERFLOW, 0);
    /* The first thing that an operation reads of a slot is its owner. */
    size_t owner = offsetof(codir_head, owner);
    if (codir_self.inside)
        codir_fault(FAULT_BAD_SLOT, (int64_t)(address < owner ? address : address - owner));
    if (address == program_counter(context))
        codir_fault(FAULT_BAD_JUMP, (int64_t)address);
    if (number == SIGBUS && information->si_code == BUS_ADRALN)
        codir_fault(FAULT_MISALIGNED, (int64_t)address);
    /* x86-64 does not tell an address that lies outside its address space. */
    codir_fault(FAULT_BAD_ADDRESS, information->si_code == SI_KERNEL ? -1 : (int64_t)address);
}

static void on_exit_call(int status, void *unused)
{
    (void)unused;
    if (getpid() != program)
        return;
    /* For a `main` this is the end of the run, so the host gets its counts and its files are written. */
    struct message event = fault_in(codir_self.running, FAULT_EXIT, status);
    codir_add_up(event.words + 3, event.words + 4);
    fflush(NULL);
    codir_report(event, "", "");
}

static void on_thread_end(void *unused) { on_exit_call(0, unused); }

void codir_catch_faults(void)
{
    static const int numbers[] = {SIGSEGV, SIGBUS, SIGILL, SIGTRAP, SIGFPE, SIGABRT};
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER};
    for (size_t index = 0; index < sizeof numbers / sizeof *numbers; index++)
        sigaction(numbers[index], &action, NULL);
    program = getpid();
    on_exit(on_exit_call, NULL);
    pthread_key_create(&thread_end, on_thread_end);
}

bool codir_is_on_stack(uintptr_t address) { return guard_end <= address && address < stack_end; }

void codir_watch_thread(const char *stack_guard, size_t guard_size, size_t stack_size)
{
    guard_begin = (uintptr_t)stack_guard;
    guard_end = guard_begin + guard_size;
    stack_end = guard_end + stack_size;
    stack_t stack = {.ss_size = HANDLER_STACK_BYTES};
    stack.ss_sp = mmap(NULL, stack.ss_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (stack.ss_sp == MAP_FAILED)
        codir_refused(FAULT_STACK_OVERFLOW, stack.ss_size);
    sigaltstack(&stack, NULL);
    pthread_setspecific(thread_end, &codir_self);

    /* The signal that the host has died is for the main thread. Here it would cut a codelet's sleep short. */
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGHUP);
    pthread_sigmask(SIG_SETMASK, &blocked, NULL);
}
