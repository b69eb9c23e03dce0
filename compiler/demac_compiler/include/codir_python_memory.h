/* The storage of local arrays and lists, in chains of blocks. Part of <codir_python.h>. */
#ifndef CODIR_PYTHON_MEMORY_H
#define CODIR_PYTHON_MEMORY_H

#define CODIR_PY_NO_MEMORY "MemoryError: no memory is left for this array or list; the target's `memory` adds more"

/* A list's items follow it in its block, until they outgrow that. */
typedef struct {
    _Alignas(8) void *items;
    int32_t length, capacity;
} codir_py_list;

typedef struct codir_py_block {
    struct codir_py_block *next;
    size_t bytes;
    _Bool is_marked, is_list, is_taken;
    _Alignas(8) char data[];
} codir_py_block;

static inline void *codir_py_take(size_t header, int32_t count, size_t size, CODIR_PY_PLACE)
{
    void *memory = (size_t)count < PTRDIFF_MAX / size ? malloc(header + (size_t)count * size) : NULL;
    CODIR_PY_RAISE_IF(!memory, CODIR_PY_NO_MEMORY);
    return memory;
}

/* A block, in the caller's `room` if that is large enough. */
static inline void *codir_py_link(
    codir_py_block **chain, void *room, size_t room_size, size_t header, int32_t count, size_t size, CODIR_PY_PLACE)
{
    _Bool fits = room && (size_t)count <= (room_size - sizeof **chain - header) / size;
    codir_py_block *block = fits ? room : codir_py_take(sizeof *block + header, count, size, file, line);
    block->next = *chain, block->bytes = (size_t)count * size;
    block->is_marked = 0, block->is_list = header > 0, block->is_taken = !fits;
    return (*chain = block)->data;
}

static inline void *codir_py_allocate(
    codir_py_block **chain, void *room, size_t room_size, int32_t count, size_t size, CODIR_PY_PLACE)
{
    return codir_py_link(chain, room, room_size, 0, count, size, file, line);
}

static inline codir_py_list *codir_py_new_list(
    codir_py_block **chain, void *room, size_t room_size, int32_t capacity, size_t size, CODIR_PY_PLACE)
{
    codir_py_list *list = codir_py_link(chain, room, room_size, sizeof *list, capacity, size, file, line);
    list->items = list + 1, list->length = 0, list->capacity = capacity;
    if (!(*chain)->is_taken)
        list->capacity = (int32_t)((room_size - sizeof **chain - sizeof *list) / size);
    return list;
}

static inline void codir_py_free_items(codir_py_list *list)
{
    if (list->items != list + 1)
        free(list->items);
}

/* Adds a place for an item, and gives its index. */
static inline int32_t codir_py_append(codir_py_list *list, size_t size, CODIR_PY_PLACE)
{
    if (__builtin_expect(list->length == list->capacity, 0)) {
        list->capacity = codir_py_length(2 * (int64_t)list->capacity + 8, file, line);
        void *larger = codir_py_take(0, list->capacity, size, file, line);
        memcpy(larger, list->items, (size_t)list->length * size);
        codir_py_free_items(list);
        list->items = larger;
    }
    return list->length++;
}

static inline void codir_py_remove(codir_py_list *list, ptrdiff_t index, size_t size)
{
    char *item = (char *)list->items + (size_t)index * size;
    if (index < --list->length)
        memmove(item, item + size, (size_t)(list->length - index) * size);
}

/* Keeps the block that a pointer leads into from the next sweep. */
static inline void codir_py_mark(codir_py_block *chain, const void *pointer)
{
    for (; chain; chain = chain->next)
        chain->is_marked |= (uintptr_t)pointer - (uintptr_t)chain->data <= chain->bytes;
}

static __attribute__((unused, noinline)) codir_py_block *codir_py_sweep_each(codir_py_block *chain)
{
    codir_py_block *kept = NULL;
    for (codir_py_block *next; chain; chain = next) {
        next = chain->next;
        if (chain->is_marked) {
            chain->is_marked = 0, chain->next = kept, kept = chain;
            continue;
        }
        if (chain->is_list)
            codir_py_free_items((codir_py_list *)(void *)chain->data);
        if (chain->is_taken)
            free(chain);
    }
    return kept;
}

/* Frees the blocks that are not marked. Most chains are one block in a room, with nothing to free. */
static inline codir_py_block *codir_py_sweep(codir_py_block *chain)
{
    if (!chain)
        return NULL;
    const codir_py_list *list = (void *)chain->data;
    _Bool is_idle = !chain->next && !chain->is_marked && !chain->is_taken && !(chain->is_list && list->items != list + 1);
    return __builtin_expect(is_idle, 1) ? NULL : codir_py_sweep_each(chain);
}

/* Gives a returning function's blocks to its caller. */
static inline void codir_py_bequeath(codir_py_block *chain, codir_py_block **heir)
{
    for (codir_py_block *next; chain; chain = next)
        next = chain->next, chain->next = *heir, *heir = chain;
}

#endif
