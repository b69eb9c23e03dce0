/* The odd corners of C, in functions that wait. */
#include <assert.h>
#include <complex.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma omp declare target
int on_device = 1;
#pragma omp end declare target
static int scratch = 4, SEND = 2;
static struct { int count; } totals[3];

typedef struct node { struct node *left, *right; unsigned weight : 7; } node;
typedef struct { int values[50]; } wide;
typedef int row[3];

static node *grow(int depth)
{
    if (!depth)
        return NULL;
    node *n = malloc(sizeof *n);
    n->weight = depth;
    #pragma omp task
    n->left = grow(depth - 1);
    if (depth % 2)
        #pragma omp task
        n->right = grow(depth - 1);
    else
        n->right = NULL;
    #pragma omp taskwait
    return n;
}

static int weigh(n, by)
    register const node *n;
    int (*by)(int);
{
    register int left = 0;
    long right = 0;
    if (!n)
        goto none;
    #pragma omp task shared(left)
    left = weigh(n->left, by);
    #pragma omp task shared(right)
    right = weigh(n->right, by);
    #pragma omp taskwait
    return left + right + by(n->weight);
none:
    return 0;
}

static wide spread(wide w, const int by)
{
    #pragma omp taskloop shared(w)
    for (int i = 0; i < 50; i++)
        w.values[i] += by * i;
    return w;
}

static bool is_odd(int n);
static bool is_even(int n)
{
    bool answer = true;
    if (n) {
        #pragma omp task shared(answer)
        answer = is_odd(n - 1);
    }
    #pragma omp taskwait
    return answer;
}
static bool is_odd(int n) { return n && is_even(n - 1); }

static void rows(int n, row *table)
{
    enum color { RED, GREEN = 5 } color = GREEN;
    extern int on_device;
    const char *names[] = {"a", "bc"}, text[] = "four";
    union { int i; char c[4]; } u = {0};
    #pragma omp parallel for firstprivate(u, text) private(scratch)
    for (int i = 0; i < n; i++) {
        static const int weights[] = {1, 10, 100};
        __typeof__(n) k;
        scratch = (int)strlen(names[i % 2]) + u.i;
        #pragma GCC unroll 2
        for (k = 0; k < 3; k++) {
            switch (k) {
            case 1:
                if (i == 2)
                    goto next;
                break;
            }
            table[i][k] = weights[k] * scratch + color + on_device + (int)sizeof text;
        next:;
        }
    }
}

int main(void)
{
    node *tree;
    wide w = {{0}};
    row table[4] = {{0}};
    double complex z = 0;
    long double exact = 0;
    bool any = false;
    int grid[2][3] = {{0}}, n = 2, shaped[n][n + 1], weight = 0, even = 0;
    memset(shaped, 0, sizeof shaped);
    #pragma omp parallel default(shared)
    {
        int unused = 1;
        #pragma omp single
        {
            tree = grow(5);
            assert(weigh(tree, abs) > unused);
            weight = weigh(tree, abs) + (int)sizeof weigh(tree, abs) + !isnan((double)weigh(NULL, abs));
            w = spread(spread(w, 1), SEND);
            even = is_even(301) + 2 * ({ is_even(4); });
            #pragma omp critical
            {
                #pragma omp task shared(even)
                even += 10;
            }
        }
    }
    rows(4, table);
    #pragma omp parallel for reduction(+ : z, grid, shaped) reduction(|| : any)
    for (unsigned char i = 0; i < 12; i++) {
        z += i * I, any = any || i == 11;
        grid[i % 2][i % 3] += i, shaped[i % 2][i % 3]++;
        #pragma omp atomic
        totals[abs(i) % 3].count += is_odd(i);
        #pragma omp critical
        exact += 0.5L;
    }
    #pragma omp target
    on_device++;
    #pragma omp parallel sections lastprivate(n) reduction(* : weight)
    {
        #pragma omp section
        weight *= 2, n = 8;
        #pragma omp section
        weight *= 3, n = 9;
    }
    printf("%d %d %d %d %d %d %d\n", weight, w.values[49], even, table[2][1], table[3][2], scratch, on_device);
    printf("%g %g %d %d %d %d %d\n", cimag(z), (double)exact, any, grid[1][2], shaped[1][1], totals[1].count, n);
}
