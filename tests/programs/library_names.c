// run: main {"n": 3} -> {"result": 19} tps=4
/* Procedures, functions and globals with names that the C library or the runtime also use. */
#include <codir.h>
#include <math.h>
#include <string.h>

int read = 2, mmap;
int write(int v) { return v + read + mmap; }

#pragma codir tp out(result)
void y0(int n, int *result, codir_slot done)
{
    SYNC(write(n) + (int)sqrt(n * n) + (int)strlen(__func__), result, done);
}

#pragma codir tp out(result)
void index(int n, int *result, codir_slot done)
{
    y0(2 * n, result, done);
}

#pragma codir tp out(result)
static void step(int n, int *result, codir_slot done)
{
    index(n, result, done);
}

#pragma codir tp out(result)
void main(int n, int *result, codir_slot done)
{
    #pragma codir cod id(exit) dep(0, 0)
    {
        step(n, result, signal);
    }

    #pragma codir cod id(signal) dep(1, 0)
    {
        SYNC(*result + n, result, done);
    }
}
