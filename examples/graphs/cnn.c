/* A quantised convolutional network: a convolution, max pooling, and a layer that is fully connected. */
#include "noise.h"
#include <stdio.h>

enum { SIDE = 28, TAPS = 5, MAPS = 6, MAP = SIDE - TAPS + 1, POOLED = MAP / 2, CLASSES = 10 };
enum { FEATURES = MAPS * POOLED * POOLED };

static uint8_t image[SIDE][SIDE];
static int8_t filters[MAPS][TAPS][TAPS], weights[CLASSES][FEATURES];
static int maps[MAPS][MAP][MAP], features[FEATURES], scores[CLASSES];

static int larger(int a, int b) { return a > b ? a : b; }

static void convolve(void)
{
    for (int m = 0; m < MAPS; m++)
        for (int y = 0; y < MAP; y++)
            for (int x = 0; x < MAP; x++) {
                int sum = 0;
                for (int dy = 0; dy < TAPS; dy++)
                    for (int dx = 0; dx < TAPS; dx++)
                        sum += filters[m][dy][dx] * image[y + dy][x + dx];
                maps[m][y][x] = larger(sum >> 8, 0);
            }
}

static void pool(void)
{
    for (int m = 0; m < MAPS; m++)
        for (int y = 0; y < POOLED; y++)
            for (int x = 0; x < POOLED; x++) {
                int upper = larger(maps[m][2 * y][2 * x], maps[m][2 * y][2 * x + 1]);
                int lower = larger(maps[m][2 * y + 1][2 * x], maps[m][2 * y + 1][2 * x + 1]);
                features[(m * POOLED + y) * POOLED + x] = larger(upper, lower);
            }
}

static void classify(void)
{
    for (int class = 0; class < CLASSES; class++) {
        int sum = 0;
        for (int i = 0; i < FEATURES; i++)
            sum += weights[class][i] * features[i];
        scores[class] = sum;
    }
}

static void fill(void *bytes, int count)
{
    for (int i = 0; i < count; i++)
        ((uint8_t *)bytes)[i] = (uint8_t)below(256);
}

int main(void)
{
    fill(image, sizeof image);
    fill(filters, sizeof filters);
    fill(weights, sizeof weights);
    convolve();
    pool();
    classify();
    printf("the first score is %d\nscores %08x\n", scores[0], digest(scores, sizeof scores));
    return 0;
}
