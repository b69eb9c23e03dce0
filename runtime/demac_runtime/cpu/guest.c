/* A run as a node's guest: its invokes come from the host and go back there, and it posts letters. */
#include "runtime.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MOST_FAR_SLOTS = 1 << 20, MOST_TAKEN = 256, LOOK_BEHIND = 4096 };

codir_place codir_own_place = {.nodes = 1};
bool codir_is_sharing;
int codir_mail_socket;

static codir_head *far_slots;
static size_t far_count;

const codir_place *codir_here(void) { return &codir_own_place; }

static void post_bytes(struct iovec *parts, size_t count)
{
    while (count > 0) {
        ssize_t sent = sendmsg(codir_mail_socket, &(struct msghdr){.msg_iov = parts, .msg_iovlen = count}, MSG_NOSIGNAL);
        if (sent < 0 && (errno == EFAULT || errno == EINVAL)) /* the second is a negative count */
            codir_fault(FAULT_BAD_ADDRESS, (int64_t)(uintptr_t)parts[count - 1].iov_base);
        if (sent < 0 && errno != EINTR)
            _exit(1);
        size_t left = sent > 0 ? (size_t)sent : 0;
        for (; count > 0 && left >= parts->iov_len; count--)
            left -= parts++->iov_len;
        if (count > 0)
            *parts = (struct iovec){(char *)parts->iov_base + left, parts->iov_len - left};
    }
}

void codir_post(const codir_letter *letter, const void *contents)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    struct iovec parts[] = {{(void *)letter, sizeof *letter}, {(void *)contents, (size_t)letter->bytes}};
    if (!codir_own_place.home) /* only a damaged ref can get here */
        codir_fault(FAULT_BAD_ADDRESS, (int64_t)letter->address);
    codir_flush_printed(); /* it comes before whatever the letter leads to */
    pthread_mutex_lock(&mutex);
    if (letter->kind == CODIR_MAIL_INVOKE && codir_watch_departure)
        codir_watch_departure(contents);
    post_bytes(parts, 2);
    pthread_mutex_unlock(&mutex);
}

/* A far slot is a real one that no worker owns, so the inlined paths need no test for it. */
void *codir_open_far_slots(size_t count)
{
    size_t bytes = MOST_FAR_SLOTS * sizeof *far_slots;
    if (!far_slots)
        far_slots = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (far_slots == MAP_FAILED)
        codir_refused(FAULT_FRAMES_EXHAUSTED, bytes);
    for (; far_count < count && far_count < MOST_FAR_SLOTS; far_count++)
        far_slots[far_count] = (codir_head){.owner = CODIR_FAR, .kind = CODIR_SLOT};
    return far_slots;
}

void codir_change_far(codir_counter *slot, enum change how, int amount)
{
    if (slot->head.kind != CODIR_SLOT || slot->head.owner != CODIR_FAR)
        codir_fault(FAULT_BAD_SLOT, (int64_t)(uintptr_t)slot);
    codir_leave();
    unsigned kind = how == SIGNAL_ONCE ? CODIR_MAIL_SIGNAL : CODIR_MAIL_EXPECT;
    codir_post(&(codir_letter){kind, amount, (uintptr_t)slot, 0, 0}, NULL);
}

/* Without this, a worker would start each member's invoke before it made the next, and leave nothing to steal. */
CODIR_SLOW void codir_shelve_newest(void)
{
    codir_lock(&codir_self);
    bool found = codir_self.top != codir_self.bottom && codir_is_movable(codir_self.top[-1]);
    codir_head *entry = found ? codir_pop() : NULL;
    codir_unlock(&codir_self);
    if (!entry)
        return;
    codir_add_activity(1);
    codir_lock(codir_workers[0]);
    codir_append(codir_workers[0], &entry, 1);
    codir_unlock(codir_workers[0]);
    codir_wake_one();
}

/* What is being taken: the oldest wanted invoke, and up to half of its siblings. */
struct haul {
    const struct wanted *table, *kind;
    size_t kinds, most, count;
    codir_slot done;
    codir_frame *frames[MOST_TAKEN];
};

static bool belongs(struct haul *haul, codir_task task, const void *frame)
{
    codir_slot done;
    const struct wanted *kind = haul->kind;
    for (size_t index = 0; !kind && index < haul->kinds; index++)
        if (codir_tasks[haul->table[index].task] == task)
            kind = haul->table + index;
    if (!kind || codir_tasks[kind->task] != task)
        return false;
    memcpy(&done, (const char *)frame + kind->done_offset, sizeof done);
    if (haul->kind)
        return done == haul->done;
    haul->kind = kind;
    haul->done = done;
    return true;
}

static void take_queued(struct haul *haul, codir_worker *worker)
{
    codir_head **bottom = worker->bottom, **top = __atomic_load_n(&worker->top, __ATOMIC_ACQUIRE), **at = bottom;
    size_t found = 0;
    for (; at < top && at < bottom + LOOK_BEHIND && found < 2 * haul->most; at++)
        found += codir_is_movable(*at) && belongs(haul, (*at)->task, *at);
    for (at = bottom; haul->count < (found + 1) / 2; at++) {
        if (codir_is_movable(*at) && belongs(haul, (*at)->task, *at)) {
            haul->frames[haul->count++] = *at;
            *at = NULL;
        }
    }
    for (codir_head **kept = at; at > bottom;)
        if (*--at)
            *--kept = *at;
    CODIR_POKE(worker->bottom, bottom + haul->count);
}

/* Offers leave from the old end only, so any that lie before the wanted one go to the shelf. */
static void take_offered(struct haul *haul, codir_worker *worker)
{
    size_t skipped = 0, found = 0;
    const codir_callee *callee;
    for (const codir_offer *offer = worker->oldest; (callee = codir_callee_of(offer)); offer++) {
        for (size_t index = 0; index < haul->kinds; index++)
            found += codir_tasks[haul->table[index].task] == callee->start;
        if (found)
            break;
        skipped++;
    }
    for (size_t wanted = found; haul->count < wanted;) {
        codir_frame *frame;
        if (!codir_take_offers(worker, &frame, 1))
            return;
        if (codir_is_movable(frame) && belongs(haul, frame->task, frame)) {
            haul->frames[haul->count++] = frame;
        } else {
            codir_append(&codir_self, &frame, 1);
            if (skipped-- == 0)
                return;
        }
        if (haul->count == 1 && wanted == 1)
            wanted = (codir_count_siblings(worker, frame, (size_t)haul->kind->done_offset, 2 * haul->most - 1) + 2) / 2;
    }
}

size_t codir_take_invokes(const struct wanted *table, size_t kinds, size_t most, const struct wanted **kind,
    void (*keep)(codir_frame *, const struct wanted *, size_t place))
{
    static unsigned turn;
    struct haul haul = {table, NULL, kinds, most < MOST_TAKEN ? most : MOST_TAKEN, 0, NULL, {0}};
    if (!codir_join_run())
        return 0;
    turn++;
    EACH_WORKER(index) {
        codir_worker *worker = codir_workers[index ? 1 + ((unsigned)index + turn) % (unsigned)(count_ - 1) : 0];
        if (haul.count || codir_looks_empty(worker))
            continue;
        codir_lock(worker);
        take_queued(&haul, worker);
        if (!haul.count)
            take_offered(&haul, worker);
        codir_unlock(worker);
        if (index == 0) /* on the shelf, each had a count of its own */
            codir_drop_activity(haul.count);
    }
    for (size_t place = 0; place < haul.count; place++) {
        codir_frame *frame = haul.frames[place];
        keep(frame, haul.kind, place);
        codir_recycle(frame, frame->size_class);
        codir_adopt(frame->size_class);
    }
    *kind = haul.kind;
    codir_hand_over();
    return haul.count;
}
