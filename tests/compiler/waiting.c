/* Procedures that wait, in each form that the cutting pass knows. */
#include <codir_waits.h>

#pragma codir tp out(r)
static void square(int n, int *r, codir_slot done) { SYNC(n * n, r, done); }

#pragma codir tp waits out(r)
void leaf(int n, int *r, codir_slot done) { codir_return(n + 1, r); }

#pragma codir tp waits out(r)
void fib(int n, int *r, codir_slot done)
{
    if (n < 2)
        codir_return(n, r);
    int x, y;
    fib(n - 1, &x, codir_join);
    fib(n - 2, &y, codir_join);
    codir_wait();
    codir_return(x + y, r);
}

#pragma codir tp waits out(r)
void tail(int n, int *r, codir_slot done)
{
    square(n, r, codir_join);
    codir_wait();
}

#pragma codir tp waits out(r)
void loops(int n, int *r, codir_slot done)
{
    int sum = 0;
    const int step = n % 2 + 1;
    for (int i = 0; i < n; i += step) {
        int part[2] = {0, 1};
        if (i % 3 == 0)
            continue;
        square(i, &part[0], codir_join);
        if (i % 2)
            square(i + 1, &part[1], codir_join);
        codir_wait();
        sum += part[0] + part[1];
    }
    while (n--) {
        int i;
        switch (n % 3) {
        case 0:
            square(n, &i, codir_join);
            codir_wait();
            break;
        default:
            i = -1;
        }
        sum += i;
    }
    codir_return(sum, r);
}

#pragma codir tp waits out(r)
void shaped(int n, int *r, codir_slot done)
{
    int grid[n][n + 1], sum = 0, *more = __builtin_alloca(n * sizeof *more);
    for (int i = 0; i < n; i++) {
        square(i, &grid[i][n], codir_join);
        square(2 * i, more + i, codir_join);
    }
    codir_wait();
    for (int i = 0; i < n; i++)
        sum += grid[i][n] + more[i];
    codir_return(sum + (int)(sizeof grid / sizeof **grid), r);
}

#pragma codir tp waits out(r)
void jumps(int n, int *r, codir_slot done)
{
    int sum = 0, part, *first = (int[]){n, 7};
again:
    square(n, &part, codir_join);
    codir_wait();
    sum += part;
    if (--n > 0)
        goto again;
    codir_return(sum + first[0] + first[1], r);
}

#pragma codir tp waits out(r)
void leaves_early(int n, int *r, codir_slot done)
{
    int unused;
    square(n, &unused, codir_join);
    if (n > 3)
        codir_return(-1, r);
    codir_wait();
    codir_return(unused, r);
}

#pragma codir tp waits in(from) out(r)
static void fetch(const int *from, int *r, codir_slot done)
{
    int part;
    square(1, &part, codir_join);
    codir_wait();
    codir_return(part * *from, r);
}

#pragma codir tp waits out(r)
void lends(int n, int *r, codir_slot done)
{
    int result;
    {
        int own = n * n, *through = &own;
        fetch(through, &result, codir_join);
    }
    codir_wait();
    codir_return(result, r);
}
