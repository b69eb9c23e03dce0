/* Molecular dynamics of a chain of 1,024 beads in the plane: springs join them, and near ones repel. */
#include "noise.h"
#include <math.h>
#include <stdio.h>

enum { BEADS = 1024, REACH = 16, ALL = BEADS + 2 * REACH, STEPS = 3 };

/* The beads at each end are fixed. */
static float x[ALL], y[ALL], speed_x[BEADS], speed_y[BEADS], kinetic[STEPS];
static float push_x[BEADS], push_y[BEADS], pull_x[BEADS + 1], pull_y[BEADS + 1];

static void repel(void)
{
    for (int i = 0; i < BEADS; i++) {
        float sum_x = 0, sum_y = 0;
        for (int j = 0; j <= 2 * REACH; j++) {
            float dx = x[i + REACH] - x[i + j], dy = y[i + REACH] - y[i + j];
            float inverse = 1 / (dx * dx + dy * dy + 0.5f), strength = inverse * inverse;
            sum_x += dx * strength;
            sum_y += dy * strength;
        }
        push_x[i] = sum_x;
        push_y[i] = sum_y;
    }
}

static void stretch(void)
{
    for (int i = 0; i <= BEADS; i++) {
        float dx = x[i + REACH] - x[i + REACH - 1], dy = y[i + REACH] - y[i + REACH - 1];
        float tension = 8 - 8 / sqrtf(dx * dx + dy * dy);
        pull_x[i] = dx * tension;
        pull_y[i] = dy * tension;
    }
}

static float kinetic_energy(void)
{
    float sum = 0;
    for (int i = 0; i < BEADS; i++)
        sum += speed_x[i] * speed_x[i] + speed_y[i] * speed_y[i];
    return sum / 2;
}

static void advance(float dt)
{
    for (int i = 0; i < BEADS; i++) {
        speed_x[i] += dt * (push_x[i] + pull_x[i + 1] - pull_x[i]);
        speed_y[i] += dt * (push_y[i] + pull_y[i + 1] - pull_y[i]);
        x[i + REACH] += dt * speed_x[i];
        y[i + REACH] += dt * speed_y[i];
    }
}

int main(void)
{
    scatter(y, ALL, 0.3f);
    for (int i = 0; i < ALL; i++)
        x[i] = (float)i;
    for (int step = 0; step < STEPS; step++) {
        repel();
        stretch();
        kinetic[step] = kinetic_energy();
        advance(0.05f);
    }
    printf("kinetic energy %.4f\npositions %08x\n", kinetic[STEPS - 1], digest(x, sizeof x) ^ digest(y, sizeof y));
    return 0;
}
