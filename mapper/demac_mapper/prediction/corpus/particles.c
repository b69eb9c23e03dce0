/* The seven steps of a particle filter. */
#include <math.h>
#include <stdint.h>

void particles_start(int n, float *restrict x, float *restrict y, float *restrict weight)
{
    for (int i = 0; i < n; i++) {
        x[i] = 32;
        y[i] = 48;
        weight[i] = 1.0f / n;
    }
}

void particles_move(int n, uint32_t *restrict seed, float *restrict x, float *restrict y)
{
    for (int i = 0; i < n; i++) {
        uint32_t first = seed[i] * 1103515245u + 12345u, second = first * 1103515245u + 12345u;
        x[i] += 1 + 5 * (first >> 8) / 16777216.0f;
        y[i] += -2 + 2 * (second >> 8) / 16777216.0f;
        seed[i] = second;
    }
}

void particles_likelihood(int n, int m, const uint8_t *restrict pixels, float *restrict likelihood)
{
    for (int i = 0; i < n; i++) {
        int sum = 0;
        for (int j = 0; j < m; j++) {
            int value = pixels[i * m + j];
            sum += (value - 100) * (value - 100) - (value - 228) * (value - 228);
        }
        likelihood[i] = sum / (50.0f * m);
    }
}

void particles_weigh(int n, const float *restrict likelihood, float *restrict weight)
{
    for (int i = 0; i < n; i++)
        weight[i] *= expf(likelihood[i]);
}

void particles_normalise(int n, const float *restrict total, float *restrict weight)
{
    for (int i = 0; i < n; i++)
        weight[i] /= total[0];
}

void particles_accumulate(int n, const float *restrict weight, float *restrict below)
{
    for (int i = 1; i < n; i++)
        below[i] = below[i - 1] + weight[i];
}

void particles_resample(int n, const float *restrict below, const float *restrict drawn, int *restrict parent)
{
    for (int i = 0; i < n; i++) {
        int passed = 0;
        for (int j = 0; j < n; j++)
            passed += below[j] < drawn[i];
        parent[i] = passed;
    }
}
