/* The primitives of <codir_abi.h> on host threads: the paths that need no atomic, fence or call. */
#ifndef CODIR_MACHINE_H
#define CODIR_MACHINE_H

#include <codir_worker.h>

#define CODIR_TASK
#define CODIR_FRAME_BUDGET 4096

CODIR_INLINE int codir_size_class(__SIZE_TYPE__ size)
{
    if (size <= CODIR_FINE_LIMIT)
        return (int)((size + 15) / 16);
    return CODIR_FINE_LIMIT / 16 + 64 - __builtin_clzll(size - 1) - CODIR_FINE_BITS;
}

CODIR_INLINE void *codir_allocate(__SIZE_TYPE__ size)
{
    int size_class = codir_size_class(size);
    codir_frame *frame;
    while (CODIR_UNLIKELY(!(frame = codir_self.free_frames[size_class])))
        codir_refill(size_class);
    codir_self.free_frames[size_class] = frame->next_free;
    return __builtin_assume_aligned(frame, 16);
}

CODIR_INLINE void codir_invoke(codir_frame *frame, codir_task start, _Bool movable)
{
    frame->task = start;
    frame->kind = movable ? CODIR_MOVABLE : CODIR_PINNED;
    codir_self.tps++;
    codir_push(frame);
}

/* An instance belongs to the worker that starts it, so a stolen subtree is as cheap as any other. */
CODIR_INLINE void codir_open_frame(codir_frame *frame, int start_task)
{
    (void)start_task;
    frame->count = CODIR_TASK_HOLD + CODIR_DONE_HOLD;
    frame->owner = codir_self.name;
}

CODIR_INLINE void codir_open_counter(
    codir_frame *frame, codir_counter *counter, codir_task fire, int count, _Bool once)
{
    counter->head.task = fire;
    counter->head.count = count;
    counter->head.owner = codir_self.name;
    counter->head.kind = CODIR_SLOT;
    counter->head.repeats = !once;
    counter->frame = frame;
}

CODIR_INLINE void codir_open_firing(codir_frame *frame, codir_counter *counter, codir_task fire, _Bool once)
{
    codir_open_counter(frame, counter, fire, once ? 0 : CODIR_BUSY, once);
}

CODIR_INLINE void codir_open_member(
    codir_frame *frame, codir_member *member, codir_task fire, int index, int count, _Bool once)
{
    codir_open_counter(frame, &member->counter, fire, count, once);
    member->index = index;
}

void *codir_extend(__SIZE_TYPE__ size);

#define codir_counter_slot(counter) ((codir_slot)(counter))
#define codir_slot_counter(slot) ((codir_counter *)(slot))
#define codir_member_slot(frame, member) ((void)(frame), (codir_slot)(member))
#define codir_slot_member(slot) ((codir_member *)(slot))

/* One comparison says both that the slot is this worker's and that the lock is still biased. */
CODIR_INLINE _Bool codir_enter_for(const codir_head *head)
{
    unsigned short key = codir_enter();
    return !CODIR_UNLIKELY(head->owner != key);
}

CODIR_INLINE void codir_leave_slot(codir_counter *slot, _Bool enabled)
{
    codir_leave();
    if (enabled)
        codir_push(&slot->head);
}

CODIR_INLINE void codir_signal(codir_slot handle)
{
    codir_counter *slot = codir_slot_counter(handle);
    if (codir_enter_for(&slot->head))
        codir_leave_slot(slot, codir_count_signal(slot));
    else
        codir_signal_slowly(slot);
}

CODIR_INLINE void codir_expect(codir_slot handle, int count)
{
    codir_counter *slot = codir_slot_counter(handle);
    if (count <= -CODIR_MAX_COUNT || count >= CODIR_MAX_COUNT)
        codir_fail(CODIR_BAD_COUNT, count);
    if (codir_enter_for(&slot->head))
        codir_leave_slot(slot, codir_count_expect(slot, count));
    else
        codir_expect_slowly(slot, count);
}

CODIR_INLINE void codir_rearm(codir_slot handle, int reset)
{
    codir_counter *slot = codir_slot_counter(handle);
    if (codir_enter_for(&slot->head))
        codir_leave_slot(slot, codir_count_rearm(slot, reset));
    else
        codir_rearm_slowly(slot, reset);
}

/* A task jumps straight to the next, so each has its own branch to predict and the stack never grows. It
 * returns to the scheduler only when the queue is empty or the lock is unbiased. A compiler that cannot
 * promise the jump, such as a GCC with sanitizers, returns after every task. */
#if __has_attribute(musttail)
#define CODIR_CONTINUE(next)                                     \
    do {                                                         \
        codir_head *codir_next = (next);                         \
        if (CODIR_UNLIKELY(!codir_next))                         \
            return;                                              \
        codir_task codir_code = codir_announce(codir_next);      \
        __attribute__((musttail)) return codir_code(codir_next); \
    } while (0)
#define codir_pop_next() codir_pop()
#else
#define CODIR_CONTINUE(next) return (void)(next)
#define codir_pop_next() ((codir_head *)0)
#endif

/* Notes what runs, for the message of a fault or a timeout. */
CODIR_INLINE codir_task codir_announce(const codir_head *entry)
{
    codir_task task = entry->task;
    CODIR_POKE(codir_self.running, task);
    return task;
}

CODIR_INLINE codir_head *codir_end_task(codir_frame *frame, _Bool gave_done, int flags)
{
    codir_self.codelets += flags & CODIR_FIRED;
    if (!codir_enter_for(frame)) {
        codir_end_slowly(frame, gave_done, flags & CODIR_EXTENDED);
        return 0;
    }
    int holds = codir_count_end(frame, gave_done);
    codir_head *next = codir_pop_next();
    codir_leave();
    if (holds == 0)
        codir_release(frame, flags & CODIR_EXTENDED);
    return next;
}

CODIR_INLINE codir_head *codir_discard_task(codir_frame *frame)
{
    codir_self.codelets++;
    codir_recycle(frame);
    codir_head *next = CODIR_UNLIKELY(codir_enter() == CODIR_NO_KEY) ? 0 : codir_pop_next();
    codir_leave();
    return next;
}

#define codir_end(frame, gave_done, flags) CODIR_CONTINUE(codir_end_task(frame, gave_done, flags))
#define codir_discard(frame) CODIR_CONTINUE(codir_discard_task(frame))

CODIR_INLINE codir_ref codir_make_ref(const volatile void *pointer)
{
    return (codir_ref){(__UINTPTR_TYPE__)pointer, 0};
}

CODIR_INLINE void codir_send(const void *from, codir_ref to, __SIZE_TYPE__ bytes)
{
    __builtin_memmove((void *)(__UINTPTR_TYPE__)to.codir_address, from, bytes);
}

#endif
