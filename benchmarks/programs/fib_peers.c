/* The recursion of examples/fib.c as OpenMP tasks, and as plain calls. Prints the result and the seconds.
 *
 *     fib_peers openmp|serial N */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int with_tasks(int n)
{
    int x, y;
    if (n < 2)
        return n;
#pragma omp task shared(x)
    x = with_tasks(n - 1);
#pragma omp task shared(y)
    y = with_tasks(n - 2);
#pragma omp taskwait
    return x + y;
}

/* The barrier keeps every call: the optimiser would otherwise compute something else. */
__attribute__((noinline)) static int with_calls(int n)
{
    if (n < 2)
        return n;
    int sum = with_calls(n - 1) + with_calls(n - 2);
    __asm__ volatile("" : "+r"(sum));
    return sum;
}

int main(int count, char **arguments)
{
    if (count != 3)
        return 2;
    int n = atoi(arguments[2]), result = 0;
    double seconds = 0;
#pragma omp parallel
#pragma omp single
    {
        double start = omp_get_wtime();
        result = strcmp(arguments[1], "openmp") ? with_calls(n) : with_tasks(n);
        seconds = omp_get_wtime() - start;
    }
    printf("%d %.9f\n", result, seconds);
    return 0;
}
