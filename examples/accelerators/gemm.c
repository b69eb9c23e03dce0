/* gemm32.c with its three `j` loops unrolled: eight multipliers and adders, and eight banks for `b` and `row`. */
#include <codir.h>

enum { N = 32 };

#pragma codir tp in(a[0:N * N], b[0:N * N]) out(c[0:N * N]) on(accelerator)
void gemm(const float *a, const float *b, float *c, codir_slot done)
{
    for (int i = 0; i < N; i++) {
        float row[N];
#pragma unroll 8
        for (int j = 0; j < N; j++)
            row[j] = 0;
        for (int k = 0; k < N; k++)
#pragma unroll 8
            for (int j = 0; j < N; j++)
                row[j] += a[i * N + k] * b[k * N + j];
#pragma unroll 8
        for (int j = 0; j < N; j++)
            c[i * N + j] = row[j];
    }
    SIGNAL(done);
}
