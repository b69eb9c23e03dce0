// run: initialisers {"n": 4} -> {"result": [4, 8, 12, 3, 6, 98, 9, 0, 4, 7, 21, 1, 11, 5, 16, 2, 40]} tps=1
/* Every form of declaration and initialiser that a frame can hold. */
#include <codir.h>
#include <stdatomic.h>
#include <stdbool.h>

struct link {
    const struct link *next;
    const int value;
};

static int twice(int v) { return 2 * v; }

#pragma codir tp out(result[0:17])
void initialisers(const int n, int *restrict result, codir_slot done)
{
    const int copy = n, doubled = twice(copy);
    int list[] = {copy, doubled, copy + doubled}, *last = &list[2], none;
    char word[] = "abcde";
    int sparse[10] = {[7] = 9};
    struct link ring = {&ring, n};
    int *literal = (int[]){5, 6, n + 3};
    int (*function)(int) = twice;
    volatile bool flag = true;
    _Atomic int counter = 10;
    register int braced = {5};
    __auto_type inferred = 2.0;
    __typeof__(n + 0) same[sizeof list / sizeof *list + 1];
    codir_slot next = report;

    #pragma codir cod id(change) dep(0, 0)
    {
        none = function(n) + 13;
        atomic_fetch_add(&counter, 1);
        same[0] = 40;
        SIGNAL(next);
    }

    #pragma codir cod id(report) dep(1, 0)
    {
        int values[] = {list[0], list[1], *last, sizeof list / sizeof list[0], sizeof word, word[1], sparse[7],
                        sparse[9], ring.next->next->value, literal[2], none, flag, counter, braced, sizeof same,
                        inferred, same[0]};
        SYNC_COPY(values, result, 17, done);
    }
}
