/* The power spectrum of 4,096 samples, by a radix-2 FFT in which every stage has the same shape. */
#include "noise.h"
#include <stdio.h>

enum { BITS = 12, N = 1 << BITS, HALF = N / 2 };

static float re[N], im[N], next_re[N], next_im[N], cosine[HALF], sine[HALF], power[N];

static void stage(int shift, const float *a_re, const float *a_im, float *b_re, float *b_im)
{
    for (int k = 0; k < HALF; k++) {
        float c = cosine[k >> shift << shift], s = sine[k >> shift << shift];
        float d_re = a_re[k] - a_re[k + HALF], d_im = a_im[k] - a_im[k + HALF];
        b_re[2 * k] = a_re[k] + a_re[k + HALF];
        b_im[2 * k] = a_im[k] + a_im[k + HALF];
        b_re[2 * k + 1] = d_re * c + d_im * s;
        b_im[2 * k + 1] = d_im * c - d_re * s;
    }
}

/* The bins come out with the bits of their numbers reversed. */
static void spectrum(void)
{
    for (int shift = 0; shift < BITS; shift += 2) {
        stage(shift, re, im, next_re, next_im);
        stage(shift + 1, next_re, next_im, re, im);
    }
    for (int k = 0; k < N; k++)
        power[k] = re[k] * re[k] + im[k] * im[k];
}

int main(void)
{
    const double step_cosine = 0.9999988234517019, step_sine = 0.0015339801862847655;
    double c = 1, s = 0;
    for (int k = 0; k < HALF; k++) {
        double turned = c * step_cosine - s * step_sine;
        cosine[k] = (float)c;
        sine[k] = (float)s;
        s = s * step_cosine + c * step_sine;
        c = turned;
    }
    scatter(re, N, 0.5f);
    for (int t = 0; t < N; t++)
        re[t] += 40 * t % N < HALF ? cosine[40 * t % HALF] : -cosine[40 * t % HALF];

    spectrum();

    int peak = 0, bin = 0;
    for (int k = 0; k < N; k += 2)
        peak = power[k] > power[peak] ? k : peak;
    for (int bit = 0; bit < BITS; bit++)
        bin = bin << 1 | (peak >> bit & 1);
    printf("the loudest bin is %d\npower %08x\n", bin, digest(power, sizeof power));
    return 0;
}
