/* Memory for borrowed sections. An instance may still read them after its `done`, so they are reused only once
 * a whole grace period has passed since. The hardware counts those. */
#include "boards.h"

#include <stdlib.h>

/* Each core has a line of its own, and so needs no lock. A task that is killed in here only loses a loan. */
SHARED static struct {
    _Alignas(64) uint32_t used; /* of its slab */
    struct loan *unused;
} purses[CODIR_MAX_CORES];

/* Loans that were paid back before they could be reused, oldest first. */
SHARED static struct loan *first, *last;
SHARED static uint32_t lock;

static inline _Bool is_ripe(const struct loan *loan) { return GRACE_PERIODS - loan->paid_in > 1; }

static inline __attribute__((always_inline)) void reuse(struct loan *loan)
{
    if (loan->is_large) {
        free(loan);
    } else {
        const uint32_t core = codir_core_of(__builtin_frame_address(0));
        loan->next = purses[core].unused;
        __asm__ volatile("" : : : "memory");
        purses[core].unused = loan;
    }
}

/* It keeps the lock meanwhile, so that nobody finds the list empty while a loan is neither there nor free. */
_Bool codir_reclaim_loans(void)
{
    codir_mutex_lock(&lock);
    for (struct loan *loan; (loan = first) && is_ripe(loan);) {
        first = loan->next;
        loan->is_large ? codir_free_shielded(loan) : reuse(loan);
    }
    const _Bool are_any_left = first;
    codir_mutex_unlock(&lock);
    return are_any_left;
}

static __attribute__((noinline)) void put_off(struct loan *loan)
{
    loan->next = NULL;
    codir_mutex_lock(&lock);
    *(first ? &last->next : &first) = loan;
    last = loan;
    codir_mutex_unlock(&lock);
}

static __attribute__((noinline)) struct loan *from_heap(uint32_t core, uint32_t size)
{
    const _Bool are_any_left = *(struct loan *volatile *)&first && codir_reclaim_loans();
    if (size <= SMALL_LOAN && purses[core].unused)
        return codir_new_loan(core, size);
    struct loan *loan = codir_take_memory(size);
    if (!loan && !codir_reclaim_loans() && !are_any_left)
        loan = codir_take_memory(size);
    else if (!loan)
        return LATER;
    if (loan)
        loan->is_large = 1;
    return loan;
}

HOT struct loan *codir_new_loan(uint32_t core, uint32_t size)
{
    struct loan *loan = purses[core].unused;
    const uint32_t used = purses[core].used, slab = codir_board.slab;
    if (size > SMALL_LOAN || (!loan && used == slab))
        return from_heap(core, size);
    if (loan) {
        purses[core].unused = loan->next;
    } else {
        loan = (void *)(codir_board.slabs + core * slab + used);
        purses[core].used = used + SMALL_LOAN, loan->is_large = 0;
    }
    return loan;
}

HOT void codir_spend_loan(struct loan *loan) { is_ripe(loan) ? reuse(loan) : put_off(loan); }
