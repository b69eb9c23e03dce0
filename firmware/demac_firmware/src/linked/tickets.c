/* Starting an invoke whose frame lies on another board, and sending its results home.
 *
 * The node managers find the work, and move every byte. A core is needed here because a section's bounds are
 * C expressions. It is the thief's, which has nothing else to do. */
#include "boards.h"

#include <string.h>

/* A ticket's code is one of these jumps, whose link tells the home board. */
__asm__(".pushsection .tickets, \"ax\"\n"
        ".balign 256\n"
        ".rept 128\n"
        "jal a1, codir_arrive\n"
        ".endr\n"
        ".popsection");
_Static_assert(TICKETS == 256 && PINNED_TICKETS == TICKETS + 4 * MOST_BOARDS, "the jumps follow the vectors");

/* By run, the invokes that count twice because they were made again here. They are never cleared. */
SHARED _Alignas(64) uint32_t codir_repeats[RUNS];

/* The most bytes of arguments that a traveller has, up to what is worth fetching unseen. */
extern const unsigned codir_first_fetch;

CODIR_TASK void codir_forget(void *self);

enum { NOT_COUNTED_YET = 1 << 31 }; /* in a frame's START, for an invoke that was placed */

static inline uint32_t code_of(uint32_t start) { return start % (1u << CODE_BITS); }

static inline void place(codir_frame *frame, uint32_t home, uint32_t board)
{
    order_one(board, KIND_PLACE, frame, PINNED_TICKETS + 4 * home, 0);
}

void codir_place_invoke(codir_frame *frame, codir_task start, uint32_t board)
{
    frame->codir_state = 0, frame->codir_start = code_of((uintptr_t)start) | NOT_COUNTED_YET;
    MARK(MARK_INVOKE, codir_board.number, frame);
    place(frame, codir_board.number, board);
}

void codir_peek(codir_trip *trip, unsigned address, void *to, unsigned size)
{
    uint32_t words[3] = {0};
    char *here = (char *)words + address % 4;
    trip->lost |= order_one(trip->home, KIND_READ, address, here, size) < 0;
    memcpy(to, here, size);
}

static __attribute__((noreturn, noinline)) void blame(uint32_t task, int fault, uint32_t detail)
{
    codir_board.blamed[codir_core_of(&task)] = task + 1;
    codir_fail(fault, (long)detail);
}

/* The firing of a loan's `done`. */
static HOT CODIR_TASK void pay_back(void *self)
{
    struct loan *loan = (void *)((uintptr_t)self % (1u << CODIR_WINDOW_BITS) | GLOBAL);
    MARK(MARK_MOVE_FROM, codir_board.number, self);
    MARK(MARK_MOVE_TO, loan->board, loan->parent);
    const uint32_t task = (uint32_t)loan->done.index;
    const struct order *ending = loan->ending;
    struct order signal;
    _Bool is_held = !loan->is_kept;
    loan->paid_in = GRACE_PERIODS;
    if (loan->results && submit(loan->results) < 0)
        blame(task, FAULT_CANNOT_TRAVEL, 0);
    if (loan->is_large && is_held) { /* or what the signal leads to might find the heap full of this */
        signal = *ending, ending = &signal, is_held = 0;
        codir_spend_loan(loan);
    }
    if (submit(ending) < 0)
        blame(task, FAULT_CANNOT_TRAVEL, 0);
    if (is_held)
        codir_spend_loan(loan);
    CODIR_LAST_OP(CODIR_OP_RETIRE, self, 0);
}

/* Sections of one pointer, and those that overlap, are copied into one block. */
static __attribute__((noinline)) void join(codir_span *spans, codir_trip *trip)
{
    for (_Bool has_grown = 1; has_grown;) {
        has_grown = 0;
        for (codir_span *a = spans + 1; a < trip->next; a++)
            for (codir_span *b = spans; b < a; b++) {
                if (a->pointer != b->pointer && (a->low >= b->high || b->low >= a->high))
                    continue;
                has_grown |= a->low != b->low || a->high != b->high || a->alignment != b->alignment;
                a->low = b->low = a->low < b->low ? a->low : b->low;
                a->high = b->high = a->high > b->high ? a->high : b->high;
                a->alignment = b->alignment = a->alignment > b->alignment ? a->alignment : b->alignment;
                a->earlier = b;
            }
    }
    trip->room = 0;
    for (const codir_span *span = spans; span < trip->next; span++) {
        const uint32_t whole = span->earlier ? 0 : span->high - span->low;
        trip->room += whole + span->alignment - 1;
        trip->lost |= whole > CODIR_LARGEST_SECTION || trip->room > CODIR_LARGEST_SECTION;
    }
}

/* Gives each section its place in the loan, points the frame there, and writes the orders that move it. */
static inline __attribute__((always_inline)) void lay_out(codir_span *spans, const codir_trip *trip, struct loan *loan)
{
    struct order *write = loan->orders, *read = write + trip->writes + 1;
    uint32_t unused = (uintptr_t)(read + trip->reads), pointer = 0;
    for (codir_span *span = spans; span < trip->next; pointer = span++->pointer) {
        const uint32_t whole = span->high - span->low, bytes = span->bytes, access = span->access;
        uint32_t shift;
        if (span->earlier) {
            shift = span->earlier->shift;
        } else {
            unused += (span->low - unused) & (span->alignment - 1);
            shift = unused - span->low, unused += whole;
        }
        span->shift = shift;
        if (span->pointer != pointer)
            *(uint32_t *)(trip->frame + span->pointer) += shift;
        for (uint32_t rows = span->rows, at = span->start; rows; rows--, at += span->stride) {
            if (access & CODIR_WRITES)
                *write++ = ORDER(trip->home, KIND_WRITE, at, at + shift, bytes);
            /* What the instance leaves unwritten goes home as zeros, and not as another's data. */
            if (access & CODIR_READS)
                *read++ = ORDER(trip->home, KIND_READ, at, at + shift, bytes);
            else if (bytes == 4 && at % 4 == 0)
                *(uint32_t *)(at + shift) = 0;
            else
                memset((void *)(at + shift), 0, bytes);
        }
    }
}

/* A stolen invoke that cannot come here may fail at home, or not. A placed one with no `fault` tries again. */
static __attribute__((noreturn, noinline)) void refuse(
    codir_frame *original, codir_frame *frame, uint32_t home, uint32_t task, int fault, uint32_t detail)
{
    const _Bool is_placed = frame->codir_start & NOT_COUNTED_YET;
    if (is_placed && fault)
        blame(task, fault, detail);
    place(original, home, is_placed ? codir_board.number : home);
    word_add(&codir_repeats[CURRENT_RUN], 1);
    codir_invoke(frame, codir_forget, 0);
    CODIR_LAST_OP(CODIR_OP_RETIRE, original, 0);
}

/* Copies the sections here, and gives the frame a `done` that sends the results home. */
static HOT void borrow(codir_frame *original, codir_frame *frame, uint32_t home, const codir_traveller *traveller)
{
    codir_span spans[traveller->sections + 1];
    codir_trip trip = {(char *)frame, spans, home, 0, 0, 0, 0};
    traveller->list(&trip);
    if (trip.next > spans + 1)
        join(spans, &trip);
    const uint32_t core = codir_core_of(frame), orders = trip.reads + trip.writes + 1;
    const uint32_t size = sizeof(struct loan) + orders * sizeof(struct order) + trip.room;
    codir_slot *done = (void *)((char *)frame + traveller->done_offset), parent = *done;
    if (trip.lost || orders > CODIR_LARGEST_SECTION / sizeof(struct order) || codir_is_far(parent))
        refuse(original, frame, home, traveller->task, FAULT_CANNOT_TRAVEL, 0);
    struct loan *loan = codir_new_loan(core, size);
    if (!loan || loan == LATER)
        refuse(original, frame, home, traveller->task, loan ? 0 : FAULT_HEAP_EXHAUSTED, size);

    lay_out(spans, &trip, loan);
    struct order *signal = loan->orders + trip.writes;
    if (trip.reads) {
        signal[trip.reads].what = ORDER(home, KIND_READ | ORDER_LAST, 0, 0, 0).what;
        if (submit(signal + 1) < 0) {
            loan->paid_in = GRACE_PERIODS - 2; /* nothing has used it */
            codir_spend_loan(loan);
            refuse(original, frame, home, traveller->task, FAULT_CANNOT_TRAVEL, 0);
        }
    }
    MARK(MARK_MOVE_FROM, home, original); /* while no other invoke can have that frame */
    MARK(MARK_MOVE_TO, codir_board.number, frame);
    order_one(home, KIND_RELEASE | ORDER_POSTED, original, 0, 0);

    const uintptr_t slot = WINDOWS | core << CODIR_WINDOW_BITS | ((uintptr_t)loan - GLOBAL);
    uint32_t board = home;
    loan->results = NULL, loan->ending = loan->orders, *done = (codir_slot)slot;
    if (codir_tagging.codir_mask) {
        board = board_of(parent, home), parent = codir_untagged(parent), *done = codir_tagged(slot);
    }
    if (trip.writes && (board != home || loan->is_large))
        signal[-1].what |= ORDER_LAST, loan->results = loan->orders, loan->ending = signal;
    *signal = ORDER(board, KIND_SIGNAL | ORDER_LAST, parent, 0, 0);
    codir_open_counter((void *)(slot + offsetof(struct loan, header)), &loan->done, pay_back, 1, 1);
    loan->done.index = (int)traveller->task, loan->header.codir_state = 0;
    loan->board = (uint16_t)board, loan->parent = parent, loan->is_kept = traveller->lends_on && trip.room;
}

HOT CODIR_TASK void codir_arrive(codir_frame *original, uintptr_t link)
{
    const uint32_t home = (link - 4) / 4 % MOST_BOARDS;
    codir_frame *frame = original;
    if (home != codir_board.number) {
        frame = codir_allocate(0);
        order_one(home, KIND_READ, original, frame, codir_first_fetch);
        const codir_traveller *traveller = codir_travellers;
        for (; code_of((uintptr_t)codir_tasks[traveller->task]) != code_of(frame->codir_start); traveller++)
            if (!traveller->list)
                codir_fail(FAULT_BAD_ADDRESS, (long)original);
        if (traveller->arguments_end > codir_first_fetch)
            order_one(home, KIND_READ, original, frame, traveller->arguments_end);
        borrow(original, frame, home, traveller);
    }
    const uint32_t start = frame->codir_start;
    if (!(start & NOT_COUNTED_YET))
        word_add(&codir_repeats[CURRENT_RUN], 1);
    codir_invoke(frame, (codir_task)code_of(start), 0);
    CODIR_LAST_OP(CODIR_OP_RETIRE, original, 0);
}
