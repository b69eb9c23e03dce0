/* Unchanged OpenMP.
 *   demac run examples/openmp.c -- 25
 *   demac run examples/openmp.c fib n=20 --on sim
 *   demac run examples/openmp.c pi steps=100000000 --on cluster:nodes=2 */
#include <stdio.h>
#include <stdlib.h>

int fib(int n)
{
    int x, y;
    if (n < 2)
        return n;
    #pragma omp task shared(x)
    x = fib(n - 1);
    #pragma omp task shared(y)
    y = fib(n - 2);
    #pragma omp taskwait
    return x + y;
}

double pi(int steps)
{
    double sum = 0;
    #pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < steps; i++) {
        double x = (i + 0.5) / steps;
        sum += 4 / (1 + x * x);
    }
    return sum / steps;
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : 15, result;
    #pragma omp parallel
    #pragma omp single
    result = fib(n);
    printf("fib(%d) = %d, and pi is about %.6f\n", n, result, pi(1000));
    return 0;
}
