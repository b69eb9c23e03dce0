/* A run: its entry, the invokes that it exports, and how its end is recognised.
 *
 * Only its worker pushes to a queue, so an idle worker's queue is empty. A run is therefore over, one way or
 * the other, when no worker is active, the shelf is empty, and no export is out. One word counts all
 * three. A node's guest has no exports, and counts its deliveries in their place. */
#include "runtime.h"

#include <pthread.h>
#include <string.h>

#define ONE_EXPORT ((uint64_t)1 << 32)

static _Atomic uint64_t activity;
static uint64_t begun;
atomic_bool codir_is_guest;
static pthread_mutex_t lull = PTHREAD_MUTEX_INITIALIZER; /* keeps a guest quiet while its counts are read */
size_t codir_entry_bytes;

/* Invokes are counted as they start, which these never do here. */
static uint64_t accepted;

/* The host answers a stall by asking about it. Until then a further event would only fill the socket, and
 * block this process while the host waits for a reply. */
static atomic_bool stall_unread;

/* The entry's `done`. It never fires, so a second signal is left for codir_end to report as such. */
enum { ROOT_COUNT = CODIR_MAX_COUNT - 1 };
static codir_counter root = {.head = {.owner = CODIR_FIRST_KEY, .kind = CODIR_SLOT}};

static uint32_t local_part(uint64_t count) { return (uint32_t)count; }

bool codir_is_active(void) { return local_part(activity) > 0; }

bool codir_is_stalled(void)
{
    stall_unread = false;
    uint64_t count = activity;
    return count > 0 && local_part(count) == 0;
}

void codir_add_activity(size_t count) { activity += count; }

/* It fails once the count is zero, so that a late thief cannot end a run twice. */
bool codir_join_run(void)
{
    uint64_t count = activity;
    while (local_part(count) > 0)
        if (atomic_compare_exchange_weak(&activity, &count, count + 1))
            return true;
    return false;
}

static int count_returned(void) { return ROOT_COUNT - root.head.count; }

void codir_add_up(int64_t *tps, int64_t *codelets)
{
    *codelets = -(int64_t)codir_counted_early;
    *tps = (int64_t)accepted + *codelets;
    EACH_WORKER(index) {
        codir_worker *worker = codir_workers[index];
        *tps += (int64_t)(worker->bare_starts + worker->firing_starts);
        *codelets += (int64_t)(worker->firing_starts + worker->firings);
    }
}

static void make_ready_for_the_next(void)
{
    codir_counted_early = 0;
    EACH_WORKER(index) {
        codir_worker *worker = codir_workers[index];
        worker->bare_starts = worker->firing_starts = worker->firings = 0;
    }
    codir_reset_frames();
    /* The next run starts on another thread, and should not rely on a socket to order memory. Deliveries are
     * counted on from guest to guest, so that a late word from one cannot pass for the next one's. */
    activity += 0;
}

static void end_run(void)
{
    struct message event = {EVENT_FINISHED, {0, 0, (int64_t)(codir_nanoseconds() - begun)}};
    codir_flush_printed();
    if (count_returned()) {
        codir_add_up(event.words, event.words + 1);
        make_ready_for_the_next();
    } else {
        event.kind = EVENT_DEADLOCK;
    }
    codir_send_event(event, "", "");
}

/* Unless another delivery has begun meanwhile. */
static void fall_quiet(uint64_t count)
{
    struct message event = {EVENT_QUIET, {(int64_t)(count / ONE_EXPORT)}};
    pthread_mutex_lock(&lull);
    bool is_quiet = activity == count;
    if (is_quiet) {
        event.words[1] = count_returned();
        codir_add_up(event.words + 2, event.words + 3);
    }
    pthread_mutex_unlock(&lull);
    if (is_quiet) {
        codir_flush_printed();
        codir_send_event(event, "", "");
    }
}

void codir_drop_activity(size_t count)
{
    uint64_t left = activity -= count;
    if (local_part(left) > 0)
        return;
    if (codir_is_guest)
        fall_quiet(left);
    else if (left == 0)
        end_run();
    else if (!atomic_exchange(&stall_unread, true))
        codir_send_event((struct message){.kind = EVENT_STALLED}, "", "");
}

/* The main thread is active while it has tasks of its own, just as a worker is. It wakes a worker last,
 * because that worker may take its core, and a short run could not end while this thread was still active. */
void codir_hand_over(void)
{
    codir_shelve_all();
    codir_drop_activity(1);
    if (!codir_looks_empty(codir_workers[0]))
        codir_wake_one();
}

codir_slot codir_root(void) { return codir_counter_slot(&root); }

static void prepare(bool as_guest)
{
    codir_is_guest = as_guest;
    memset(codir_self.free_frames, 0, sizeof codir_self.free_frames);
    root.head.count = ROOT_COUNT;
    accepted = 0;
}

void codir_begin_guest(void) { prepare(true); }

void codir_begin_delivery(void)
{
    pthread_mutex_lock(&lull);
    activity += ONE_EXPORT + 1;
    pthread_mutex_unlock(&lull);
}

void codir_end_guest(void)
{
    pthread_mutex_lock(&lull);
    make_ready_for_the_next();
    pthread_mutex_unlock(&lull);
}

void codir_begin_run(
    int task, size_t frame_size, const char *arguments, size_t arguments_end, size_t done_offset)
{
    codir_add_activity(1);
    prepare(false);
    codir_entry_bytes = frame_size;

    codir_frame *frame = codir_allocate(frame_size);
    codir_slot done = codir_root();
    memcpy(frame + 1, arguments + sizeof *frame, arguments_end - sizeof *frame);
    memcpy((char *)frame + done_offset, &done, sizeof done);
    frame->task = codir_tasks[task];
    frame->count = CODIR_PINNED;
    begun = codir_nanoseconds();
    codir_append(&codir_self, &frame, 1);
    codir_hand_over();
}

codir_frame *codir_export(void)
{
    if (!codir_join_run())
        return NULL;
    codir_frame *frame = NULL;
    EACH_WORKER(index) {
        codir_worker *worker = codir_workers[index];
        if (codir_looks_empty(worker))
            continue;
        codir_lock(worker);
        if (!(frame = codir_take_movable(worker)))
            frame = codir_take_movable_offer(worker);
        codir_unlock(worker);
        if (frame) {
            /* On the shelf it had a count of its own. */
            activity += ONE_EXPORT - (index == 0);
            break;
        }
    }
    codir_hand_over();
    return frame;
}

void codir_accept(codir_frame *frame, size_t done_offset)
{
    codir_slot done;
    memcpy(&done, (char *)frame + done_offset, sizeof done);
    activity -= ONE_EXPORT - 1;
    accepted++;
    codir_recycle(frame, frame->size_class);
    codir_adopt(frame->size_class);
    codir_signal(done);
    codir_hand_over();
}

void codir_give_back(codir_frame *frame)
{
    activity -= ONE_EXPORT - 1;
    codir_append(&codir_self, &frame, 1);
    codir_hand_over();
}
