/* Memory for borrowed sections. An instance may still read them after its `done`, so they are reused late. */
#include "boards.h"

#include <stdlib.h>

enum { LEAST_RESTING = 16, HEAP_SHARE = 8 };

/* Loans that have been paid back, oldest first. */
struct spent {
    struct loan *first, *last;
    uint32_t amount;
};

/* Each core has a line of its own, and so needs no lock. A task that is killed in here only loses a loan. */
SHARED static struct {
    _Alignas(64) uint32_t used; /* of its slab */
    struct spent small, large;
} purses[CODIR_MAX_CORES];

static inline void add(struct spent *spent, struct loan *loan, uint32_t amount)
{
    SHIELD(1);
    loan->next = NULL;
    *(spent->first ? &spent->last->next : &spent->first) = loan;
    spent->last = loan, spent->amount += amount;
    SHIELD(0);
}

static __attribute__((noinline)) struct loan *oldest(struct spent *spent)
{
    SHIELD(1);
    struct loan *loan = spent->first;
    spent->first = loan->next, spent->amount -= loan->size ? loan->size : 1;
    SHIELD(0);
    return loan;
}

static __attribute__((noinline)) void trim(struct spent *large)
{
    const uint32_t share = (uint32_t)(codir_machine.heap_end - codir_machine.heap_start) / HEAP_SHARE;
    while (large->first && large->amount * codir_machine.cores > share)
        free(oldest(large));
}

static __attribute__((noinline)) struct loan *from_heap(struct spent *large, uint32_t size)
{
    trim(large);
    struct loan *loan;
    while (!(loan = malloc(size)) && large->first)
        free(oldest(large));
    if (loan)
        loan->size = size;
    return loan;
}

HOT struct loan *codir_new_loan(uint32_t core, uint32_t size)
{
    const uint32_t used = purses[core].used, slab = codir_board.slab;
    if (size <= SMALL_LOAN && used < slab) {
        struct loan *loan = (void *)(codir_board.slabs + core * slab + used);
        purses[core].used = used + SMALL_LOAN, loan->size = 0;
        return loan;
    }
    if (size <= SMALL_LOAN && purses[core].small.amount > LEAST_RESTING)
        return oldest(&purses[core].small);
    return from_heap(&purses[core].large, size);
}

HOT void codir_spend_loan(uint32_t core, struct loan *loan)
{
    if (loan->size)
        trim(&purses[core].large), add(&purses[core].large, loan, loan->size);
    else
        add(&purses[core].small, loan, 1);
}
