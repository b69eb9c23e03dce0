/* Memory that lasts as long as an instance: what `alloca` and arrays of run-time size take across a wait. */
#ifndef CODIR_ARENA_H
#define CODIR_ARENA_H

#define CODIR_LIBRARY static inline __attribute__((unused))

typedef struct codir_block {
    _Alignas(16) struct codir_block *next;
} codir_block;

/* The first requests are met from the frame itself, and the rest from the heap. */
typedef struct {
    _Alignas(16) char room[64];
    codir_block *blocks;
    __SIZE_TYPE__ used;
} codir_arena;

void __assert_fail(const char *, const char *, __typeof__(
#ifdef __linux__
    0u
#else
    0
#endif
    ), const char *) __attribute__((noreturn));

#define codir_require(condition, why) ((condition) ? (void)0 : __assert_fail(why, __FILE__, __LINE__, ""))

#if CODIR_CHECKS
void *codir_check_malloc(__SIZE_TYPE__);
void codir_check_free(void *);
#define codir_malloc codir_check_malloc
#define codir_free codir_check_free
#else
#define codir_malloc __builtin_malloc
#define codir_free __builtin_free
#endif

CODIR_LIBRARY void *codir_take_memory(__SIZE_TYPE__ bytes)
{
    void *memory = codir_malloc(bytes ? bytes : 1);
    codir_require(memory, "the heap has room for a task's data; the target key `memory` raises its size");
    return memory;
}

CODIR_LIBRARY void codir_open_arena(codir_arena *arena)
{
    arena->blocks = 0;
    arena->used = 0;
}

CODIR_LIBRARY void *codir_alloca(codir_arena *arena, __SIZE_TYPE__ bytes)
{
    if (bytes <= sizeof arena->room - arena->used) {
        void *memory = arena->room + arena->used;
        arena->used += (bytes + 15) & ~(__SIZE_TYPE__)15;
        return memory;
    }
    codir_block *block = codir_take_memory(bytes > __PTRDIFF_MAX__ ? __PTRDIFF_MAX__ : sizeof *block + bytes);
    block->next = arena->blocks;
    arena->blocks = block;
    return block + 1;
}

/* For an array that a loop declares again: its memory is reused, or else at least doubled. */
CODIR_LIBRARY void codir_make_room(codir_arena *arena, void **memory, __SIZE_TYPE__ *size, __SIZE_TYPE__ bytes)
{
    if (bytes > *size || !*size) {
        *size = bytes > 2 * *size ? bytes : 2 * *size;
        *memory = codir_alloca(arena, *size);
    }
}

CODIR_LIBRARY void codir_close_arena(codir_arena *arena)
{
    for (codir_block *block = arena->blocks, *next; block; block = next) {
        next = block->next;
        codir_free(block);
    }
}

#endif
