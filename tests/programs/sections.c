// run: tile {"shape": {"rows": 2, "columns": 2}, "stride": 3, "m": [1, 2, 3, 4, 5, 6]} -> {"m": [1, -2, -3, 4, -5, -6]} tps=1
// run: ragged {"n": 2, "ends": [1, 3], "values": [4, 5, 6]} -> {"sums": [4, 11], "spare": [0, 1, 2]} tps=1
/* Bounds that use struct members, other arrays, helper functions and `sizeof`. */
#include <codir.h>
#include <stdint.h>

typedef struct {
    int16_t rows;
    int64_t columns;
} Shape;

static int larger(int a, int b)
{
    if (a > b)
        return a;
    return b;
}

#pragma codir tp inout(m[1:shape.columns:shape.rows:stride])
void tile(Shape shape, int stride, int *m, codir_slot done)
{
    for (int r = 0; r < shape.rows; r++)
        for (int c = 0; c < shape.columns; c++)
            m[1 + r * stride + c] *= -1;
    SIGNAL(done);
}

#pragma codir tp in(ends[:n], values[0:n ? ends[n - 1] : 0])
#pragma codir tp out(sums[0:n * sizeof(int32_t) / 4]) out(spare[0:larger(n, 3)])
void ragged(int n, const int *ends, const int *values, int *sums, char *spare, codir_slot done)
{
    for (int i = 0, k = 0; i < n; i++)
        for (sums[i] = 0; k < ends[i]; k++)
            sums[i] += values[k];
    for (n = larger(n, 3); n--;)
        spare[n] = (char)n;
    SIGNAL(done);
}
