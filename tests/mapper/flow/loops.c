/* Loops of every shape that a kernel can have. Each one that says "moves" must, and none that says "stays". */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 203 };

typedef struct {
    int count;
    unsigned bits;
} tally;

static int data[N], grid[12][N], counts[16];
static const int weights[4] = {3, 1, 4, 1};

static int weighted(int i)
{
    return weights[i % 4] * data[i];
}

static void shift(int *to, const int *from, int n)
{
    for (int i = 0; i < n; i++) /* stays: in one call they overlap */
        to[i] = from[i] + 1;
}

static void add(int *to, const int *from, int n)
{
    for (int i = 0; i < n; i++) /* moves, and is called for no iteration and for one */
        to[i] += from[i];
}

static void product(int n, int m, int a[n][m], const int *x, int *y)
{
    int i, j;
    for (i = 0; i < n; i++) { /* moves */
        y[i] = 0;
        for (j = i; j < m; j++)
            y[i] += a[i][j] * x[j];
    }
    printf("%d %d\n", i, y[n - 1]);
}

static void show(const int *values, int n)
{
    unsigned hash = 0;
    for (int i = 0; i < n; i++) /* stays */
        hash = hash * 31 + values[i];
    printf("%08x\n", hash);
}

int main(int argc, char **argv)
{
    int n = argc > 1 ? atoi(argv[1]) : N, done = 1, first = 2, last = 0, scratch[8], y[12];
    for (int i = 0; i < n; i++) /* moves, and uses the names of generated code */
        data[i] = i * i % 97 * done - first;
    show(data, n);

    for (int i = n - 1; i >= 5; i -= 3) /* moves */
        data[i] ^= 64;
    for (unsigned char c = 10; c <= 200; c += 2) /* moves */
        data[c] += c;
    show(data, n);

    long long sum = 7;
    tally seen = {1, 0};
    for (int i = 0; i < n; i++) { /* moves */
        last = weighted(i);
        sum -= last;
        seen.count += last > 50;
        counts[abs(data[i]) % 16]++;
    }
    printf("%lld %d %d\n", sum, last, seen.count);
    show(counts, 16);

    int least = 1000, where = -1;
    for (int i = 0; i < n; i++) /* moves, and finds the first of equals */
        if (data[i] % 10 < least) {
            least = data[i] % 10;
            where = i;
        }
    printf("%d %d\n", least, where);

    for (int r = 0; r < 12; r++) { /* moves */
        for (int k = 0; k < 8; k++)
            scratch[k] = data[r + k];
        for (int c = 0; c < N; c++)
            grid[r][c] = scratch[c % 8] - c;
    }
    show(scratch, 8);
    product(12, N, grid, data, y);
    show(y, 12);

    int *heap = calloc(n, sizeof *heap);
    add(heap, data, n);
    add(heap, data, 0);
    add(heap, data + 9, 1);
    shift(heap, data, n / 2);
    shift(heap + 1, heap, n / 2);
    show(heap, n);

    float total = 0;
    for (int i = 0; i < n; i++) /* stays: it adds floats */
        total += data[i] / 7.0f;
    printf("%.3f\n", total);
    return 4;
}
