/* Tasks and loops whose sections can be worked out, are stated, or cannot be known. */
#include <string.h>

enum { N = 16 };
static float plane[N][N], next[N][N];
static int counter;
struct body { float x, v; };

static void add(const int *from, int *to, int n)
{
    if (n <= 0)
        return;
    for (int i = n - 1; i >= 0; i--)
        to[i] += from[i];
}

void blocks(int n, const int *a, int *b)
{
    for (int first = 0; first < n; first += 8) {
        #pragma omp task
        add(a + first, &b[first], n - first < 8 ? n - first : 8);
    }
}

void product(int n, const int *a, const int *b, int c[n][n])
{
    #pragma omp parallel for collapse(2)
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            int sum = 0;
            const int *row;
            for (int k = 0; k < n; k++) {
                row = b + k * n;
                sum += a[i * n + k] * row[j];
            }
            c[i][j] = sum;
        }
}

void edges(int n, const int *a, int *b)
{
    #pragma omp parallel for
    for (int i = 0; i < n; i++) {
        int sum = a[i];
        if (i > 0)
            sum += a[i - 1];
        if (i + 1 >= n)
            continue;
        b[i] = sum + a[i + 1];
    }
}

void clamp(int n, int *a, struct body *bodies)
{
    #pragma omp parallel for
    for (int i = 0; i < n; i++) {
        if (a[i] < 0)
            a[i] = 0;
        bodies[i].x += bodies[i].v;
    }
}

float globals(int steps)
{
    plane[N / 2][N / 2] = 4096;
    while (steps--) {
        #pragma omp parallel for
        for (int i = 1; i < N - 1; i++)
            for (int j = 1; j < N - 1; j++)
                next[i][j] = (plane[i - 1][j] + plane[i + 1][j] + plane[i][j - 1] + plane[i][j + 1]) / 4;
        #pragma omp parallel for
        for (int i = 0; i < N; i++)
            memcpy(plane[i], next[i], sizeof *plane);
    }
    return plane[N / 2][N / 2];
}

void mapped(int n, const int *where, const int *a, int *b)
{
    #pragma omp target teams distribute parallel for map(to : where[0:n], a[0:n]) map(from : b[0:n])
    for (int i = 0; i < n; i++)
        b[i] = a[where[i]];
}

void stated(int n, int *a)
{
    for (int first = 0; first < n; first += 8) {
        #pragma omp task depend(inout : a[first:8])
        for (int *p = a + first + 1; p < a + first + 8; p++)
            *p += p[-1];
    }
}

void implicit(int n, const int *a, int *b)
{
    int bins[4] = {0}, table[40] = {7}, none = 0;
    #pragma omp target teams distribute parallel for reduction(+ : bins, none) firstprivate(table)
    for (int i = 0; i < n; i++) {
        int room[a[1]];
        table[1] = room[0] = table[0];
        bins[1] += room[0];
        if (i == 100)
            none++;
    }
    b[0] = bins[1] + none + table[1];
}

void slices(int n, const int *a, int *b)
{
    int copy[24];
    for (int first = 0; first < n; first += 8) {
        #pragma omp task shared(copy) depend(inout : copy[first:8])
        #pragma omp target map(tofrom : copy[first:8])
        for (int i = 0; i < 8; i++)
            copy[first + i * 3 % 8] = a[first + i];
    }
    #pragma omp taskwait
    memcpy(b, copy, sizeof copy);
}

void gather(int n, const int *where, const int *a, int *b)
{
    #pragma omp parallel for
    for (int i = 0; i < n; i++)
        b[i] = a[where[i]];
}

void alternate(int n, const int *a, int *b)
{
    for (int odd = 0; odd < 2; odd++) {
        #pragma omp task
        for (int i = 0; i < n; i++)
            if (a[i] % 2 == odd)
                b[i] = odd;
    }
}

void rivals(int n, struct body *bodies)
{
    #pragma omp parallel
    #pragma omp single
    {
        #pragma omp task
        bodies[0].v = 0;
        #pragma omp parallel for
        for (int i = 0; i < n; i++)
            bodies[i].x = 0;
    }
}

void windows(int n, const int *owner, const int *tags, int *b)
{
    #pragma omp parallel for
    for (int i = 0; i < n; i++)
        for (int j = 0; j < 3; j++)
            if (owner[i + j] == tags[i])
                b[i + j] = j;
}

void wrapping(int n, int *b)
{
    #pragma omp parallel for
    for (int i = 0; i < n; i++) {
        unsigned before = i - 1;
        if (before < 8)
            b[before] = i;
    }
}

void compact(int n, const int *a, int *b)
{
    int used = 0;
    #pragma omp parallel for firstprivate(used) num_threads(2)
    for (int i = 0; i < n; i++)
        b[used++] = a[i];
}

int counting(int n)
{
    int sum = 0;
    #pragma omp parallel for
    for (int i = 0; i < n; i++) {
        #pragma omp atomic
        sum += i;
    }
    return sum;
}

static void count(void)
{
    #pragma omp atomic
    counter++;
}

int hidden(int n)
{
    #pragma omp taskloop
    for (int i = 0; i < n; i++)
        count();
    return counter;
}
