/* Sections and refs that are hard to carry between nodes. */
#include <codir.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void linger(long long nanoseconds)
{
    for (long long start = codir_nanoseconds(); (long long)codir_nanoseconds() - start < nanoseconds;) {
    }
}

#pragma codir tp node(1) in(from[0:n]) inout(to[0:n]) out(remainder)
void smear(int n, const long *from, long *to, int *remainder, codir_slot done)
{
    for (int i = 0; i < n; i++)
        to[i] += from[i];
    SYNC((int)((uintptr_t)to % 64), remainder, done);
}

/* The two sections overlap, so the callee makes running sums. */
#pragma codir tp inout(data[0:n]) out(remainders[0:2])
void overlap(int n, long *data, int *remainders, codir_slot done)
{
    remainders[0] = (int)((uintptr_t)(data + 1) % 64);
    smear(n - 1, data, data + 1, remainders + 1, done);
}

#pragma codir tp inout(total)
void bump(atomic_int *total, codir_slot done)
{
    linger(1000000);
    atomic_fetch_add(total, 1);
    SIGNAL(done);
}

static int size_of(int n)
{
    int size = 0;
    while (n--)
        size++;
    return size;
}

#pragma codir tp out(cell[0:size_of(n)])
void mark(int n, int *cell, codir_slot done)
{
    linger(1000000);
    SYNC(n, cell, done);
}

#pragma codir tp node(1) in(nothing[0:n])
void ignore(int n, const int *nothing, codir_slot done) { SIGNAL(done); }

#pragma codir tp out(result, cells[0:n])
void homebodies(int n, int *result, int *cells, codir_slot done)
{
    atomic_int total = 0;

    #pragma codir cod id(spread) dep(0, 0)
    {
        ignore(-1, cells, end);
        for (int i = 0; i < n; i++) {
            bump(&total, end);
            mark(1, cells + i, end);
        }
    }

    #pragma codir cod id(end) dep(2 * n + 1, 0)
    {
        SYNC(total, result, done);
    }
}

#pragma codir tp node(codir_nodes() - 1) inout(column[0:1:n:3])
void negate(int n, int *column, codir_slot done)
{
    for (int i = 0; i < n; i++)
        column[3 * i] *= -1;
    SIGNAL(done);
}

#pragma codir tp inout(grid[0:3 * n])
void middle(int n, int *grid, codir_slot done) { negate(n, grid + 1, done); }

#pragma codir tp node(codir_nodes() - 1) out(node)
void last(int *node, codir_slot done) { SYNC(codir_node(), node, done); }

#pragma codir tp node(1)
void overwrite(int n, codir_ref to, codir_slot done_one, codir_slot done)
{
    int small = -1, *large = calloc(n > 0 ? n : 1, sizeof *large);
    large[0] = 7;
    SEND(&small, to, 1, done_one);
    SEND(large, to, n, done_one);
    free(large);
    SIGNAL(done);
}

#pragma codir tp out(data[0:size])
void overwritten(int size, int n, int *data, codir_slot done)
{
    #pragma codir cod id(start) dep(0, 0)
    {
        overwrite(n, REF(data), end, end);
    }

    #pragma codir cod id(end) dep(3, 0)
    {
        SIGNAL(done);
    }
}

typedef struct {
    codir_ref ref;
    uint64_t address;
} Parking;

#pragma codir tp node(1) out(parking)
void park(Parking *parking, codir_slot done)
{
    int *cell = malloc(sizeof *cell);
    *cell = 41;
    SYNC(((Parking){REF(cell), (uintptr_t)cell}), parking, done);
}

#pragma codir tp node(1) out(value)
void fetch(Parking parking, int *value, codir_slot done)
{
    #pragma codir cod id(start) dep(0, 0)
    {
        int next = *(int *)(uintptr_t)parking.address + 1;
        SEND(&next, parking.ref, 1, end);
    }

    #pragma codir cod id(end) dep(1, 0)
    {
        SYNC(*(int *)(uintptr_t)parking.address, value, done);
    }
}

/* Node 1 has no instance for a while, and only its heap remembers. */
#pragma codir tp out(value)
void revisit(int *value, codir_slot done)
{
    Parking parking;

    #pragma codir cod id(start) dep(0, 0)
    {
        park(&parking, again);
    }

    #pragma codir cod id(again) dep(1, 0)
    {
        linger(300000);
        fetch(parking, value, done);
    }
}

#pragma codir tp node(1) in(data[0:n])
void glance(int n, const char *data, codir_slot seen, codir_slot done)
{
    SIGNAL(seen);
    SIGNAL(done);
}

#pragma codir tp node(1)
void busybody(codir_slot ready, codir_ref to, codir_slot done)
{
    int must_stop = 0;

    #pragma codir cod id(start) dep(0, 0)
    {
        codir_ref flag = REF(&must_stop);
        SEND(&flag, to, 1, ready);
    }

    #pragma codir cod id(spin) dep(0, 1)
    {
        if (*(volatile int *)&must_stop)
            SIGNAL(done);
        else
            SIGNAL(spin);
    }
}

/* Node 1 is never quiet, while more sections pass through it than it could hold. */
#pragma codir tp in(data[0:n])
void stream(int n, const char *data, int rounds, codir_slot done)
{
    codir_ref flag;

    #pragma codir cod id(start) dep(0, 0)
    {
        busybody(step, REF(&flag), end);
        SIGNAL(step);
    }

    #pragma codir cod id(step) dep(2, 2)
    {
        int one = 1;
        if (rounds-- > 0)
            glance(n, data, step, step);
        else
            SEND(&one, flag, 1, end);
    }

    #pragma codir cod id(end) dep(2, 0)
    {
        SIGNAL(done);
    }
}

/* Its stack is more than a board's cores have. */
#pragma codir tp out(value)
void deep(int n, int *value, codir_slot done)
{
    volatile char buffer[100000];
    buffer[n] = 1;
    linger(2000000);
    SYNC(n * buffer[n], value, done);
}

#pragma codir tp out(values[0:n])
void depths(int n, int *values, codir_slot done)
{
    #pragma codir cod id(spread) dep(0, 0)
    {
        for (int i = 0; i < n; i++)
            deep(i, values + i, end);
    }

    #pragma codir cod id(end) dep(n, 0)
    {
        SIGNAL(done);
    }
}
