/* Pinned work that is under way when a node is lost. */
#include <codir.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#pragma codir tp node(2) out(one)
void chime(int number, int *one, codir_slot done)
{
    printf("%d\n", number);
    usleep(1000);
    if (number == 50 && codir_node() == 2)
        kill(getppid(), SIGKILL), pause();
    SYNC(1, one, done);
}

/* Each invoke has a slot of its own, and so travels alone. */
#pragma codir tp out(ones[0:n])
void chimes(int n, int *ones, codir_slot done)
{
    #pragma codir cod id(spread) dep(0, 0)
    {
        for (int i = 0; i < n; i++)
            chime(i, ones + i, heard[i]);
    }

    #pragma codir cod id(heard) each(i, n) dep(1, 0)
    {
        SIGNAL(end);
    }

    #pragma codir cod id(end) dep(n, 0)
    {
        SIGNAL(done);
    }
}

#pragma codir tp
void heir(codir_slot parent, codir_slot done)
{
    usleep(300000);
    kill(getppid(), SIGKILL), pause();
    SIGNAL(parent);
    SIGNAL(done);
}

#pragma codir tp node(1)
void testator(codir_slot parent, codir_slot done)
{
    #pragma codir cod id(start) dep(0, 0)
    {
        heir(parent, never);
        SIGNAL(done);
    }

    #pragma codir cod id(never) dep(2, 0)
    {
    }
}

#pragma codir tp
void estate(codir_slot done)
{
    #pragma codir cod id(start) dep(0, 0)
    {
        testator(end, end);
    }

    #pragma codir cod id(end) dep(2, 0)
    {
        SIGNAL(done);
    }
}
