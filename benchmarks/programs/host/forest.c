/* The unbalanced tree, with a root wide enough for a workstation. */
#include "../unbalanced.c"

#pragma codir tp out(nodes)
void forest(int first, int count, int *nodes, codir_slot done)
{
    int left, right;

    #pragma codir cod id(split) dep(0, 0)
    {
        if (count == 1) {
            subtree(child_of(0, first), nodes, done);
        } else {
            forest(first, count / 2, &left, join);
            forest(first + count / 2, count - count / 2, &right, join);
        }
    }

    #pragma codir cod id(join) dep(2, 0)
    {
        SYNC(left + right, nodes, done);
    }
}
