/* The odd corners of C, in functions that wait. */
#include <assert.h>
#include <complex.h>
#include <math.h>
#include <omp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma omp declare target
int on_device = 1;
#pragma omp end declare target
int scratch = 4, SEND = 2;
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

static int doubled(int n)
{
    int result;
    #pragma omp task shared(result)
    result = 2 * n;
    #pragma omp taskwait
    return result;
}

static int first_doubled(const int *values) { return doubled(values[0]); }
static int (*chooser(int n))(int) { return doubled(n) ? abs : NULL; }

typedef struct { const int key; int value; } entry;
static entry entry_of(int key) { return (entry){doubled(key), key}; }

/* Types that depend on locals, and declarations that regions must still see. */
static void declarations(int n,int given[4])
{
    static void (*const self)(int, int *) = declarations;
    int list[] = {1, 2, 3}, scratch = 100, hidden;
    enum { LENGTH = sizeof list / sizeof *list, ONE = sizeof &given / sizeof(int **) };
    struct{unsigned low : 3, high : 5;}bits = {0, 0};
    typedef __typeof__(bits) same;
    typedef int line[n], (*lines)[n];
    line table[LENGTH];
    long double wider = sizeof(struct inner { char bytes[3]; });
    struct inner named = {{1}};
    n++;
    {
        double half(double), sum = 0;
        #pragma omp parallel for reduction(+ : sum)
        for (int i = 0; i < LENGTH; i++) {
            lines at = table + i;
            (*at)[1] = list[i] + (int)(sizeof(line) + sizeof(same)) + ONE;
            sum += half(i + on_device);
            #pragma omp atomic
            bits.high += 3;
            #pragma omp atomic
            wider += 2 * named.bytes[0];
        }
        hidden = (int)sum;
    }
    {
        extern int scratch;
        hidden += scratch;
    }
    printf("%d %d %d %d %d\n", self == declarations, table[2][1], bits.high, (int)wider, hidden + scratch);
}

double half(double x) { return x / 2; }

static void waits(void)
{
    int own[4], early = 0, late = 0, seen = 0, kept = 0;
    #pragma omp parallel
    #pragma omp single
    {
        #pragma omp task shared(early)
        early = doubled(2);
        #pragma omp critical
        {
            #pragma omp taskwait
            seen = early;
        }
        #pragma omp task shared(late) depend(out : late)
        late = doubled(3);
        #pragma omp critical
        #pragma omp task shared(late, seen) depend(in : late)
        seen += late;
        #pragma omp taskwait
        entry made = entry_of(4);
        #pragma omp task firstprivate(made) shared(seen) if (seen < 0)
        seen += ++made.value + made.key + chooser(1)(-3);
        for (int i = 0; i < 5; i++) {
            int before = 3 * i;
            doubled(i);
            ({ if (i == 2) goto found; });
            before = 0;
            continue;
        found:
            kept = before;
        }
        { __label__ found; if (doubled(1)) goto found; kept = 0; found:; }
    }
    #pragma omp parallel
    #pragma omp single
    for (int i = 0; i < 4; i++) {
        #pragma omp task
        own[i] = first_doubled((int[]){i});
    }
    printf("%d %d %d %d\n", seen, kept, own[0], own[2]);
}

/* It keeps a loop on its node, where two names for one variable are allowed. */
static void count_call(void) { totals[0].count++; }

static void sharing(void)
{
    int last = 0, spare = 5, first = 3, counts[8], x = 0, *alias = &x, read = 0, places[3];
    #pragma omp parallel shared(last, spare, first)
    #pragma omp for lastprivate(last) private(spare) firstprivate(first)
    for (int i = 0; i < 64; i++)
        last = spare = i, first++;
    #pragma omp parallel for num_threads(2) schedule(static, 1) firstprivate(first)
    for (int i = 0; i < 8; i++)
        counts[i] = first++;
    #pragma omp parallel for
    for (int i = 0; i < 4; i++)
        if (i == 2)
            *alias = first, read = x, count_call();
    #pragma omp parallel num_threads(3)
    #pragma omp parallel num_threads(1)
    places[omp_get_ancestor_thread_num(1)] = 10 * omp_get_team_size(1) + omp_get_team_size(2) + omp_get_team_size(3);
    float lanes[8] __attribute__((aligned(64))) = {1};
    _Alignas(32) char bytes[3];
    #pragma omp parallel for firstprivate(lanes) private(bytes) reduction(+ : read)
    for (int i = 0; i < 4; i++) {
        volatile size_t one = (size_t)lanes, other = (size_t)bytes;
        read += (int)lanes[0] + (int)(one % 64 + other % 32);
    }
    int most = omp_get_max_threads(), inside = 0;
    #pragma omp parallel num_threads(2)
    #pragma omp master
    {
        omp_set_num_threads(most + 1);
        #pragma omp target map(from : inside)
        inside = 10 * omp_get_num_threads() + omp_get_level();
        inside += 100 * (omp_get_max_threads() - most);
    }
    printf("%d %d\n", inside, omp_get_max_threads() - most);
    printf("%d %d %d %d %d %d\n", last, spare, first, counts[7], read, places[2]);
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
    declarations(2, NULL);
    waits();
    sharing();
}
