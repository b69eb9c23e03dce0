/* Programs whose counters can be worked out by hand. */
#include <codir.h>

/* A turn is 15 instructions and a taken branch: 16 cycles. */
#pragma codir tp
void spin(int turns, codir_slot done)
{
    __asm__ volatile("1: .rept 13\n nop\n .endr\n addi %0, %0, -1\n bnez %0, 1b" : "+r"(turns));
    SIGNAL(done);
}

/* Reads one word from each line of the cache, `passes` times. */
#pragma codir tp in(words[0:16 * lines])
void stride(int lines, int passes, const int *words, codir_slot done)
{
    for (int pass = 0; pass < passes; pass++)
        for (int line = 0; line < lines; line++)
            (void)*(const volatile int *)&words[16 * line];
    SIGNAL(done);
}

/* Has `depth + 1` frames live at its deepest. */
#pragma codir tp
void nest(int depth, codir_slot done)
{
    #pragma codir cod id(down) dep(0, 0)
    {
        if (depth)
            nest(depth - 1, up);
        else
            SIGNAL(up);
    }

    #pragma codir cod id(up) dep(1, 0)
    {
        SIGNAL(done);
    }
}

/* The stack is in the core's scratchpad, whose address names it. */
static int this_core(void) { return (unsigned)__builtin_frame_address(0) >> 27 & 15; }

#pragma codir tp out(core)
void locate(int *core, codir_slot done)
{
    for (volatile int i = 0; i < 100; i++)
        ;
    SYNC(this_core(), core, done);
}

/* Says where it ran, and then where each of its children did. It owns all their frames. */
#pragma codir tp out(places[0:n + 1])
void scatter(int n, int *places, codir_slot done)
{
    #pragma codir cod id(send) dep(0, 0)
    {
        places[0] = this_core();
        for (int i = 1; i <= n; i++)
            locate(&places[i], gather);
    }

    #pragma codir cod id(gather) dep(n, 0)
    {
        SIGNAL(done);
    }
}
