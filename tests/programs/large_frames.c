// run: large {"n": 3} -> {"result": [3, 0, 7, 1]} tps=1
// run: with_family {"n": 6} -> {"result": 35} tps=1
/* Variables that do not fit a frame, or need more alignment than it has. */
#include <codir.h>
#include <stdint.h>

#pragma codir tp out(result[0:4])
void large(int n, int *result, codir_slot done)
{
    char odd = 1;
    _Alignas(16) char small[3];
    int big[3000] = {n};
    _Alignas(256) int aligned = 7;
    int *inside = &big[2999];

    #pragma codir cod id(first) dep(0, 0)
    {
        SYNC(big[0], result, second);
    }

    #pragma codir cod id(second) dep(1, 0)
    {
        volatile uintptr_t a = (uintptr_t)small, b = (uintptr_t)&aligned;
        result[1] = *inside;
        result[2] = aligned;
        SYNC(odd && a % 16 == 0 && b % 256 == 0, result + 3, done);
    }
}

#pragma codir tp out(result)
void with_family(int n, int *result, codir_slot done)
{
    int weights[400] = {5, 5, 5};
    int half = n / 2;
    int parts[400];
    int *first = parts;

    #pragma codir cod id(part) each(i, half) dep(0, 0)
    {
        SYNC(weights[i] * i, first + i, twin[i]);
    }

    #pragma codir cod id(twin) each(i, half) dep(1, 0)
    {
        SYNC(parts[i] + 5, &parts[i], total);
    }

    #pragma codir cod id(total) dep(half, 0)
    {
        SYNC(parts[0] + parts[1] + parts[2] + weights[2], result, done);
    }
}
