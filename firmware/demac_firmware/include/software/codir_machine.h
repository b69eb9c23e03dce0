/* The primitives of <codir_abi.h> on cores that have no scheduling hardware. See docs/software-scheduler.md.
 *
 * What stays within a core's own scratchpad is inline. All else is left to the firmware. */
#ifndef CODIR_MACHINE_H
#define CODIR_MACHINE_H

#include <codir_core.h>

#include "codir_worker.h"

#define CODIR_TASK

/* Every frame of an image takes one cell, and the driver sizes cells for the largest. */
CODIR_INLINE void *codir_allocate(__SIZE_TYPE__ size)
{
    codir_frame *frame = codir_self->free;
    (void)size;
    if (CODIR_UNLIKELY(!frame))
        frame = (codir_frame *)CODIR_SLOWLY(codir_find_frame, 0, 0);
    else
        codir_self->free = frame->older;
    return __builtin_assume_aligned(frame, 16);
}

/* For a frame of this scratchpad. */
CODIR_INLINE void codir_recycle(codir_frame *frame)
{
    frame->older = codir_self->free;
    codir_self->free = frame;
}

CODIR_INLINE void codir_queue(codir_frame *callee)
{
    codir_enter(CODIR_NOTE_INVOKE);
    codir_push(callee);
    codir_leave();
}

CODIR_INLINE void codir_invoke(codir_frame *callee, codir_task start, _Bool movable)
{
    (void)movable;
    codir_mark(INVOKE, callee);
    callee->code = start;
    codir_queue(callee);
}

CODIR_INLINE void codir_open_frame(codir_frame *frame, __SIZE_TYPE__ size)
{
    (void)size;
    frame->holds = CODIR_OWES_DONE + CODIR_HOLD;
}

CODIR_INLINE void codir_open_counter(codir_frame *frame, codir_counter *counter, codir_task fire, int state, _Bool once)
{
    counter->state = state;
    counter->code = (codir_task)((unsigned)fire + (once ? CODIR_ONCE : 0));
    counter->frame = frame;
}

CODIR_INLINE void codir_open_firing(codir_frame *frame, codir_counter *counter, codir_task fire, _Bool once)
{
    codir_open_counter(frame, counter, fire, CODIR_FIRING, once);
}

/* Members lie in the heap, which belongs to no core, so they are shared from the start. The inline
 * code never sees them, which leaves the sign free to say `once`. */
CODIR_INLINE void codir_open_member(
    codir_frame *frame, codir_member *member, codir_task fire, int index, int count, _Bool once)
{
    int flags = CODIR_SHARED | (once ? CODIR_FLAGGED : 0);
    codir_open_counter(frame, &member->counter, fire, flags | (CODIR_MAX_COUNT + count), 0);
    member->index = index;
}

#define codir_counter_slot(counter) ((codir_slot)(counter))
#define codir_slot_counter(slot) ((codir_counter *)(slot))
#define codir_member_slot(frame, member) ((void)(frame), (codir_slot)(member))
#define codir_slot_member(slot) ((codir_member *)(slot))

/* Adds to a count. The inline path is for a slot that waits both before and after. */
CODIR_INLINE void codir_adjust(codir_slot slot, int change)
{
    if (!CODIR_UNLIKELY(!codir_is_near(slot))) {
        codir_enter(0);
        int state = codir_slot_counter(slot)->state, next = (int)((unsigned)state + change);
        if (!CODIR_UNLIKELY(change < 0 ? state <= -change : state <= 0 || next >= CODIR_MAX_COUNT)) {
            codir_slot_counter(slot)->state = next;
            change < 0 ? codir_leave() : codir_leave_unfenced();
            return;
        }
    }
    CODIR_SLOWLY(codir_adjust_slowly, slot, change);
}

CODIR_INLINE void codir_signal(codir_slot slot)
{
    codir_mark(SIGNAL, slot);
    codir_adjust(slot, -1);
}

CODIR_INLINE void codir_expect(codir_slot slot, int count)
{
    if (count <= -CODIR_MAX_COUNT || count >= CODIR_MAX_COUNT)
        codir_fail(CODIR_BAD_COUNT, count);
    codir_adjust(slot, count);
}

#include "codir_ending.h"

#endif
