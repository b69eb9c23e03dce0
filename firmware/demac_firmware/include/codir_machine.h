/* The primitives of <codir_abi.h> on the FPGA's cores, where scheduling operations are instructions.
 *
 * docs/fpga.md gives the encodings and the layouts. They are shared with demac_runtime/fpga. */
#ifndef CODIR_MACHINE_H
#define CODIR_MACHINE_H

#define CODIR_INLINE static inline __attribute__((always_inline, unused, nodebug))
#define CODIR_TASK __attribute__((noreturn))
#define CODIR_FRAME_BUDGET 512

/* Only the scheduler reads and writes a header. */
typedef struct __attribute__((aligned(8))) {
    unsigned codir_state, codir_start;
} codir_frame;

typedef struct __attribute__((aligned(8))) {
    unsigned codir_state, codir_code;
} codir_counter;

typedef struct __attribute__((aligned(16))) {
    unsigned codir_state, codir_code;
    codir_frame *frame;
    int index;
} codir_member;

enum { CODIR_BUSY = 1, CODIR_ONCE = 2, CODIR_COUNT_SHIFT = 2, CODIR_CODE_BASE = 0x40000000 };

/* An operation on two registers, and the same on a register and an immediate. */
#define CODIR_OP(function, a, b) \
    __asm__ volatile(".insn r CUSTOM_0, %2, 0, x0, %z0, %z1" : : "rJ"(a), "rJ"(b), "i"(function) : "memory")
#define CODIR_OP_IMMEDIATE(function, a, immediate) \
    __asm__ volatile(".insn i CUSTOM_1, %2, x0, %z0, %1" : : "rJ"(a), "i"(immediate), "i"(function) : "memory")
#define CODIR_OP_EITHER(function, a, b)                             \
    do {                                                            \
        if (__builtin_constant_p(b) && (b) >= -2048 && (b) < 2048)  \
            CODIR_OP_IMMEDIATE(function, a, b);                     \
        else                                                        \
            CODIR_OP(function, a, b);                               \
    } while (0)

enum { CODIR_OP_ADJUST, CODIR_OP_REARM, CODIR_OP_INVOKE, CODIR_OP_END, CODIR_OP_FREE, CODIR_OP_RETIRE };
enum { CODIR_OP_ALLOCATE = 6, CODIR_OP_FAIL = 7 /* with registers */, CODIR_OP_SHIELD = 7 /* with an immediate */ };
enum { CODIR_GAVE_DONE = 4 };

/* Every frame of an image takes one cell, and the driver sizes cells for the largest. */
CODIR_INLINE void *codir_allocate(__SIZE_TYPE__ codir_size)
{
    void *codir_cell;
    (void)codir_size;
    __asm__ volatile(".insn i CUSTOM_1, %1, %0, x0, 0" : "=r"(codir_cell) : "i"(CODIR_OP_ALLOCATE));
    return __builtin_assume_aligned(codir_cell, 16);
}

CODIR_INLINE void codir_invoke(codir_frame *codir_callee, codir_task codir_start, _Bool codir_movable)
{
    (void)codir_movable; /* the driver knows it from the task's code */
    CODIR_OP(CODIR_OP_INVOKE, codir_callee, codir_start);
}

#define codir_open_frame(frame, start_task) ((void)(frame), (void)(start_task))

/* The top byte of a counter's code says how far below it the frame starts, in units of 8 bytes. */
CODIR_INLINE void codir_open_counter(
    codir_frame *codir_owner, codir_counter *codir_it, codir_task codir_fire, int codir_count, _Bool codir_once)
{
    unsigned codir_distance = (unsigned)((char *)codir_it - (char *)codir_owner) / 8;
    codir_it->codir_state = (unsigned)codir_count << CODIR_COUNT_SHIFT | (codir_once ? CODIR_ONCE : 0);
    codir_it->codir_code = (unsigned)codir_fire + ((codir_distance << 24) - CODIR_CODE_BASE);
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
    codir_it->codir_state = (unsigned)codir_count << CODIR_COUNT_SHIFT | (codir_once ? CODIR_ONCE : 0);
    codir_it->codir_code = (unsigned)codir_fire - CODIR_CODE_BASE;
    codir_it->frame = codir_owner;
    codir_it->index = codir_index;
}

void *codir_extend(__SIZE_TYPE__ codir_size);

#define codir_counter_slot(counter) ((codir_slot)(counter))
#define codir_slot_counter(slot) ((codir_counter *)(slot))
/* A member's address does not name the core that owns its frame, so its slot does, in the low bits. */
#define codir_member_slot(frame, member) ((codir_slot)((char *)(member) + ((unsigned)(frame) >> 27 & 15)))
#define codir_slot_member(slot) ((codir_member *)((unsigned)(slot) & ~15u))

CODIR_INLINE void codir_signal(codir_slot codir_it) { CODIR_OP_IMMEDIATE(CODIR_OP_ADJUST, codir_it, -1); }
CODIR_INLINE void codir_rearm(codir_slot codir_it, int codir_reset)
{
    CODIR_OP_EITHER(CODIR_OP_REARM, codir_it, codir_reset);
}

CODIR_INLINE __attribute__((noreturn)) void codir_fail(int codir_cause, long codir_detail)
{
    CODIR_OP(CODIR_OP_FAIL, codir_detail, codir_cause);
    __builtin_unreachable();
}

CODIR_INLINE void codir_expect(codir_slot codir_it, int codir_count)
{
    if (codir_count <= -CODIR_MAX_COUNT || codir_count >= CODIR_MAX_COUNT)
        codir_fail(CODIR_BAD_COUNT, codir_count);
    CODIR_OP_EITHER(CODIR_OP_ADJUST, codir_it, codir_count);
}

#define codir_end(frame, gave_done, flags)                                      \
    do {                                                                        \
        if (gave_done)                                                          \
            CODIR_OP_IMMEDIATE(CODIR_OP_END, frame, (flags) | CODIR_GAVE_DONE); \
        else                                                                    \
            CODIR_OP_IMMEDIATE(CODIR_OP_END, frame, flags);                     \
        __builtin_unreachable();                                                \
    } while (0)

CODIR_INLINE __attribute__((noreturn)) void codir_discard(codir_frame *codir_it)
{
    CODIR_OP_IMMEDIATE(CODIR_OP_FREE, codir_it, CODIR_FIRED);
    __builtin_unreachable();
}

CODIR_INLINE codir_ref codir_make_ref(const volatile void *codir_pointer)
{
    return (codir_ref){(unsigned)codir_pointer, 0};
}

CODIR_INLINE void codir_send(const void *codir_from, codir_ref codir_to, __SIZE_TYPE__ codir_bytes)
{
    __builtin_memmove((void *)(unsigned)codir_to.codir_address, codir_from, codir_bytes);
}

#endif
