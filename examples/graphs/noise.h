/* The examples' made-up data, and the digest by which they show their results. */
#include <stdint.h>
#include <string.h>

static uint32_t seed = 2023;

static inline int below(int limit)
{
    seed = seed * 1664525u + 1013904223u;
    return (int)((seed >> 16) * (uint32_t)limit >> 16);
}

/* From -scale to scale. */
static inline void scatter(float *values, int count, float scale)
{
    for (int i = 0; i < count; i++)
        values[i] = (float)(below(2048) - 1024) * (scale / 1024);
}

static inline unsigned digest(const void *words, int bytes)
{
    uint32_t sum = 0, word;
    for (int at = 0; at < bytes; at += 4) {
        memcpy(&word, (const char *)words + at, 4);
        sum = (sum << 5 | sum >> 27) + word;
    }
    return sum;
}
