/* Tasks: how they share variables, and where a function can wait for them. */
#include <alloca.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int done;

static long fib(int n)
{
    if (n < 2)
        return n;
    long x, y;
    #pragma omp task shared(x) untied if(n > 6)
    x = fib(n - 1);
    y = fib(n - 2);
    #pragma omp taskwait
    return x + y;
}

static int leaves(int depth, int *finals)
{
    int a = 0, b = 0;
    if (!depth) {
        #pragma omp atomic
        *finals += omp_in_final();
        return 1;
    }
    #pragma omp task shared(a) final(depth < 3) mergeable
    a = leaves(depth - 1, finals);
    #pragma omp task shared(b) priority(2)
    b = leaves(depth - 1, finals);
    #pragma omp taskwait
    return a + b;
}

static int queens(int n, int row, const char *board)
{
    if (row == n)
        return 1;
    int counts[n], total = 0;
    for (int column = 0; column < n; column++) {
        #pragma omp task shared(counts)
        {
            char *mine = alloca(n);
            int fits = 1;
            memcpy(mine, board, row);
            mine[row] = column;
            for (int r = 0; r < row; r++)
                fits &= mine[r] != column && abs(mine[r] - column) != row - r;
            counts[column] = fits ? queens(n, row + 1, mine) : 0;
        }
    }
    #pragma omp taskwait
    for (int column = 0; column < n; column++)
        total += counts[column];
    return total;
}

static void quick(int *a, int n)
{
    if (n < 2)
        return;
    int pivot = a[n / 2], i = 0, j = n - 1;
    for (;; i++, j--) {
        while (a[i] < pivot) i++;
        while (a[j] > pivot) j--;
        if (i >= j)
            break;
        int t = a[i]; a[i] = a[j]; a[j] = t;
    }
    #pragma omp task
    quick(a, i);
    quick(a + i, n - i);
}

static void copies(void)
{
    struct point { int x, y; } p = {1, 2};
    enum { SMALL = 4, LARGE = 100 };
    typedef short cell;
    static int calls = 10;
    struct { int a[60]; } big = {{7}};
    cell small[SMALL] = {1, 2, 3, 4};
    int large[LARGE] = {5}, n = 3, shaped[n][n], seen[6], scratch = -1, k = 0;
    for (k = 0; k < 6; k++) {
        shaped[2][1] = k;
        #pragma omp task shared(seen) private(scratch)
        {
            scratch = k++;
            seen[scratch] = p.x++ + small[1]++ + large[0]++ + big.a[0]++ + shaped[2][1]++ + calls + sizeof shaped;
        }
        p.x += 10, small[1] += 100, large[0] += 1000, big.a[0] += 10000;
    }
    #pragma omp taskwait
    for (int i = 0; i < 6; i++)
        printf("%d ", seen[i]);
    printf("%d %d %d %s\n", scratch, k, ++calls, __func__);
}

static int square(int n)
{
    int r;
    #pragma omp task shared(r)
    r = n * n;
    #pragma omp taskwait
    return r;
}

static struct pair { int low; double high; } pair(int n) { return (struct pair){square(n), square(n + 1)}; }

static int noted(int n)
{
    done = 10 * done + n;
    return square(n);
}

static void expressions(void)
{
    int a = square(2), b = a + square(square(3)), *p = malloc(square(sizeof *p)), list[] = {square(4), 1};
    a += noted(0) && noted(1);
    a += noted(2) || noted(3);
    b += (noted(4) > 20 ? noted(5) : noted(6) ? noted(7) : noted(8)) + 1;
    b += (long)(noted(9), 1);
    for (int i = square(1); square(i) < 50; i += square(1)) {
        if (square(i) % 2)
            continue;
        switch (square(i)) {
        case 4: a += square(5); break;
        case 16: a += 1;
        default: a -= square(i);
        }
    }
    int n = 0;
    do {
        if (n++ == 1)
            continue;
        b += n;
    } while (square(n) < 20);
    while (square(--n))
        if (n == 2)
            goto out;
out:
    *p = pair(3).low + (int)pair(4).high;
    printf("%d %d %d %d %d %d\n", a, b, n, done, *p, list[0]);
    free(p);
}

static void start(int *place, int value)
{
    #pragma omp task
    *place = value + square(20);
}

static int finish(const int *places)
{
    #pragma omp taskwait
    return places[0] + places[1] + places[2];
}

static void across_calls(void)
{
    int places[3], deep = 0, order = 0;
    start(places, 1);
    start(places + 1, 2);
    #pragma omp task shared(places)
    places[2] = (int)fib(10);
    printf("%d\n", finish(places));
    #pragma omp taskgroup
    {
        #pragma omp task shared(deep)
        {
            #pragma omp task shared(deep)
            deep = (int)fib(9);
        }
    }
    for (int i = 1; i < 4; i++) {
        #pragma omp task if(0) shared(order)
        order = 10 * order + i;
        #pragma omp taskyield
    }
    printf("%d %d\n", deep, order);
}

static int twice(int n) { return 2 * square(n); }

int main(void)
{
    int numbers[200], finals = 0, sum = 0, (*pointer)(int) = twice;
    unsigned seed = 1;
    for (int i = 0; i < 200; i++)
        numbers[i] = (seed = seed * 1103515245 + 12345) >> 16 & 255;
    for (int i = 0; i < 5; i++) {
        #pragma omp task shared(sum) /* outside a region, so in order */
        sum = 2 * sum + i;
    }
    #pragma omp parallel
    #pragma omp single nowait
    {
        printf("%ld %d %d\n", fib(12), queens(5, 0, ""), pointer(6));
        copies();
        expressions();
        across_calls();
        quick(numbers, 200);
    }
    #pragma omp parallel
    {
        #pragma omp master
        printf("%d\n", leaves(5, &finals));
    }
    for (int i = 0; i < 200; i++)
        seed = seed * 31 + numbers[i];
    printf("%d %d %u %ld\n", finals, sum, seed, fib(7));
    return 3;
}
