/* Four hot loops that the predictor was not trained on. SCALE makes them long enough to time on a CPU. */
#include <stdint.h>
#include <stdio.h>

#ifndef SCALE
#define SCALE 1
#endif

enum { BANDS = 5, WIDTH = 600 * SCALE * SCALE, POINTS = 96 * SCALE, TILES = 24 * SCALE, STEPS = 24 };

static int16_t bands[BANDS][WIDTH], mixed[BANDS][WIDTH];
static int keys[POINTS], ranks[POINTS];
static uint8_t escapes[TILES][TILES];
static uint32_t words[WIDTH], parities[WIDTH];

static void run(void)
{
    for (int b = 0; b < BANDS; b++)
        for (int x = 2; x < WIDTH; x++)
            mixed[b][x] = (3 * bands[b][x] - 2 * bands[b][x - 1] + bands[b][x - 2]) >> 1;

    for (int i = 0; i < POINTS; i++) {
        int inversions = 0;
        for (int j = 0; j < i; j++)
            inversions += keys[j] > keys[i];
        ranks[i] = inversions;
    }

    for (int y = 0; y < TILES; y++)
        for (int x = 0; x < TILES; x++) {
            int a = 0, b = 0, steps = 0;
            for (; steps < STEPS && a * a + b * b < 4 << 16; steps++) {
                int next = ((a * a - b * b) >> 8) + 700 * x / TILES - 500;
                b = (a * b >> 7) + 300 * y / TILES;
                a = next;
            }
            escapes[y][x] = steps;
        }

    for (int i = 0; i < WIDTH; i++) {
        uint32_t state = words[i], out = 0;
        for (int bit = 0; bit < 20; bit++) {
            state = state << 1 | ((state >> 31 ^ state >> 21 ^ state >> 1) & 1);
            out += state & 3;
        }
        parities[i] = out;
    }
}

static uint32_t seed = 7;

static uint32_t next(void)
{
    return (seed = seed * 1664525u + 1013904223u) >> 12;
}

static void mix(const void *bytes, int size)
{
    for (int i = 0; i < size; i++)
        seed = seed * 31 + ((const uint8_t *)bytes)[i];
}

int main(void)
{
    for (int x = 0; x < WIDTH; x++) {
        words[x] = next();
        keys[x % POINTS] = next();
        for (int b = 0; b < BANDS; b++)
            bands[b][x] = next() % 4000;
    }
    run();
    mix(mixed, sizeof mixed);
    mix(ranks, sizeof ranks);
    mix(escapes, sizeof escapes);
    mix(parities, sizeof parities);
    printf("%08x\n", (unsigned)seed);
    return 0;
}
