/* Codelet programs, whose time is mostly that of invokes and signals. They are measured as they are. */
#include <codir.h>

#pragma codir tp out(leaves)
void full_tree(int n, int *leaves, codir_slot done)
{
    int left, right;

    #pragma codir cod id(fork) dep(0, 0)
    {
        if (n < 2) {
            SYNC(1, leaves, done);
            return;
        }
        full_tree(n / 2, &left, join);
        full_tree(n - n / 2, &right, join);
    }

    #pragma codir cod id(join) dep(2, 0)
    {
        SYNC(left + right, leaves, done);
    }
}

#pragma codir tp out(ways)
void stairs(int n, int *ways, codir_slot done)
{
    int one, two, three;

    #pragma codir cod id(fork) dep(0, 0)
    {
        if (n < 3) {
            SYNC(n, ways, done);
        } else {
            stairs(n - 1, &one, join);
            stairs(n - 2, &two, join);
            stairs(n - 3, &three, join);
        }
    }

    #pragma codir cod id(join) dep(3, 0)
    {
        SYNC(one + two + three, ways, done);
    }
}

#pragma codir tp in(x[0:n]) out(sum)
void halving_sum(int n, const int *x, int *sum, codir_slot done)
{
    int low, high;

    #pragma codir cod id(fork) dep(0, 0)
    {
        if (n <= 24) {
            int own = 0;
            for (int i = 0; i < n; i++)
                own += x[i];
            SYNC(own, sum, done);
            return;
        }
        halving_sum(n / 2, x, &low, join);
        halving_sum(n - n / 2, x + n / 2, &high, join);
    }

    #pragma codir cod id(join) dep(2, 0)
    {
        SYNC(low + high, sum, done);
    }
}

#pragma codir tp out(y)
static void orbit(int start, int m, unsigned *y, codir_slot done)
{
    unsigned state = start;
    for (int j = 0; j < m; j++)
        state = state * state + 3;
    SYNC(state, y, done);
}

#pragma codir tp out(y[0:n])
void fan_out(int n, int m, unsigned *y, codir_slot done)
{
    #pragma codir cod id(fork) dep(0, 0)
    {
        for (int i = 0; i < n; i++)
            orbit(i, m, &y[i], join);
    }

    #pragma codir cod id(join) dep(n, 0)
    {
        SIGNAL(done);
    }
}
