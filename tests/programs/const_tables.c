// run: lookup {"level": 2} -> {"r": [0, 1, 2, 3, 4]} tps=6
/* A bound from a constant table, and macros that put a procedure or a family in parentheses. */
#include <codir.h>

#define SPAWN(procedure, ...) (procedure)(__VA_ARGS__)
#define AT(slots, k) ((slots))[k]

static const unsigned char SIZES[] = {1, 3, 5};

#pragma codir tp out(to)
static void put(int value, int *to, codir_slot done) { SYNC(value, to, done); }

#pragma codir tp out(r[0:SIZES[level]])
void lookup(int level, int *r, codir_slot done)
{
    #pragma codir cod id(step) each(i, SIZES[level] + 1) dep(i > 0, 0)
    {
        if (i < SIZES[level])
            SPAWN(put, i, &r[i], AT(step, i + 1));
        else
            SIGNAL(done);
    }
}
