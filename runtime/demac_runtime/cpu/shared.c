/* The counts of an instance that has an `each`, which every worker signals. No lock guards them. */
#include "runtime.h"

/* Holds that this worker has on one such frame, though it has no task for them. Taking and dropping them a batch
 * at a time keeps the frame's cache line, which every task reads, from passing between the cores. */
enum { HOLD_BATCH = 16 * CODIR_TASK_HOLD };
static __thread codir_frame *held;
static __thread int spare_holds;

void codir_return_holds(void)
{
    codir_frame *frame = held;
    int holds = spare_holds;
    held = NULL;
    spare_holds = 0;
    if (holds && __atomic_sub_fetch(&frame->count, holds, __ATOMIC_ACQ_REL) == 0) {
        codir_release(frame, frame->size_class, true);
        codir_adopt(frame->size_class);
    }
}

static void keep_hold(codir_frame *frame)
{
    if (frame != held || spare_holds >= 4 * HOLD_BATCH)
        codir_return_holds();
    held = frame;
    spare_holds += CODIR_TASK_HOLD;
}

static void take_hold(codir_counter *slot)
{
    if (slot->frame == held && spare_holds) {
        spare_holds -= CODIR_TASK_HOLD;
        return;
    }
    int holds = slot->frame == held ? HOLD_BATCH : CODIR_TASK_HOLD;
    if (__atomic_fetch_add(&slot->frame->count, holds, __ATOMIC_RELAXED) == 0)
        codir_overrun(slot);
    spare_holds += holds - CODIR_TASK_HOLD;
}

/* The frame's count alone is not in the slot, so a change is worked out on a copy that has a frame of its own. */
static bool change(codir_counter *slot, enum change how, int amount)
{
    if (how == SIGNAL_ONCE && !slot->head.repeats) {
        int before = __atomic_fetch_sub(&slot->head.count, 1, __ATOMIC_ACQ_REL);
        if (before <= 0)
            codir_overrun(slot);
        return before == 1;
    }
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
    take_hold(slot);
    codir_push(&slot->head);
}

int codir_end_shared(codir_frame *frame, bool gave_done)
{
    if (!gave_done) {
        keep_hold(frame);
        return CODIR_TASK_HOLD;
    }
    int dropped = CODIR_TASK_HOLD + CODIR_DONE_HOLD;
    if (frame == held) {
        dropped += spare_holds;
        held = NULL;
        spare_holds = 0;
    }
    int holds = __atomic_fetch_sub(&frame->count, dropped, __ATOMIC_ACQ_REL);
    if (!(holds & CODIR_DONE_HOLD))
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
