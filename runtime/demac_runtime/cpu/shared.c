/* The counts of an instance that has an `each`, which every worker signals. No lock guards them. */
#include "runtime.h"

/* The frame's count alone is not in the slot, so a change is worked out on a copy that has a frame of its own. */
static bool change(codir_counter *slot, enum change how, int amount)
{
    int seen = __atomic_load_n(&slot->head.count, __ATOMIC_RELAXED);
    for (;;) {
        if (how != REARM && seen <= 0)
            codir_overrun(slot);
        codir_frame frame = {.count = CODIR_DONE_HOLD};
        codir_counter copy = {{.count = seen, .repeats = slot->head.repeats}, &frame};
        bool enabled = codir_change(&copy, how, amount);
        if (__atomic_compare_exchange_n(
                &slot->head.count, &seen, copy.head.count, true, __ATOMIC_ACQ_REL, __ATOMIC_RELAXED))
            return enabled;
    }
}

void codir_change_shared(codir_counter *slot, enum change how, int amount)
{
    codir_leave();
    if (!change(slot, how, amount))
        return;
    if (__atomic_fetch_add(&slot->frame->count, CODIR_TASK_HOLD, __ATOMIC_RELAXED) == 0)
        codir_overrun(slot);
    codir_push(&slot->head);
}

int codir_end_shared(codir_frame *frame, bool gave_done)
{
    int dropped = CODIR_TASK_HOLD + gave_done * CODIR_DONE_HOLD;
    int holds = __atomic_fetch_sub(&frame->count, dropped, __ATOMIC_ACQ_REL);
    if (gave_done && !(holds & CODIR_DONE_HOLD))
        codir_fail(CODIR_DONE_TWICE, 0);
    return holds - dropped;
}

/* What a task's last signal enables in its own instance takes over its hold, and runs next. */
void codir_signal_and_end(codir_counter *slot, codir_frame *frame)
{
    if (slot->head.owner != CODIR_SHARED || slot->head.kind != CODIR_SLOT || slot->frame != frame) {
        codir_signal_slowly(slot);
    } else if (codir_leave(), change(slot, SIGNAL_ONCE, 0)) {
        codir_self.successor = &slot->head;
        return;
    }
    codir_end_slowly(frame, false, true);
}
