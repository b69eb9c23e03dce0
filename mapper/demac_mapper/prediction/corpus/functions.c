/* The C library's mathematics. */
#include <math.h>

void logistic(int n, const float *restrict x, float *restrict y)
{
    for (int i = 0; i < n; i++)
        y[i] = 1 / (1 + expf(-x[i]));
}

void spectrum(int n, int m, const float *restrict x, float *restrict y)
{
    for (int f = 0; f < n; f++) {
        float sum = 0;
        for (int t = 0; t < m; t++)
            sum += x[t] * cosf(0.01f * f * t);
        y[f] = sum;
    }
}

void entropy_terms(int n, const double *restrict p, double *restrict h)
{
    for (int i = 0; i < n; i++)
        h[i] = -p[i] * log(p[i]);
}
