/* One fault for each entry. A comment marks each line that its report must name. */
#include <codir.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma codir tp
void store(int *place, int value, codir_slot done)
{
    *place = value; // race, race_on_heap, dead_variable
    SIGNAL(done);
}

#pragma codir tp
void race(codir_slot done)
{
    int shared = 0;
    #pragma codir cod id(fork) dep(0, 0)
    {
        store(&shared, 1, join);
        store(&shared, 2, join);
    }
    #pragma codir cod id(join) dep(2, 0)
    {
        SIGNAL(done);
    }
}

#pragma codir tp out(result)
void race_on_heap(int *result, codir_slot done)
{
    int *block = calloc(4, sizeof *block);
    #pragma codir cod id(fork) dep(0, 0)
    {
        store(block + 2, 1, join);
        memcpy(result, block + 2, sizeof *result); // race_on_heap
        SIGNAL(join);
    }
    #pragma codir cod id(join) dep(2, 0)
    {
        free(block);
        SIGNAL(done);
    }
}

static int total;

#pragma codir tp
void race_of_members(codir_slot done)
{
    #pragma codir cod id(add) each(i, 4) dep(0, 0)
    {
        total += i + 1; // race_of_members
        SIGNAL(join);
    }
    #pragma codir cod id(join) dep(4, 0)
    {
        printf("%d\n", total);
        SIGNAL(done);
    }
}

#pragma codir tp out(result)
void write_after_signal(int *result, codir_slot done)
{
    int value = 0;
    #pragma codir cod id(produce) dep(0, 0)
    {
        SIGNAL(consume);
        value = 1; // write_after_signal
    }
    #pragma codir cod id(consume) dep(1, 0)
    {
        SYNC(value, result, done); // write_after_signal
    }
}

#pragma codir tp
void answer(codir_slot done)
{
    SIGNAL(done); // dead_signal
}

#pragma codir tp
void dead_signal(codir_slot done)
{
    #pragma codir cod id(hurry) dep(0, 0)
    {
        answer(never);
        SIGNAL(done); // dead_signal
    }
    #pragma codir cod id(never) dep(2, 0)
    {
    }
}

#pragma codir tp
void lend(codir_slot later, codir_slot done)
{
    int local = 0;
    #pragma codir cod id(hurry) dep(0, 0)
    {
        store(&local, 1, later);
        SIGNAL(done); // dead_variable
    }
}

#pragma codir tp
void dead_variable(codir_slot done)
{
    #pragma codir cod id(fork) dep(0, 0)
    {
        lend(join, join);
    }
    #pragma codir cod id(join) dep(2, 0)
    {
        SIGNAL(done);
    }
}

#pragma codir tp
void done_twice(codir_slot done)
{
    #pragma codir cod id(first) dep(0, 0)
    {
        SIGNAL(second);
        SIGNAL(done); // done_twice
    }
    #pragma codir cod id(second) dep(1, 0)
    {
        answer(done); // done_twice
    }
}

#pragma codir tp out(result)
void freed(int *result, codir_slot done)
{
    volatile int *block = malloc(sizeof *block);
    *block = 1;
    free((void *)block);        // freed
    SYNC(*block, result, done); // freed
}

#pragma codir tp in(a[0:n]) out(result)
void past_the_end(int n, const int *a, int *result, codir_slot done)
{
    int sum = 0;
    for (int i = 0; i <= n; i++)
        sum += a[i]; // past_the_end
    SYNC(sum, result, done);
}

#pragma codir tp in(a[0:n])
void writes_its_input(int n, int *a, codir_slot done)
{
    a[n - 1] = 0; // writes_its_input
    SIGNAL(done);
}

#pragma codir tp inout(a[0:1:2:2])
void between_rows(int n, int *a, codir_slot done)
{
    a[n / 2 - 1] = 0; // between_rows
    SIGNAL(done);
}

#pragma codir tp inout(a[0:n])
void touch(int n, int *a, int at, codir_slot done) // claims_too_much, lost_update
{
    a[at]++; // lost_update
    SIGNAL(done);
}

#pragma codir tp inout(a[0:n])
void claims_too_much(int n, int *a, codir_slot done) { touch(n, a + 1, 0, done); }

#pragma codir tp inout(a[0:n])
void lost_update(int n, int *a, codir_slot done)
{
    #pragma codir cod id(fork) dep(0, 0)
    {
        touch(n, a, 0, join);
        touch(n, a, 1, join);
    }
    #pragma codir cod id(join) dep(2, 0)
    {
        SIGNAL(done);
    }
}

#pragma codir tp in(a[0:n]) out(result)
void accumulates(int n, const int *a, int *result, codir_slot done)
{
    for (int i = 0; i < n; i++)
        *result += a[i]; // accumulates
    SIGNAL(done);
}

#pragma codir tp out(to[0:n])
void fill_half(int n, int *to, codir_slot done)
{
    memset(to, 0, n / 2 * sizeof *to);
    SIGNAL(done); // leaves_a_gap
}

#pragma codir tp inout(a[0:n])
void leaves_a_gap(int n, int *a, codir_slot done) { fill_half(n, a, done); }

#pragma codir tp in(from[0:n]) out(to[0:n])
void add_one(int n, const int *from, int *to, codir_slot done)
{
    for (int i = 0; i < n; i++)
        to[i] = from[i] + 1; // overlaps
    SIGNAL(done);
}

#pragma codir tp inout(a[0:n])
void overlaps(int n, int *a, codir_slot done) { add_one(n - 1, a, a + 1, done); }

#pragma codir tp out(result)
void amend(int *result, codir_slot done)
{
    SYNC(1, result, done);
    *result = 2; // late
}

#pragma codir tp out(result)
void late(int *result, codir_slot done) { amend(result, done); }

/* These are right. */

#pragma codir tp inout(a[0:n])
void in_place(int n, int *a, codir_slot done) { add_one(n, a, a, done); }

#pragma codir tp
void shuffle(codir_slot done)
{
    #pragma codir cod id(say) each(i, 10) dep(0, 0)
    {
        printf("%d", i);
        SIGNAL(join);
    }
    #pragma codir cod id(join) dep(10, 0)
    {
        SIGNAL(done);
    }
}
