/* One entry for each way in which a process can fail. Each prints first. */
#include <assert.h>
#include <codir.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int dive(volatile int depth) { return depth < 0 ? 0 : dive(depth + 1) + depth; }

static int leap(int n)
{
    volatile char large[n];
    large[0] = 1;
    return large[0];
}

enum {
    NULL_STORE, WILD_STORE, NULL_CALL, NULL_SLOT, NOT_A_SLOT, DEEP, WIDE,
    TRAP, ASSERT, ABORT, EXIT, THREAD_EXIT,
};

#pragma codir tp
void misbehave(int how, long zero, codir_slot done)
{
    long filler[4] = {1, 2, 3, 4};

    #pragma codir cod id(warn) dep(0, 0)
    {
        printf("about to");
        SIGNAL(culprit);
    }
    #pragma codir cod id(culprit) dep(1, 0)
    {
        switch (how) {
        case NULL_STORE: *(volatile int *)zero = 1; break;
        case WILD_STORE: *(volatile int *)(zero + 0x123456789000) = 1; break;
        case NULL_CALL: ((void (*)(void))zero)(); break;
        case NULL_SLOT: SIGNAL((codir_slot)zero); break;
        case NOT_A_SLOT: SIGNAL((codir_slot)filler); break;
        case DEEP: printf("%d", dive(0)); break;
        case WIDE: printf("%d", leap(zero + (1 << 30))); break;
        case TRAP: __builtin_trap();
        case ASSERT: assert(zero > 0); break;
        case ABORT: abort();
        case EXIT: exit(3);
        case THREAD_EXIT: pthread_exit(NULL);
        }
        SIGNAL(done);
    }
}

#pragma codir tp out(quotient)
void divide(int a, int b, int *quotient, codir_slot done)
{
    SYNC(a / b, quotient, done);
}

#pragma codir tp
void vanish(codir_slot done)
{
    _exit(4);
    SIGNAL(done);
}

#pragma codir tp
void overrun(codir_slot done)
{
    #pragma codir cod id(twice) dep(0, 0)
    {
        SIGNAL(once);
        SIGNAL(once);
    }
    #pragma codir cod id(once) dep(1, 0)
    {
    }
    #pragma codir cod id(never) dep(1, 0)
    {
        SIGNAL(done);
    }
}

#pragma codir tp
void leak_slot(codir_slot *leaked, codir_slot done)
{
    #pragma codir cod id(leave) dep(0, 0)
    {
        *leaked = ghost;
        SIGNAL(done);
    }
    #pragma codir cod id(ghost) dep(1, 1)
    {
    }
}

#pragma codir tp
void late_signal(codir_slot done)
{
    codir_slot leaked;

    #pragma codir cod id(ask) dep(0, 0)
    {
        leak_slot(&leaked, use);
    }
    #pragma codir cod id(use) dep(1, 0)
    {
        SIGNAL(leaked);
        SIGNAL(done);
    }
}

#pragma codir tp
void done_twice(codir_slot done)
{
    #pragma codir cod id(one) dep(0, 0)
    {
        SIGNAL(other);
        SIGNAL(done);
    }
    #pragma codir cod id(other) dep(1, 0)
    {
        SIGNAL(done);
    }
}

#pragma codir tp
void waiter(int id, codir_slot done)
{
    #pragma codir cod id(forever) dep(id == 7 ? 1 : 2, 0)
    {
        SIGNAL(done);
    }
}

#pragma codir tp
void forgetful(int id, codir_slot done)
{
    if (id < 0)
        SIGNAL(done);
}

#pragma codir tp
void many_wait(int n, codir_slot done)
{
    #pragma codir cod id(spread) dep(0, 0)
    {
        for (int i = 0; i < n; i++)
            waiter(i, join[0]);
        forgetful(5, join[1]);
    }
    #pragma codir cod id(join) each(i, 2) dep(i ? 1 : n, 0)
    {
        SIGNAL(done);
    }
}

/* It ends well, but leaves an instance waiting. */
#pragma codir tp
void abandon(codir_slot done)
{
    #pragma codir cod id(go) dep(0, 0)
    {
        waiter(0, never);
        SIGNAL(done);
    }
    #pragma codir cod id(never) dep(1, 0)
    {
    }
}

#pragma codir tp out(first[0:4], second[0:4])
void sloppy(int past, int *first, int *second, codir_slot done)
{
    for (int i = 0; i < 4 + past; i++)
        second[i] = 2;
    for (int i = -past; i < 4 + past; i++)
        first[i] = 1;
    SIGNAL(done);
}
