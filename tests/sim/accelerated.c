/* Accelerators, and the ways in which a call can reach one and end. */
#include <codir.h>

#ifndef FACTOR
#define FACTOR 3
#endif

#pragma codir tp in(a[0:n]) out(b[0:n]) on(accelerator)
void scale(int n, const int *a, int *b, codir_slot done)
{
    for (int i = 0; i < n; i++)
        b[i] = a[i] * FACTOR + 1;
    SIGNAL(done);
}

/* It gives `done` only if it is `polite`. With a seed of 0 it never ends, and `at` may be outside `marks`. */
#pragma codir tp out(marks[0:4]) on(accelerator)
void wander(unsigned seed, int at, int polite, int *marks, codir_slot done)
{
    int steps = 0;
    for (; seed % 1024 != 1; steps++)
        seed = seed >> 1 ^ (seed & 1 ? 0xedb88320 : 0);
    for (int i = 0; i < 4; i++)
        marks[i] = 0;
    marks[at] = steps + 1; /* the stray store */
    if (polite)
        SIGNAL(done);
}

/* All the calls are submitted by one codelet, far faster than they are served. */
#pragma codir tp in(a[0:rows * n]) out(b[0:rows * n])
void flood(int rows, int n, const int *a, int *b, codir_slot done)
{
    #pragma codir cod id(submit) dep(0, 0)
    {
        for (int row = 0; row < rows; row++)
            scale(n, &a[row * n], &b[row * n], end);
    }
    #pragma codir cod id(end) dep(rows, 0)
    {
        SIGNAL(done);
    }
}

#pragma codir tp out(sum)
void in_frame(int *sum, codir_slot done)
{
    int from[19], to[19];
    #pragma codir cod id(fill) dep(0, 0)
    {
        for (int i = 0; i < 19; i++)
            from[i] = i;
        scale(19, from, to, add);
    }
    #pragma codir cod id(add) dep(1, 0)
    {
        int total = 0;
        for (int i = 0; i < 19; i++)
            total += to[i] * i;
        SYNC(total, sum, done);
    }
}

#pragma codir tp inout(a[0:n + 1])
void overlapping(int n, int *a, codir_slot done)
{
    #pragma codir cod id(call) dep(0, 0)
    {
        scale(n, a, a + 1, done);
    }
}

#pragma codir tp in(a[0:4])
void astray(unsigned address, const int *a, codir_slot done)
{
    #pragma codir cod id(call) dep(0, 0)
    {
        scale(4, a, (int *)(unsigned long)address, done);
    }
}

#pragma codir tp out(marks[0:4])
void endless(int calls, int *marks, codir_slot done)
{
    #pragma codir cod id(submit) dep(0, 0)
    {
        for (int call = 0; call < calls; call++)
            wander(0, 0, 1, marks, end);
    }
    #pragma codir cod id(end) dep(calls, 0)
    {
        SIGNAL(done);
    }
}

#pragma codir tp node(1)
void abroad(codir_slot far, codir_slot done)
{
    #pragma codir cod id(call) dep(0, 0)
    {
        scale(0, 0, 0, far);
        SIGNAL(done);
    }
}

#pragma codir tp node(0)
void across(codir_slot done)
{
    #pragma codir cod id(call) dep(0, 0)
    {
        abroad(end, end);
    }
    #pragma codir cod id(end) dep(2, 0)
    {
        SIGNAL(done);
    }
}
