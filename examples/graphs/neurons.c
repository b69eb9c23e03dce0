/* 1,024 neurons with ReLU respond to some patterns: how active each one is, and each pattern's loudest. */
#include "noise.h"
#include <stdio.h>

enum { NEURONS = 1024, INPUTS = 8, PATTERNS = 8 };

static float weights[NEURONS][INPUTS], bias[NEURONS], patterns[PATTERNS][INPUTS];
static float response[NEURONS][PATTERNS], activity[NEURONS];
static int loudest[PATTERNS];

static void respond(void)
{
    for (int neuron = 0; neuron < NEURONS; neuron++)
        for (int pattern = 0; pattern < PATTERNS; pattern++) {
            float sum = bias[neuron];
            for (int i = 0; i < INPUTS; i++)
                sum += weights[neuron][i] * patterns[pattern][i];
            response[neuron][pattern] = sum > 0 ? sum : 0;
        }
    for (int neuron = 0; neuron < NEURONS; neuron++) {
        float sum = 0;
        for (int pattern = 0; pattern < PATTERNS; pattern++)
            sum += response[neuron][pattern];
        activity[neuron] = sum;
    }
    for (int pattern = 0; pattern < PATTERNS; pattern++) {
        float most = 0;
        int which = 0;
        for (int neuron = 0; neuron < NEURONS; neuron++)
            if (response[neuron][pattern] > most) {
                most = response[neuron][pattern];
                which = neuron;
            }
        loudest[pattern] = which;
    }
}

int main(void)
{
    scatter(weights[0], NEURONS * INPUTS, 1);
    scatter(bias, NEURONS, 0.5f);
    scatter(patterns[0], PATTERNS * INPUTS, 1);
    respond();
    printf("neuron %d is the loudest for the first pattern\nactivity %08x %08x\n", loudest[0],
        digest(activity, sizeof activity), digest(loudest, sizeof loudest));
    return 0;
}
