/* Switching between a worker and host code without a system call, which `swapcontext` makes each way. */
#include "hosted.h"

#if defined __x86_64__
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { HAS_WRFSBASE = 2, SET_FS = 0x1002, FIRST_MXCSR = 0x1F80, FIRST_X87_CONTROL = 0x37F };

/* What lies at the top of a stack that is not in use. */
struct saved {
    uint32_t mxcsr, x87_control;
    uint64_t registers[6];
    void (*resume)(void);
};

static struct saved *fiber, *worker;
static void *fiber_pointer;
static bool is_unprivileged;

void codir_switch_stacks(struct saved **from, struct saved *to);
__asm__(".pushsection .text\n"
        "codir_switch_stacks:\n"
        "    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "    sub $8, %rsp; stmxcsr (%rsp); fnstcw 4(%rsp)\n"
        "    mov %rsp, (%rdi); mov %rsi, %rsp\n"
        "    ldmxcsr (%rsp); fldcw 4(%rsp); add $8, %rsp\n"
        "    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "    ret\n"
        ".popsection");

static void set_thread_pointer(void *pointer)
{
    if (is_unprivileged)
        __asm__ volatile("wrfsbase %0" ::"r"(pointer) : "memory");
    else
        syscall(SYS_arch_prctl, SET_FS, pointer);
}

bool codir_make_fiber(char *stack_end)
{
    is_unprivileged = getauxval(AT_HWCAP2) & HAS_WRFSBASE;
    fiber_pointer = __builtin_thread_pointer();
    /* Above it is a return address of zero, at which unwinding stops. */
    fiber = (struct saved *)(stack_end - sizeof(void *)) - 1;
    *fiber = (struct saved){FIRST_MXCSR, FIRST_X87_CONTROL, {0}, codir_run_host};
    return true;
}

void codir_enter_fiber(void)
{
    void *own = __builtin_thread_pointer();
    set_thread_pointer(fiber_pointer);
    codir_switch_stacks(&worker, fiber);
    set_thread_pointer(own);
}

void codir_leave_fiber(void) { codir_switch_stacks(&fiber, worker); }
#else
/* Elsewhere host code always keeps its thread. */
bool codir_make_fiber(char *stack_end)
{
    (void)stack_end;
    return false;
}

void codir_enter_fiber(void) { __builtin_trap(); }
void codir_leave_fiber(void) { __builtin_trap(); }
#endif
