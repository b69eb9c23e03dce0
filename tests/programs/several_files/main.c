// run: is_even {"n": 6} -> {"result": [10]} tps=9
// run: is_even {"n": 3} -> {"result": [-20]} tps=6
/* Mutual recursion across files, which have static names in common. */
#include "parity.h"

static int scale = 1;

#pragma codir tp
static void conclude(int *result, codir_slot done)
{
    put(scale * weight(), result, done);
}

void is_even(unsigned n, int *result, codir_slot done)
{
    if (n == 0)
        conclude(result, done);
    else
        is_odd(n - 1, result, done);
}
