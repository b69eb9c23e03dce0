/* The primitives of <codir_abi.h> on the FPGA's cores, where scheduling operations are instructions.
 *
 * docs/fpga.md gives the encodings and the layouts. They are shared with demac_runtime/fpga. */
#ifndef CODIR_MACHINE_H
#define CODIR_MACHINE_H

#include <codir_core.h>

#define CODIR_TASK __attribute__((noreturn))

/* Only the scheduler reads and writes a header. */
typedef struct __attribute__((aligned(8))) {
    unsigned codir_state, codir_start;
} codir_frame;

typedef struct __attribute__((aligned(16))) {
    unsigned codir_state;
    codir_task codir_code;
    codir_frame *frame;
    int index; /* only for a member of an `each` */
} codir_counter, codir_member;

enum { CODIR_BUSY = 1, CODIR_ONCE = 2, CODIR_COUNT_SHIFT = 2, CODIR_GAVE_DONE = 4 };

enum {
    CODIR_OP_SIGNAL,
    CODIR_OP_ADJUST,
    CODIR_OP_REARM,
    CODIR_OP_INVOKE,
    CODIR_OP_END,
    CODIR_OP_FREE,
    CODIR_OP_RETIRE,
};

/* A scheduling operation has the form of a store, so the compiler can fold an offset into it. */
#define CODIR_OP(op, address, operand)                             \
    __asm__ volatile(".insn s CUSTOM_0, %2, %z1, %0"               \
                     : : "m"(*(char *)(address)), "rJ"(operand), "i"(op) : "memory")

/* Ends the task. The flags ride in the low bits of the frame's address. */
#define CODIR_LAST_OP(op, frame, flags)                \
    do {                                               \
        CODIR_OP(op, (char *)(frame) + (flags), 0);    \
        __builtin_unreachable();                       \
    } while (0)

/* Every frame of an image takes one cell, and the driver sizes cells for the largest. */
CODIR_INLINE void *codir_allocate(__SIZE_TYPE__ codir_size)
{
    void *codir_cell;
    (void)codir_size;
    __asm__ volatile(".insn i CUSTOM_1, %1, %0, x0, 0" : "=r"(codir_cell) : "i"(CODIR_SERVICE_ALLOCATE));
    return __builtin_assume_aligned(codir_cell, 16);
}

CODIR_INLINE void codir_invoke(codir_frame *codir_callee, codir_task codir_start, _Bool codir_movable)
{
    (void)codir_movable; /* the driver knows it from the task's code */
    CODIR_OP(CODIR_OP_INVOKE, codir_callee, codir_start);
}

#define codir_open_frame(frame, start_task) ((void)(frame), (void)(start_task))

CODIR_INLINE void codir_open_counter(
    codir_frame *codir_owner, codir_counter *codir_it, codir_task codir_fire, int codir_count, _Bool codir_once)
{
    codir_it->codir_state = (unsigned)codir_count << CODIR_COUNT_SHIFT | (codir_once ? CODIR_ONCE : 0);
    codir_it->codir_code = codir_fire;
    codir_it->frame = codir_owner;
}

CODIR_INLINE void codir_open_firing(
    codir_frame *codir_owner, codir_counter *codir_it, codir_task codir_fire, _Bool codir_once)
{
    codir_open_counter(codir_owner, codir_it, codir_fire, 0, codir_once);
    codir_it->codir_state = CODIR_BUSY | (codir_once ? CODIR_ONCE : 0);
}

CODIR_INLINE void codir_open_member(codir_frame *codir_owner, codir_member *codir_it, codir_task codir_fire,
    int codir_index, int codir_count, _Bool codir_once)
{
    codir_open_counter(codir_owner, codir_it, codir_fire, codir_count, codir_once);
    codir_it->index = codir_index;
}

#ifdef CODIR_LINKED
#include <codir_boards.h>
#endif

#if defined(CODIR_LINKED) && CODIR_PLACED
/* A slot may go to other boards, so it names its own. A member's is given as an address in its frame's window. */
#define codir_counter_slot(counter) codir_tagged(counter)
#define codir_member_slot(frame, member) \
    codir_tagged(((unsigned)(frame) & -(1u << CODIR_WINDOW_BITS)) | (unsigned)(member) % (1u << CODIR_WINDOW_BITS))
#define codir_goes_abroad(slot) codir_is_abroad(slot)
#define codir_slot_here(slot) codir_untagged(slot)
#else
#define codir_counter_slot(counter) ((codir_slot)(counter))
/* A member's address does not name the core that owns its frame, so its slot does, in the low bits. */
#define codir_member_slot(frame, member) ((codir_slot)((char *)(member) + codir_core_of(frame)))
#define codir_goes_abroad(slot) 0
#define codir_slot_here(slot) (slot)
#endif

/* These take a firing's own slot, as the scheduler gives it. */
#define codir_slot_counter(slot) ((codir_counter *)(slot))
#define codir_slot_member(slot) ((codir_member *)((unsigned)(slot) & ~15u))

/* A far slot is a number at which there is no memory. */
enum { CODIR_FAR_SLOTS = 0x10000000 };
#define codir_is_far(slot) ((unsigned)(slot) - CODIR_FAR_SLOTS < CODIR_FAR_SLOTS)
void codir_signal_far(codir_slot codir_it);
void codir_expect_far(codir_slot codir_it, int codir_count);
void codir_change_abroad(codir_slot codir_it, _Bool codir_expects, int codir_count);

CODIR_INLINE void codir_signal(codir_slot codir_it)
{
    if (CODIR_PLACED && codir_is_far(codir_it))
        codir_signal_far(codir_it);
    else if (codir_goes_abroad(codir_it))
        codir_change_abroad(codir_it, 0, 0);
    else
        CODIR_OP(CODIR_OP_SIGNAL, codir_slot_here(codir_it), 0);
}

CODIR_INLINE void codir_rearm(codir_slot codir_it, int codir_reset)
{
    CODIR_OP(CODIR_OP_REARM, codir_slot_here(codir_it), codir_reset);
}

CODIR_INLINE void codir_expect(codir_slot codir_it, int codir_count)
{
    if (codir_count <= -CODIR_MAX_COUNT || codir_count >= CODIR_MAX_COUNT)
        codir_fail(CODIR_BAD_COUNT, codir_count);
    if (CODIR_PLACED && codir_is_far(codir_it))
        codir_expect_far(codir_it, codir_count);
    else if (codir_goes_abroad(codir_it))
        codir_change_abroad(codir_it, 1, codir_count);
    else
        CODIR_OP(CODIR_OP_ADJUST, codir_slot_here(codir_it), codir_count);
}

#define codir_end(frame, gave_done, flags)                                 \
    do {                                                                   \
        if (gave_done)                                                     \
            CODIR_LAST_OP(CODIR_OP_END, frame, (flags) | CODIR_GAVE_DONE); \
        CODIR_LAST_OP(CODIR_OP_END, frame, flags);                         \
    } while (0)

CODIR_INLINE __attribute__((noreturn)) void codir_discard(codir_frame *codir_it)
{
    CODIR_LAST_OP(CODIR_OP_FREE, codir_it, CODIR_FIRED);
}

#endif
