// run: idle {"n": 0} -> {"sum": 12} tps=5
/* Addresses that may go to an invoke: a local's that is never used, and a static local's. */
#include <codir.h>

#pragma codir tp in(a[0:n]) out(sum)
void add(int n, const int *a, const void *unused, int *sum, codir_slot done)
{
    for (*sum = 0; n--;)
        *sum += a[n];
    SIGNAL(done);
}

#pragma codir tp out(sum)
void idle(int n, int *sum, codir_slot done)
{
    int parts[3];

    #pragma codir cod id(start) dep(0, 0)
    {
        static const int table[] = {3, 4, 5};
        int nothing[1];
        add(0, nothing, 0, &parts[0], finish);
        add(n, nothing, &nothing, &parts[1], finish);
        add(3, table, "text", &parts[2], finish);
    }

    #pragma codir cod id(finish) dep(3, 0)
    {
        static int total[1];
        total[0] = parts[0] + parts[1] + parts[2];
        add(1, total, 0, sum, done);
    }
}
