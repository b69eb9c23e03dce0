// run: sort {"n": 9, "keys": [5, -1, 9, 3, 3, 0, 12, -7, 4]} -> {"keys": [-7, -1, 0, 3, 3, 4, 5, 9, 12]} tps=17
// run: sort {"n": 0, "keys": []} -> {"keys": []} tps=1
/* Merge sort in place, with scratch space from the heap and a typedef'd element. */
#include <codir.h>
#include <stdlib.h>
#include <string.h>

typedef short key;

static void merge(const key *a, size_t na, const key *b, size_t nb, key *to)
{
    while (na && nb)
        *to++ = *b < *a ? (nb--, *b++) : (na--, *a++);
    memcpy(to, na ? a : b, (na + nb) * sizeof *to);
}

#pragma codir tp inout(keys[0:n])
void sort(size_t n, key keys[], codir_slot done)
{
    const size_t half = n / 2;

    #pragma codir cod id(split) dep(0, 0)
    {
        if (n < 2) {
            SIGNAL(done);
            return;
        }
        sort(half, keys, join);
        sort(n - half, keys + half, join);
    }

    #pragma codir cod id(join) dep(2, 0)
    {
        key *merged = malloc(n * sizeof *merged);
        merge(keys, half, keys + half, n - half, merged);
        SYNC_COPY(merged, keys, n, done);
        free(merged);
    }
}
