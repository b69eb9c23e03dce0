/* Calls some kernels of the corpus on random data: KERNEL N M K BYTES, again and again. calls.h has their calls. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static uint32_t seed = 1;

static uint32_t draw(void) { return (seed = seed * 1664525u + 1013904223u) >> 16; }

static void *numbers(size_t bytes, size_t width, int is_real)
{
    char *made = calloc(bytes + width, 1);
    for (size_t at = 0; at < bytes; at += width) {
        double wide = 0.5 + draw() / 65536.0;
        float narrow = (float)wide;
        uint8_t small = (uint8_t)draw();
        memcpy(made + at, !is_real ? (void *)&small : width == sizeof wide ? (void *)&wide : &narrow, is_real ? width : 1);
    }
    return made;
}

static void call(const char *kernel, int n, int m, int k, size_t bytes)
{
#include "calls.h"
}

int main(int count, char **words)
{
    for (char **word = words + 1; word + 4 < words + count; word += 5)
        call(word[0], atoi(word[1]), atoi(word[2]), atoi(word[3]), (size_t)atol(word[4]));
    return 0;
}
