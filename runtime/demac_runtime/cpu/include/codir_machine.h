/* The primitives of <codir_abi.h> on host threads: the paths that need no atomic, fence or call. */
#ifndef CODIR_MACHINE_H
#define CODIR_MACHINE_H

#include <codir_worker.h>

#define CODIR_TASK
#define CODIR_FRAME_BUDGET 512

CODIR_INLINE int codir_size_class(__SIZE_TYPE__ size)
{
    if (size <= CODIR_FINE_LIMIT)
        return (int)((size + 15) / 16);
    return CODIR_FINE_LIMIT / 16 + 64 - __builtin_clzll(size - 1) - CODIR_FINE_BITS;
}

CODIR_INLINE void *codir_allocate(__SIZE_TYPE__ size)
{
    int size_class = codir_size_class(size);
    codir_frame *frame = codir_self.free_frames[size_class];
    if (CODIR_UNLIKELY(!frame)) {
        codir_refill(size_class);
        frame = codir_self.free_frames[size_class];
    }
    codir_self.free_frames[size_class] = frame->next_free;
    return __builtin_assume_aligned(frame, 16);
}

CODIR_INLINE void codir_invoke(codir_frame *frame, codir_task start, _Bool movable)
{
    frame->task = start;
    frame->count = movable ? CODIR_MOVABLE : CODIR_PINNED;
    codir_push(frame);
}

#ifndef CODIR_WATCHED
#define CODIR_RUNS_IN_PLACE 1
CODIR_INLINE void codir_count_in_place(void) { codir_self.firing_starts++; }
#endif

CODIR_INLINE void codir_claim(codir_head *head, int count, enum codir_kind kind, int detail)
{
    head->count = count;
    head->tag = (unsigned)codir_self.name + ((unsigned)kind << 16 | (unsigned)detail << 24);
}

/* An instance belongs to the worker that starts it, so a stolen subtree is as cheap as any other. */
CODIR_INLINE void codir_open_frame(codir_frame *frame, __SIZE_TYPE__ size)
{
    codir_claim(frame, CODIR_TASK_HOLD + CODIR_DONE_HOLD, CODIR_FRAME, codir_size_class(size));
}

CODIR_INLINE void codir_open_counter(
    codir_frame *frame, codir_counter *counter, codir_task fire, int count, _Bool once)
{
    counter->head.task = fire;
    counter->head.count = count;
    counter->head.tag = (frame->tag & 0xFFFF) + ((unsigned)CODIR_SLOT << 16 | (unsigned)!once << 24);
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

#ifndef CODIR_WATCHED
#define codir_spread(frame) (codir_cores() > 1 ? (void)((frame)->owner = CODIR_SHARED) : (void)0)
#endif

void *codir_extend(__SIZE_TYPE__ size);

/* One system call is quicker than a page fault for every 4 KB. */
void codir_map_pages(void *memory, __SIZE_TYPE__ bytes);
#define codir_will_fill(memory, bytes) ((bytes) >= 1 << 17 ? codir_map_pages(memory, bytes) : (void)0)

#define codir_counter_slot(counter) ((codir_slot)(counter))
#define codir_slot_counter(slot) ((codir_counter *)(slot))
#define codir_member_slot(frame, member) ((void)(frame), (codir_slot)(member))
#define codir_slot_member(slot) ((codir_member *)(slot))

/* One comparison says both that the slot is this worker's and that the lock is still biased. */
CODIR_INLINE _Bool codir_enter_for(const codir_head *head)
{
    unsigned key = codir_enter();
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

CODIR_INLINE codir_ref codir_make_ref(const volatile void *pointer)
{
    return (codir_ref){(__UINTPTR_TYPE__)pointer, 0};
}

CODIR_INLINE void codir_send(const void *from, codir_ref to, __SIZE_TYPE__ bytes)
{
    __builtin_memmove((void *)(__UINTPTR_TYPE__)to.codir_address, from, bytes);
}

#ifdef CODIR_WATCHED
#include <codir_watched.h>
#define codir_catch_up(later) ((void)0)
#else
#include <codir_ending.h>
#include <codir_nesting.h>
#endif

#if !CODIR_CHECKS
extern _Bool codir_is_sharing;
CODIR_SLOW void codir_shelve_newest(void);
#define codir_set_aside(later) \
    (CODIR_UNLIKELY(codir_is_sharing) ? (codir_catch_up(later), codir_shelve_newest()) : (void)0)
#endif

#endif
