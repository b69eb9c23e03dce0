/* The barrier, the slow sides of a core's lock, and the way from inline code to a slow path. */
#include "scheduler.h"

/* Returns when `parties` cores have called it. It can be used again at once. */
void codir_barrier_wait(struct barrier *barrier, unsigned parties)
{
    uint32_t round = PEEK(barrier->round);
    if (word_add(&barrier->arrived, 1) == parties - 1) {
        word_swap(&barrier->arrived, 0);
        word_swap(&barrier->round, !round);
    }
    while (PEEK(barrier->round) == round)
        ;
    __asm__ volatile("" : : : "memory");
}

#define FOR_EACH_KEPT(instruction)                                \
    ".set .Lplace, 0\n"                                           \
    ".irp r, t0,ra,t4,t5,t6,a0,a1,a2,a3,a4,a5,a6,a7\n"            \
    instruction " \\r, .Lplace(sp)\n"                             \
    ".set .Lplace, .Lplace + 4\n"                                 \
    ".endr\n"

/* The rest of every STUB: calls t3 with t1 and t2, and returns through t0 with the result in t1. */
HOT __attribute__((naked)) void codir_call_keeping(void)
{
    __asm__(FOR_EACH_KEPT("sw")
            "mv a0, t1\n"
            "mv a1, t2\n"
            "jalr t3\n"
            "mv t1, a0\n"
            FOR_EACH_KEPT("lw")
            "lw t3, 60(sp)\n"
            "addi sp, sp, 64\n"
            "jr t0");
}

/* The core gives way to the visitor that it met. New ones hold back, so that they cannot starve it. */
HOT void codir_await_visitor(void)
{
    codir_self->impatient = 1;
    do {
        codir_self->inside = 0;
        while (codir_self->visitor)
            ;
        codir_self->inside = 1;
    } while (codir_self->visitor);
    codir_self->impatient = 0;
}
STUB(codir_await_visitor)

HOT void codir_lock(codir_worker *worker)
{
    if (worker == codir_self)
        codir_enter(0);
    else
        while (!try_visit(worker))
            ;
}
