/* Subscripts that the data give, and rows that depend on earlier ones. */
#include <stdint.h>

static int codes[256];
static float nodes[256];

void translate(int n, const uint8_t *restrict text, int *restrict out)
{
    for (int i = 0; i < n; i++)
        out[i] = codes[text[i]];
}

void sparse_product(int n, int m, const uint8_t *restrict column, const float *restrict value, float *restrict y)
{
    for (int i = 0; i < n; i++) {
        float sum = 0;
        for (int j = 0; j < m; j++)
            sum += value[i * m + j] * nodes[column[i * m + j]];
        y[i] = sum;
    }
}

void shortest_paths_step(int n, int m, const int *restrict to, const int *restrict from, int *restrict path)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) {
            int through = to[i] + from[j];
            path[i * m + j] = through < path[i * m + j] ? through : path[i * m + j];
        }
}

void alignment(int n, int m, const uint8_t *restrict a, const uint8_t *restrict b, int *restrict score)
{
    for (int i = 1; i < n; i++)
        for (int j = 1; j < m; j++) {
            int up = score[(i - 1) * m + j], left = score[i * m + j - 1];
            int best = (up > left ? up : left) - 1, matched = score[(i - 1) * m + j - 1] + (a[i] == b[j]);
            score[i * m + j] = matched > best ? matched : best;
        }
}
