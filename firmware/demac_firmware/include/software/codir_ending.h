/* How a task ends: its last acts, its reset and its frame's release share one hold of the lock, and it jumps
 * straight to the next task. Part of <codir_machine.h>. */
#ifndef CODIR_ENDING_H
#define CODIR_ENDING_H

#define CODIR_PUTS_OFF

/* What a task has put off: a signal, or up to two invokes. It is a local, which the C compiler folds away. */
typedef struct {
    _Bool signals, rearms;
    int invokes, reset;
    codir_counter *signalled, *rearmed;
    codir_frame *earlier, *callee;
    codir_task start;
} codir_ending;

#define codir_begin(frame_size, is_start)  \
    codir_mark(BEGIN, codir_argument);     \
    codir_mark(CODE, codir_self->running); \
    codir_ending *const codir_later = &(codir_ending){0}

/* Besides the flags of <codir_abi.h>. */
enum { CODIR_GAVE_DONE = 4, CODIR_DISCARDS = 8, CODIR_SIGNALS = 16, CODIR_REARMS = 32, CODIR_HAS_NEXT = 64 };

CODIR_INLINE void codir_catch_up(codir_ending *later, int invokes_kept)
{
    if (later->signals)
        codir_adjust(codir_counter_slot(later->signalled), -1);
    if (later->invokes == 2)
        codir_queue(later->earlier);
    if (later->invokes && !invokes_kept)
        codir_queue(later->callee);
    later->signals = 0;
    later->invokes = later->invokes ? invokes_kept : 0;
}

CODIR_INLINE void codir_signal_last(codir_ending *later, codir_slot slot)
{
    codir_catch_up(later, 0);
    codir_mark(SIGNAL, slot);
    later->signals = 1;
    later->signalled = codir_slot_counter(slot);
}

CODIR_INLINE void codir_invoke_last(codir_ending *later, codir_frame *callee, codir_task start, _Bool movable)
{
    (void)movable;
    codir_catch_up(later, 1);
    codir_mark(INVOKE, callee);
    later->invokes++;
    later->earlier = later->callee;
    later->callee = callee;
    later->start = callee->code = start;
}

CODIR_INLINE void codir_rearm_last(codir_ending *later, codir_slot slot, int reset)
{
    later->rearms = 1;
    later->rearmed = codir_slot_counter(slot);
    later->reset = reset;
}

/* Leaves the lock, and starts a task with an empty stack. It never returns, but the C compiler is not told so:
 * it would take every path to be cold, and lay out the slow ones in line. */
CODIR_INLINE void codir_jump(codir_task code, void *task)
{
    register void *argument __asm__("a0") = task;
    codir_self->running = code;
    codir_leave();
    __asm__ volatile("mv sp, gp\n\tjr %0" : : "r"(code), "r"(argument) : "memory");
}

/* Under the lock. Enabled codelets come first, and then the newest invoke. */
CODIR_INLINE void codir_run_next(void)
{
    codir_counter *ready = codir_self->first_ready;
    codir_frame *frame = codir_self->newest;
    if (CODIR_UNLIKELY(ready)) {
        __asm__ volatile("tail codir_run_ready" : : : "memory");
        __builtin_unreachable();
    }
    codir_task code = frame->code;
    codir_self->newest = frame->older;
    codir_jump(code, frame);
}

/* Under the lock, hands the rest of an ending to the firmware. `other` is to be signalled, or run next. */
CODIR_INLINE __attribute__((noreturn)) void codir_give_up(
    const codir_ending *later, codir_frame *frame, int flags, void *other)
{
    register codir_frame *a0 __asm__("a0") = frame;
    register int a1 __asm__("a1") = flags;
    register void *a2 __asm__("a2") = other;
    if (flags & CODIR_REARMS) {
        register codir_counter *a3 __asm__("a3") = later->rearmed;
        register int a4 __asm__("a4") = later->reset;
        __asm__ volatile("tail codir_end_slowly" : : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "r"(a4) : "memory");
    } else {
        __asm__ volatile("tail codir_end_slowly" : : "r"(a0), "r"(a1), "r"(a2) : "memory");
    }
    __builtin_unreachable();
}

/* Re-arms the task's codelet, and drops its holds. */
CODIR_INLINE void codir_let_frame_go(const codir_ending *later, codir_frame *frame, int flags, void *next)
{
    if (CODIR_UNLIKELY(!codir_is_near(frame)))
        codir_give_up(later, frame, flags, next);
    if (flags & CODIR_DISCARDS) {
        codir_recycle(frame);
        return;
    }
    int holds = frame->holds;
    if (flags & CODIR_REARMS) {
        if (CODIR_UNLIKELY(later->rearmed->state != CODIR_FIRING || later->reset <= 0))
            codir_give_up(later, frame, flags, next);
        later->rearmed->state = later->reset;
        flags &= ~CODIR_REARMS;
    }
    if (!(flags & CODIR_GAVE_DONE)) {
        if (CODIR_UNLIKELY(holds <= CODIR_HOLD))
            codir_give_up(later, frame, flags, next);
        frame->holds = holds - CODIR_HOLD;
    } else {
        if (CODIR_UNLIKELY(holds != CODIR_OWES_DONE + CODIR_HOLD || flags & CODIR_EXTENDED))
            codir_give_up(later, frame, flags, next);
        frame->holds = 0;
        codir_recycle(frame);
    }
}

/* Each way to end is spelt out, so that the compiler sees a separate straight path for each. */
CODIR_INLINE void codir_end_task(const codir_ending *later, codir_frame *frame, int flags)
{
    codir_mark(END, frame);
    if (later->rearms)
        flags |= CODIR_REARMS;
    if (later->invokes) {
        if (flags & CODIR_FIRED)
            codir_enter(CODIR_NOTE_FIRING | CODIR_NOTE_INVOKE);
        else
            codir_enter(CODIR_NOTE_INVOKE);
        if (later->invokes == 2) {
            codir_note(CODIR_NOTE_INVOKE);
            codir_push(later->earlier);
        }
        codir_let_frame_go(later, frame, flags | CODIR_HAS_NEXT, later->callee);
        codir_jump(later->start, later->callee);
        return;
    }

    if (flags & CODIR_FIRED)
        codir_enter(CODIR_NOTE_FIRING);
    else
        codir_enter(0);
    if (later->signals) {
        codir_counter *slot = later->signalled;
        if (CODIR_UNLIKELY(!codir_is_near(slot)))
            codir_give_up(later, frame, flags | CODIR_SIGNALS, slot);
        int state = slot->state;
        codir_frame *owner = slot->frame;
        if (state <= 1) {
            int holds = owner->holds;
            codir_task code = slot->code;
            if (CODIR_UNLIKELY(state <= 0 || holds < 0))
                codir_give_up(later, frame, flags | CODIR_SIGNALS, slot);
            slot->state = CODIR_FIRING;
            owner->holds = holds + CODIR_HOLD;
            codir_let_frame_go(later, frame, flags | CODIR_HAS_NEXT, slot);
            codir_jump(code, slot);
            return;
        }
        slot->state = state - 1;
    }
    codir_let_frame_go(later, frame, flags, 0);
    codir_run_next();
}

#define codir_end(frame, gave_done, flags) \
    codir_end_task(codir_later, frame, (flags) | ((gave_done) ? CODIR_GAVE_DONE : 0))
#define codir_discard(frame) codir_end_task(codir_later, frame, CODIR_FIRED | CODIR_DISCARDS)

#endif
