// run: rows {"n": 2, "a": [1, 2], "m": [1, 2, 3, 4, 5, 6, 7, 8], "v": [1, 1, 1]} -> {"sums": [14, 31]} tps=3
// run: transpose {"n": 2, "m": [1, 2, 3, 4]} -> {"m": [1, 3, 2, 4]} tps=1
/* Parameters that are written as arrays and functions. */
#include <codir.h>

typedef int Vector[3];

static int add(int a, int b) { return a + b; }

#pragma codir tp
void fold(int seed, const float row[static const 4], int combine(int, int), int *sum, codir_slot done)
{
    for (int i = 0; i < 4; i++)
        seed = combine(seed, (int)row[i]);
    SYNC(seed, sum, done);
}

#pragma codir tp in(a[0:n], m[0:n], v[0:3]) out(sums[0:n])
void rows(int n, int a[], float m[][4], const Vector v, int sums[n], codir_slot done)
{
    #pragma codir cod id(row) each(i, n) dep(0, 0)
    {
        fold(a[i] + v[0] + v[1] + v[2], m[i], add, &sums[i], all);
    }

    #pragma codir cod id(all) dep(n, 0)
    {
        SIGNAL(done);
    }
}

#pragma codir tp inout(m[0:n])
void transpose(int n, int m[n][n], codir_slot done)
{
    int (*same)[n] = m;

    #pragma codir cod id(swap) each(i, n) dep(0, 0)
    {
        for (int j = 0; j < i; j++) {
            int kept = m[i][j];
            same[i][j] = m[j][i];
            m[j][i] = kept;
        }
        SIGNAL(all);
    }

    #pragma codir cod id(all) dep(n, 0)
    {
        SIGNAL(done);
    }
}
