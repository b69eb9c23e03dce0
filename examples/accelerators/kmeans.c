/* The distance step of k-means: each point's nearest centre. One distance takes a cycle. */
#include <codir.h>
#include <math.h>

enum { POINTS = 1024, CENTRES = 8, DIMENSIONS = 4 };

static float distance(const float *a, const float *b)
{
    float sum = 0;
#pragma unroll
    for (int d = 0; d < DIMENSIONS; d++)
        sum += (a[d] - b[d]) * (a[d] - b[d]);
    return sum;
}

#pragma codir tp in(points[0:POINTS * DIMENSIONS], centres[0:CENTRES * DIMENSIONS]) out(nearest[0:POINTS]) \
    on(accelerator)
void kmeans(const float *points, const float *centres, int *nearest, codir_slot done)
{
    for (int p = 0; p < POINTS; p++) {
        float least = INFINITY;
        int best = 0;
        for (int c = 0; c < CENTRES; c++) {
            float d = distance(&points[p * DIMENSIONS], &centres[c * DIMENSIONS]);
            if (d < least)
                least = d, best = c;
        }
        nearest[p] = best;
    }
    SIGNAL(done);
}
