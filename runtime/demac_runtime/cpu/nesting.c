/* What nested procedures do when they cannot stay nested: their offers become queued invokes, and their rungs
 * become ordinary frames. */
#include "runtime.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_RUNGS = 64,
    /* What a free rung's slot holds, so that the signals of stolen invokes cannot enable it. */
    HELD = 1 << 30,
};

_Atomic uint64_t codir_counted_early;

void codir_open_offers(codir_worker *worker)
{
    /* A thief looks that far past the last. */
    size_t bytes = (CODIR_MOST_OFFERS + SHORT_QUEUE + STOLEN_SHARE + 1) * sizeof(codir_offer);
    char *memory = calloc(1, bytes);
    if (!memory)
        codir_refused(FAULT_QUEUE_EXHAUSTED, bytes);
    worker->offers = worker->oldest = (codir_offer *)(memory + -(uintptr_t)memory % sizeof(codir_offer));
    worker->fence = UINTPTR_MAX;
}

const codir_callee *codir_callee_of(const codir_offer *offer)
{
    return __atomic_load_n(&offer->callee, __ATOMIC_ACQUIRE);
}

bool codir_has_offer(const codir_worker *worker) { return codir_callee_of(CODIR_PEEK(worker->oldest)); }

static codir_frame *copy_of(const codir_callee *callee, const void *source)
{
    codir_frame *frame = codir_allocate(callee->frame_bytes);
    size_t first = callee->done_offset;
    memcpy((char *)frame + first, (const char *)source + first, callee->arguments_end - first);
    frame->task = callee->start;
    frame->count = callee->movable ? CODIR_MOVABLE : CODIR_PINNED;
    return frame;
}

/* The owner may be taking the same offer back, but it then waits for the lock before it uses the place. */
static codir_frame *take_offer(codir_worker *worker)
{
    codir_offer *offer = worker->oldest;
    const codir_callee *callee = codir_callee_of(offer);
    if (!callee)
        return NULL;
    codir_frame *frame = copy_of(callee, offer);
    CODIR_POKE(worker->oldest, offer + 1);
    CODIR_POKE(offer->callee, NULL);
    return frame;
}

size_t codir_take_offers(codir_worker *worker, codir_head **entries, size_t most)
{
    size_t wanted = 1, count = 0;
    const codir_offer *ahead = worker->oldest + SHORT_QUEUE;
    for (; wanted < most && codir_callee_of(ahead); ahead += STOLEN_SHARE)
        wanted++;
    while (count < wanted && (entries[count] = take_offer(worker)))
        count++;
    codir_counted_early += count;
    return count;
}

codir_frame *codir_take_movable_offer(codir_worker *worker)
{
    const codir_callee *callee;
    for (const codir_offer *offer = worker->oldest; (callee = codir_callee_of(offer)) && !callee->movable;)
        offer++;
    for (codir_frame *frame; callee && (frame = take_offer(worker));) {
        codir_counted_early++;
        if (frame->count == CODIR_MOVABLE)
            return frame;
        codir_append(&codir_self, &frame, 1);
    }
    return NULL;
}

/* How many of the oldest offers, up to `most`, are for the same procedure and `done` as a frame. An offer that
 * its owner takes back stays as it is until the owner has the lock. */
size_t codir_count_siblings(const codir_worker *worker, const codir_frame *frame, size_t done_offset, size_t most)
{
    size_t count = 0;
    const codir_callee *callee;
    for (const codir_offer *offer = worker->oldest; count < most && (callee = codir_callee_of(offer)); offer++, count++)
        if (callee->start != frame->task
            || memcmp((const char *)offer + done_offset, (const char *)frame + done_offset, sizeof(codir_slot)))
            break;
    return count;
}

/* Queues this worker's offers, oldest first, so that whatever it queues next is newer. It needs the lock. */
static void withdraw(codir_offer *next)
{
    uint64_t count = 0;
    for (codir_frame *frame; (frame = take_offer(&codir_self)); count++)
        codir_append(&codir_self, &frame, 1);
    CODIR_POKE(codir_self.oldest, next);
    if (count)
        codir_counted_early += count;
}

/* A worker on its way to sleep may have missed what was moving from the offers to the queue. */
static void unlock_and_wake(void)
{
    codir_unlock(&codir_self);
    atomic_signal_fence(memory_order_seq_cst);
    if (!CODIR_PEEK(codir_self.alarm))
        codir_answer_alarm();
}

static void withdraw_all(codir_offer *next)
{
    codir_lock(&codir_self);
    withdraw(next);
    unlock_and_wake();
}

CODIR_SLOW void codir_answer_offer(codir_offer *base, codir_offer *top)
{
    codir_offer *end = codir_self.offers + CODIR_MOST_OFFERS;
    if (codir_can_bias)
        CODIR_POKE(codir_self.offer_alarm, end);
    if (top == end)
        withdraw_all(base);
    codir_wake_one();
}

CODIR_SLOW void codir_refuse_nesting(void)
{
    withdraw_all(codir_self.offers);
    codir_counted_early++;
}

/* A worker that has lost its place offers the invoke again, and unwinds. */
CODIR_SLOW bool codir_reclaim_slowly(codir_offer *offer, const codir_callee *callee)
{
    codir_lock(&codir_self);
    bool is_ours = offer >= codir_self.oldest, leaves = is_ours && codir_is_benched();
    if (leaves)
        CODIR_POKE(offer->callee, callee);
    codir_unlock(&codir_self);
    return is_ours && !leaves;
}

static codir_frame *new_rung(codir_frame *inner)
{
    codir_rung *rung = codir_allocate(codir_rung_bytes);
    codir_open_frame(&rung->header, codir_rung_bytes);
    codir_open_counter(&rung->header, &rung->join, NULL, HELD, true);
    rung->header.next_free = inner;
    return &rung->header;
}

CODIR_SLOW bool codir_extend_ladder(codir_frame *outer)
{
    if (codir_self.rungs == MOST_RUNGS)
        return false;
    codir_self.rungs++;
    outer->next_free = new_rung(NULL);
    return true;
}

void codir_suspend(codir_frame *outer, codir_task start, codir_task join, int reset, int missing, bool gave_done)
{
    codir_rung *rung = (codir_rung *)outer->next_free;
    outer->next_free = new_rung(rung->header.next_free);
    rung->header.task = start;
    rung->join.head.task = join;

    codir_lock(&codir_self);
    withdraw(codir_self.offers);
    rung->join.head.repeats = reset != 0;
    bool enabled = false;
    if (missing == CODIR_SPENT)
        rung->join.head.count = reset;
    else if ((rung->join.head.count += missing - HELD) == 0)
        enabled = codir_enable(&rung->join, reset ? CODIR_BUSY : 0);
    int holds = codir_count_end(&rung->header, gave_done);
    unlock_and_wake();
    if (enabled)
        codir_push(&rung->join.head);
    if (holds == 0)
        codir_recycle(&rung->header, rung->header.size_class);
}

/* An instance with no join that never gave `done` gets a frame, for the report of the deadlock. */
void codir_strand(const codir_callee *callee, const void *frame)
{
    withdraw_all(codir_self.offers);
    codir_claim(copy_of(callee, frame), CODIR_DONE_HOLD, CODIR_FRAME, codir_size_class(callee->frame_bytes));
}
