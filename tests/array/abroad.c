/* Procedures that work between boards. Most are placed, so that they surely do. */
#include <assert.h>
#include <codir.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void dawdle(int turns)
{
    for (volatile int i = 0; i < turns; i++)
        ;
}

/* Sections of every shape. */

#pragma codir tp node(1) in(from[skip:n]) inout(to[first:n])
void add_bytes(int skip, int first, int n, const uint8_t *from, uint8_t *to, codir_slot done)
{
    for (int i = 0; i < n; i++)
        to[first + i] += from[skip + i];
    SIGNAL(done);
}

#pragma codir tp in(from[0:200]) inout(to[0:1200])
void bytes(const uint8_t *from, uint8_t *to, codir_slot done)
{
    #pragma codir cod id(start) each(k, 8) dep(0, 0)
    {
        add_bytes(k % 3, k % 4, (int[]){0, 1, 2, 3, 5, 63, 66, 131}[k], from + k, to + 150 * k, end);
    }
    #pragma codir cod id(end) dep(8, 0)
    {
        SIGNAL(done);
    }
}

#pragma codir tp node(1) inout(grid[first:width:rows:stride])
void negate(int first, int width, int rows, int stride, short *grid, codir_slot done)
{
    for (int row = 0; row < rows; row++)
        for (int column = 0; column < width; column++)
            grid[first + row * stride + column] *= -1;
    SIGNAL(done);
}

/* The tiles interleave, so one that came home with its gaps would undo the other. */
#pragma codir tp inout(grid[0:7 * 20])
void tiles(short *grid, codir_slot done)
{
    #pragma codir cod id(start) dep(0, 0)
    {
        negate(1, 3, 20, 7, grid, end);
        negate(19 * 7 + 4, 1, 20, -7, grid, end);
    }
    #pragma codir cod id(end) dep(2, 0)
    {
        SIGNAL(done);
    }
}

#pragma codir tp node(1) inout(a[0:4], c[0:4]) in(b[0:6], none[0:9]) out(facts[0:4])
void alias(int *a, const int *b, int *c, const int *none, int *facts, codir_slot done)
{
    a[3] = 100, c[0] += b[0];
    facts[0] = b - a, facts[1] = c - a, facts[2] = !none, facts[3] = b[5];
    SIGNAL(done);
}

#pragma codir tp inout(data[0:12]) out(facts[0:4])
void overlapping(int *data, int *facts, codir_slot done) { alias(data, data + 3, data + 8, 0, facts, done); }

typedef struct {
    char padding[150];
    struct {
        short sizes[3];
    } inner;
    double share;
} Shape;

static const int TABLE[2][3] = {{1, 2, 3}, {4, 5, 6}};

#pragma codir tp node(1) in(counted[0:counted[0] + 1], shapes[0:2]) out(where) \
    inout(a[shape.inner.sizes[k]:shapes[1].inner.sizes[2]], b[-TABLE[1][k]:wide / k % 7], c[0:(int)(shape.share * 8)])
void bounded(Shape shape, int k, long long wide, const int *counted, const Shape *shapes, int *a, int *b, int *c,
    int *where, codir_slot done)
{
    for (int i = 0; i < shapes[1].inner.sizes[2]; i++)
        a[shape.inner.sizes[k] + i] += counted[counted[0]];
    for (int i = 0; i < wide / k % 7; i++)
        b[i - TABLE[1][k]] += 1000;
    for (int i = 0; i < shape.share * 8; i++)
        c[i] += shape.padding[149];
    SYNC(codir_node(), where, done);
}

#pragma codir tp inout(data[0:30]) out(where)
void bounds(int *data, int *where, codir_slot done)
{
    Shape shapes[2] = {{{[149] = 9}, {{0, 1, 2}}, 0.5}, {{0}, {{0, 0, 3}}, 0}};
    int counted[4] = {3, 0, 0, 50};

    #pragma codir cod id(start) dep(0, 0)
    {
        bounded(shapes[0], 2, 20000000010, counted, shapes, data, data + 16, data + 20, where, end);
    }
    #pragma codir cod id(end) dep(1, 0)
    {
        SIGNAL(done);
    }
}

/* Stealing. */

#pragma codir tp in(table[0:size / parts]) out(where)
void report(int turns, int size, int parts, const int *table, int *where, codir_slot done)
{
    dawdle(turns);
    SYNC(codir_node(), where, done);
}

/* `table` need not be as long as `size` says, nor `parts` be above 0: nothing reads it. */
#pragma codir tp out(where[0:n])
void flat(int n, int turns, int size, int parts, int *where, codir_slot done)
{
    int table[1];

    #pragma codir cod id(start) dep(0, 0)
    {
        for (int i = 0; i < n; i++)
            report(turns, size, parts, table, where + i, end);
    }
    #pragma codir cod id(end) dep(n, 0)
    {
        SIGNAL(done);
    }
}

static int visits;

#pragma codir tp out(where)
void homely(int *where, codir_slot done)
{
    dawdle(100 + visits);
    SYNC(codir_node(), where, done);
}

/* The oldest tasks cannot leave. */
#pragma codir tp out(where[0:24])
void mixed(int *where, codir_slot done)
{
    #pragma codir cod id(start) dep(0, 0)
    {
        for (int i = 0; i < 24; i++)
            i < 6 ? homely(where + i, end) : report(600, 0, 1, 0, where + i, end);
    }
    #pragma codir cod id(end) dep(24, 0)
    {
        SIGNAL(done);
    }
}

/* Slots, refs and text. */

#pragma codir tp node(board)
void relay(int board, int last, codir_slot done)
{
    #pragma codir cod id(speak) dep(0, 0)
    {
        printf("%d of %d%*s\n", codir_node(), codir_nodes(), board == 1 ? 150 : 0, "");
        board < last ? relay(board + 1, last, answer) : SIGNAL(answer);
    }
    #pragma codir cod id(answer) dep(1, 0)
    {
        printf("back on %d\n", codir_node());
        SIGNAL(done);
    }
}

#pragma codir tp node(1)
void post(int n, codir_ref to, codir_slot arrived, codir_slot done)
{
    char text[400];
    for (int i = 0; i < n; i++)
        text[i + 1] = (char)(1 + i % 100);
    EXPECT(arrived, 2);
    SIGNAL(arrived);
    SIGNAL(arrived);
    SEND(text + 1, to, n, arrived);
    SIGNAL(done);
}

#pragma codir tp inout(text[0:400])
void mail(int first, int n, char *text, codir_slot done)
{
    #pragma codir cod id(start) dep(0, 0)
    {
        post(n, REF(text + first), arrived[1], end);
    }
    #pragma codir cod id(arrived) each(k, 2) dep(k, 0)
    {
        SIGNAL(end);
    }
    #pragma codir cod id(end) dep(3, 0)
    {
        SIGNAL(done);
    }
}

/* It goes on after its `done`, with its section, while others come and go. */
#pragma codir tp node(1) in(value[0:n])
void linger(int turns, int n, const int *value, codir_slot done)
{
    SIGNAL(done);
    dawdle(turns);
    if (turns)
        printf("still %d\n", value[n - 1]);
}

/* The same, in a codelet that fires again and again. */
#pragma codir tp node(1) in(value[0:n])
void haunt(int turns, int n, const int *value, codir_slot done)
{
    int left = turns / 10;

    #pragma codir cod id(again) dep(0, 1)
    {
        if (left) {
            SIGNAL(again);
            if (left-- == turns / 10)
                SIGNAL(done);
        } else {
            printf("still %d\n", value[n - 1]);
        }
    }
}

#pragma codir tp in(values[0:6 * n])
void outlast(int haunts, int n, const int *values, codir_slot done)
{
    int step = 0;

    #pragma codir cod id(next) dep(0, 1)
    {
        if (haunts && !step)
            haunt(6000, n, values, next);
        else
            step < 6 ? linger(step ? 0 : 5000, n, values + step * n, next) : SIGNAL(done);
        step++;
    }
}

#pragma codir tp node(1) out(has)
void grab(int n, int *has, codir_slot done)
{
    void *volatile block = malloc(n);
    free(block);
    SYNC(block != 0, has, done);
}

#pragma codir tp node(1) out(data[first:1], data[n - 1:1])
void ends(int first, int n, char *data, codir_slot done) { SIGNAL(done); }

/* Each step needs most of the other board's heap. */
#pragma codir tp out(data[0:n], has)
void hog(int n, char *data, int *has, codir_slot done)
{
    int step = 0;

    #pragma codir cod id(next) dep(0, 1)
    {
        step++ < 4 ? ends(0, n, data, next) : grab(n, has, done);
    }
}

typedef struct {
    _Alignas(128) int value;
} Wide;

#pragma codir tp node(1) in(wide) out(rest)
void misfit(const Wide *wide, int *rest, codir_slot done) { SYNC((uintptr_t)(const Wide *volatile){wide} % 128, rest, done); }

#pragma codir tp out(rests[0:4])
void aligned(int *rests, codir_slot done)
{
    static const Wide wide;

    #pragma codir cod id(start) each(k, 4) dep(0, 0)
    {
        misfit(&wide, rests + k, end);
    }
    #pragma codir cod id(end) dep(4, 0)
    {
        SIGNAL(done);
    }
}

/* What goes wrong elsewhere. */

enum { NULL_POINTER, ASSERTION, STUCK, SPIN, OVERRUN, BAD_REF, BAD_SLOT };

#pragma codir tp node(-1)
void culprit(int how, codir_slot victim, codir_ref place, codir_slot done)
{
    #pragma codir cod id(act) dep(0, 0)
    {
        printf("acting\n");
        assert(how != ASSERTION);
        if (how == NULL_POINTER)
            *(volatile int *)0 = 1;
        while (how == SPIN)
            dawdle(1);
        for (int i = 0; i < 2 && how == OVERRUN; i++)
            SIGNAL(victim);
        if (how == BAD_REF)
            SEND(&how, place, 1, victim);
        if (how == BAD_SLOT)
            SIGNAL((codir_slot)0xf8000000);
    }
    #pragma codir cod id(never) dep(3, 0)
    {
        SIGNAL(done);
    }
}

#pragma codir tp node(1)
void accomplice(int how, codir_slot done)
{
    #pragma codir cod id(start) dep(0, 0)
    {
        culprit(how, once, REF((int *)8), end);
    }
    #pragma codir cod id(once) dep(1, 0)
    {
    }
    #pragma codir cod id(end) dep(1, 0)
    {
        SIGNAL(done);
    }
}

#pragma codir tp node(1) in(data[0:n])
void greedy(int n, const char *data, codir_slot done) { SIGNAL(done); }

#pragma codir tp
void overreach(int n, unsigned address, codir_slot done) { greedy(n, (const char *)address, done); }
