/* A fixed-point FIR filter. The unrolled taps read one wide window of `x`, so a sample takes a cycle. */
#include <codir.h>
#include <stdint.h>

enum { SAMPLES = 8192, TAPS = 16 };

#pragma codir tp in(x[0:SAMPLES + TAPS - 1], taps[0:TAPS]) out(y[0:SAMPLES]) on(accelerator)
void fir(const int16_t *x, const int16_t *taps, int16_t *y, codir_slot done)
{
    for (int i = 0; i < SAMPLES; i++) {
        uint32_t sum = 0;
#pragma unroll
        for (int t = 0; t < TAPS; t++)
            sum += (uint32_t)(x[i + t] * taps[t]);
        y[i] = (int16_t)(sum >> 15);
    }
    SIGNAL(done);
}
