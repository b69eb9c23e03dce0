/* Tasks that take a given time, by sleeping or by spinning. */
#include <codir.h>
#include <time.h>

#pragma codir tp out(sum)
void sleepers(int first, int end, int microseconds, long long *sum, codir_slot done)
{
    long long halves[2];

    #pragma codir cod id(split) dep(0, 0)
    {
        if (end - first == 1) {
            nanosleep(&(struct timespec){.tv_nsec = 1000L * microseconds}, 0);
            SYNC(first, sum, done);
            return;
        }
        sleepers(first, (first + end) / 2, microseconds, halves, join);
        sleepers((first + end) / 2, end, microseconds, halves + 1, join);
    }

    #pragma codir cod id(join) dep(2, 0)
    {
        SYNC(halves[0] + halves[1], sum, done);
    }
}

#pragma codir tp out(result)
void task(int number, int microseconds, int sleeps, int *result, codir_slot done)
{
    if (sleeps)
        nanosleep(&(struct timespec){.tv_nsec = 1000L * microseconds}, 0);
    for (unsigned long long until = codir_nanoseconds() + 1000ull * microseconds * !sleeps; codir_nanoseconds() < until;) {
    }
    SYNC(2 * number, result, done);
}

#pragma codir tp out(results[0:n])
void flat(int n, int microseconds, int sleeps, int *results, codir_slot done)
{
    #pragma codir cod id(spread) dep(0, 0)
    {
        for (int i = 0; i < n; i++)
            task(i, microseconds, sleeps, results + i, end);
    }

    #pragma codir cod id(end) dep(n, 0)
    {
        SIGNAL(done);
    }
}

#pragma codir tp inout(data[0:n])
void untouched(int n, int *data, codir_slot done) { SIGNAL(done); }
