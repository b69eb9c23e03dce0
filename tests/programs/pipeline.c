// run: pipeline {"n": 7, "input": [1, 2, 3, 4, 5, 6, 7]} -> {"total": 147, "last": 50} tps=8
/* A pipeline whose slots re-arm, and whose last stage lets the first go on. */
#include <codir.h>
#include <stdint.h>

#pragma codir tp in(x) out(y)
static void square(const int32_t *x, int64_t *y, codir_slot done) { SYNC((int64_t)*x * *x, y, done); }

#pragma codir tp in(input[0:n]) \
                 out(total) out(last)
void pipeline(int n, const int32_t *input, int64_t *total, int64_t *last, codir_slot done)
{
    int64_t squared, sum = 0;
    int started = 0, consumed = 0;

    #pragma codir cod id(feed) dep(0, 1)
    {
        square(&input[started++], &squared, consume);
    }

    #pragma codir cod id(consume) dep(1, 1)
    {
        sum += squared + 1;
        if (++consumed < n) {
            SIGNAL(feed);
        } else {
            *last = squared + 1;
            SYNC(sum, total, done);
        }
    }
}
