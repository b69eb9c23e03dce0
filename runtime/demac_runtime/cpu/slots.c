/* Operations on slots and frames when the lock is another worker's, or is not biased. */
#include "runtime.h"

static codir_worker *lock_owner(const codir_head *head)
{
    codir_worker *owner = codir_workers[head->owner - CODIR_FIRST_KEY];
    codir_lock(owner);
    return owner;
}

static codir_worker *lock_slot(const codir_counter *slot)
{
    unsigned owner = (unsigned)(slot->head.owner - CODIR_FIRST_KEY);
    if (slot->head.kind != CODIR_SLOT || owner >= (unsigned)codir_worker_count)
        codir_fault(FAULT_BAD_SLOT, (int64_t)(uintptr_t)slot);
    return lock_owner(&slot->head);
}

/* A codelet is queued where it was enabled: its inputs are in this cache, and its owner may be busy. */
static void unlock_slot(codir_worker *owner, codir_counter *slot, bool enabled)
{
    codir_unlock(owner);
    if (enabled)
        codir_push(&slot->head);
}

CODIR_SLOW void codir_signal_slowly(codir_counter *slot)
{
    codir_worker *owner = lock_slot(slot);
    unlock_slot(owner, slot, codir_count_signal(slot));
}

CODIR_SLOW void codir_expect_slowly(codir_counter *slot, int count)
{
    codir_worker *owner = lock_slot(slot);
    unlock_slot(owner, slot, codir_count_expect(slot, count));
}

CODIR_SLOW void codir_rearm_slowly(codir_counter *slot, int reset)
{
    codir_worker *owner = lock_slot(slot);
    unlock_slot(owner, slot, codir_count_rearm(slot, reset));
}

void codir_end_slowly(codir_frame *frame, bool gave_done, bool extended)
{
    codir_worker *owner = lock_owner(frame);
    int holds = codir_count_end(frame, gave_done);
    codir_unlock(owner);
    if (holds > 0)
        return;
    codir_release(frame, frame->size_class, extended);
    if (owner != &codir_self)
        codir_adopt(frame->size_class);
}
