/* The layouts and the per-worker state that inlined code shares with the runtime. See docs/cpu.md. */
#ifndef CODIR_WORKER_H
#define CODIR_WORKER_H

#define CODIR_INLINE static inline __attribute__((always_inline, unused))
#define CODIR_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define CODIR_PEEK(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define CODIR_POKE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELAXED)
#define CODIR_PUBLISH(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)

/* A slow path saves its own registers, so that a task need not spill around a call that it rarely makes. */
#if defined __clang__ && (defined __x86_64__ || defined __aarch64__)
#define CODIR_SLOW __attribute__((preserve_most))
#else
#define CODIR_SLOW
#endif

enum codir_kind { CODIR_FRAME = 0xA1, CODIR_SLOT };

/* Frames and slots start alike, so a queue entry is one pointer: the argument of the task that it holds. */
typedef struct codir_head {
    union {
        codir_task task;
        struct codir_head *next_free;
    };
    /* In a slot, the signals it lacks. In an open frame, its holds: it is released when none is left. In a
     * queued invoke, CODIR_MOVABLE or CODIR_PINNED. */
    int count;
    union {
        /* Written whole, because a store of less than a word is slower. */
        unsigned tag;
        struct {
            unsigned short owner; /* the name of the worker whose lock guards `count`, CODIR_SHARED or CODIR_FAR */
            unsigned char kind;
            union {
                unsigned char size_class; /* of a frame's memory; it never changes */
                unsigned char repeats;    /* of a slot: its reset is not 0 */
            };
        };
    };
} codir_head;

typedef codir_head codir_frame;

typedef struct {
    codir_head head;
    codir_frame *frame;
} codir_counter;

typedef struct {
    union {
        codir_counter counter;
        struct {
            codir_head head;
            codir_frame *frame;
        };
    };
    int index;
} codir_member;

enum { CODIR_MOVABLE = 0, CODIR_PINNED = -1 };

enum {
    CODIR_DONE_HOLD = 1, /* until `done` is given */
    CODIR_TASK_HOLD = 2, /* for each task that is enabled or running */
};

/* While a repeating codelet is enabled or running, its count is raised by this much, so that signals cannot
 * enable it again. One that fires once stays at zero, where a signal is an overrun. */
enum { CODIR_BUSY_SHIFT = 30, CODIR_BUSY = 1 << CODIR_BUSY_SHIFT };

/* Frame sizes go up in steps of 16 bytes to CODIR_FINE_LIMIT, and in powers of two from there. */
enum { CODIR_FINE_BITS = 10, CODIR_FINE_LIMIT = 1 << CODIR_FINE_BITS, CODIR_SIZE_CLASSES = 96 };

enum { CODIR_CACHE_LINE = 64 };
enum { CODIR_FIRST_KEY = 0xC000, CODIR_NO_KEY = 0xBFFF, CODIR_SHARED = 0xBFFE, CODIR_FAR = 0xBFFD };

/* How to make a frame for an invoke of a procedure that nests. */
typedef struct {
    codir_task start;
    unsigned frame_bytes, done_offset, arguments_end;
    _Bool movable;
} codir_callee;

/* An invoke that has no frame yet. Its `done` and its arguments lie where a frame would have them. */
typedef struct {
    _Alignas(2 * CODIR_CACHE_LINE) const codir_callee *callee; /* null unless it is on offer */
} codir_offer;

enum { CODIR_MOST_OFFERS = 1024 };

typedef struct {
    /* What every task touches fills one cache line. */
    _Alignas(CODIR_CACHE_LINE) unsigned key; /* `name` while the lock is biased, or else CODIR_NO_KEY */
    unsigned inside;
    codir_head **top, **bottom; /* only this worker pushes; taking from either end needs the lock */
    codir_head **alarm;         /* a push that gets this far takes the slow path */
    codir_task running;
    /* Each task adds to one count, from which a run's `tps` and `codelets` follow. */
    unsigned long long bare_starts, firing_starts, firings;

    /* What visitors write (bias.c), and the bounds of the queue's array (queue.c). */
    _Alignas(CODIR_CACHE_LINE) unsigned locked;
    unsigned unbiased, calm;
    codir_head **base, **end;
    codir_offer *oldest; /* the offers below it have been taken */

    /* Nesting (nesting.c). */
    _Alignas(CODIR_CACHE_LINE) __UINTPTR_TYPE__ fence; /* `oldest` while the lock is biased, or else above all */
    codir_offer *offers, *offer_alarm;
    char *stack_mark;
    codir_frame ladder; /* its `next_free` is the outermost rung */
    int rungs;
    codir_head *successor; /* runs next, though it is in no queue (shared.c) */

    /* `name` is a long so that no store to a count or a tag can force it to be read again. */
    _Alignas(CODIR_CACHE_LINE) unsigned long name;
    codir_frame *free_frames[CODIR_SIZE_CLASSES];
} codir_worker;

extern __thread codir_worker codir_self __attribute__((tls_model("local-exec")));

CODIR_SLOW void codir_refill(int size_class);
CODIR_SLOW void codir_answer_alarm(void);
CODIR_SLOW void codir_signal_slowly(codir_counter *slot);
CODIR_SLOW void codir_expect_slowly(codir_counter *slot, int count);
CODIR_SLOW void codir_rearm_slowly(codir_counter *slot, int reset);
CODIR_SLOW void codir_free_extension(codir_frame *frame);
void codir_signal_and_end(codir_counter *slot, codir_frame *frame);
void codir_end_slowly(codir_frame *frame, _Bool gave_done, _Bool extended);
__attribute__((noreturn, cold)) void codir_overrun(codir_counter *slot);
__attribute__((noreturn, cold)) void codir_fail(enum codir_failure failure, long detail);

/* Takes this worker's own lock, if the key that it returns is not CODIR_NO_KEY. The fence that belongs
 * between the store and the load is supplied by whoever revokes the bias. */
CODIR_INLINE unsigned codir_enter(void)
{
    CODIR_POKE(codir_self.inside, 1);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    unsigned key = CODIR_PEEK(codir_self.key);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return key;
}

CODIR_INLINE void codir_leave(void) { CODIR_PUBLISH(codir_self.inside, 0); }

/* No lock may be held. There is always room for one entry, so the alarm can be read last: a worker on its
 * way to sleep either sees the entry or has its alarm seen. */
CODIR_INLINE void codir_push(codir_head *entry)
{
    codir_head **top = codir_self.top;
    *top++ = entry;
    CODIR_PUBLISH(codir_self.top, top);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (CODIR_UNLIKELY(top >= CODIR_PEEK(codir_self.alarm)))
        codir_answer_alarm();
}

CODIR_INLINE void codir_recycle(codir_frame *frame, int size_class)
{
    codir_frame **list = &codir_self.free_frames[size_class];
    frame->next_free = *list;
    *list = frame;
}

CODIR_INLINE void codir_release(codir_frame *frame, int size_class, _Bool extended)
{
    if (extended)
        codir_free_extension(frame);
    codir_recycle(frame, size_class);
}

/* The rest need the owner's lock. Those that return a truth value say whether the codelet is now enabled. */

CODIR_INLINE _Bool codir_enable(codir_counter *slot, int count)
{
    codir_frame *frame = slot->frame;
    if (CODIR_UNLIKELY(frame->count == 0))
        codir_overrun(slot);
    frame->count += CODIR_TASK_HOLD;
    slot->head.count = count;
    return 1;
}

CODIR_INLINE _Bool codir_count_signal(codir_counter *slot)
{
    int count = slot->head.count;
    if (count != 1) {
        if (CODIR_UNLIKELY(count < 1))
            codir_overrun(slot);
        slot->head.count = count - 1;
        return 0;
    }
    return codir_enable(slot, slot->head.repeats << CODIR_BUSY_SHIFT);
}

CODIR_INLINE _Bool codir_count_expect(codir_counter *slot, int change)
{
    if (CODIR_UNLIKELY(slot->head.count <= 0))
        codir_overrun(slot);
    int count = slot->head.count += change;
    if (count <= 0)
        return codir_enable(slot, slot->head.repeats ? count + CODIR_BUSY : 0);
    /* Busy or not, a count that has just passed the limit has these two bits so. */
    if (CODIR_UNLIKELY((count & 3 * CODIR_MAX_COUNT) == CODIR_MAX_COUNT))
        codir_fail(CODIR_BAD_COUNT, change);
    return 0;
}

CODIR_INLINE _Bool codir_count_rearm(codir_counter *slot, int reset)
{
    int count = slot->head.count += reset - CODIR_BUSY;
    if (count > 0)
        return 0;
    return codir_enable(slot, (count < -CODIR_MAX_COUNT ? -CODIR_MAX_COUNT : count) + CODIR_BUSY);
}

/* Drops a task's holds, and returns how many are left. */
CODIR_INLINE int codir_count_end(codir_frame *frame, _Bool gave_done)
{
    if (CODIR_UNLIKELY(gave_done && !(frame->count & CODIR_DONE_HOLD)))
        codir_fail(CODIR_DONE_TWICE, 0);
    return frame->count -= CODIR_TASK_HOLD + gave_done * CODIR_DONE_HOLD;
}

/* The newest entry of this worker's queue, or null. */
CODIR_INLINE codir_head *codir_pop(void)
{
    codir_head **top = codir_self.top;
    if (CODIR_UNLIKELY(top == codir_self.bottom))
        return 0;
    CODIR_POKE(codir_self.top, --top);
    if (!*top)
        __builtin_unreachable();
    return *top;
}

#endif
