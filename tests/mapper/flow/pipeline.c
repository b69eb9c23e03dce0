/* Three kernels for accelerators: a chain of two loops, one with a reduction, and one that cannot be built. */
#include <stdio.h>

enum { N = 403 };

static int x[N + 1], sums[N], peaks[N];
static double scaled[N];

int main(void)
{
    for (int i = 0; i <= N; i++)
        x[i] = i * i % 101;
    int i, total = 5;
    for (i = 0; i < N; i++) /* first */
        sums[i] = x[i] + x[i + 1];
    for (i = 0; i < N; i++) /* second */
        peaks[i] = sums[i] > 100 ? sums[i] : 0;
    for (int j = 0; j < N; j++) /* wide */
        for (int k = 0; k < 4; k++)
            total += peaks[j] >> k;
    for (int j = 0; j < N; j++) /* doubles */
        scaled[j] = peaks[j] * 0.3;
    printf("%d %d %g\n", total, peaks[8], scaled[9]);
}
