/* Programs that need a great deal of memory, or would if frames were not reused. */
#include <codir.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* With a negative `n` it never ends. */
#pragma codir tp out(depth)
void descend(int n, int *depth, codir_slot done)
{
    int below = -1;

    #pragma codir cod id(down) dep(0, 0)
    {
        if (n == 0)
            SIGNAL(up);
        else
            descend(n - 1, &below, up);
    }
    #pragma codir cod id(up) dep(1, 0)
    {
        SYNC(below + 1, depth, done);
    }
}

#pragma codir tp
void consume(atomic_int *consumed, codir_slot done)
{
    char ballast[2000];

    #pragma codir cod id(eat) dep(0, 0)
    {
        ballast[0] = 1;
        *consumed += *(volatile char *)ballast;
        SIGNAL(done);
    }
    #pragma codir cod id(never) dep(1, 0)
    {
        ballast[1] = ballast[0];
    }
}

/* One worker allocates every frame and never runs one, so the other releases them all. */
#pragma codir tp
void produce(int n, codir_slot done)
{
    atomic_int consumed = 0;

    #pragma codir cod id(make) dep(0, 0)
    {
        for (int i = 0; i < n; i++) {
            consume(&consumed, eaten);
            while (i - consumed > 2000) {
            }
        }
    }
    #pragma codir cod id(eaten) dep(n, 0)
    {
        SIGNAL(done);
    }
}

#pragma codir tp
void hoard(codir_slot done)
{
    static char *volatile kept;
    for (int i = 0; i < 2000; i++)
        kept = memset(malloc(1 << 20), 1, 1 << 20);
    SIGNAL(done);
}

#pragma codir tp
void babble(codir_slot done)
{
    for (int i = 0; i < 1000000; i++)
        printf("%1000d\n", i);
    SIGNAL(done);
}

#pragma codir tp
void crowd(int n, codir_slot done)
{
    #pragma codir cod id(member) each(i, n) dep(i > 0, 0)
    {
        SIGNAL(done);
    }
}

#pragma codir tp out(bytes[0:n])
void huge_output(long n, char *bytes, codir_slot done)
{
    SIGNAL(done);
}
