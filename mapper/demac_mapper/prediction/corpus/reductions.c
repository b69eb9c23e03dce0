/* Many values become few. */
#include <stdint.h>

static int total, most, counts[16];

void dot_product(int n, const int16_t *restrict a, const int16_t *restrict b)
{
    for (int i = 0; i < n; i++)
        total += a[i] * b[i];
}

void maximum(int n, const int *restrict x)
{
    for (int i = 0; i < n; i++)
        if (x[i] > most)
            most = x[i];
}

void histogram(int n, const uint8_t *restrict x)
{
    for (int i = 0; i < n; i++)
        counts[x[i] >> 4]++;
}

void column_ranges(int n, int m, const int *restrict x, int *restrict range)
{
    for (int j = 0; j < m; j++) {
        int low = 1 << 30, high = 0;
        for (int i = 0; i < n; i++) {
            low = x[i * m + j] < low ? x[i * m + j] : low;
            high = x[i * m + j] > high ? x[i * m + j] : high;
        }
        range[j] = high - low;
    }
}
