/* Runs each case for several sizes, and prints a digest of all that it showed and left in its arrays. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "harness.h"

extern struct entry {
    const char *name;
    void (*run)(int);
} entries[];

static struct {
    void *data;
    int size;
} blocks[256];
static int block_count;
static uint64_t digest;
static uint32_t seed;

void show(const void *data, int size)
{
    for (int i = 0; i < size; i++)
        digest = (digest ^ ((const unsigned char *)data)[i]) * 1099511628211u;
}

void note(double value)
{
    show(&value, sizeof value);
}

static uint32_t draw(void)
{
    seed = seed * 1664525u + 1013904223u;
    return seed >> 8;
}

static void *block(int size)
{
    blocks[block_count].size = size > 0 ? size : 0;
    blocks[block_count].data = malloc(blocks[block_count].size);
    return blocks[block_count++].data;
}

/* Of such different sizes that another order of additions gives other bits. */
float *floats(int count)
{
    float *made = (float *)block(4 * count);
    for (int i = 0; i < count; i++) {
        float scale = (float)(1 << draw() % 12);
        made[i] = (draw() / 8388608.0f - 1) * scale;
    }
    return made;
}

/* From 0 to 7. */
int *ints(int count)
{
    int *made = (int *)block(4 * count);
    for (int i = 0; i < count; i++)
        made[i] = draw() >> 8 & 7;
    return made;
}

unsigned char *bytes(int count)
{
    unsigned char *made = (unsigned char *)block(count);
    for (int i = 0; i < count; i++)
        made[i] = (unsigned char)(draw() >> 8);
    return made;
}

int main(void)
{
    static const int sizes[] = {-3, 0, 1, 2, 3, 4, 5, 7, 8, 9, 13};
    for (struct entry *entry = entries; entry->name; entry++) {
        printf("%s", entry->name);
        for (size_t each = 0; each < sizeof sizes / sizeof *sizes; each++) {
            digest = 1, seed = (uint32_t)each;
            fflush(stdout);
            entry->run(sizes[each]);
            for (; block_count; free(blocks[--block_count].data))
                show(blocks[block_count - 1].data, blocks[block_count - 1].size);
            printf(" %llx", (unsigned long long)digest);
        }
        printf("\n");
    }
    return 0;
}
