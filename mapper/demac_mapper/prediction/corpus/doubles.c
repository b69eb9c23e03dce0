/* Arithmetic in double, which the FPGA's cores do in software. */

void scale_doubles(int n, const double *restrict x, double *restrict y)
{
    for (int i = 0; i < n; i++)
        y[i] += 0.3 * x[i];
}

void row_norms(int n, int m, const double *restrict a, double *restrict norm)
{
    for (int i = 0; i < n; i++) {
        double sum = 0;
        for (int j = 0; j < m; j++)
            sum += a[i * m + j] * a[i * m + j];
        norm[i] = sum;
    }
}

void ratios(int n, int m, const double *restrict a, const double *restrict b, double *restrict c)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++)
            c[i * m + j] = (a[i] - b[j]) / (a[i] + b[j]);
}
