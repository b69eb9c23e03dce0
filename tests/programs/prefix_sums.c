// run: scan {"n": 10, "a": [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]} -> {"sums": [1, 3, 6, 10, 15, 21, 28, 36, 45, 55]} tps=7
// run: scan {"n": 0, "a": []} -> {"sums": []} tps=1
/* A scan in two passes over blocks. With no blocks, every count is zero. */
#include <codir.h>

#define BLOCK 4
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define LENGTH(b) MIN(BLOCK, n - (b) * BLOCK)

#pragma codir tp in(a[first:length]) out(sums[first:length], total)
static void local_scan(const int *a, long long *sums, int first, int length, long long *total, codir_slot done)
{
    long long running = 0;
    for (int i = first; i < first + length; i++)
        sums[i] = running += a[i];
    SYNC(running, total, done);
}

#pragma codir tp inout(sums[0:length]) in(offset, length)
static void shift(long long *sums, int length, long long offset, codir_slot done)
{
    while (length--)
        *sums++ += offset;
    SIGNAL(done);
}

#pragma codir tp in(a[0:n]) out(sums[0:n])
void scan(int n, const int *a, long long *sums, codir_slot done)
{
    int blocks = (n + BLOCK - 1) / BLOCK;
    long long totals[16] = {0};

    #pragma codir cod id(up) each(b, blocks) dep(0, 0)
    {
        local_scan(a, sums, b * BLOCK, LENGTH(b), &totals[b], down);
    }

    #pragma codir cod id(down) dep(blocks, 0)
    {
        long long offset = 0;
        for (int b = 0; b < blocks; offset += totals[b++])
            shift(sums + b * BLOCK, LENGTH(b), offset, end);
    }

    #pragma codir cod id(end) dep(blocks, 0)
    {
        SIGNAL(done);
    }
}
