// run: settled {"n": 3} -> {"order": 210} tps=1
// run: sized_later {"n": [3]} -> {"total": 5} tps=3
/* Initialisers that name the slots of an `each`, before and after its size is known. */
#include <codir.h>

#pragma codir tp out(order)
void settled(int n, int *order, codir_slot done)
{
    codir_slot highest = link[n - 1];
    int digits = 0;

    #pragma codir cod id(start) dep(0, 0)
    {
        SIGNAL(highest);
    }

    #pragma codir cod id(link) each(i, n) dep(1, 0)
    {
        digits = digits * 10 + i;
        if (i)
            SIGNAL(link[i - 1]);
        else
            SYNC(digits, order, done);
    }
}

#pragma codir tp out(to)
void put(int value, int *to, codir_slot done) { SYNC(value, to, done); }

static int less_one(int n) { return n - 1; }

#pragma codir tp in(n) out(total)
void sized_later(const int *n, int *total, codir_slot done)
{
    codir_slot ends[] = {got[0], got[1]};
    const codir_slot *first = ends;
    int values[2], size = less_one(*n);

    #pragma codir cod id(start) dep(0, 0)
    {
        put(2, &values[0], *first);
        put(3, &values[1], ends[1]);
    }

    #pragma codir cod id(got) each(i, size) dep(1, 0)
    {
        SIGNAL(add);
    }

    #pragma codir cod id(add) dep(size, 0)
    {
        SYNC(values[0] + values[1], total, done);
    }
}
