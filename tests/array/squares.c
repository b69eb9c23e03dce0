/* More calls of an accelerator than one board's unit keeps up with. */
#include <codir.h>

#pragma codir tp on(accelerator) out(sum)
void square_up(int k, long long *sum, codir_slot done)
{
    long long total = 0;
    for (int i = 0; i < 3000; i++)
        total += (i ^ k) * (i ^ k);
    SYNC(total, sum, done);
}

#pragma codir tp out(sums[0:n])
void squares(int n, long long *sums, codir_slot done)
{
    #pragma codir cod id(start) dep(0, 0)
    {
        for (int k = 0; k < n; k++)
            square_up(k, sums + k, end);
    }
    #pragma codir cod id(end) dep(n, 0)
    {
        SIGNAL(done);
    }
}
