/* What it costs to work between nodes. `spinners` is the tree of timed.c's `sleepers`, for the FPGA's cores. */
#include <codir.h>

#pragma codir tp out(sum)
void spinners(int first, int end, int turns, long long *sum, codir_slot done)
{
    long long halves[2];

    #pragma codir cod id(split) dep(0, 0)
    {
        if (end - first == 1) {
            for (int left = turns; left > 0; left--) /* ten cycles each */
                __asm__ volatile(".rept 6\n nop\n .endr" : "+r"(left));
            SYNC(first, sum, done);
            return;
        }
        spinners(first, (first + end) / 2, turns, halves, join);
        spinners((first + end) / 2, end, turns, halves + 1, join);
    }

    #pragma codir cod id(join) dep(2, 0)
    {
        SYNC(halves[0] + halves[1], sum, done);
    }
}

#pragma codir tp out(where)
void echo(volatile int *where, codir_slot done) { SYNC(codir_node(), where, done); }

/* Every core of this board waits in a codelet, so each `echo` must be stolen. It is timed until its result is here. */
#pragma codir tp out(nanoseconds[0:n])
void steals(int n, unsigned *nanoseconds, codir_slot done)
{
    volatile int where, holding = 0, is_over = 0;

    #pragma codir cod id(hold) each(core, codir_cores()) dep(0, 0)
    {
        __atomic_fetch_add(&holding, 1, __ATOMIC_SEQ_CST);
        while (core ? !is_over : holding < codir_cores())
            ;
        for (int i = 0; i < n && !core; i++) {
            const unsigned long long start = codir_nanoseconds(), ready = codir_nanoseconds();
            where = 0;
            echo(&where, end);
            while (!where)
                ;
            nanoseconds[i] = (unsigned)(codir_nanoseconds() - ready - (ready - start));
        }
        is_over = 1;
        SIGNAL(end);
    }

    #pragma codir cod id(end) dep(n + codir_cores(), 0)
    {
        SIGNAL(done);
    }
}
