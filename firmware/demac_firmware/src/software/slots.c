/* Counts and holds in every case that the inline code leaves: other cores' words, shared ones, and faults. */
#include "scheduler.h"

#include <stdlib.h>

static int count_of(int state)
{
    return state & (CODIR_FLAGGED | CODIR_SHARED) ? (state & (CODIR_BUSY - 1)) - CODIR_MAX_COUNT : state;
}

/* Takes the lock that guards a word, unless the word is shared. A word stays shared while its frame lives. */
static inline bool lock_unless_shared(int *word, codir_worker *home)
{
    if (PEEK(*word) & CODIR_SHARED)
        return false;
    codir_lock(home);
    return true;
}

/* Adds to a frame's holds, and gives what they were. */
HOT static int add_holds(codir_frame *frame, int change)
{
    const int shared = CODIR_FLAGGED | CODIR_SHARED;
    codir_worker *home = home_of(frame);
    if (lock_unless_shared(&frame->holds, home)) {
        int holds = frame->holds;
        if (!(holds & CODIR_SHARED))
            frame->holds = (holds + change) | (home == codir_self ? 0 : shared);
        unlock(home);
        if (!(holds & CODIR_SHARED))
            return holds;
    }
    return word_add(&frame->holds, change) & ~shared;
}

/* Whether a change enables a slot, given its state before. `ended` is CODIR_BUSY to end a firing, or else 0. */
static inline bool enables(codir_counter *slot, bool once, int state, int change, int ended)
{
    int before = count_of(state), count = before + change;
    bool waited = before > 0 && !(state & CODIR_BUSY);
    if (!waited && !ended && once) {
        codir_self->running = slot->code; /* the message names the codelet that was overrun */
        codir_fail(FAULT_SLOT_OVERRUN, (long)slot);
    }
    if (count < -CODIR_MAX_COUNT || count >= CODIR_MAX_COUNT)
        codir_fail(CODIR_BAD_COUNT, count);
    return count <= 0 && (waited || ended);
}

/* Adds to a count. If that enables the codelet, it holds its frame, and the caller must see that it runs. */
HOT static bool add_count(codir_counter *slot, int change, int ended)
{
    codir_worker *home = home_of(slot);
    bool is_member = !((uintptr_t)slot & WINDOWS);
    /* This is read first: once a signal has been counted, the frame may be released at any time. */
    bool once = !is_member && !ended && (uintptr_t)slot->code & CODIR_ONCE;
    if (!is_member && lock_unless_shared(&slot->state, home)) {
        int state = slot->state;
        if (!(state & CODIR_SHARED)) {
            bool enabled = enables(slot, once, state, change, ended);
            int flags = (enabled ? CODIR_BUSY : state & CODIR_BUSY & ~ended) | (home == codir_self ? 0 : CODIR_SHARED);
            int count = count_of(state) + change;
            slot->state = flags ? CODIR_FLAGGED | flags | (count + CODIR_MAX_COUNT) : count;
            unlock(home);
            if (enabled)
                add_holds(slot->frame, CODIR_HOLD);
            return enabled;
        }
        unlock(home);
    }
    int state = word_add(&slot->state, change - ended);
    once |= is_member && state & CODIR_FLAGGED;
    if (!enables(slot, once, state, change, ended))
        return false;
    /* Until it is marked as busy, its count of zero or less keeps others from enabling it too. */
    if (!once)
        word_add(&slot->state, CODIR_BUSY);
    add_holds(slot->frame, CODIR_HOLD);
    return true;
}

/* Whether an address lies among the frames, or in the heap. */
static inline bool may_be_slot(char *address)
{
    const struct machine *machine = &codir_machine;
    if ((uintptr_t)address % 4)
        return false;
    if (!((uintptr_t)address & WINDOWS))
        return address >= machine->heap_start && address < machine->heap_end;
    uint32_t offset = WINDOW_OFFSET(address);
    return codir_core_of(address) < machine->cores
        && (offset - WINDOW_OFFSET(codir_self) < machine->cells_end
            || (offset >= machine->frames_start && offset < machine->frames_end));
}

/* The same as add_count, for a slot that the program gave. */
HOT static bool adjust(codir_slot slot, int change)
{
    if (may_be_slot((char *)slot))
        return add_count(codir_slot_counter(slot), change, 0);
    if (slot != HOST_SLOT)
        codir_fail(FAULT_BAD_SLOT, (long)slot);
    *(volatile int *)HOST_SLOT = change;
    return false;
}

/* The inline code may have left the lock held. */
HOT void codir_adjust_slowly(codir_slot slot, int change)
{
    codir_leave_unfenced();
    if (adjust(slot, change))
        codir_make_ready(codir_slot_counter(slot));
}
STUB(codir_adjust_slowly)

/* Drops a task's holds, and says whether they were the last. */
static bool drop_holds(codir_frame *frame, bool gave_done)
{
    int dropped = CODIR_HOLD + (gave_done ? CODIR_OWES_DONE : 0), holds = add_holds(frame, -dropped);
    if (gave_done && !(holds & CODIR_OWES_DONE))
        codir_fail(CODIR_DONE_TWICE, 0);
    return holds == dropped;
}

/* See codir_give_up. A frame and a slot keep their code in the same place, so `other` may be either. */
HOT void codir_end_slowly(codir_frame *frame, int flags, void *other, codir_counter *rearmed, int reset)
{
    codir_leave();
    if (flags & CODIR_SIGNALS && adjust(other, -1))
        flags |= CODIR_HAS_NEXT;
    if (flags & CODIR_REARMS && add_count(rearmed, reset, CODIR_BUSY))
        codir_make_ready(rearmed);
    if (flags & CODIR_DISCARDS || drop_holds(frame, flags & CODIR_GAVE_DONE)) {
        if (flags & CODIR_EXTENDED)
            free(*(void **)(frame + 1));
        codir_release(frame);
    }
    if (flags & CODIR_HAS_NEXT) {
        codir_jump(*(codir_task *)((char *)other + offsetof(codir_frame, code)), other);
    } else {
        codir_lock(codir_self);
        codir_run_next();
    }
}
_Static_assert(offsetof(codir_frame, code) == offsetof(codir_counter, code), "see codir_end_slowly");
