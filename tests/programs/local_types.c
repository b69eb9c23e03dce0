// run: local_types {"n": 3} -> {"result": [8, 12, 2, 30, 5, 7], "calls": 3} tps=4
/* Types and static variables above the first codelet, with the same names in two procedures. */
#include <codir.h>

typedef double Cell;
struct box {
    char wrong[3];
};

#pragma codir tp out(calls)
void tally(int *calls, codir_slot done)
{
    static _Atomic int seen;
    enum { SIZE = 1 };
    struct box {
        int step;
    } box = {SIZE};

    #pragma codir cod id(add) dep(0, 0)
    {
        SYNC(seen += box.step, calls, done);
    }
}

#pragma codir tp out(result[0:6], calls)
void local_types(int n, int *result, int *calls, codir_slot done)
{
    Cell wide = 0;
    typedef short Cell;
    enum colour { RED, GREEN, SIZE } colour = SIZE;
    struct box {
        Cell SIZE, Cell;
        struct box *next;
    } boxes[SIZE] = {{.SIZE = 5}, {.Cell = 7}}, *first = boxes;
    static const int table[] = {10, 20, 30};
    typedef __typeof__(n) Count;
    struct {
        Cell cells[6];
    } anonymous;
    _Static_assert(sizeof(Count) == sizeof n, "typeof sees the frame");
    Count round = 0;

    #pragma codir cod id(again) dep(0, SIZE - GREEN)
    {
        static int firings;
        if (firings++ < n) {
            round++;
            tally(calls, again);
            return;
        }
        struct box second = boxes[1];
        int SIZE = table[round - 1];
        int values[] = {sizeof wide, sizeof anonymous, colour, SIZE, first->SIZE, second.Cell};
        SYNC_COPY(values, result, 6, done);
    }
}
