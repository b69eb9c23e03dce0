/* A quantised neural network with five hidden layers that are fully connected, on a batch of samples. */
#include "noise.h"
#include <stdio.h>

enum { BATCH = 32, WIDTH = 32, CLASSES = 8, HIDDEN = 5 };

static int8_t hidden_weights[HIDDEN][WIDTH][WIDTH], last_weights[CLASSES][WIDTH];
static uint8_t samples[BATCH][WIDTH], even[BATCH][WIDTH], odd[BATCH][WIDTH];
static int scores[BATCH][CLASSES];

static void layer(int8_t weights[WIDTH][WIDTH], uint8_t in[BATCH][WIDTH], uint8_t out[BATCH][WIDTH])
{
    for (int sample = 0; sample < BATCH; sample++)
        for (int neuron = 0; neuron < WIDTH; neuron++) {
            int sum = 0;
            for (int i = 0; i < WIDTH; i++)
                sum += weights[neuron][i] * in[sample][i];
            sum >>= 8;
            out[sample][neuron] = (uint8_t)(sum < 0 ? 0 : sum > 255 ? 255 : sum);
        }
}

static void infer(void)
{
    layer(hidden_weights[0], samples, even);
    for (int depth = 1; depth < HIDDEN; depth += 2) {
        layer(hidden_weights[depth], even, odd);
        layer(hidden_weights[depth + 1], odd, even);
    }
    for (int sample = 0; sample < BATCH; sample++)
        for (int class = 0; class < CLASSES; class++) {
            int sum = 0;
            for (int i = 0; i < WIDTH; i++)
                sum += last_weights[class][i] * even[sample][i];
            scores[sample][class] = sum;
        }
}

static void fill(void *bytes, int count)
{
    for (int i = 0; i < count; i++)
        ((uint8_t *)bytes)[i] = (uint8_t)below(256);
}

int main(void)
{
    fill(hidden_weights, sizeof hidden_weights);
    fill(last_weights, sizeof last_weights);
    fill(samples, sizeof samples);
    infer();
    printf("the first score is %d\nscores %08x\n", scores[0][0], digest(scores, sizeof scores));
    return 0;
}
