/* b = factor * a, in a part for each pair of elements. */
#include <codir.h>

#pragma codir tp on(cores) in(a[0:n]) out(b[0:n])
static void part(const float *a, float *b, int n, double factor, codir_slot done)
{
    for (int i = 0; i < n; i++)
        b[i] = (float)(factor * a[i]);
    SIGNAL(done);
}

#pragma codir tp on(cores) in(a[0:n]) out(b[0:n])
void scale(const float *a, float *b, int n, double factor, codir_slot done)
{
    #pragma codir cod id(fork) dep(0, 0)
    {
        for (int i = 0; i < n; i += 2)
            part(a + i, b + i, n - i < 2 ? 1 : 2, factor, join);
    }

    #pragma codir cod id(join) dep((n + 1) / 2, 0)
    {
        SIGNAL(done);
    }
}
