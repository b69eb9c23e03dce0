/* Tasks that spin until they all run at once. Each program ends only if no ready task is held up. */
#include <codir.h>
#include <stdatomic.h>

static void meet(atomic_int *arrived, int n)
{
    for (++*arrived; *arrived < n;) {
    }
}

#pragma codir tp
void guest(atomic_int *arrived, int n, codir_slot done)
{
    meet(arrived, n);
    SIGNAL(done);
}

#pragma codir tp
void flat_loop(int n, codir_slot done)
{
    atomic_int arrived = 0;

    #pragma codir cod id(invite) dep(0, 0)
    {
        for (int i = 0; i < n; i++)
            guest(&arrived, n, left);
    }
    #pragma codir cod id(left) dep(n, 0)
    {
        SIGNAL(done);
    }
}

#pragma codir tp
void busy_parent(int n, codir_slot done)
{
    atomic_int arrived = 0;

    #pragma codir cod id(invite) dep(0, 0)
    {
        for (int i = 1; i < n; i++)
            guest(&arrived, n, left);
        meet(&arrived, n);
        SIGNAL(left);
    }
    #pragma codir cod id(left) dep(n, 0)
    {
        SIGNAL(done);
    }
}

/* Each codelet enables the next and then stays, so all but the first signal a frame whose worker is busy. */
#pragma codir tp
void relay(int n, codir_slot done)
{
    atomic_int arrived = 0;

    #pragma codir cod id(leg) each(i, n) dep(i > 0, 0)
    {
        if (i + 1 < n)
            SIGNAL(leg[i + 1]);
        meet(&arrived, n);
        SIGNAL(left);
    }
    #pragma codir cod id(left) dep(n, 0)
    {
        SIGNAL(done);
    }
}

#pragma codir tp
void nothing(codir_slot done)
{
    SIGNAL(done);
}

/* `wait` has made its last invoke when it starts to spin. The invoke must not be put off until it ends. */
#pragma codir tp
void spin_after_invoke(int n, codir_slot done)
{
    atomic_int flag = 0;

    #pragma codir cod id(wait) dep(0, 0)
    {
        nothing(set);
        while (!flag) {
        }
        SIGNAL(done);
    }
    #pragma codir cod id(set) dep(1, 0)
    {
        flag = n;
    }
}

/* The same for a signal in a loop, which comes last in the text but not in time. */
#pragma codir tp
void spin_around_signal(int n, codir_slot done)
{
    atomic_int flag = 0;
    int sent = 0;

    #pragma codir cod id(wait) dep(0, 0)
    {
        while (!flag)
            if (!sent) {
                sent = 1;
                SIGNAL(set);
            }
    }
    #pragma codir cod id(set) dep(1, 0)
    {
        flag = n;
        SIGNAL(done);
    }
}

/* The other workers have long been asleep when the tasks appear. */
#pragma codir tp
void after_a_lull(int n, codir_slot done)
{
    for (unsigned long long until = codir_nanoseconds() + 30000000; codir_nanoseconds() < until;) {
    }
    flat_loop(n, done);
}
