/* AdPredictor: a Bayesian model of whether an advertisement is clicked, trained in batches of impressions. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { FEATURES = 8, VALUES = 64, BATCH = 2048, BATCHES = 3 };

/* A Gaussian belief about the weight of one value of one feature. */
typedef struct {
    float mean, variance;
} belief;

typedef struct {
    uint8_t value[FEATURES];
    int clicked;
} impression;

/* What an impression was predicted to do, and how far it moves the beliefs about its values. */
typedef struct {
    float probability, shift, shrink;
} lesson;

static belief model[FEATURES][VALUES];
static impression batch[BATCH];
static lesson lessons[BATCH];

/* exp(x) for x <= 0, as the sixteenth power of a short series. */
static float decay(float x)
{
    float u = x * -0.0625f;
    float y = 1.0f / (1.0f + u * (1.0f + u * (0.5f + u * (1.0f / 6 + u * (1.0f / 24)))));
    for (int i = 0; i < 4; i++)
        y *= y;
    return y;
}

static float density(float t)
{
    return 0.39894228f * decay(-0.5f * t * t);
}

/* The normal distribution's integral up to t, which is erfc(-t / sqrt 2) / 2, to about four places. */
static float cumulative(float t)
{
    float k = 1.0f / (1.0f + 0.33267f * fabsf(t));
    float tail = density(t) * k * (0.4361836f + k * (-0.1201676f + k * 0.937298f));
    return t < 0 ? tail : 1.0f - tail;
}

static void predict(const impression *seen, int count, lesson *learnt)
{
    for (int i = 0; i < count; i++) {
        float mean = 0, variance = 1;
        for (int f = 0; f < FEATURES; f++) {
            mean += model[f][seen[i].value[f]].mean;
            variance += model[f][seen[i].value[f]].variance;
        }
        float sign = seen[i].clicked ? 1.0f : -1.0f;
        float precision = 1.0f / sqrtf(variance);
        float t = sign * mean * precision;
        float likelihood = cumulative(t);
        float v = density(t) / likelihood;
        learnt[i].probability = seen[i].clicked ? likelihood : 1.0f - likelihood;
        learnt[i].shift = sign * v * precision;
        learnt[i].shrink = v * (v + t) * precision * precision;
    }
}

static void learn(const impression *seen, int count, const lesson *learnt)
{
    for (int i = 0; i < count; i++)
        for (int f = 0; f < FEATURES; f++) {
            belief *weight = &model[f][seen[i].value[f]];
            weight->mean += weight->variance * learnt[i].shift;
            weight->variance *= 1.0f - weight->variance * learnt[i].shrink;
        }
}

static uint32_t seed = 2010;

static uint32_t below(uint32_t limit)
{
    seed = seed * 1664525u + 1013904223u;
    return (seed >> 16) % limit;
}

/* People click more, the higher the values of the first three features are. */
static void browse(void)
{
    for (int i = 0; i < BATCH; i++) {
        for (int f = 0; f < FEATURES; f++)
            batch[i].value[f] = (uint8_t)below(VALUES);
        uint32_t appeal = batch[i].value[0] + batch[i].value[1] + batch[i].value[2];
        batch[i].clicked = appeal > VALUES + below(VALUES);
    }
}

int main(void)
{
    for (int f = 0; f < FEATURES; f++)
        for (int v = 0; v < VALUES; v++)
            model[f][v] = (belief){0, 0.02f};

    uint32_t checksum = 0;
    for (int round = 1; round <= BATCHES; round++) {
        browse();
        predict(batch, BATCH, lessons);
        learn(batch, BATCH, lessons);

        int right = 0;
        for (int i = 0; i < BATCH; i++) {
            uint32_t bits;
            memcpy(&bits, &lessons[i].probability, sizeof bits);
            checksum = checksum * 31 + bits;
            right += (lessons[i].probability > 0.5f) == batch[i].clicked;
        }
        printf("batch %d: %d of %d predicted\n", round, right, BATCH);
    }
    printf("checksum %08x\n", (unsigned)checksum);
    return 0;
}
