/* A core's codelet queue, and the far end of its TP queue. */
#include "scheduler.h"

HOT void codir_make_ready(codir_counter *slot)
{
    slot->next = NULL;
    codir_lock(codir_self);
    *(codir_self->first_ready ? &codir_self->last_ready->next : &codir_self->first_ready) = slot;
    codir_self->last_ready = slot;
    codir_leave();
}

/* Under the lock, when the codelet queue is not empty. */
HOT void codir_run_ready(void)
{
    codir_counter *slot = codir_self->first_ready;
    codir_self->first_ready = slot->next;
    codir_jump(slot->code, slot);
}

/* The oldest invoke is likely to be the most work, so it goes before any codelet. */
static loot take_oldest(codir_worker *victim, unsigned most)
{
    codir_frame *anchor = &victim->anchor, *newest = victim->newest;
    if (newest == anchor) {
        codir_counter *slot = victim->first_ready;
        if (slot)
            victim->first_ready = slot->next;
        return (loot)slot;
    }
    codir_frame *left = anchor->newer;
    loot work = (loot)left + INVOKES;
    if (left == newest) {
        victim->newest = anchor;
        return work;
    }
    while ((left = left->newer) != newest && --most)
        work += 1 << MORE_SHIFT;
    anchor->newer = left;
    left->older = anchor;
    return work;
}

HOT loot codir_try_steal(codir_worker *victim, unsigned most)
{
    if (!try_visit(victim))
        return 0;
    loot work = take_oldest(victim, most);
    depart(victim);
    return work;
}

/* Of several invokes, the last is run. The others are queued here, where they can be stolen again. */
HOT void codir_run_stolen(loot work)
{
    codir_note(CODIR_NOTE_WAKE | CODIR_NOTE_STEAL);
    codir_self->stolen_at = CYCLES_LOW;
    if (!(work & INVOKES)) {
        codir_jump(((codir_counter *)work)->code, (void *)work);
        return;
    }
    codir_frame *frame = (codir_frame *)(work & -16), *own;
    for (unsigned more = work % 16 >> MORE_SHIFT;; more--) {
        codir_frame *next = more ? frame->newer : NULL;
        own = codir_adopt(frame);
        codir_lock(codir_self);
        if (!(frame = next))
            break;
        codir_note(CODIR_NOTE_STEAL);
        codir_push(own);
        codir_leave();
    }
    codir_jump(own->code, own);
}
