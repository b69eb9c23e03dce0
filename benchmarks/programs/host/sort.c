/* Merge sort, with the merges in parallel too. */
#include <codir.h>

#include "kernels.h"

#pragma codir tp in(a[0:a_count], b[0:b_count]) out(to[0:a_count + b_count])
void merge(const int *a, int a_count, const int *b, int b_count, int *to, codir_slot done)
{
    #pragma codir cod id(split) dep(0, 0)
    {
        if (a_count < b_count) {
            merge(b, b_count, a, a_count, to, done);
        } else if (a_count + b_count <= MERGE_LEAF) {
            merge_keys(a, a_count, b, b_count, to);
            SIGNAL(done);
        } else {
            int i = a_count / 2, j = lower_bound(b, b_count, a[i]);
            merge(a + i, a_count - i, b + j, b_count - j, to + i + j, join);
            merge(a, i, b, j, to, join);
        }
    }

    #pragma codir cod id(join) dep(2, 0)
    {
        SIGNAL(done);
    }
}

#pragma codir tp inout(keys[0:count], spare[0:count])
void sort(int *keys, int *spare, int count, int to_spare, codir_slot done)
{
    int half = count / 2;

    #pragma codir cod id(split) dep(0, 0)
    {
        if (count <= SORT_LEAF) {
            sort_keys(keys, spare, count, to_spare);
            SIGNAL(done);
        } else {
            sort(keys + half, spare + half, count - half, !to_spare, join);
            sort(keys, spare, half, !to_spare, join);
        }
    }

    #pragma codir cod id(join) dep(2, 0)
    {
        const int *from = to_spare ? keys : spare;
        merge(from, half, from + half, count - half, to_spare ? spare : keys, done);
    }
}
