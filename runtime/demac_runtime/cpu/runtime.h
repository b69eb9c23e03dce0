/* What the files of the runtime share. Symbols start with codir_, to stay clear of the user's libraries. */
#ifndef CODIR_RUNTIME_H
#define CODIR_RUNTIME_H

#define _GNU_SOURCE
#include <codir_abi.h>

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "protocol.h"

_Static_assert(sizeof(codir_head) == sizeof(void *) + 8, "a head has no padding");
_Static_assert(__atomic_always_lock_free(sizeof(uint64_t), 0), "a run's activity is one atomic word");
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "codir_claim puts the owner in a tag's low half");
_Static_assert(offsetof(codir_worker, locked) == CODIR_CACHE_LINE, "a task touches one line of its worker");
_Static_assert(offsetof(codir_member, frame) == offsetof(codir_counter, frame), "a member is a counter");
_Static_assert(CODIR_BUSY == 4 * CODIR_MAX_COUNT, "codir_count_expect reads the two bits below CODIR_BUSY");
_Static_assert(CODIR_FINE_LIMIT / 16 + 31 - CODIR_FINE_BITS < CODIR_SIZE_CLASSES, "a 2 GB frame has a class");

enum { MAX_WORKERS = 256, KB = 1 << 10, MB = 1 << 20 };

#define EACH_WORKER(index) for (int index = 0, count_ = codir_worker_count; index < count_; index++)

static inline void relax(void)
{
#if defined __x86_64__
    __builtin_ia32_pause();
#else
    __asm__ volatile("yield");
#endif
}

/* service.c: the main thread, which answers the host */
extern int codir_core_count;
extern bool codir_exports_kernels;
extern uint64_t codir_memory_limit, codir_seed;
bool codir_is_argument(uintptr_t address);
void codir_send_event(struct message event, const char *first, const char *second);
void codir_reply(struct message reply);
bool codir_transfer(bool to_host, void *memory, int64_t bytes, int64_t offset);
bool codir_transfer_rows(bool to_host, const struct region *region, int64_t offset);
void *codir_fetch(int64_t bytes);

/* Where pointers have 32 bits, a word wraps as the program's own arithmetic would, and has no sign. */
static inline void *as_pointer(int64_t word) { return (void *)(uintptr_t)word; }
static inline int64_t as_word(const void *address) { return (int64_t)(uintptr_t)address; }

/* lodging.c: the requests that only a guest gets */
extern char codir_handed_in[MOST_HANDED_IN];
void codir_answer_guest(enum request kind, const int64_t *words);

/* run.c: a run from its entry's invoke to its end */
void codir_begin_run(
    int task, size_t frame_size, const char *arguments, size_t arguments_end, size_t done_offset);
extern size_t codir_entry_bytes;
extern atomic_bool codir_is_guest;
__attribute__((weak)) void codir_map_records(int file); /* only a traced program has these three */
__attribute__((weak)) void codir_watch_arrival(const codir_frame *frame);
__attribute__((weak)) void codir_watch_departure(const void *frame);
void codir_add_activity(size_t count);
bool codir_join_run(void);
void codir_drop_activity(size_t count);
bool codir_is_active(void);
bool codir_is_stalled(void);
void codir_add_up(int64_t *tps, int64_t *codelets);
codir_frame *codir_export(void);
void codir_accept(codir_frame *frame, size_t done_offset);
void codir_give_back(codir_frame *frame);
void codir_hand_over(void);
codir_slot codir_root(void);
void codir_begin_guest(void);
void codir_begin_delivery(void);
void codir_end_guest(void);

/* guest.c. `keep` is shown each frame that is taken, before it is recycled. */
extern codir_place codir_own_place;
extern int codir_mail_socket;
void *codir_open_far_slots(size_t count);
size_t codir_take_invokes(const struct wanted *table, size_t kinds, size_t most, const struct wanted **kind,
    void (*keep)(codir_frame *, const struct wanted *, size_t place));

static inline bool codir_is_movable(const codir_head *entry)
{
    return entry->kind == CODIR_FRAME && entry->count == CODIR_MOVABLE;
}

/* workers.c: the threads. Entry 0 is the shelf, a queue with no thread for tasks that no worker holds. */
extern codir_worker *codir_workers[1 + MAX_WORKERS];
extern atomic_int codir_worker_count;
void codir_open_shelf(void);
void codir_share(int workers);
bool codir_is_benched(void);
void codir_wake_one(void);
void codir_shelve_all(void);

/* bias.c: each worker's lock */
extern bool codir_can_bias;
void codir_prepare_bias(void);
void codir_fence_all(void);
void codir_lock(codir_worker *worker);
void codir_unlock(codir_worker *worker);
void codir_give_up_bias(void);
void codir_interrupt(codir_worker *worker);

/* MADV_POPULATE_WRITE. Before Linux 5.14 it fails, and pages are mapped as they are touched. */
enum { POPULATE_WRITE = 23 };

/* A short queue is a recursion, whose oldest task is worth all the rest. A long one is a flat loop, where
 * single steals would cost more than the tasks, so a thief takes one in so many. */
enum { SHORT_QUEUE = 64, STOLEN_SHARE = 8 };

/* queue.c. All but the first two need the queue's lock. */
void codir_open_queue(codir_worker *worker);
bool codir_looks_empty(const codir_worker *worker);
void codir_append(codir_worker *worker, codir_head *const *entries, size_t count);
size_t codir_take_oldest(codir_worker *worker, codir_head **entries, size_t most);
codir_frame *codir_take_movable(codir_worker *worker);

/* nesting.c. An invoke that its caller has counted, and that gets a start task too, is counted early. The
 * functions that take offers need the owner's lock. */
extern _Atomic uint64_t codir_counted_early;
void codir_open_offers(codir_worker *worker);
const codir_callee *codir_callee_of(const codir_offer *offer);
bool codir_has_offer(const codir_worker *worker);
size_t codir_count_siblings(const codir_worker *worker, const codir_frame *frame, size_t done_offset, size_t most);
size_t codir_take_offers(codir_worker *worker, codir_head **entries, size_t most);
codir_frame *codir_take_movable_offer(codir_worker *worker);

/* slots.c and shared.c */
enum change { SIGNAL_ONCE, EXPECT_MORE, REARM };
void codir_change_shared(codir_counter *slot, enum change how, int amount);
void codir_change_far(codir_counter *slot, enum change how, int amount); /* or else it is a bad one */
void codir_return_holds(void); /* before a worker stops being active */
int codir_end_shared(codir_frame *frame, bool gave_done);

static inline bool codir_change(codir_counter *slot, enum change how, int amount)
{
    if (how == SIGNAL_ONCE)
        return codir_count_signal(slot);
    return how == REARM ? codir_count_rearm(slot, amount) : codir_count_expect(slot, amount);
}

/* frames.c */
void codir_charge(enum fault purpose, size_t bytes);
void codir_adopt(int size_class);
void codir_reset_frames(void);
void codir_each_live_frame(void (*visit)(codir_frame *, void *), void *context);

/* waiting.c */
void codir_count_waiting(struct waiting *rows, size_t count);

/* faults.c */
extern codir_task codir_host_task; /* which host code's faults are blamed on, whichever thread has them */
void codir_catch_faults(void);
void codir_watch_thread(const char *stack_guard, size_t guard_size, size_t stack_size);
bool codir_is_on_stack(uintptr_t address);
_Noreturn void codir_report(struct message event, const char *first, const char *second);
int codir_task_index(codir_task task);
void codir_flush_printed(void);
_Noreturn void codir_fault(enum fault fault, int64_t detail);
_Noreturn void codir_exhausted(enum fault purpose, uint64_t needed, uint64_t available);
_Noreturn void codir_refused(enum fault purpose, uint64_t bytes);

#endif
