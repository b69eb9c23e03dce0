// run: negative {"count": -3} -> {"firings": 4} tps=1
// run: negative {"count": 0} -> {"firings": 1} tps=1
// run: once {"count": -5, "reset": 0} -> {"result": 1} tps=1
// run: batches {"size": 3, "rounds": 4} -> {"firings": 4} tps=1
// run: staircase {"n": 4} -> {"firings": [10, 5, 3, 2]} tps=1
// run: empty {"n": 0} -> {"result": 1} tps=1
// run: empty {"n": 3} -> {"result": 4} tps=1
/* Counts and resets that are known only at run time, and those of zero or less. */
#include <codir.h>

#pragma codir tp out(firings)
void negative(int count, int *firings, codir_slot done)
{
    int seen = 0;

    #pragma codir cod id(repeat) dep(count, 1)
    {
        if (++seen == 1 - count)
            SYNC(seen, firings, done);
    }
}

#pragma codir tp out(result)
void once(int count, int reset, int *result, codir_slot done)
{
    int seen = 0;

    #pragma codir cod id(only) dep(count, reset)
    {
        SYNC(++seen, result, done);
    }
}

#pragma codir tp out(firings)
void batches(int size, int rounds, int *firings, codir_slot done)
{
    int seen = 0;

    #pragma codir cod id(batch) dep(size, size)
    {
        if (++seen == rounds)
            SYNC(seen, firings, done);
    }

    #pragma codir cod id(feed) dep(0, 0)
    {
        int signals = size * rounds;
        size = 1000; /* too late: `dep` was evaluated once */
        while (signals--)
            SIGNAL(batch);
    }
}

#pragma codir tp out(firings[0:n])
void staircase(int n, int *firings, codir_slot done)
{
    int seen[4] = {0};

    #pragma codir cod id(feed) dep(0, 0)
    {
        for (int k = 0; k < 10; k++)
            for (int i = 0; i < n; i++)
                SIGNAL(stair[i]);
    }

    #pragma codir cod id(stair) each(i, n) dep(i + 1, i + 1)
    {
        if (++seen[i] == 10 / (i + 1))
            SYNC(seen[i], &firings[i], all);
    }

    #pragma codir cod id(all) dep(n, 0)
    {
        SIGNAL(done);
    }
}

#pragma codir tp out(result)
void empty(int n, int *result, codir_slot done)
{
    _Atomic int seen = 1;

    #pragma codir cod id(some) each(i, n) dep(0, 0)
    {
        seen++;
        SIGNAL(all);
    }

    #pragma codir cod id(all) dep(n, 0)
    {
        SYNC(seen, result, done);
    }
}
