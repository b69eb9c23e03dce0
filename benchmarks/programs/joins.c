/* A binary tree in which every codelet, whether it splits, joins or is a leaf, works for LENGTH cycles. */
#include <codir.h>

_Static_assert(LENGTH % 16 == 0, "a turn of the loop takes 16 cycles");

/* A taken branch costs a cycle more, and loading the count makes up for the one that is not taken. */
static inline void work(void)
{
    int turns;
    __asm__ volatile("li %0, %1\n 1: .rept 13\n nop\n .endr\n addi %0, %0, -1\n bnez %0, 1b"
                     : "=r"(turns) : "i"(LENGTH / 16));
}

#pragma codir tp
void joins(int depth, codir_slot done)
{
    #pragma codir cod id(split) dep(0, 0)
    {
        work();
        if (depth == 0) {
            SIGNAL(done);
        } else {
            joins(depth - 1, join);
            joins(depth - 1, join);
        }
    }

    #pragma codir cod id(join) dep(2, 0)
    {
        work();
        SIGNAL(done);
    }
}
