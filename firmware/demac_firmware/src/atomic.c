/* C11 atomics. The compiler calls these, as the cores do not have RISC-V's A extension.
 * Objects of up to a word use the hardware's operations, and larger ones share a lock. */
#include "firmware.h"

#include <stdbool.h>
#include <string.h>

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

SHARED static uint32_t lock;

/* Copies out the old value, and stores `value` unless it is null or the old one is not as `expected`. */
static bool update(size_t size, void *address, void *old, const void *expected, const void *value)
{
    bool stores;
    if (size == 1 || size == 2 || size == 4) {
        uint32_t wanted = 0, next = 0, seen, mask = UINT32_MAX >> (32 - 8 * size);
        if (value)
            memcpy(&next, value, size);
        if (expected)
            memcpy(&wanted, expected, size);
        if (!value)
            seen = read_part(address);
        else if (expected)
            seen = exchange_part(address, mask, wanted, next);
        else
            seen = size == 4 ? exchange_4(address, next) : size == 2 ? exchange_2(address, next) : exchange_1(address, next);
        if (old)
            memcpy(old, &seen, size);
        return seen == wanted;
    }
    (void)*(volatile char *)address; /* a bad address must fault before the lock is taken */
    codir_mutex_lock(&lock);
    stores = value && (!expected || !memcmp(address, expected, size));
    for (size_t i = 0; i < size; i++) { /* `old` and `value` may be the same object */
        char byte = ((char *)address)[i];
        if (stores)
            ((char *)address)[i] = ((const char *)value)[i];
        if (old)
            ((char *)old)[i] = byte;
    }
    codir_mutex_unlock(&lock);
    return stores;
}

#define GENERIC(type, name, parameters)                     \
    type any_##name parameters __asm__("__atomic_" #name);  \
    type any_##name parameters

GENERIC(void, load, (size_t size, void *address, void *old))
{
    if (size == 4) /* the compiler sends even the commonest case here */
        *(uint32_t *)old = word_add(address, 0);
    else
        update(size, address, old, NULL, NULL);
}

GENERIC(void, store, (size_t size, void *address, void *value)) { update(size, address, NULL, NULL, value); }
GENERIC(void, exchange, (size_t size, void *address, void *value, void *old)) { update(size, address, old, NULL, value); }

GENERIC(bool, compare_exchange, (size_t size, void *address, void *expected, void *value))
{
    return update(size, address, expected, expected, value);
}

#define UPDATE_8(name, result)                                                  \
    EXPORT(uint64_t, name, 8, (void *address, uint64_t value))                  \
    {                                                                           \
        uint64_t old = 0;                                                       \
        while (!update(8, address, &old, &old, &(uint64_t){result}))            \
            ;                                                                   \
        return old;                                                             \
    }

UPDATE_8(exchange, value)
UPDATE_8(fetch_add, old + value)
UPDATE_8(fetch_sub, old - value)
UPDATE_8(fetch_and, old & value)
UPDATE_8(fetch_or, old | value)
UPDATE_8(fetch_xor, old ^ value)

EXPORT(uint64_t, load, 8, (void *address))
{
    uint64_t old;
    update(8, address, &old, NULL, NULL);
    return old;
}

EXPORT(void, store, 8, (void *address, uint64_t value)) { update(8, address, NULL, NULL, &value); }

EXPORT(bool, compare_exchange, 8, (void *address, uint64_t *expected, uint64_t value))
{
    return update(8, address, expected, expected, &value);
}
