// run: twice {"n": 3} -> {"squares": [0, 1, 4, 0, 1, 4]} tps=3
// run: fill {"count": 2} -> {"cells": [0, 1]} tps=1
/* The pragma of `fill` is only on this prototype, which its definition never sees. */
#include <codir.h>

#pragma codir tp out(to[0:n])
void fill(int n, int *to, codir_slot done);

void twice(int, int *, codir_slot);

#pragma codir tp out(squares[0:2 * n])
void twice(int n, int *squares, codir_slot done)
{
    #pragma codir cod id(half) each(h, 2) dep(0, 0)
    {
        fill(n, squares + h * n, both);
    }

    #pragma codir cod id(both) dep(2, 0)
    {
        SIGNAL(done);
    }
}
