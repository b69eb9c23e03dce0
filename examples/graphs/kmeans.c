/* k-means on 256 points of the plane. */
#include "noise.h"
#include <stdio.h>

enum { POINTS = 256, CENTRES = 16, ROUNDS = 10 };

static float x[POINTS], y[POINTS], centre_x[CENTRES], centre_y[CENTRES], error[POINTS], inertia[ROUNDS];
static int member[POINTS];

static void assign(void)
{
    for (int p = 0; p < POINTS; p++) {
        float least = 1e30f;
        int nearest = 0;
        for (int c = 0; c < CENTRES; c++) {
            float dx = x[p] - centre_x[c], dy = y[p] - centre_y[c], squared = dx * dx + dy * dy;
            if (squared < least) {
                least = squared;
                nearest = c;
            }
        }
        member[p] = nearest;
        error[p] = least;
    }
}

static void move_centres(void)
{
    for (int c = 0; c < CENTRES; c++) {
        float sum_x = 0, sum_y = 0;
        int count = 0;
        for (int p = 0; p < POINTS; p++)
            if (member[p] == c) {
                sum_x += x[p];
                sum_y += y[p];
                count++;
            }
        if (count > 0) {
            centre_x[c] = sum_x / count;
            centre_y[c] = sum_y / count;
        }
    }
}

static float total_error(void)
{
    float sum = 0;
    for (int p = 0; p < POINTS; p++)
        sum += error[p];
    return sum;
}

int main(void)
{
    scatter(x, POINTS, 10);
    scatter(y, POINTS, 10);
    scatter(centre_x, CENTRES, 5);
    scatter(centre_y, CENTRES, 5);
    for (int round = 0; round < ROUNDS; round++) {
        assign();
        move_centres();
        inertia[round] = total_error();
    }
    printf("inertia falls from %.2f to %.2f\nmembers %08x\n", inertia[0], inertia[ROUNDS - 1],
        digest(member, sizeof member));
    return 0;
}
