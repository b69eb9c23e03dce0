/* Laplace's equation, by Jacobi's method and by that of Gauss and Seidel, and other sweeps over a grid. */
#include <math.h>

void laplace_sweep(int n, int m, const float *restrict u, float *restrict next)
{
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < m - 1; j++)
            next[i * m + j] = (u[i * m + j - 1] + u[i * m + j + 1] + u[(i - 1) * m + j] + u[(i + 1) * m + j]) / 4;
}

void laplace_change(int n, int m, const float *restrict next, float *restrict u, float *restrict change)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) {
            change[i * m + j] = fabsf(next[i * m + j] - u[i * m + j]);
            u[i * m + j] = next[i * m + j];
        }
}

void gauss_seidel(int n, int m, const float *restrict source, float *restrict u)
{
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < m - 1; j++) {
            float around = u[i * m + j - 1] + u[i * m + j + 1] + u[(i - 1) * m + j] + u[(i + 1) * m + j];
            u[i * m + j] = 0.25f * (around - source[i * m + j]);
        }
}

void wave_step(int n, const float *restrict now, const float *restrict before, float *restrict next)
{
    for (int i = 1; i < n - 1; i++)
        next[i] = 2 * now[i] - before[i] + 0.3f * (now[i - 1] - 2 * now[i] + now[i + 1]);
}
