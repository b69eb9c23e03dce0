/* C11 atomics of up to 32 bits. The compiler calls these, as the cores do not have RISC-V's A extension. */
#include "firmware.h"

#include <stdbool.h>

/* The compiler reserves these names, so each function gets its symbol through a label. */
#define EXPORT(type, name, size, parameters)                              \
    type name##_##size parameters __asm__("__atomic_" #name "_" #size);   \
    type name##_##size parameters

static inline uint32_t read_part(const volatile void *address)
{
    return word_add((void *)((uintptr_t)address & ~3u), 0) >> 8 * ((uintptr_t)address & 3);
}

/* Compare and swap on part of a word. Memory writes only the bytes that change, so neighbours are safe. */
static uint32_t exchange_part(volatile void *address, uint32_t mask, uint32_t expected, uint32_t value)
{
    if (mask == UINT32_MAX)
        return word_exchange(address, expected, value);
    void *word = (void *)((uintptr_t)address & ~3u);
    unsigned shift = 8 * ((uintptr_t)address & 3);
    uint32_t seen = word_add(word, 0), before;
    do {
        before = seen;
        if ((before >> shift & mask) != expected)
            break;
        seen = word_exchange(word, before, (before & ~(mask << shift)) | value << shift);
    } while (seen != before);
    return before >> shift & mask;
}

#define UPDATE(type, name, size, result)                                      \
    EXPORT(type, name, size, (volatile void *address, type value))            \
    {                                                                         \
        type seen = read_part(address), old;                                  \
        do {                                                                  \
            old = seen;                                                       \
            seen = exchange_part(address, (type)-1, old, (type)(result));     \
        } while (seen != old);                                                \
        return old;                                                           \
    }

#define ANY_SIZE(type, size)                                                                     \
    EXPORT(type, load, size, (const volatile void *address)) { return read_part(address); }      \
    EXPORT(void, store, size, (volatile void *address, type value)) { exchange_##size(address, value); } \
    EXPORT(bool, compare_exchange, size, (volatile void *address, type *expected, type value))   \
    {                                                                                            \
        type old = exchange_part(address, (type)-1, *expected, value);                           \
        if (old == *expected)                                                                    \
            return true;                                                                         \
        *expected = old;                                                                         \
        return false;                                                                            \
    }                                                                                            \
    UPDATE(type, fetch_and, size, old & value)                                                   \
    UPDATE(type, fetch_or, size, old | value)                                                    \
    UPDATE(type, fetch_xor, size, old ^ value)                                                   \
    UPDATE(type, fetch_nand, size, ~(old & value))

#define PART_OF_WORD(type, size)               \
    UPDATE(type, exchange, size, value)        \
    UPDATE(type, fetch_add, size, old + value) \
    UPDATE(type, fetch_sub, size, old - value) \
    ANY_SIZE(type, size)

EXPORT(uint32_t, exchange, 4, (volatile void *address, uint32_t value)) { return word_swap(address, value); }
EXPORT(uint32_t, fetch_add, 4, (volatile void *address, uint32_t value)) { return word_add(address, value); }
EXPORT(uint32_t, fetch_sub, 4, (volatile void *address, uint32_t value)) { return word_add(address, -value); }
ANY_SIZE(uint32_t, 4)
PART_OF_WORD(uint16_t, 2)
PART_OF_WORD(uint8_t, 1)
