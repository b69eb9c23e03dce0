/* malloc and free for all cores: boundary tags and a free list for each power of two, under one lock. */
#include "firmware.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* A block's payload starts at `next`, and is aligned to 16. No two free blocks touch. */
struct block {
    uint32_t size_below; /* of the block below if that is free, and otherwise 0 */
    uint32_t size;       /* with the header; USED is set unless the block is on a list */
    struct block *next, *previous;
};

enum { USED = 1, HEADER = offsetof(struct block, next), ALIGNMENT = 16, LARGEST = 1 << 30 };

SHARED static uint32_t lock;
SHARED static uint32_t occupied; /* a bit for each list that is not empty */
SHARED static struct block *lists[32];
SHARED static struct block *top; /* from here up, the heap is unused */

static struct block *offset(struct block *block, int32_t bytes) { return (void *)((char *)block + bytes); }
static unsigned list_of(uint32_t size) { return 31 - __builtin_clz(size); }

static void insert(struct block *block, uint32_t size)
{
    unsigned list = list_of(size);
    struct block *next = lists[list];
    *block = (struct block){0, size, next, NULL};
    offset(block, size)->size_below = size;
    lists[list] = block;
    if (next)
        next->previous = block;
    else
        occupied |= 1u << list;
}

static void extract(struct block *block, uint32_t size)
{
    struct block *next = block->next, *previous = block->previous;
    if (next)
        next->previous = previous;
    if (previous)
        previous->next = next;
    else if (!(lists[list_of(size)] = next))
        occupied &= ~(1u << list_of(size));
}

static struct block *reuse(struct block *block, uint32_t size)
{
    uint32_t whole = block->size;
    extract(block, whole);
    if (whole > size)
        insert(offset(block, size), whole - size);
    else
        offset(block, size)->size_below = 0;
    return block;
}

static struct block *find(uint32_t size)
{
    unsigned list = list_of(size);
    uint32_t candidates = occupied >> list;
    if (candidates & 1 && lists[list]->size >= size)
        return reuse(lists[list], size);
    if (candidates > 1)
        return reuse(lists[list + __builtin_ctz(candidates & ~1u)], size);
    struct block *block = top ? top : (void *)(codir_machine.heap_start + ALIGNMENT - HEADER);
    if (codir_machine.heap_end - (char *)block >= (int32_t)size) {
        top = offset(block, size);
        return block;
    }
    for (block = lists[list]; block; block = block->next)
        if (block->size >= size)
            return reuse(block, size);
    return NULL;
}

#ifdef CODIR_LINKED
__attribute__((noinline)) void *malloc(size_t bytes)
{
    void *pointer = codir_take_memory(bytes);
    return pointer ? pointer : (codir_reclaim_loans(), codir_take_memory(bytes));
}

__attribute__((noinline)) void *codir_take_memory(size_t bytes)
#else
void *malloc(size_t bytes)
#endif
{
    if (bytes <= LARGEST) {
        uint32_t size = (bytes + HEADER + ALIGNMENT - 1) & -ALIGNMENT;
        codir_mutex_lock(&lock);
        struct block *block = find(size);
        if (block)
            block->size_below = 0, block->size = size | USED;
        codir_mutex_unlock(&lock);
        if (block)
            return &block->next;
    }
    errno = ENOMEM;
    return NULL;
}

/* aligned_alloc leaves a header of size 0 that says how far below the real one is. */
static struct block *checked_block(void *pointer)
{
    struct block *block = offset(pointer, -HEADER);
    if ((uintptr_t)pointer % ALIGNMENT == 0 && (char *)block > codir_machine.heap_start && block < top) {
        if (block->size == USED)
            block = offset(block, -block->size_below);
        uint32_t size = block->size;
        if (size % ALIGNMENT == USED && size <= LARGEST && offset(block, size - USED) <= top)
            return block;
    }
    codir_fail(FAULT_BAD_FREE, (long)pointer);
}

/* It leaves the heap's lock taken. */
static inline __attribute__((always_inline)) void give_back(void *pointer, _Bool is_shielded)
{
    struct block *block = checked_block(pointer);
    uint32_t size = block->size - USED;
    block->size = size | USED << 1; /* neither free nor valid, so that a second free is caught */
    if (is_shielded)
        while (word_swap(&lock, 1))
            ;
    else
        codir_mutex_lock(&lock);
    struct block *above = offset(block, size);
    uint32_t below = block->size_below;
    if (below) {
        block = offset(block, -below);
        extract(block, below);
        size += below;
    }
    if (above == top) {
        top = block;
    } else {
        uint32_t more = above->size;
        if (more % ALIGNMENT == 0) {
            extract(above, more);
            size += more;
        }
        insert(block, size);
    }
}

void free(void *pointer)
{
    if (pointer)
        give_back(pointer, 0), codir_mutex_unlock(&lock);
}

#ifdef CODIR_LINKED
void codir_free_shielded(void *pointer) { give_back(pointer, 1), word_swap(&lock, 0); }
#endif

void *calloc(size_t count, size_t size)
{
    size_t bytes;
    void *pointer = malloc(__builtin_mul_overflow(count, size, &bytes) ? SIZE_MAX : bytes);
    return pointer ? memset(pointer, 0, bytes) : NULL;
}

void *realloc(void *pointer, size_t bytes)
{
    if (!pointer)
        return malloc(bytes);
    struct block *block = checked_block(pointer);
    size_t room = (char *)block + block->size - USED - (char *)pointer;
    if (bytes <= room)
        return pointer;
    void *larger = malloc(bytes);
    if (larger) {
        memcpy(larger, pointer, room);
        free(pointer);
    }
    return larger;
}

void *aligned_alloc(size_t alignment, size_t bytes)
{
    if (alignment <= ALIGNMENT)
        return malloc(bytes);
    char *whole = alignment & (alignment - 1) || bytes > LARGEST ? NULL : malloc(bytes + alignment);
    if (!whole)
        return NULL;
    uint32_t skipped = alignment - (uintptr_t)whole % alignment;
    struct block *marker = (void *)(whole + skipped - HEADER);
    marker->size_below = skipped, marker->size = USED;
    return whole + skipped;
}

void *codir_extend(size_t size)
{
    void *extension = malloc(size);
    if (!extension)
        codir_fail(FAULT_HEAP_EXHAUSTED, size);
    return extension;
}
