/* One pass over long vectors. */
#include <stdint.h>

void copy_words(int n, const int *restrict from, int *restrict to)
{
    for (int i = 0; i < n; i++)
        to[i] = from[i];
}

void triad(int n, const float *restrict b, const float *restrict c, float *restrict a)
{
    for (int i = 0; i < n; i++)
        a[i] = b[i] + 1.5f * c[i];
}

void quantise(int n, const float *restrict x, int16_t *restrict q)
{
    for (int i = 0; i < n; i++) {
        int level = (int)(x[i] * 900);
        q[i] = level > 1000 ? 1000 : level;
    }
}

void polynomial(int n, int m, const float *restrict terms, const float *restrict x, float *restrict y)
{
    for (int i = 0; i < n; i++) {
        float value = 0;
        for (int j = 0; j < m; j++)
            value = value * x[i] * 0.5f + terms[j];
        y[i] = value;
    }
}

void complex_product(int n, const float *restrict a, const float *restrict b, float *restrict c)
{
    for (int i = 0; i < n; i++) {
        c[2 * i] = a[2 * i] * b[2 * i] - a[2 * i + 1] * b[2 * i + 1];
        c[2 * i + 1] = a[2 * i] * b[2 * i + 1] + a[2 * i + 1] * b[2 * i];
    }
}
