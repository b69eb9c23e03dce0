/* The second source of cases.c. */
#include <stdlib.h>

float *shared;

void remember(float *pointer) { shared = pointer; }

static void *aligned(size_t bytes)
{
    void *block = NULL;
    if (posix_memalign(&block, 64, bytes))
        exit(1);
    return block;
}

void *elsewhere(size_t count, size_t size) { return aligned(count * size); }
