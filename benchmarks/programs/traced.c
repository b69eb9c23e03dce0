/* Some 2.5 million instructions in each round: a stencil, a gather and a sum, on a megabyte of data. */
#include <stdio.h>
#include <stdlib.h>

enum { N = 1 << 16 };

static float a[N], b[N], c[N];
static int where[N];

int main(int argc, char **argv)
{
    float sum = 0;
    for (int round = 0; round < (argc > 1 ? atoi(argv[1]) : 1); round++) {
        for (int i = 1; i < N - 1; i++) {
            b[i] = (a[i - 1] + a[i] + a[i + 1]) / 4 + 1;
            where[i] = (i * 40503u + round) % N;
        }
        for (int i = 0; i < N; i++)
            a[i] = b[where[i]];
        for (int i = 0; i < N; i++)
            sum += c[i] += a[i];
    }
    printf("%g\n", sum);
    return 0;
}
