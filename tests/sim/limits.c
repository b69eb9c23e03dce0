/* Programs that run into each of the FPGA machine's limits. */
#include <codir.h>
#include <stdio.h>
#include <stdlib.h>

#pragma codir tp out(sum)
void deep_stack(int *sum, codir_slot done)
{
    volatile int table[2000];
    for (int i = 0; i < 2000; i++)
        table[i] = i;
    SYNC(table[7] + table[1999], sum, done);
}

#pragma codir tp
void chatter(int lines, codir_slot done)
{
    while (lines--)
        puts("123456789");
    SIGNAL(done);
}

#pragma codir tp
void family(int size, int count, codir_slot done)
{
    #pragma codir cod id(member) each(i, size) dep(count, 0)
    {
        if (i == 0)
            SIGNAL(done);
    }
}

#pragma codir tp
void nothing(codir_slot done)
{
    SIGNAL(done);
}

/* Queues codelets and procedures at once. Either alone would run out of its own memory first. */
#pragma codir tp
void backlog(int codelets, int procedures, codir_slot done)
{
    #pragma codir cod id(start) dep(0, 0)
    {
        for (int i = 0; i < procedures; i++)
            nothing(finish);
    }
    #pragma codir cod id(member) each(i, codelets) dep(0, 0)
    {
        SIGNAL(finish);
    }
    #pragma codir cod id(finish) dep(codelets + procedures, 0)
    {
        SIGNAL(done);
    }
}

/* Fills the heap with small blocks, frees them, and then needs them to have merged. */
#pragma codir tp out(blocks, merged)
void fill_heap(int *blocks, int *merged, codir_slot done)
{
    void **last = NULL;
    *blocks = 0;
    for (void **next; (next = malloc(1000)); last = next, ++*blocks)
        *next = last;
    for (int pass = 0; pass < 2; pass++)
        for (void **kept = last; kept && *kept;) {
            void **victim = *kept;
            *kept = *victim;
            free(victim);
            kept = pass ? kept : *kept;
        }
    free(last);
    void *volatile whole = malloc(*blocks * 1000);
    SYNC(whole != NULL, merged, done);
}

#pragma codir tp
void free_twice(codir_slot done)
{
    void *volatile block = malloc(100), *volatile above = malloc(100);
    free(block);
    free(block);
    free(above);
    SIGNAL(done);
}

#pragma codir tp out(value)
void misaligned(int offset, int *value, codir_slot done)
{
    SYNC(*(volatile int *)((char *)value + offset), value, done);
}

#pragma codir tp out(values[0:n])
void roomy(int n, int *values, codir_slot done)
{
    SYNC(n, &values[n - 1], done);
}
