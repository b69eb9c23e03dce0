/* OpenMP as people write it, for GCC and demac alike. It runs one case, and prints its answer and its seconds. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SIDE = 256, TILE = 32, SIZE = 2048 };
static float now[SIDE][SIDE], then[SIDE][SIDE];
static unsigned table[SIZE + 1][SIZE + 1];

static long fib(int n)
{
    long x, y;
    if (n < 2)
        return n;
    #pragma omp task shared(x)
    x = fib(n - 1);
    #pragma omp task shared(y)
    y = fib(n - 2);
    #pragma omp taskwait
    return x + y;
}

static long recursion(void)
{
    long result;
    #pragma omp parallel
    #pragma omp single
    result = fib(28);
    return result;
}

static long wavefront(void)
{
    #pragma omp parallel
    #pragma omp single
    for (int top = 1; top <= SIZE; top += TILE)
        for (int left = 1; left <= SIZE; left += TILE) {
            #pragma omp task depend(in : table[top > 1 ? top - TILE : 0][left], table[top][left > 1 ? left - TILE : 0]) \
                depend(out : table[top][left])
            for (int i = top; i < top + TILE; i++)
                for (int j = left; j < left + TILE; j++)
                    table[i][j] = table[i - 1][j] * 3 + table[i][j - 1] + (i ^ j);
        }
    return table[SIZE][SIZE];
}

static long stencil(void)
{
    float (*from)[SIDE] = now, (*to)[SIDE] = then;
    for (int i = 0; i < SIDE * SIDE; i++)
        now[i / SIDE][i % SIDE] = then[i / SIDE][i % SIDE] = 1 + i % 101;
    for (int step = 0; step < 2000; step++) {
        #pragma omp parallel for
        for (int i = 1; i < SIDE - 1; i++)
            for (int j = 1; j < SIDE - 1; j++)
                to[i][j] = (from[i - 1][j] + from[i + 1][j] + from[i][j - 1] + from[i][j + 1]) / 4;
        float (*other)[SIDE] = from;
        from = to, to = other;
    }
    return (long)(1000 * from[SIDE / 2][SIDE / 2]);
}

static long reduction(void)
{
    long steps = 0;
    #pragma omp parallel for reduction(+ : steps) schedule(dynamic, 64)
    for (long start = 1; start < 400000; start++)
        for (long n = start; n > 1; n = n % 2 ? 3 * n + 1 : n / 2)
            steps++;
    return steps;
}

static long barriers(void)
{
    long count = 0;
    #pragma omp parallel
    for (int round = 0; round < 50000; round++) {
        #pragma omp single
        count += round;
    }
    return count;
}

int main(int argc, char **argv)
{
    const char *name = argc > 1 ? argv[1] : "";
    double begun = omp_get_wtime();
    long answer = !strcmp(name, "recursion") ? recursion()
        : !strcmp(name, "wavefront")         ? wavefront()
        : !strcmp(name, "stencil")           ? stencil()
        : !strcmp(name, "reduction")         ? reduction()
                                             : barriers();
    printf("%ld %.9f\n", answer, omp_get_wtime() - begun);
}
