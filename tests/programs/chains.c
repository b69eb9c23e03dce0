// run: chains {"n": 12} -> {"sum": 377} tps=465
/* A recursion whose forks and join each have a chain of codelets around them, with variables of their own. */
#include <codir.h>

#pragma codir tp out(sum)
void chains(int n, int *sum, codir_slot done)
{
    int left, right, total, steps[2] = {1, 2}, sizes[2], unused = n;

    #pragma codir cod id(check) dep(0, 0)
    {
        if (n < 2)
            SYNC(n + 1, sum, done);
        else
            SIGNAL(size);
    }

    #pragma codir cod id(size) dep(1, 0)
    {
        for (int i = 0; i < 2; i++)
            sizes[i] = n - steps[i];
        SIGNAL(fork);
    }

    #pragma codir cod id(fork) dep(1, 0)
    {
        chains(sizes[0], &left, join);
        chains(sizes[1], &right, join);
    }

    #pragma codir cod id(join) dep(2, 2)
    {
        SYNC(left + right, &total, answer);
    }

    #pragma codir cod id(answer) dep(1, 1)
    {
        SYNC(total, sum, done);
    }
}
