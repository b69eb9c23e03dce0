/* The firmware's multiply-add, and another `fmaf`, over arrays on the host. */
#include <stddef.h>

#include "fused.c"

void ours(size_t count, const uint32_t *a, const uint32_t *b, const uint32_t *c, uint32_t *results, unsigned mode)
{
    for (size_t i = 0; i < count; i++)
        results[i] = multiply_add(a[i], b[i], c[i], mode);
}

void theirs(size_t count, const float *a, const float *b, const float *c, float *results,
            float (*function)(float, float, float))
{
    for (size_t i = 0; i < count; i++)
        results[i] = function(a[i], b[i], c[i]);
}
