/* What the compiler's thread instrumentation calls at each load and store, and the program's heap. */
#include "checking.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

/* After each block, so that an access just past it is known to be outside. */
enum { MARGIN = 32 };

static void access_at(const volatile void *pointer, size_t bytes, enum act act, site where)
{
    uintptr_t address = (uintptr_t)pointer;
    if (!codir_in_task || !bytes || codir_is_on_stack(address))
        return;
    if (codir_bounds)
        codir_check_bounds(codir_bounds, address, bytes, act == WRITE || act == ATOMIC_WRITE, where);
    codir_use(address, bytes, act, where);
}

void __tsan_init(void) {}
void __tsan_func_entry(void *caller) { (void)caller; }
void __tsan_func_exit(void) {}

#define PLAIN(bytes)                                                                                   \
    void __tsan_read##bytes(void *at) { access_at(at, bytes, READ, CALLER); }                          \
    void __tsan_write##bytes(void *at) { access_at(at, bytes, WRITE, CALLER); }                        \
    void __tsan_unaligned_read##bytes(void *at) { access_at(at, bytes, READ, CALLER); }                \
    void __tsan_unaligned_write##bytes(void *at) { access_at(at, bytes, WRITE, CALLER); }
PLAIN(1) PLAIN(2) PLAIN(4) PLAIN(8) PLAIN(16)

static void *move(void *to, const void *from, size_t bytes, site where)
{
    /* First, so that a wild size faults before it is recorded. */
    memmove(to, from, bytes);
    access_at(from, bytes, READ, where);
    access_at(to, bytes, WRITE, where);
    return to;
}

void *__tsan_memcpy(void *to, const void *from, size_t bytes) { return move(to, from, bytes, CALLER); }
void *__tsan_memmove(void *to, const void *from, size_t bytes) { return move(to, from, bytes, CALLER); }

void *__tsan_memset(void *to, int value, size_t bytes)
{
    memset(to, value, bytes);
    access_at(to, bytes, WRITE, CALLER);
    return to;
}

void codir_check_send(const void *from, codir_ref to, size_t bytes)
{
    codir_send(from, to, bytes);
    access_at(from, bytes, READ, CALLER);
    codir_use((uintptr_t)to.codir_address, bytes, WRITE, CALLER);
}

/* Whatever its memory order, an atomic operation follows the last that wrote its object. */
static void change_atomically(const volatile void *at, size_t bytes, site where)
{
    access_at(at, bytes, ATOMIC_WRITE, where);
    codir_tick();
}

#define UPDATE(bits, name, result)                                                   \
    uint##bits##_t __tsan_atomic##bits##_##name(volatile uint##bits##_t *at, uint##bits##_t value) \
    {                                                                                \
        change_atomically(at, sizeof *at, CALLER);                                   \
        uint##bits##_t old = *at;                                                    \
        *at = (uint##bits##_t)(result);                                              \
        return old;                                                                  \
    }

#define ATOMIC(bits)                                                                 \
    UPDATE(bits, store, value)                                                       \
    UPDATE(bits, exchange, value)                                                    \
    UPDATE(bits, fetch_add, old + value)                                             \
    UPDATE(bits, fetch_sub, old - value)                                             \
    UPDATE(bits, fetch_and, old & value)                                             \
    UPDATE(bits, fetch_or, old | value)                                              \
    UPDATE(bits, fetch_xor, old ^ value)                                             \
    UPDATE(bits, fetch_nand, ~(old & value))                                         \
    uint##bits##_t __tsan_atomic##bits##_load(const volatile uint##bits##_t *at)     \
    {                                                                                \
        access_at(at, sizeof *at, ATOMIC_READ, CALLER);                              \
        return *at;                                                                  \
    }                                                                                \
    uint##bits##_t __tsan_atomic##bits##_compare_exchange_val(                       \
        volatile uint##bits##_t *at, uint##bits##_t expected, uint##bits##_t value)  \
    {                                                                                \
        change_atomically(at, sizeof *at, CALLER);                                   \
        uint##bits##_t old = *at;                                                    \
        *at = old == expected ? value : old;                                         \
        return old;                                                                  \
    }
ATOMIC(8) ATOMIC(16) ATOMIC(32) ATOMIC(64)

void __tsan_atomic_thread_fence(void) {}
void __tsan_atomic_signal_fence(void) {}

static void *renewed(void *block)
{
    if (block)
        codir_renew((uintptr_t)block, malloc_usable_size(block));
    return block;
}

static size_t padded(size_t bytes) { return bytes + MARGIN < bytes ? SIZE_MAX : bytes + MARGIN; }

void *codir_check_malloc(size_t bytes) { return renewed(malloc(padded(bytes))); }

void *codir_check_calloc(size_t count, size_t each)
{
    return each && count > SIZE_MAX / each ? NULL : renewed(calloc(1, padded(count * each)));
}

void *codir_check_aligned_alloc(size_t alignment, size_t bytes)
{
    return renewed(aligned_alloc(alignment, padded(bytes)));
}

/* The block is never given out again, so any later use of it is found. */
static void retire(void *block, site where)
{
    if (block && codir_in_task)
        codir_use((uintptr_t)block, malloc_usable_size(block), FREE, where);
}

void codir_check_free(void *block) { retire(block, CALLER); }

void *codir_check_realloc(void *old, size_t bytes)
{
    void *block = codir_check_malloc(bytes);
    if (block && old) {
        size_t size = malloc_usable_size(old);
        memcpy(block, old, size < bytes ? size : bytes);
        retire(old, CALLER);
    }
    return block;
}
