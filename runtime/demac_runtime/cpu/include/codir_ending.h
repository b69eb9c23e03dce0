/* How a task ends: its last signal or invoke, its reset and its frame's release share one hold of the lock,
 * and the task that they enable runs next without passing through the queue. Part of <codir_machine.h>. */
#ifndef CODIR_ENDING_H
#define CODIR_ENDING_H

#define CODIR_PUTS_OFF

/* What a task has put off until its end. It is a local variable, which the C compiler folds away. */
typedef struct {
    int size_class;
    _Bool is_start, discards, signals, invokes, movable, rearms;
    codir_counter *signalled, *rearmed;
    codir_frame *callee;
    codir_task start;
    int reset;
} codir_ending;

#define codir_begin(frame_size, starts) \
    codir_ending *const codir_later =   \
        &(codir_ending){.size_class = codir_size_class(frame_size), .is_start = starts}

/* Only one signal or invoke is put off, so a further one first does the one before. */
CODIR_INLINE void codir_catch_up(codir_ending *later)
{
    if (later->signals)
        codir_signal(codir_counter_slot(later->signalled));
    if (later->invokes)
        codir_invoke(later->callee, later->start, later->movable);
    later->signals = later->invokes = 0;
}

CODIR_INLINE void codir_signal_last(codir_ending *later, codir_slot slot)
{
    codir_catch_up(later);
    later->signals = 1;
    later->signalled = codir_slot_counter(slot);
}

CODIR_INLINE void codir_invoke_last(codir_ending *later, codir_frame *frame, codir_task start, _Bool movable)
{
    codir_catch_up(later);
    later->invokes = 1;
    later->callee = frame;
    later->start = start;
    later->movable = movable;
}

CODIR_INLINE void codir_rearm_last(codir_ending *later, codir_slot slot, int reset)
{
    later->rearms = 1;
    later->rearmed = codir_slot_counter(slot);
    later->reset = reset;
}

CODIR_INLINE void codir_end_unbiased(
    const codir_ending *later, codir_frame *frame, _Bool gave_done, int flags)
{
    if (later->signals && !later->rearms && !gave_done && flags & CODIR_EXTENDED) {
        codir_signal_and_end(later->signalled, frame);
        return;
    }
    if (later->signals)
        codir_signal_slowly(later->signalled);
    else
        codir_leave();
    if (later->invokes)
        codir_invoke(later->callee, later->start, later->movable);
    if (later->rearms)
        codir_rearm_slowly(later->rearmed, later->reset);
    if (later->discards)
        codir_recycle(frame, later->size_class);
    else
        codir_end_slowly(frame, gave_done, flags & CODIR_EXTENDED);
}

CODIR_INLINE void codir_count_task(_Bool is_start, int flags)
{
    if (!is_start)
        codir_self.firings++;
    else if (flags & CODIR_FIRED)
        codir_self.firing_starts++;
    else
        codir_self.bare_starts++;
}

/* Takes the lock for the whole ending, or else ends the task slowly and returns false. */
CODIR_INLINE _Bool codir_enter_ending(
    const codir_ending *later, codir_frame *frame, _Bool gave_done, int flags)
{
    codir_count_task(later->is_start, flags);
    unsigned key = codir_enter();
    if (CODIR_UNLIKELY(later->signals ? later->signalled->head.owner != key : key == CODIR_NO_KEY)
        || CODIR_UNLIKELY((!later->is_start || flags & CODIR_EXTENDED) && frame->owner != key)) {
        codir_end_unbiased(later, frame, gave_done, flags);
        return 0;
    }
    return 1;
}

/* Rearms, drops the task's holds and leaves the lock. Returns `next`, or failing that the newest task. */
CODIR_INLINE codir_head *codir_leave_ending(
    const codir_ending *later, codir_frame *frame, _Bool gave_done, int flags,
    _Bool has_next, codir_head *next)
{
    if (later->rearms && CODIR_UNLIKELY(codir_count_rearm(later->rearmed, later->reset))) {
        codir_count_end(frame, gave_done);
        codir_leave();
        if (!has_next)
            return &later->rearmed->head;
        codir_push(&later->rearmed->head);
        return next;
    }
    if (later->discards || codir_count_end(frame, gave_done) == 0)
        codir_release(frame, later->size_class, flags & CODIR_EXTENDED);
    if (!has_next)
        next = codir_pop();
    codir_leave();
    return next;
}

/* Notes what runs, for the message of a fault or a timeout. */
CODIR_INLINE codir_task codir_announce(codir_task task)
{
    CODIR_POKE(codir_self.running, task);
    return task;
}

#define codir_fire_in_place(task)                                                       \
    (__atomic_signal_fence(__ATOMIC_SEQ_CST), codir_self.firings++, codir_announce(task), \
        __atomic_signal_fence(__ATOMIC_SEQ_CST))

/* A task jumps straight to the next, so each has its own branch to predict and the stack never grows. It
 * returns to the scheduler only when the queue is empty or the lock is unbiased. A compiler that cannot
 * promise the jump, such as a GCC with sanitizers, queues the next task and returns. */
#if __has_attribute(musttail)
#define CODIR_JUMP(task, entry) __attribute__((musttail)) return codir_announce(task)(entry)
#else
#define CODIR_JUMP(task, entry) \
    return (entry)->kind == CODIR_SLOT ? codir_push(entry) : codir_invoke(entry, task, 0)
#endif

/* Each way to end is spelt out, so that the compiler sees a separate straight path for each. */
#define codir_end(frame, gave_done, flags)                                                           \
    do {                                                                                             \
        codir_frame *codir_it = (frame);                                                             \
        _Bool codir_paid = (gave_done);                                                              \
        if (codir_later->invokes) {                                                                  \
            codir_later->signals = 0;                                                                \
            if (!codir_enter_ending(codir_later, codir_it, codir_paid, flags))                       \
                return;                                                                              \
            codir_leave_ending(codir_later, codir_it, codir_paid, flags, 1, codir_later->callee);    \
            codir_later->callee->task = codir_later->start;                                          \
            CODIR_JUMP(codir_later->start, codir_later->callee);                                     \
        }                                                                                            \
        if (!codir_enter_ending(codir_later, codir_it, codir_paid, flags))                           \
            return;                                                                                  \
        if (codir_later->signals && codir_count_signal(codir_later->signalled)) {                    \
            codir_head *codir_enabled = &codir_later->signalled->head;                               \
            codir_leave_ending(codir_later, codir_it, codir_paid, flags, 1, codir_enabled);          \
            CODIR_JUMP(codir_enabled->task, codir_enabled);                                          \
        }                                                                                            \
        codir_head *codir_next = codir_leave_ending(codir_later, codir_it, codir_paid, flags, 0, 0); \
        if (CODIR_UNLIKELY(!codir_next))                                                             \
            return;                                                                                  \
        CODIR_JUMP(codir_next->task, codir_next);                                                    \
    } while (0)

#define codir_discard(frame)              \
    do {                                  \
        codir_later->discards = 1;        \
        codir_end(frame, 1, CODIR_FIRED); \
    } while (0)

#endif
