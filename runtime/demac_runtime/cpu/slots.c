/* Operations on slots and frames when the lock is another worker's, or is not biased. */
#include "runtime.h"

static codir_worker *lock_owner(const codir_head *head)
{
    codir_worker *owner = codir_workers[head->owner - CODIR_FIRST_KEY];
    codir_lock(owner);
    return owner;
}

/* A codelet is queued where it was enabled: its inputs are in this cache, and its owner may be busy. */
static inline void change(codir_counter *slot, enum change how, int amount)
{
    bool is_shared = slot->head.owner == CODIR_SHARED;
    bool has_owner = (unsigned)(slot->head.owner - CODIR_FIRST_KEY) < (unsigned)codir_worker_count;
    if (slot->head.kind != CODIR_SLOT || !(is_shared || has_owner)) {
        codir_change_far(slot, how, amount);
        return;
    }
    if (is_shared) {
        codir_change_shared(slot, how, amount);
        return;
    }
    codir_worker *owner = lock_owner(&slot->head);
    bool enabled = codir_change(slot, how, amount);
    codir_unlock(owner);
    if (enabled)
        codir_push(&slot->head);
}

CODIR_SLOW void codir_signal_slowly(codir_counter *slot) { change(slot, SIGNAL_ONCE, 0); }
CODIR_SLOW void codir_expect_slowly(codir_counter *slot, int count) { change(slot, EXPECT_MORE, count); }
CODIR_SLOW void codir_rearm_slowly(codir_counter *slot, int reset) { change(slot, REARM, reset); }

void codir_end_slowly(codir_frame *frame, bool gave_done, bool extended)
{
    codir_worker *owner = frame->owner == CODIR_SHARED ? NULL : lock_owner(frame);
    int holds = owner ? codir_count_end(frame, gave_done) : codir_end_shared(frame, gave_done);
    if (owner)
        codir_unlock(owner);
    if (holds > 0)
        return;
    codir_release(frame, frame->size_class, extended);
    if (owner != &codir_self)
        codir_adopt(frame->size_class);
}
