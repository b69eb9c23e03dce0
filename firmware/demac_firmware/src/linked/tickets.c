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
SHARED uint32_t codir_repeats[RUNS];

/* The most bytes of arguments that a traveller has, up to what is worth fetching unseen. */
extern const unsigned codir_first_fetch;

CODIR_TASK void codir_forget(void *self);

enum { NOT_COUNTED_YET = 1 << 31 }; /* in a frame's START, for an invoke that was placed */

static inline uint32_t code_of(uint32_t start) { return start % (1u << CODE_BITS); }
static inline uint32_t end_of(const codir_span *span) { return span->start + (span->rows - 1) * span->stride + span->bytes; }

void codir_place_frame(codir_frame *frame, uint32_t home, uint32_t board)
{
    order_one(board, KIND_PLACE, (uintptr_t)frame, PINNED_TICKETS + 4 * home, 0);
}

void codir_place_invoke(codir_frame *frame, codir_task start, uint32_t board)
{
    frame->codir_state = 0, frame->codir_start = code_of((uintptr_t)start) | NOT_COUNTED_YET;
    MARK(MARK_INVOKE, codir_board.number, frame);
    codir_place_frame(frame, codir_board.number, board);
}

void codir_peek(codir_trip *trip, unsigned address, void *to, unsigned size)
{
    uint32_t words[3] = {0};
    char *here = (char *)words + address % 4;
    trip->lost |= order_one(trip->home, KIND_READ, address, (uintptr_t)here, size) < 0;
    memcpy(to, here, size);
}

static HOT __attribute__((noinline)) void move(struct orders *orders, enum kind kind, const struct rows *rows)
{
    for (uint32_t row = 0, step = 0; row < rows->count; row++, step += rows->stride)
        order(orders, kind, rows->there + step, rows->here + step, rows->bytes);
}

/* The firing of a loan's `done`. */
static HOT CODIR_TASK void pay_back(void *self)
{
    struct loan *loan = (void *)((uintptr_t)self % (1u << CODIR_WINDOW_BITS) / 16 * 16 | GLOBAL);
    const codir_slot slot = codir_untagged(loan->parent);
    const uint32_t board = board_of(loan->parent, loan->home);
    struct orders orders;
    begin(&orders, loan->home);
    for (const struct rows *each = loan->output, *end = each + loan->outputs; each < end; each++)
        move(&orders, KIND_WRITE, each);
    if (board != loan->home) {
        submit(&orders);
        orders.board = board << BOARD_SHIFT;
    }
    MARK(MARK_MOVE_FROM, codir_board.number, self);
    MARK(MARK_MOVE_TO, board, slot);
    if (!orders.failed)
        order(&orders, KIND_SIGNAL, (uintptr_t)slot, 0, 0);
    if (submit(&orders) < 0) {
        codir_board.blamed[codir_core_of(&orders)] = (uint32_t)loan->done.index + 1;
        codir_fail(loan->outputs ? FAULT_CANNOT_TRAVEL : FAULT_BAD_SLOT, (long)slot);
    }
    codir_spend_loan(codir_core_of(&orders), loan);
    CODIR_LAST_OP(CODIR_OP_RETIRE, self, 0);
}

/* Sections of one pointer, and those that overlap, are copied into one block: from `low` to `high` at home. */
struct block {
    uint32_t low, high, shift;
};

static __attribute__((noinline)) void join(const codir_span *spans, struct block *blocks, uint32_t count)
{
    for (_Bool has_grown = 1; has_grown;) {
        has_grown = 0;
        for (uint32_t i = 1; i < count; i++)
            for (struct block *a = blocks + i, *b = blocks; b < a; b++) {
                const _Bool meet = (a->low < b->high && b->low < a->high) || spans[i].pointer == spans[b - blocks].pointer;
                if (meet && (a->low != b->low || a->high != b->high)) {
                    a->low = b->low = a->low < b->low ? a->low : b->low;
                    a->high = b->high = a->high > b->high ? a->high : b->high;
                    has_grown = 1;
                }
            }
    }
}

static inline const struct block *first_like(const struct block *blocks, const struct block *block)
{
    while (blocks->low != block->low)
        blocks++;
    return blocks;
}

/* A copy is aligned like its original, as far as its elements can need. */
static inline uint32_t alignment_of(const struct block *block) { return block->high - block->low < 32 ? 16 : 64; }

#define ROWS(span, shift) ((struct rows){(span)->start, (span)->start + (shift), (span)->bytes, (span)->rows, (span)->stride})

/* Most outputs are a word, which is not worth fetching the code of memset for. */
static inline void clear(uintptr_t start, uint32_t bytes)
{
    if (bytes == 4 && start % 4 == 0)
        *(uint32_t *)start = 0;
    else
        memset((void *)start, 0, bytes);
}

/* Copies the sections here, and points the frame at the copies. Gives the fault that prevents it, or 0. */
static HOT int borrow(char *frame, const codir_traveller *traveller, uint32_t home, struct loan **made)
{
    codir_span spans[traveller->sections + 1];
    struct block blocks[traveller->sections + 1];
    codir_trip trip = {frame, spans, home, 0};
    traveller->list(&trip);
    const uint32_t count = (uint32_t)(trip.next - spans), core = codir_core_of(spans);
    uint32_t size = offsetof(struct loan, output) + count * sizeof(struct rows);
    for (uint32_t i = 0; i < count; i++) {
        blocks[i].low = spans[i].start, blocks[i].high = end_of(spans + i);
        trip.lost |= blocks[i].high < blocks[i].low;
    }
    if (count > 1)
        join(spans, blocks, count);
    for (const struct block *block = blocks; block < blocks + count; block++)
        if (first_like(blocks, block) == block) {
            size += block->high - block->low + alignment_of(block) - 1;
            trip.lost |= block->high - block->low > 2 * CODIR_LARGEST_SECTION || size > 2 * CODIR_LARGEST_SECTION;
        }
    if (trip.lost)
        return FAULT_CANNOT_TRAVEL;
    struct loan *loan = *made = codir_new_loan(core, size);
    if (!loan)
        return *made = (void *)size, FAULT_HEAP_EXHAUSTED;

    struct rows *output = loan->output;
    uint32_t unused = (uintptr_t)(output + count);
    for (uint32_t i = 0; i < count; i++) {
        const codir_span *span = spans + i;
        struct block *block = blocks + i;
        const struct block *first = first_like(blocks, block);
        if (first == block) {
            unused += (block->low - unused) & (alignment_of(block) - 1);
            block->shift = unused - block->low, unused += block->high - block->low;
        }
        block->shift = first->shift;
        if (!i || span->pointer != span[-1].pointer)
            *(uint32_t *)(frame + span->pointer) += block->shift;
        if (span->access & CODIR_WRITES)
            *output++ = ROWS(span, block->shift);
        /* What the instance leaves unwritten goes home as zeros, and not as another's data. */
        for (uint32_t row = 0; span->access == CODIR_WRITES && row < span->rows; row++)
            clear(span->start + block->shift + row * span->stride, span->bytes);
    }
    loan->home = home, loan->outputs = (uint32_t)(output - loan->output);

    struct orders orders;
    begin(&orders, home);
    for (uint32_t i = 0; i < count; i++)
        if (spans[i].access & CODIR_READS)
            move(&orders, KIND_READ, &ROWS(spans + i, blocks[i].shift));
    if (submit(&orders) >= 0)
        return 0;
    codir_spend_loan(core, loan);
    return FAULT_CANNOT_TRAVEL;
}

HOT CODIR_TASK void codir_arrive(codir_frame *original, uintptr_t link)
{
    const uint32_t home = (link - 4) / 4 % MOST_BOARDS;
    codir_frame *frame = original;
    codir_task start;
    if (home == codir_board.number) {
        start = (codir_task)code_of(frame->codir_start);
    } else {
        frame = codir_allocate(0);
        order_one(home, KIND_READ, (uintptr_t)original, (uintptr_t)frame, codir_first_fetch);
        const codir_traveller *traveller = codir_travellers;
        for (; code_of((uintptr_t)codir_tasks[traveller->task]) != code_of(frame->codir_start); traveller++)
            if (!traveller->list)
                codir_fail(FAULT_BAD_ADDRESS, (long)original);
        if (traveller->arguments_end > codir_first_fetch)
            order_one(home, KIND_READ, (uintptr_t)original, (uintptr_t)frame, traveller->arguments_end);

        codir_slot *done = (void *)((char *)frame + traveller->done_offset);
        struct loan *loan = NULL;
        const int fault = codir_is_far(*done) ? FAULT_CANNOT_TRAVEL : borrow((char *)frame, traveller, home, &loan);
        if (fault && frame->codir_start & NOT_COUNTED_YET) {
            codir_board.blamed[codir_core_of(frame)] = traveller->task + 1;
            codir_fail(fault, (long)loan);
        }
        if (fault) { /* it may fail at home, or not */
            codir_place_frame(original, home, home);
            start = codir_forget;
        } else {
            const uintptr_t slot = WINDOWS | codir_core_of(frame) << CODIR_WINDOW_BITS | ((uintptr_t)loan - GLOBAL);
            codir_open_counter((void *)(slot + offsetof(struct loan, header)), &loan->done, pay_back, 1, 1);
            loan->done.index = (int)traveller->task, loan->header.codir_state = 0;
            loan->parent = *done, *done = codir_tagged(slot);
            order_one(home, KIND_RELEASE | ORDER_POSTED, (uintptr_t)original, 0, 0);
            start = codir_tasks[traveller->task];
            MARK(MARK_MOVE_FROM, home, original);
            MARK(MARK_MOVE_TO, codir_board.number, frame);
        }
    }
    if (!(frame->codir_start & NOT_COUNTED_YET))
        word_add(&codir_repeats[CURRENT_RUN], 1);
    codir_invoke(frame, start, 0);
    CODIR_LAST_OP(CODIR_OP_RETIRE, original, 0);
}
