/* Correlation and covariance of m variables that were observed n times, and their relatives. */
#include <math.h>

void correlation(int n, int m, const float *restrict x, const float *restrict y, float *restrict r)
{
    for (int v = 0; v < m; v++) {
        float sx = 0, sy = 0, xx = 0, yy = 0, xy = 0;
        for (int i = 0; i < n; i++) {
            float a = x[v * n + i], b = y[v * n + i];
            sx += a;
            sy += b;
            xx += a * a;
            yy += b * b;
            xy += a * b;
        }
        r[v] = (n * xy - sx * sy) / sqrtf(fabsf((n * xx - sx * sx) * (n * yy - sy * sy)) + 1);
    }
}

void covariance_means(int n, int m, const float *restrict x, float *restrict mean)
{
    for (int v = 0; v < m; v++) {
        float sum = 0;
        for (int i = 0; i < n; i++)
            sum += x[i * m + v];
        mean[v] = sum / n;
    }
}

void covariance(int n, int m, const float *restrict x, const float *restrict mean, float *restrict c)
{
    for (int a = 0; a < m; a++)
        for (int b = 0; b < m; b++) {
            float sum = 0;
            for (int i = 0; i < n; i++)
                sum += (x[i * m + a] - mean[a]) * (x[i * m + b] - mean[b]);
            c[a * m + b] = sum / n;
        }
}

void standardise(int n, int m, const float *restrict x, const float *restrict mean,
                 const float *restrict spread, float *restrict z)
{
    for (int i = 0; i < n; i++)
        for (int v = 0; v < m; v++)
            z[i * m + v] = (x[i * m + v] - mean[v]) / spread[v];
}
