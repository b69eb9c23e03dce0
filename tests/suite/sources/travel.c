/* Invokes whose arguments have to cross between machines by type, and one that cannot move at all. */
#include <codir.h>
#include <stdio.h>

typedef struct {
    char tag;
    long weight;
    double scale;
} Item;

/* `long` and the struct's layout differ between the machines, and `grid` is a tile with gaps. */
#pragma codir tp in(items[0:n]) inout(grid[first:2:2:stride]) out(total)
void weigh(int n, const Item *items, int first, int stride, int *grid, long *total, codir_slot done)
{
    long sum = 0;
    for (int i = 0; i < n; i++)
        sum += (long)(items[i].weight * items[i].scale) + items[i].tag;
    for (int row = 0; row < 2; row++)
        for (int column = 0; column < 2; column++)
            grid[first + row * stride + column] *= -1;
    printf("weighed on a %d-bit machine\n", (int)(8 * sizeof(long)));
    SYNC(sum, total, done);
}

#pragma codir tp inout(grid[0:12]) out(sum)
void survey(long weight, int *grid, long *sum, codir_slot done)
{
    Item items[] = {{1, weight, 4.0}, {-2, -10, 0.5}};
    long total;

    /* Holds its core, so on a machine with one the invoke stays queued. */
    #pragma codir cod id(gate) dep(0, 0)
    {
        weigh(2, items, 5, 4, grid, &total, finish);
        for (volatile int i = 0; i < (sizeof(long) == 4 ? 40000 : 2000000000); i++)
            ;
    }

    #pragma codir cod id(finish) dep(1, 0)
    {
        SYNC(total, sum, done);
    }
}

static int visits;

#pragma codir tp out(count)
void visit(int *count, codir_slot done)
{
    SYNC(++visits, count, done);
}

#pragma codir tp out(bits)
void probe(int *bits, codir_slot done)
{
    SYNC(8 * sizeof(long), bits, done);
}

/* Keeps offering work until some of it has run on another kind of machine. */
#pragma codir tp out(rounds, bits)
void until_moved(int *rounds, int *bits, codir_slot done)
{
    int count = 0, seen = 8 * sizeof(long);

    #pragma codir cod id(offer) dep(0, 1)
    {
        if (seen != 8 * sizeof(long)) {
            *rounds = count;
            SYNC(seen, bits, done);
            return;
        }
        count++;
        probe(&seen, offer);
        for (volatile int i = 0; i < 2000; i++)
            ;
    }
}
