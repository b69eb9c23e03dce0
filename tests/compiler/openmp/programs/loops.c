/* Parallel loops in which no thread can be told from another. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#define N 24
#define PARALLEL _Pragma("omp parallel for")
static int a[N][N], b[N][N], size = N;

static void multiply(int n, int m, int left[n][m], int right[][m], int (*out)[m])
{
    int i, j, k;
    #pragma omp parallel for collapse(2) private(k) default(none) shared(n, m, left, right, out)
    for (i = 0; i < n; i++)
        for (j = 0; j < m; j++) {
            out[i][j] = 0;
            for (k = 0; k < m; k++)
                out[i][j] += left[i][k] * right[k][j];
        }
}

static void forms(int n, int by)
{
    long long sum = 0;
    int i, list[50], *p, last = -1, pair[2] = {0, 0}, base = 5;
    #pragma omp parallel for schedule(dynamic, 3)
    for (i = 49; i >= 0; --i)
        list[i] = i * i;
    #pragma omp parallel for reduction(+ : sum) schedule(guided)
    for (p = list + 1; p < list + n; p += by)
        sum += *p;
    #pragma omp parallel for reduction(+ : sum) schedule(static, 2)
    for (unsigned u = n; u > 3; u = u - by) {
        if (u % 5 == 0)
            continue;
        sum += u;
    }
    #pragma omp parallel for reduction(- : sum) schedule(runtime)
    for (long long big = -5000000000; 5000000000 >= big; big = 1000000000 + big)
        sum -= big > 0 ? big : 1;
    #pragma omp parallel for reduction(+ : sum) num_threads(3)
    for (size_t s = 7; s != 0; s--)
        sum += s;
    #pragma omp parallel for reduction(+ : sum)
    for (char c = 10; c < 10; c++)
        sum = 0;
    #pragma omp parallel for simd lastprivate(i, last, pair) firstprivate(base, pair) if(n > 30)
    for (i = 2; i <= n; i += 4)
        last = base + i, pair[1] = i;
    printf("%lld %d %d %d %d\n", sum, i, last, pair[0], pair[1]);
}

static void reductions(void)
{
    int low = INT_MAX, all = 1, any = 0, bits = -1, odd = 0, histogram[7] = {100}, *part = histogram + 1;
    unsigned high = 0, product = 1;
    double most = -1e30, total = 0.5;
    signed char least = 100;
    #pragma omp parallel for reduction(min : low, least) reduction(max : high, most) reduction(&& : all) \
        reduction(|| : any) reduction(& : bits) reduction(^ : odd) reduction(* : product) reduction(+ : total, histogram)
    for (int i = 1; i < 60; i++) {
        int v = i * 37 % 101 + 3;
        low = v < low ? v : low, least = v < least ? v : least, high = v > high ? v : high;
        most = -v > most ? -v : most, total += v / 4.0;
        all = all && v, any = any || v > 100, bits &= v | 8, odd ^= v, product *= v | 1;
        histogram[v % 7]++;
    }
    #pragma omp parallel
    #pragma omp for reduction(+ : part[2:3])
    for (int i = 0; i < 20; i++)
        part[2 + i % 3] += i;
    printf("%d %d %u %g %g %d %d %d %d %u", low, least, high, most, total, all, any, bits, odd, product);
    for (int i = 0; i < 7; i++)
        printf(" %d", histogram[i]);
    printf("\n");
}

static void devices(int n, float *x, float *y)
{
    float scale = 2, dot = 0;
    int kept = 1, mapped = 1, order[n];
    for (int i = 0; i < n; i++)
        order[i] = n - 1 - i;
    #pragma omp target teams distribute parallel for map(to : x[0:n], order) map(tofrom : y[:n])
    for (int i = 0; i < n; i++)
        y[i] += scale * x[order[i]];
    #pragma omp target data map(to : x[0:n], y[0:n])
    {
        #pragma omp target teams distribute parallel for simd reduction(+ : dot) map(tofrom : dot) num_teams(2)
        for (int i = 0; i < n; i++)
            dot += x[i] * y[i];
        #pragma omp target update from(y[0:n])
    }
    #pragma omp target map(tofrom : mapped)
    kept++, mapped += kept;
    #pragma omp target teams map(from : x[0:n])
    #pragma omp distribute
    for (int i = 0; i < n; i++)
        x[i] = -i;
    printf("%g %g %d %d %g\n", y[3], dot, kept, mapped, x[n - 1]);
}

int main(void)
{
    int n = 5, m = N, (*c)[m] = malloc(sizeof(int[n][m])), sum = 0, count = 0, j;
    float x[20], y[20];
    PARALLEL
    for (int i = 0; i < size; i++)
        for (int k = 0; k < size; k++)
            a[i][k] = i + k, b[i][k] = i - 2 * k;
    multiply(n, m, a, b, c);
    #pragma omp parallel for collapse(2) reduction(+ : sum)
    for (int i = 0; i < n; i++)
        for (j = i; j < m; j++)
            sum += c[i][j] % 1000;
    #pragma omp parallel
    #pragma omp single
    {
        #pragma omp taskloop grainsize(3)
        for (int i = 0; i < 20; i++)
            x[i] = i, y[i] = 1;
        #pragma omp taskloop num_tasks(5) collapse(2) reduction(+ : count)
        for (int i = 0; i < 3; i++)
            for (int k = 0; k < 9; k++)
                count += a[i][k];
    }
    #pragma omp parallel master taskloop simd reduction(+ : count)
    for (int i = 0; i < 9; i++)
        count += i;
    #pragma omp simd reduction(+ : count)
    for (j = 0; j < 9; j++)
        count += j;
    printf("%d %d %d\n", sum, count, j);
    forms(40, 3);
    forms(22, 2);
    reductions();
    devices(20, x, y);
    exit(0);
}
