/* The recursion of examples/fib.c as plain calls, inside one procedure. */
#include <codir.h>

/* The barrier keeps every call: the optimiser would otherwise compute something else. */
__attribute__((noinline)) static int with_calls(int n)
{
    if (n < 2)
        return n;
    int sum = with_calls(n - 1) + with_calls(n - 2);
    __asm__ volatile("" : "+r"(sum));
    return sum;
}

#pragma codir tp out(result)
void plain_fib(int n, int *result, codir_slot done)
{
    SYNC(with_calls(n), result, done);
}
