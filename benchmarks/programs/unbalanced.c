/* Counts the nodes of a binomial tree, as in Unbalanced Tree Search but with a cheap hash. The root has `width`
 * children, and any other node has four with a probability just below a quarter, or else none. So most subtrees
 * are a single node, a few hold nearly all the work, and nothing tells which. */
#include <codir.h>
#include <stdint.h>

enum { CHILDREN = 4, MOST_WIDTH = 1024 };

static uint32_t child_of(uint32_t state, uint32_t number)
{
    state = (state + number + 1) * 0x9E3779B1u;
    state = (state ^ state >> 15) * 0x85EBCA77u;
    return state ^ state >> 13;
}

#pragma codir tp out(nodes)
void subtree(uint32_t state, int *nodes, codir_slot done)
{
    int below[CHILDREN];

    #pragma codir cod id(branch) dep(0, 0)
    {
        if (state % 1024 >= 254) {
            SYNC(1, nodes, done);
            return;
        }
        for (int i = 0; i < CHILDREN; i++)
            subtree(child_of(state, i), &below[i], gather);
    }

    #pragma codir cod id(gather) dep(CHILDREN, 0)
    {
        SYNC(1 + below[0] + below[1] + below[2] + below[3], nodes, done);
    }
}

#pragma codir tp out(nodes)
void unbalanced(uint32_t seed, int width, int *nodes, codir_slot done)
{
    int below[MOST_WIDTH];

    #pragma codir cod id(branch) dep(0, 0)
    {
        for (int i = 0; i < width; i++)
            subtree(child_of(seed, i), &below[i], gather);
    }

    #pragma codir cod id(gather) dep(width, 0)
    {
        int total = 1;
        for (int i = 0; i < width; i++)
            total += below[i];
        SYNC(total, nodes, done);
    }
}
