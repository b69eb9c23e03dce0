// run: count {"n": 3} -> {"total": [15, 15, 15, 15]} tps=30 printed="a is 1 in count\n"
/* Macros that expand to pragmas, invokes, signals and frame variables, and macros inside clauses. */
#include <codir.h>
#include <inttypes.h>
#include <stdio.h>

#define PRAGMA(text) _Pragma(#text)
#define CODELET(name, count) PRAGMA(codir cod id(name) dep(count, 0))
#define FORK(depth, side) tree((depth) - 1, &side##_size, join)
#define FINISH(value) SYNC(value, size, done)
#define BOTH (left_size + right_size)
#define FRAME(type) type left_size, right_size
#define TWO 2
#define WIDTH (TWO * TWO)
#define ORIGIN (Point){0, 1}
#define cores 99

typedef struct {
    int x, y;
} Point;

PRAGMA(codir tp out(size))
void tree(int depth, int *size, codir_slot done)
{
    FRAME(int);

    CODELET(fork, 0)
    {
        if (depth == 0) {
            FINISH(1);
            return;
        }
        FORK(depth, left);
        FORK(depth,
             right);
    }

#if TWO == 2
    #pragma codir cod id(join) dep(TWO, 0)
#else
    #pragma codir cod id(join) dep(77, 0)
#endif
    {
        FINISH(BOTH + 1);
    }
}

#pragma codir tp on(cores) \
    id{"count"}            \
    out(total[0:WIDTH]) in(n) in(n)
void count_nodes(int n, int *total, codir_slot done)
{
    Point p;
    uint32_t a = 1;

    #pragma codir cod dep(0, 0) id{"start"}
    {
#define STEP 1
#pragma push_macro("STEP")
#undef STEP
#define STEP 2
        tree(n + STEP - 2, total, copy);
#pragma pop_macro("STEP")
        tree(n - STEP, total + 1, copy);
        tree(n - STEP, total + 2, copy);
        SYNC(ORIGIN, &p, copy);
#undef STEP
    }

    #pragma codir cod id(copy) dep(WIDTH, 0)
    {
        printf("a is %" PRIu32 " in %.5s\n", a, __func__);
        total[3] = total[2] = total[1] = total[1] + total[2] + p.y;
        SIGNAL(done);
    }
}
