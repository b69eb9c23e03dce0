/* Nearest neighbours, and other work on pairs of points. */
#include <math.h>

void neighbour_distances(int n, const float *restrict north, const float *restrict east, float *restrict far)
{
    for (int i = 0; i < n; i++)
        far[i] = sqrtf((north[i] - 0.7f) * (north[i] - 0.7f) + (east[i] - 1.1f) * (east[i] - 1.1f));
}

void nearest_neighbour(int n, int m, int k, const float *restrict points, const float *restrict known,
                       int *restrict nearest)
{
    for (int i = 0; i < n; i++) {
        float least = 1e30f;
        int best = 0;
        for (int j = 0; j < m; j++) {
            float sum = 0;
            for (int d = 0; d < k; d++) {
                float gap = points[i * k + d] - known[j * k + d];
                sum += gap * gap;
            }
            if (sum < least) {
                least = sum;
                best = j;
            }
        }
        nearest[i] = best;
    }
}

void potential(int n, const float *restrict x, const float *restrict y, float *restrict energy)
{
    for (int i = 0; i < n; i++) {
        float sum = 0;
        for (int j = i + 1; j < n; j++) {
            float dx = x[i] - x[j], dy = y[i] - y[j];
            sum += 1 / sqrtf(dx * dx + dy * dy + 0.01f);
        }
        energy[i] = sum;
    }
}

void city_blocks(int n, int m, const int *restrict a, const int *restrict b, int *restrict far)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) {
            int across = a[2 * i] - b[2 * j], down = a[2 * i + 1] - b[2 * j + 1];
            far[i * m + j] = (across < 0 ? -across : across) + (down < 0 ? -down : down);
        }
}
