/* Two accelerators joined by a channel: `peaks` starts on `smoothed` while `smooth` is still writing it. */
#include <codir.h>

#pragma codir tp in(level[0:n]) out(count) on(accelerator)
static void peaks(const float *level, int n, int *count, codir_slot done)
{
    int found = 0;
    for (int i = 1; i < n - 1; i++)
        found += level[i] > level[i - 1] && level[i] > level[i + 1];
    SYNC(found, count, done);
}

#pragma codir tp in(x[0:n + 2]) out(smoothed[0:n], count) on(accelerator)
void smooth(const float *x, int n, float *smoothed, int *count, codir_slot done)
{
    for (int i = 0; i < n; i++)
        smoothed[i] = (x[i] + x[i + 1] + x[i + 2]) * 0.25f;
    peaks(smoothed, n, count, done);
}
