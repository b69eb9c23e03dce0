/* The children of an OpenMP task that cannot simply join them, and the order that `depend` gives them. */
#ifndef CODIR_OMP_TASKS_H
#define CODIR_OMP_TASKS_H

#include <codir.h>
#include <codir_arena.h>

/* A loop that has made so many tasks waits for them, which bounds its memory. */
#ifdef __linux__
enum { CODIR_OMP_MOST_TASKS = 1 << 16 };
#else
enum { CODIR_OMP_MOST_TASKS = 1 << 11 };
#endif

typedef struct codir_omp_edge_of {
    struct codir_omp_node *node;
    struct codir_omp_edge_of *next;
} codir_omp_list;

/* A task with `depend`. `later` is its successors, or its own address once it has finished. */
typedef struct codir_omp_node {
    int pending;
    codir_slot start;
    void *later;
} codir_omp_node;

typedef struct codir_omp_object {
    const volatile void *address;
    codir_omp_node *writer;
    codir_omp_list *readers;
    struct codir_omp_object *below[2];
} codir_omp_object;

/* Children signal `children`, which signals `*waiter` when it has had one signal more. Only the task itself,
 * and the functions that it calls, use the rest. */
typedef struct {
    codir_slot children, *waiter;
    int count;
    codir_omp_object *objects;
    char *room;
    __SIZE_TYPE__ left;
    codir_block *blocks;
} codir_omp_family;

CODIR_LIBRARY void codir_omp_open_family(codir_omp_family *family, codir_slot children, codir_slot *waiter)
{
    *family = (codir_omp_family){children, waiter, 0, 0, 0, 0, 0};
}

/* Signals `slot` when all the children have finished. */
CODIR_LIBRARY void codir_omp_await_family(codir_omp_family *family, codir_slot slot)
{
    *family->waiter = slot;
    SIGNAL(family->children);
}

CODIR_LIBRARY void codir_omp_forget_family(codir_omp_family *family)
{
    for (codir_block *block = family->blocks, *next; block; block = next) {
        next = block->next;
        codir_free(block);
    }
    codir_omp_open_family(family, family->children, family->waiter);
}

CODIR_LIBRARY void *codir_omp_record(codir_omp_family *family, __SIZE_TYPE__ bytes)
{
    if (family->left < bytes) {
        family->left = family->blocks ? 4096 : 256;
        codir_block *block = codir_take_memory(sizeof *block + family->left);
        block->next = family->blocks;
        family->blocks = block;
        family->room = (char *)(block + 1);
    }
    family->left -= bytes;
    return family->room + family->left;
}

CODIR_LIBRARY codir_omp_node *codir_omp_new_node(codir_omp_family *family)
{
    codir_omp_node *node = codir_omp_record(family, sizeof *node);
    *node = (codir_omp_node){1, 0, 0};
    return node;
}

CODIR_LIBRARY void codir_omp_follow(codir_omp_family *family, codir_omp_node *node, codir_omp_node *earlier)
{
    void *later = earlier && earlier != node ? __atomic_load_n(&earlier->later, __ATOMIC_ACQUIRE) : earlier;
    if (later == earlier)
        return;
    codir_omp_list *edge = codir_omp_record(family, sizeof *edge);
    __atomic_fetch_add(&node->pending, 1, __ATOMIC_ACQ_REL);
    do {
        *edge = (codir_omp_list){node, later};
        if (__atomic_compare_exchange_n(&earlier->later, &later, edge, 0, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
            return;
    } while (later != earlier);
    __atomic_fetch_sub(&node->pending, 1, __ATOMIC_ACQ_REL);
}

/* The objects form a tree in which the bits of an address's hash choose the branches. */
CODIR_LIBRARY void
codir_omp_depend(codir_omp_family *family, codir_omp_node *node, const volatile void *address, int writes)
{
    codir_omp_object **place = &family->objects;
    unsigned long long bits = (__UINTPTR_TYPE__)address;
    for (unsigned hash = (unsigned)(bits ^ bits >> 32) * 2654435769u; *place && (*place)->address != address; hash *= 2)
        place = &(*place)->below[hash >> 31];
    if (!*place)
        *(*place = codir_omp_record(family, sizeof **place)) = (codir_omp_object){address, 0, 0, {0, 0}};
    codir_omp_object *object = *place;
    codir_omp_follow(family, node, object->writer);
    if (writes) {
        for (; object->readers; object->readers = object->readers->next)
            codir_omp_follow(family, node, object->readers->node);
        object->writer = node;
    } else {
        codir_omp_list *reader = codir_omp_record(family, sizeof *reader);
        *reader = (codir_omp_list){node, object->readers};
        object->readers = reader;
    }
}

CODIR_LIBRARY void codir_omp_satisfy(codir_omp_node *node)
{
    if (__atomic_fetch_sub(&node->pending, 1, __ATOMIC_ACQ_REL) == 1)
        SIGNAL(node->start);
}

/* Signals `slot` when the tasks that this one follows have finished. */
CODIR_LIBRARY void codir_omp_await_turn(codir_omp_node *node, codir_slot slot)
{
    node->start = slot;
    codir_omp_satisfy(node);
}

CODIR_LIBRARY void codir_omp_finish(codir_omp_node *node)
{
    for (codir_omp_list *edge = __atomic_exchange_n(&node->later, node, __ATOMIC_ACQ_REL); edge; edge = edge->next)
        codir_omp_satisfy(edge->node);
}

CODIR_LIBRARY void *codir_omp_copy(const volatile void *from, __SIZE_TYPE__ bytes)
{
    return __builtin_memcpy(codir_take_memory(bytes), (const void *)from, bytes);
}

CODIR_LIBRARY void codir_omp_drop(const volatile void *copy) { codir_free((void *)copy); }

#endif
