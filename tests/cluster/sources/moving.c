/* Work that is slow enough to be stolen, for nodes that are CPUs. */
#include <assert.h>
#include <codir.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

/* The sum of the numbers from `first` to before `end`. Each leaf sleeps, and prints its number. */
#pragma codir tp out(sum)
void tree(int first, int end, int microseconds, long long *sum, codir_slot done)
{
    long long halves[2];

    #pragma codir cod id(split) dep(0, 0)
    {
        if (end - first == 1) {
            usleep(microseconds);
            printf("%d\n", first);
            SYNC(first, sum, done);
            return;
        }
        tree(first, (first + end) / 2, microseconds, halves, join);
        tree((first + end) / 2, end, microseconds, halves + 1, join);
    }

    #pragma codir cod id(join) dep(2, 0)
    {
        SYNC(halves[0] + halves[1], sum, done);
    }
}

enum { WELL, ASSERTS, CRASHES, FORGETS, SPINS, VANISHES };

/* It misbehaves on any node but 0, which has the entry. */
#pragma codir tp out(node)
void visit(int manner, int *node, codir_slot done)
{
    usleep(3000);
    manner = codir_node() == 0 ? WELL : manner;
    assert(manner != ASSERTS);
    if (manner == CRASHES)
        *(volatile int *)0 = 1;
    if (manner == VANISHES)
        raise(SIGKILL);
    for (volatile int spins = manner == SPINS; spins;) {
    }
    if (manner != FORGETS)
        SYNC(codir_node(), node, done);
}

#pragma codir tp out(nodes[0:n])
void flat(int n, int manner, int *nodes, codir_slot done)
{
    #pragma codir cod id(spread) dep(0, 0)
    {
        printf("spreading\n");
        for (int i = 0; i < n; i++)
            visit(manner, nodes + i, end);
    }

    #pragma codir cod id(end) dep(n, 0)
    {
        SIGNAL(done);
    }
}

#pragma codir tp out(nodes[0:n])
void family(int n, int *nodes, codir_slot done)
{
    #pragma codir cod id(spread) each(i, n) dep(0, 0)
    {
        visit(WELL, nodes + i, end);
    }

    #pragma codir cod id(end) dep(n, 0)
    {
        SIGNAL(done);
    }
}

/* Its `done` comes first, and its callees never give theirs on other nodes. */
#pragma codir tp
void careless(int n, codir_slot done)
{
    int nodes[100];

    #pragma codir cod id(spread) dep(0, 0)
    {
        for (int i = 0; i < n; i++)
            visit(FORGETS, nodes + i, never);
        SIGNAL(wait);
    }

    #pragma codir cod id(wait) dep(1, 0)
    {
        SIGNAL(pause);
    }

    #pragma codir cod id(pause) dep(1, 0)
    {
        usleep(100000);
        SIGNAL(done);
    }

    #pragma codir cod id(never) dep(1000, 0)
    {
    }
}

#pragma codir tp in(table[0:size]) out(value)
void look_up(int size, const int *table, int index, int *value, codir_slot done)
{
    usleep(2000);
    SYNC(table[index], value, done);
}

/* Rounds of look-ups, each of which takes the whole table. */
#pragma codir tp in(table[0:size]) out(values[0:rounds * 20])
void look_ups(int size, const int *table, int rounds, int *values, codir_slot done)
{
    int round = 0;

    #pragma codir cod id(step) dep(0, 20)
    {
        if (round == rounds) {
            SIGNAL(done);
            return;
        }
        const int first = 20 * round++;
        for (int i = first; i < first + 20; i++)
            look_up(size, table, i, values + i, step);
    }
}

#pragma codir tp inout(tile[0:4:4:stride]) out(optional)
void negate(int stride, int *tile, int *optional, codir_slot done)
{
    usleep(3000);
    assert(!optional);
    for (int i = 0; i < 16; i++)
        tile[i / 4 * stride + i % 4] *= -1;
    SIGNAL(done);
}

#pragma codir tp inout(grid[0:32 * 32])
void tiles(int *grid, codir_slot done)
{
    #pragma codir cod id(spread) dep(0, 0)
    {
        for (int k = 0; k < 64; k++)
            negate(32, grid + k / 8 * 128 + k % 8 * 4, 0, end);
    }

    #pragma codir cod id(end) dep(64, 0)
    {
        SIGNAL(done);
    }
}

#pragma codir tp
void assassin(codir_slot done)
{
    kill(getppid(), SIGKILL);
    pause();
    SIGNAL(done);
}

/* A leaf leaves a file here that is named after its node's process, and then waits for the file `go`. */
typedef struct {
    char path[200];
} Folder;

#pragma codir tp out(node)
void attend(Folder folder, int *node, codir_slot done)
{
    char path[300];
    snprintf(path, sizeof path, "%s/%d", folder.path, (int)getppid());
    fclose(fopen(path, "w"));
    snprintf(path, sizeof path, "%s/go", folder.path);
    while (access(path, F_OK) != 0)
        usleep(1000);
    printf("attended\n");
    SYNC(codir_node(), node, done);
}

#pragma codir tp out(nodes[0:n])
void meeting(Folder folder, int n, int *nodes, codir_slot done)
{
    #pragma codir cod id(spread) dep(0, 0)
    {
        for (int i = 0; i < n; i++)
            attend(folder, nodes + i, end);
    }

    #pragma codir cod id(end) dep(n, 0)
    {
        SIGNAL(done);
    }
}

/* Its own node is kept busy, so the assassin is stolen. */
#pragma codir tp
void plot(codir_slot done)
{
    #pragma codir cod id(start) dep(0, 0)
    {
        assassin(end);
        pause();
    }

    #pragma codir cod id(end) dep(1, 0)
    {
        SIGNAL(done);
    }
}
