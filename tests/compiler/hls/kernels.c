/* Small accelerators that each lean on one part of synthesis. They share one simulator. */
#include <assert.h>
#include <codir.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#pragma codir tp inout(a[0:n], b[0:n]) on(accelerator)
void swapped(int *a, int *b, int n, int steps, codir_slot done)
{
    while (steps--) {
        for (int i = 1; i < n; i++)
            b[i] = (a[i - 1] + a[i] + b[i - 1]) >> 2;
        int *const was = a;
        a = b, b = was;
    }
    SIGNAL(done);
}

/* `from` and `to` are in a section in some steps, and in a local array in others. */
#pragma codir tp in(x[0:n]) out(y[0:n]) on(accelerator)
void staged(const short *x, int n, short *y, codir_slot done)
{
    short own[2][32];
    const short *from = x;
    for (int step = 0; step < 3; step++) {
        short *const to = step == 2 ? y : own[step];
        for (int i = 0; i < n; i++)
            to[i] = from[n - 1 - i] + step * i;
        from = to;
    }
    SIGNAL(done);
}

static const char *const WORDS[] = {"nought", "one", "two", "twenty" + 1};

#pragma codir tp in(text[0:n]) out(found[0:4]) on(accelerator)
void words(const char *text, int n, int *found, codir_slot done)
{
    for (int k = 0; k < 4; k++) {
        const char *const at = memchr(text, WORDS[k][0], n);
        const int length = strlen(WORDS[k]);
        found[k] = at && at + length <= text + n && !memcmp(at, WORDS[k], length) ? at - text : -length;
    }
    SIGNAL(done);
}

#pragma codir tp in(x[0:n], y[0:n]) out(rest[0:n], kind[0:n]) on(accelerator)
void reals(const float *x, const float *y, int n, float *rest, uint8_t *kind, codir_slot done)
{
    for (int i = 0; i < n; i++) {
        const float value = fmodf(x[i], y[i]);
        rest[i] = isnan(value) ? -1 : value;
        kind[i] = (fpclassify(x[i]) == FP_SUBNORMAL) + 2 * (fpclassify(x[i]) == FP_ZERO) + 4 * !(x[i] < y[i]);
    }
    SIGNAL(done);
}

/* A lap that is skipped brings the store of one lap close to the load of the lap after the next. */
#pragma codir tp inout(a[0:18]) on(accelerator)
void skipping(int wanted, int bits, int *a, codir_slot done)
{
    for (int i = 0; i < 16; i++)
        if (wanted >> i & 1)
            for (int j = 0; j < 16; j++)
                if (bits >> (j ^ (i & 2 ? 15 : 0)) & 1)
                    a[i + 2] = a[i] * 3 + j;
    SIGNAL(done);
}

struct node {
    const struct node *next;
    int value;
};

#pragma codir tp out(place) on(accelerator)
static void search(const struct node *list, int n, int *place, codir_slot done)
{
    for (int i = 0; i < n; list = list->next, i++)
        if (list->value == 9) // null
            SYNC(i, place, done);
}

#pragma codir tp in(values[0:n]) out(place)
void listed(const int *values, int n, int most, int *place, codir_slot done)
{
    struct node *const nodes = malloc(n * sizeof *nodes);
    for (int i = 0; i < n; i++)
        nodes[i] = (struct node){i ? &nodes[i - 1] : NULL, values[i]};
    search(&nodes[n - 1], most, place, done);
}

/* With sections that are apart, nothing is left of the loads. */
#pragma codir tp in(a) out(b, change) on(accelerator)
static void watch(const int *a, int *b, int *change, codir_slot done)
{
    const int before = *a;
    *b = 5;
    SYNC(*a - before, change, done);
}

#pragma codir tp inout(a) out(change)
void aliased(int *a, int *change, codir_slot done) { watch(a, a, change, done); }

#pragma codir tp in(middle[0:n]) out(sum) on(accelerator)
static void consume(const int *middle, int n, unsigned *sum, codir_slot done)
{
    unsigned hash = 0;
    for (int i = 0; i < n; i++)
        hash = hash * 5 + middle[i];
    SYNC(hash, sum, done);
}

/* It leaves holes, which the channel must fill from memory. */
#pragma codir tp inout(middle[0:n]) out(sum) on(accelerator)
void produce(int *middle, int n, unsigned *sum, codir_slot done)
{
    for (int i = 0; i < n; i++)
        if (i % 64 < 40)
            middle[i] = -i;
    consume(middle, n, sum, done);
}

#pragma codir tp in(a[0:n], b[0:n]) out(sum) on(accelerator)
void failing(const short *a, const short *b, int n, int how, int *sum, codir_slot done)
{
    int total = 0, own[4] = {n, how, 3, 4};
    assert(how != 0); // fault 0
    if (how == 1)
        abort(); // fault 1
    total += 100 / (uint8_t)(how - 2); // fault 2
    if (how == 3)
        total += own[n]; // fault 3
    if (how == 4)
        total += *(const short *)((const char *)a + n - 7); // fault 4
    if (how == 5)
        total += (n & 1 ? a : b)[n]; // fault 5
    for (int i = 0; (how | 1) == 7 && i < n; i += 2) {
        const int left = a[i + (how == 6) - (how == 7)]; // fault 7
        const int right = a[i + (how == 6) - (how == 7) + 1]; // fault 6
        total += left ^ right;
    }
    for (int i = 1; how == 8 && i < n; i += 2) {
        total += b[i];
        assert(i + 1 < n); // fault 8
        total ^= b[i + 1];
    }
    if (how == 9) {
        const int *const skewed = (const int *)((const char *)own + n - 7);
        total += *skewed; // fault 9
    }
    SYNC(total, sum, done);
}
