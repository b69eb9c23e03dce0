/* Programs that go wrong, each in one way. The tests rely on the names, not on the line numbers. */
#include <assert.h>
#include <codir.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#pragma codir tp
void overrun(int use_expect, codir_slot done)
{
    #pragma codir cod id(start) dep(0, 0)
    {
        SIGNAL(once);
        if (use_expect)
            EXPECT(once, 1);
        else
            SIGNAL(once);
    }

    #pragma codir cod id(once) dep(1, 0)
    { SIGNAL(done); }
}

#pragma codir tp
void overrun_self(codir_slot done)
{
    #pragma codir cod id(start) dep(0, 0)
    {
        SIGNAL(start);
        SIGNAL(done);
    }
}

#pragma codir tp
void overrun_member(codir_slot done)
{
    #pragma codir cod id(start) dep(0, 0)
    { SIGNAL(cell[2]); SIGNAL(cell[2]); }
    #pragma codir cod id(cell) each(i, 3) dep(1, 0)
    { if (i == 0) SIGNAL(done); }
}

#pragma codir tp
void bad_index(int k, codir_slot done)
{
    #pragma codir cod id(start) dep(0, 0)
    { SIGNAL(cell[k]); }
    #pragma codir cod id(cell) each(i, 3) dep(1, 0)
    { SIGNAL(done); }
}

#pragma codir tp
void done_twice(codir_slot done)
{
    #pragma codir cod id(first) dep(0, 0)
    { SIGNAL(second); SIGNAL(done); }
    #pragma codir cod id(second) dep(1, 0)
    { SIGNAL(done); }
}

#pragma codir tp out(value)
void peek(uint32_t address, int *value, codir_slot done)
{
    #pragma codir cod id(look) dep(0, 0)
    { SYNC(*(int *)(uintptr_t)address, value, done); }
}

#pragma codir tp
void poke(uint32_t address, codir_slot done)
{
    #pragma codir cod id(touch) dep(0, 0)
    { SYNC(1, (int *)(uintptr_t)address, done); }
}

#pragma codir tp
void scribble(codir_slot done)
{
    #pragma codir cod id(touch) dep(0, 0)
    { SYNC('x', (volatile char *)"constant", done); }
}

#pragma codir tp
void call(uint32_t address, codir_slot done)
{
    #pragma codir cod id(leap) dep(0, 0)
    {
        ((void (*)(void))(uintptr_t)address)();
        SIGNAL(done);
    }
}

#pragma codir tp
void null_slot(codir_slot done)
{
    codir_slot volatile nowhere = 0;
    #pragma codir cod id(send) dep(0, 0)
    { SIGNAL(nowhere); SIGNAL(done); }
}

#pragma codir tp
void trap(codir_slot done)
{
    #pragma codir cod id(spring) dep(0, 0)
    { __builtin_trap(); SIGNAL(done); }
}

static int deeper(int n)
{
    volatile int room[64];
    room[n % 64] = n;
    return n < 0 ? 0 : deeper(n + 1) + room[n % 64];
}

#pragma codir tp out(value)
void overflow(int *value, codir_slot done)
{
    #pragma codir cod id(dive) dep(0, 0)
    { SYNC(deeper(0), value, done); }
}

#pragma codir tp
void insist(int n, codir_slot done)
{
    #pragma codir cod id(check) dep(0, 0)
    {
        printf("checking %d\n", n);
        assert(n > 3);
        SIGNAL(done);
    }
}

#pragma codir tp out(value)
void divide(int n, int *value, codir_slot done)
{
    #pragma codir cod id(share) dep(0, 0)
    { SYNC(100 / n, value, done); }
}

#pragma codir tp
void quit(codir_slot done)
{
    #pragma codir cod id(leave) dep(0, 0)
    { abort(); SIGNAL(done); }
}

#pragma codir tp
void spin(codir_slot done)
{
    #pragma codir cod id(forever) dep(0, 0)
    {
        puts("spinning");
        for (volatile int go = 1; go;)
            ;
        SIGNAL(done);
    }
}

/* Never ends, and keeps every core and the heap busy. */
#pragma codir tp
void thrash(codir_slot done)
{
    #pragma codir cod id(worker) each(i, 6) dep(0, 1)
    {
        void *volatile block = malloc(40 + 16 * i);
        free(block);
        if (!block)
            SIGNAL(done);
        SIGNAL(worker[i]);
    }
}

#pragma codir tp
void endless(int n, codir_slot done)
{
    #pragma codir cod id(descend) dep(0, 0)
    { endless(n + 1, back); }
    #pragma codir cod id(back) dep(1, 0)
    { SIGNAL(done); }
}

#pragma codir tp
void forgetful(int n, codir_slot done)
{
    if (n < 0)
        SIGNAL(done);
}

#pragma codir tp
void crowd(int n, codir_slot done)
{
    #pragma codir cod id(start) dep(0, 0)
    { for (int i = 0; i < n; i++) forgetful(i, gather); }
    #pragma codir cod id(gather) dep(n, 0)
    { SIGNAL(done); }
    #pragma codir cod id(idle) each(i, 5) dep(i + 2, 0)
    { }
}

#pragma codir tp out(result)
void fib(int n, int *result, codir_slot done)
{
    int x, y;
    #pragma codir cod id(check) dep(0, 0)
    {
        if (n < 2) {
            SYNC(n, result, done);
        } else {
            fib(n - 1, &x, adder);
            fib(n - 2, &y, adder);
        }
    }
    #pragma codir cod id(adder) dep(2, 0)
    { SYNC(x + y, result, done); }
}
