// run: churn {"tasks": 6, "steps": 25} -> {"damaged": [0, 0, 0, 0, 0, 0]} tps=7
// run: hand_over {"n": 10} -> {"sum": 55} tps=11
/* malloc and its relatives from every core. No block may overlap another, or lose its contents. */
#include <codir.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { HELD = 5 };

#pragma codir tp out(damaged)
void juggle(uint32_t seed, int steps, int *damaged, codir_slot done)
{
    uint32_t *blocks[HELD] = {0}, sizes[HELD] = {0}, errors = 0, random = seed;
    for (int step = 0; step < steps + HELD; step++) {
        random = random * 1664525 + 1013904223;
        uint32_t k = step < steps ? (random >> 8) % HELD : step - steps, size = 1 + (random >> 16) % 24;
        for (uint32_t i = 0; i < sizes[k]; i++)
            errors += blocks[k][i] != seed * 1000 + k;
        if (step < steps && random >> 30 == 0) {
            blocks[k] = realloc(blocks[k], 4 * size);
            errors += sizes[k] && blocks[k][0] != seed * 1000 + k;
        } else {
            free(blocks[k]);
            if (step >= steps)
                continue;
            if (random >> 30 == 1) {
                blocks[k] = calloc(size, 4);
                errors += blocks[k][size - 1] != 0;
            } else if (random >> 30 == 2) {
                blocks[k] = aligned_alloc(128, 128);
                errors += (uintptr_t)blocks[k] % 128 != 0;
            } else {
                blocks[k] = malloc(4 * size);
            }
        }
        sizes[k] = size;
        for (uint32_t i = 0; i < size; i++)
            blocks[k][i] = seed * 1000 + k;
    }
    SYNC(errors, damaged, done);
}

#pragma codir tp out(damaged[0:tasks])
void churn(int tasks, int steps, int *damaged, codir_slot done)
{
    #pragma codir cod id(start) dep(0, 0)
    {
        for (int i = 0; i < tasks; i++)
            juggle(i + 1, steps, &damaged[i], finish);
    }

    #pragma codir cod id(finish) dep(tasks, 0)
    {
        SIGNAL(done);
    }
}

#pragma codir tp
void box(int value, int **place, codir_slot done)
{
    SYNC(memcpy(malloc(sizeof value), &value, sizeof value), place, done);
}

/* Blocks are freed on another core than the one that made them. */
#pragma codir tp out(sum)
void hand_over(int n, int *sum, codir_slot done)
{
    int **boxes = malloc(n * sizeof *boxes);

    #pragma codir cod id(start) dep(0, 0)
    {
        for (int i = 0; i < n; i++)
            box(i + 1, &boxes[i], finish);
    }

    #pragma codir cod id(finish) dep(n, 0)
    {
        int total = 0;
        for (int i = 0; i < n; i++)
            total += *boxes[i], free(boxes[i]);
        free(boxes);
        SYNC(total, sum, done);
    }
}
