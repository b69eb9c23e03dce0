/* A queue of tasks: an array that grows, with the newest entry at the top and the oldest at the bottom. */
#include "runtime.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 1024 };

static size_t length_of(const codir_worker *worker)
{
    return (size_t)(__atomic_load_n(&worker->top, __ATOMIC_ACQUIRE) - worker->bottom);
}

/* Makes room for `count` entries and a spare one, first by reusing what thieves have emptied. */
static void make_room(codir_worker *worker, size_t count)
{
    if (count < (size_t)(worker->end - worker->top))
        return;
    size_t length = length_of(worker), capacity = (size_t)(worker->end - worker->base);
    codir_head **base = worker->base;
    if (worker->bottom != base)
        memmove(base, worker->bottom, length * sizeof *base);
    if (length + count >= capacity / 2) {
        size_t more = capacity + count;
        codir_charge(FAULT_QUEUE_EXHAUSTED, more * sizeof *base);
        capacity += more;
        if (!(base = realloc(base, capacity * sizeof *base)))
            codir_refused(FAULT_QUEUE_EXHAUSTED, capacity * sizeof *base);
    }
    worker->base = base;
    worker->end = base + capacity;
    CODIR_POKE(worker->bottom, base);
    CODIR_POKE(worker->top, base + length);
    CODIR_POKE(worker->alarm, NULL);
}

void codir_open_queue(codir_worker *worker) { make_room(worker, FIRST_CAPACITY); }

bool codir_looks_empty(const codir_worker *worker)
{
    return CODIR_PEEK(worker->top) == CODIR_PEEK(worker->bottom) && !codir_has_offer(worker);
}

/* The alarm is the end of the array, or null if a worker has gone to sleep since it was last answered. */
CODIR_SLOW void codir_answer_alarm(void)
{
    codir_worker *self = &codir_self;
    if (self->top == self->end) {
        codir_lock(self);
        make_room(self, 0);
        codir_unlock(self);
    }
    if (codir_can_bias)
        CODIR_POKE(self->alarm, self->end);
    codir_wake_one();
}

void codir_append(codir_worker *worker, codir_head *const *entries, size_t count)
{
    make_room(worker, count);
    memcpy(worker->top, entries, count * sizeof *entries);
    CODIR_PUBLISH(worker->top, worker->top + count);
}

size_t codir_take_oldest(codir_worker *worker, codir_head **entries, size_t most)
{
    size_t length = length_of(worker);
    size_t count = length > SHORT_QUEUE ? length / STOLEN_SHARE : length > 0;
    if (count > most)
        count = most;
    memcpy(entries, worker->bottom, count * sizeof *entries);
    CODIR_POKE(worker->bottom, worker->bottom + count);
    return count;
}

codir_frame *codir_take_movable(codir_worker *worker)
{
    codir_head **bottom = worker->bottom;
    for (size_t older = 0, length = length_of(worker); older < length; older++) {
        codir_head *entry = bottom[older];
        if (codir_is_movable(entry)) {
            memmove(bottom + 1, bottom, older * sizeof *bottom);
            CODIR_POKE(worker->bottom, bottom + 1);
            return entry;
        }
    }
    return NULL;
}
