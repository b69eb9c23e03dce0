/* Between them: flattening, forwarding, banks, an early exit, a check, a channel and every kind of memory. */
#include <codir.h>
#include <stdint.h>

#pragma codir tp in(levels[0:n]) inout(bins[0:8]) on(accelerator)
static void count(const int16_t *levels, int n, int stop, uint32_t *bins, codir_slot done)
{
    for (int i = 0; i < n && levels[i] != stop; i++)
        bins[levels[i] & 7] += i;
    SIGNAL(done);
}

#pragma codir tp in(x[0:size]) out(levels[0:rows * width]) inout(bins[0:8]) on(accelerator)
void filter(const uint8_t *x, int size, int rows, int width, int stop, int16_t *levels, uint32_t *bins, codir_slot done)
{
    for (int row = 0; row < rows; row++)
        for (int i = 0; i < width; i++) {
            int sum = 0;
#pragma unroll
            for (int tap = 0; tap < 3; tap++)
                sum += x[row * width + i + tap] * (row + tap);
            levels[row * width + i] = sum;
        }
    count(levels, rows * width, stop, bins, done);
}
