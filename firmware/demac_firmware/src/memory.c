/* Copying and filling by words. Every load from global memory is a round trip, so bytes are a last resort. */
#include <stdint.h>
#include <string.h>

typedef uint32_t __attribute__((may_alias)) word;

static int aligned(const void *a, const void *b) { return ((uintptr_t)a | (uintptr_t)b) % 4 == 0; }

/* Copies upward, so memmove can use it when `to` is below `from`. */
static void *copy_up(char *to, const char *from, size_t size)
{
    void *result = to;
    if (((uintptr_t)to ^ (uintptr_t)from) % 4 == 0) {
        for (; size && !aligned(to, from); size--)
            *to++ = *from++;
        for (; size >= 4; size -= 4, to += 4, from += 4)
            *(word *)to = *(const word *)from;
    }
    while (size--)
        *to++ = *from++;
    return result;
}

void *memcpy(void *restrict to, const void *restrict from, size_t size) { return copy_up(to, from, size); }

void *memmove(void *to, const void *from, size_t size)
{
    if ((uintptr_t)to - (uintptr_t)from >= size)
        return copy_up(to, from, size);
    char *to_end = (char *)to + size;
    const char *from_end = (const char *)from + size;
    if (aligned(to_end, from_end))
        for (; size >= 4; size -= 4)
            *(word *)(to_end -= 4) = *(const word *)(from_end -= 4);
    while (size--)
        *--to_end = *--from_end;
    return to;
}

void *memset(void *to, int value, size_t size)
{
    char *next = to;
    for (; size && !aligned(next, next); size--)
        *next++ = value;
    for (word filled = (uint8_t)value * 0x01010101u; size >= 4; size -= 4, next += 4)
        *(word *)next = filled;
    while (size--)
        *next++ = value;
    return to;
}
