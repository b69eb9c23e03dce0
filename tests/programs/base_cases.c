// run: total {"n": 5, "a": [1, 2, 3, 4, 5]} -> {"sum": 15} tps=9
// run: ternary {"depth": 3} -> {} tps=40
// run: countdown {"n": 6} -> {"last": 0} tps=7
// run: counting {"n": 4} -> {"counts": [5, 5, 5]} tps=16
/* Recursions whose base case may run in place, and ones that only look like it. */
#include <codir.h>

#pragma codir tp in(a[0:n]) out(sum)
void total(int n, const int *a, long long *sum, codir_slot done)
{
    long long left = 0, right = 0;

    #pragma codir cod id(split) dep(0, 0)
    {
        if (n <= 1 && a != 0) {
            SYNC(a[0], sum, done);
            return;
        }
        total(n / 2, a, &left, join);
        total(n - n / 2, a + n / 2, &right, join);
    }

    #pragma codir cod id(join) dep(2, 0)
    {
        SYNC(left + right, sum, done);
    }
}

#pragma codir tp
void ternary(int depth, codir_slot done)
{
    #pragma codir cod id(split) dep(0, 0)
    {
        if (!depth)
            SIGNAL(done);
        else
            for (int i = 0; i < 3; i++)
                ternary(depth - 1, join);
    }

    #pragma codir cod id(join) dep(3, 0)
    {
        SIGNAL(done);
    }
}

#pragma codir tp out(last)
void countdown(int n, int *last, codir_slot done)
{
    #pragma codir cod id(step) dep(0, 0)
    {
        if (n == 0)
            SYNC(n, last, done);
        else
            countdown(n - 1, last, done);
    }
}

/* Each of these must count exactly once for each instance. */

#pragma codir tp
void in_condition(int n, int *count, codir_slot done)
{
    #pragma codir cod id(step) dep(0, 0)
    {
        if (++*count && n == 0)
            SIGNAL(done);
        else
            in_condition(n - 1, count, done);
    }
}

#pragma codir tp
void in_initialiser(int n, int *count, codir_slot done)
{
    int number = *count += 1;

    #pragma codir cod id(step) dep(0, 0)
    {
        if (n == 0)
            SIGNAL(done);
        else
            in_initialiser(n - (number > 0), count, done);
    }
}

#pragma codir tp
void after_the_if(int n, _Atomic int *count, codir_slot done)
{
    #pragma codir cod id(step) dep(0, 0)
    {
        if (n == 0)
            SIGNAL(done);
        else
            after_the_if(n - 1, count, done);
        ++*count;
    }
}

#pragma codir tp out(counts[0:3])
void counting(int n, int *counts, codir_slot done)
{
    #pragma codir cod id(start) dep(0, 0)
    {
        counts[0] = counts[1] = counts[2] = 0;
        in_condition(n, &counts[0], finish);
        in_initialiser(n, &counts[1], finish);
        after_the_if(n, (_Atomic int *)&counts[2], finish);
    }

    #pragma codir cod id(finish) dep(3, 0)
    {
        SIGNAL(done);
    }
}
