/* The other half of the recursion. */
#include "parity.h"

static int scale = -2;

#pragma codir tp
static void conclude(int *result, codir_slot done)
{
    put(scale * weight(), result, done);
}

void is_odd(unsigned n, int *result, codir_slot done)
{
    if (n == 0)
        conclude(result, done);
    else
        is_even(n - 1, result, done);
}
