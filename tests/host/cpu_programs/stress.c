/* Irregular work whose answers depend on every signal being counted once and every write being seen. */
#include <codir.h>
#include <stdint.h>

static uint32_t mix(uint32_t x)
{
    x = (x ^ x >> 16) * 0x45D9F3Bu;
    return x ^ x >> 15;
}

static void dawdle(uint32_t seed)
{
    for (volatile uint32_t left = seed % 64 ? 0 : seed % 20000; left; left--) {
    }
}

/* `branch` may itself be stolen, so its EXPECTs race with signals that are counted at the frame's owner. */
#pragma codir tp out(sum)
void tree(uint32_t seed, int depth, uint32_t *sum, codir_slot done)
{
    uint32_t sums[4];
    int children = depth ? 1 + seed % 4 : 0;

    #pragma codir cod id(first) dep(0, 0)
    {
        SIGNAL(branch);
        dawdle(seed >> 4);
        SIGNAL(gather);
    }
    #pragma codir cod id(branch) dep(1, 0)
    {
        for (int i = 0; i < children; i++) {
            EXPECT(gather, 1);
            tree(mix(seed + i + 1), depth - 1, &sums[i], gather);
        }
        SIGNAL(gather);
    }
    #pragma codir cod id(gather) dep(2, 0)
    {
        uint32_t total = seed;
        for (int i = 0; i < children; i++)
            total += sums[i];
        SYNC(total, sum, done);
    }
}

/* Cells of a ring advance in step with their neighbours. Odd and even steps have slots of their own. */
#pragma codir tp inout(cells[0:2 * n])
void ring(int n, int steps, uint32_t *cells, codir_slot done)
{
    int rounds[128] = {0};

    #pragma codir cod id(step) each(k, 2 * n) dep(k < n ? 0 : 3, 3)
    {
        int i = k % n, from = k - i, to = n - from, left = (i + n - 1) % n, right = (i + 1) % n;
        if (2 * rounds[k]++ + (from > 0) == steps) {
            SIGNAL(finished);
            return;
        }
        cells[to + i] = mix(cells[from + left] + 2 * cells[from + i] + 3 * cells[from + right]);
        dawdle(cells[to + i]);
        SIGNAL(step[to + left]);
        SIGNAL(step[to + right]);
        SIGNAL(step[to + i]);
    }
    #pragma codir cod id(finished) dep(n, 0)
    {
        SIGNAL(done);
    }
}

#pragma codir tp
void tick(uint32_t seed, codir_slot done)
{
    dawdle(mix(seed));
    SIGNAL(done);
}

/* Signals from every worker pile up on a codelet that is running, and it must never overlap itself. */
#pragma codir tp out(count)
void tally(int n, int *count, codir_slot done)
{
    int seen = 0;

    #pragma codir cod id(spread) dep(0, 0)
    {
        for (int i = 0; i < n; i++)
            tick(i, add);
    }
    #pragma codir cod id(add) dep(1, 1)
    {
        if (++seen == n)
            SYNC(seen, count, done);
    }
}
