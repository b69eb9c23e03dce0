/* Sums 1 to n by a recursion n deep. Every frame stays live until the deepest one has answered. */
#include <codir.h>

#pragma codir tp out(sum)
void chain(int n, long long *sum, codir_slot done)
{
    long long below = 0;

    #pragma codir cod id(descend) dep(0, 0)
    {
        if (n > 1)
            chain(n - 1, &below, add);
        else
            SIGNAL(add);
    }

    #pragma codir cod id(add) dep(1, 0)
    {
        SYNC(below + n, sum, done);
    }
}
