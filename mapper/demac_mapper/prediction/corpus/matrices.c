/* Dense linear algebra. */

void matrix_product(int n, int m, int k, const float *restrict a, const float *restrict b, float *restrict c)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) {
            float sum = 0;
            for (int t = 0; t < k; t++)
                sum += a[i * k + t] * b[t * m + j];
            c[i * m + j] = sum;
        }
}

void matrix_vector(int n, int m, const float *restrict a, const float *restrict x, float *restrict y)
{
    for (int i = 0; i < n; i++) {
        float sum = 0;
        for (int j = 0; j < m; j++)
            sum += a[i * m + j] * x[j];
        y[i] = sum;
    }
}

void transpose(int n, int m, const float *restrict a, float *restrict b)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++)
            b[j * n + i] = a[i * m + j];
}

void rank_one_update(int n, int m, const float *restrict x, const float *restrict y, float *restrict a)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++)
            a[i * m + j] += x[i] * y[j];
}

void triangular_vector(int n, const float *restrict a, const float *restrict x, float *restrict y)
{
    for (int i = 0; i < n; i++) {
        float sum = 0;
        for (int j = 0; j <= i; j++)
            sum += a[i * n + j] * x[j];
        y[i] = sum;
    }
}
