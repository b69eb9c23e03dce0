/* Each loop that is marked becomes a kernel. The mark says how it should be launched. */
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define N 1000
#define SHOW(x) show(#x, &(x), sizeof(x))

struct body {
    char kind;
    double mass;
    float at[3];
    bool local;
};

static const int weights[4] = {1, 3, 3, 1};
static float x[N], y[N], z[N];
static int keys[N], bins[16], grid[20][30], sums[30];
static struct body bodies[50];

static void show(const char *name, const void *data, size_t size)
{
    uint32_t hash = 0;
    for (size_t k = 0; k < size; k++)
        hash = hash * 31 + ((const uint8_t *)data)[k];
    printf("%s %08x\n", name, (unsigned)hash);
}

static int dot(const int *a, const int *b)
{
    int sum = 0;
    for (const int *end = a + 4; a < end; a++)
        sum += *a * *b++;
    return sum;
}

static const int *larger(const int *a, const int *b)
{
    return *a > *b ? a : b;
}

static void elementwise(int from, int to, float global, bool half, const float *optional)
{
    for (int i = from; i < to; i++) { /* each */
        float sqrt = sqrtf(fabsf(x[i - 1])) / global;
        z[i] = (half ? 0.5 : 1) * x[i + 1] * y[i] + sqrt + abs(keys[i] - 500) + fmax(y[i], 3) + lroundf(x[i]);
        if (optional)
            z[i] += optional[i];
    }
}

static void rows(int n, int m, int cube[n][m][2], int (*matrix)[m])
{
    for (int i = n - 1; i >= 2; i -= 3) { /* each */
        int *row = matrix[i];
        for (int j = 0; j < m; j++)
            cube[i][j][1] = row[j] + matrix[i - 1][j] + dot(matrix[i], weights);
    }
}

static void calls(void)
{
    for (int i = 0; i < 20; i++) { /* each */
        int own[4], zeros[4];
        memcpy(own, &keys[4 * i], sizeof own);
        memset(zeros, 0, sizeof zeros);
        grid[i][0] = dot(own, weights) + dot(&keys[i], own) + dot(zeros, own) + *larger(&keys[i], &keys[i + 1]);
        grid[i][1] = __builtin_popcount(keys[i]) + __builtin_ctz(keys[i] + 1) + (int)(1LL << 40 >> (i + 10));
    }
}

static void structs(struct body centre)
{
    for (int i = 0; i < 50; i++) { /* each */
        struct body *b = &bodies[i];
        for (int d = 0; d < 3; d++)
            b->at[d] = centre.at[d] + x[3 * i + d];
        b->mass = centre.mass * i;
        b->local = i % 3;
        b->kind = (char)(-i * centre.kind);
    }
}

static void reductions(int n)
{
    long long sum = 7;
    float least = 1e30f;
    int where = -1, last = -2, i;
    for (i = 0; i < n; i++) { /* pieces */
        sum += keys[i] * 100000000LL;
        last = keys[i] % 97;
        if (y[i] < least) {
            least = y[i];
            where = i;
        }
    }
    printf("%lld %g %d %d %d\n", sum, least, where, last, i);
}

static void histogram(const int *from, int *into)
{
    for (int i = 0; i < N; i++) /* pieces */
        into[from[i] % 16]++;
}

static void table(int m, int counts[4][m], const int *limits)
{
    float most = -1;
    int i = 1;
    for (; i <= limits[1]; i += 2) { /* pieces */
        for (int j = 0; j < m; j++)
            counts[keys[i] & 3][j] ^= i + j;
        most = fmaxf(most, x[i]);
    }
    printf("%g %d\n", most, i);
}

static void temporary(int *scratch)
{
    for (int i = 1; i < 20; i++) { /* pieces */
        for (int j = 2; j < 30; j++)
            scratch[j] = grid[i][j] * 2;
        for (int j = 2; j < 30; j++)
            grid[i][j] = scratch[31 - j];
    }
}

static void in_order(void)
{
    unsigned state = 1;
    for (int i = 1; i < N; i++) { /* one */
        state = state * 1664525u + keys[i - 1];
        keys[i] = state >> 22;
    }
    printf("%u\n", state);
}

static void guarded(float *to, const float *from)
{
    for (int i = 0; i < 100; i++) /* each */
        to[i] = from[i] + 1;
}

int main(void)
{
    static int cube[20][30][2];
    for (int i = 0; i < N; i++) {
        keys[i] = i * 7919 % 1009;
        x[i] = keys[i] / 7.0f - 50;
        y[i] = (float)((i + 5) * 31 % 101);
        grid[i % 20][i % 30] = keys[i];
    }
    elementwise(3, N - 1, 1.7f, true, NULL);
    elementwise(500, 510, 0.3f, false, y);
    elementwise(9, 2, 1, false, y);
    SHOW(z);
    rows(20, 30, cube, grid);
    SHOW(cube);
    calls();
    SHOW(grid);
    structs((struct body){2, 1.5, {1, 2, 3}, false});
    SHOW(bodies);
    reductions(N);
    reductions(3);
    reductions(0);
    bins[3] = 100;
    histogram(keys, bins);
    SHOW(bins);
    table(30, grid, (int[]){0, 700});
    temporary(sums);
    SHOW(grid);
    SHOW(sums);
    in_order();
    SHOW(keys);
    guarded(x, x + 200);
    guarded(x + 1, x);
    SHOW(x);
    return 0;
}
