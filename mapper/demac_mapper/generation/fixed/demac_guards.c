/* The conditions under which each kernel does what its loop does. Where one fails, the loop runs instead. */
#include "demac_guards.h"

#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>

/* Elements of `size` bytes. With `is_table` they are pointers, and each leads to a row of such elements. */
struct area {
    const void *base;
    long long first, length, size;
    int is_table;
    long long row_first, row_length;
};

struct run {
    uintptr_t start, end;
    int owner;
};

unsigned long demac_allocated(const void *block)
{
    return malloc_usable_size((void *)block);
}

static inline struct area elements(const void *base, long long first, long long length, long long size)
{
    return (struct area){base, first, length > 0 ? length : 0, size, 0, 0, 0};
}

static inline struct area rows(const void *table, long long first, long long length, long long row_first,
                               long long row_length, long long size)
{
    int is_empty = length <= 0 || row_length <= 0;
    return (struct area){table, first, is_empty ? 0 : length, size, 1, row_first, row_length};
}

static inline struct run run_of(const void *base, long long first, long long length, long long size, int owner)
{
    uintptr_t start = (uintptr_t)base + first * size;
    return (struct run){start, start + length * size, owner};
}

/* Rows have the owner `first_row`, plus `step` for each row before. */
static inline struct run *add_runs(struct run *next, struct area a, int owner, int first_row, int step)
{
    *next++ = run_of(a.base, a.first, a.length, a.is_table ? (long long)sizeof(void *) : a.size, owner);
    for (long long row = 0; a.is_table && row < a.length; row++) {
        const void *base = ((const void *const *)a.base)[a.first + row];
        *next++ = run_of(base, a.row_first, a.row_length, a.size, first_row + step * (int)row);
    }
    return next;
}

static inline int by_start(const void *a, const void *b)
{
    uintptr_t x = ((const struct run *)a)->start, y = ((const struct run *)b)->start;
    return (x > y) - (x < y);
}

/* Whether runs of different owners are apart. Frees them. */
static inline int sweep(struct run *runs, struct run *end)
{
    struct run furthest = {0, 0, 0};
    int is_apart = 1;
    qsort(runs, end - runs, sizeof *runs, by_start);
    for (struct run *run = runs; run < end && is_apart; run++) {
        is_apart = run->start >= furthest.end || run->owner == furthest.owner;
        if (run->end > furthest.end)
            furthest = *run;
    }
    free(runs);
    return is_apart;
}

static inline int apart(struct area a, struct area b)
{
    if (!a.length || !b.length)
        return 1;
    if (!a.is_table && !b.is_table) {
        struct run x = run_of(a.base, a.first, a.length, a.size, 0);
        struct run y = run_of(b.base, b.first, b.length, b.size, 1);
        return x.end <= y.start || y.end <= x.start;
    }
    struct run *runs = malloc((2 + a.is_table * a.length + b.is_table * b.length) * sizeof *runs);
    return runs && sweep(runs, add_runs(add_runs(runs, a, 0, 0, 0), b, 1, 1, 0));
}

static inline int rows_apart(struct area a)
{
    struct run *runs = malloc((1 + a.length) * sizeof *runs);
    return runs && sweep(runs, add_runs(runs, a, 0, 1, 1));
}
