// run: reduce {"leaves": 8, "x": [1, 2, 3, 4, 5, 6, 7, 8.5]} -> {"sum": 36.5} tps=1
// run: reduce {"leaves": 1, "x": [2.25]} -> {"sum": 2.25} tps=1
/* A reduction tree in heap order, as one `each` whose counts depend on the index. */
#include <codir.h>

#define MOST 64
#define PARENT(k) (((k) - 1) / 2)

#pragma codir tp in(x[0:leaves]) out(sum)
void reduce(unsigned leaves, const double *restrict x, double *restrict sum, codir_slot done)
{
    double partial[2 * MOST];
    const int inner = leaves - 1;

    #pragma codir cod each(k, 2 * leaves - 1) dep(k < inner ? 2 : 0, 0) id{"node"}
    {
        double value = k < inner ? partial[2 * k + 1] + partial[2 * k + 2] : x[k - inner];
        if (k == 0)
            SYNC(value, sum, done);
        else
            SYNC(value, partial + k, node[PARENT(k)]);
    }
}
