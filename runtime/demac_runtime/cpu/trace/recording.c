/* The primitives of a traced run: the ordinary ones, each with a record of when it happened. */
#include "../runtime.h"

#include <codir_watched.h>
#include <sys/mman.h>
#include <unistd.h>

/* Keep in step with demac_runtime/trace.py. A worker takes a chunk at a time, and an unused record is zeros. */
enum kind { START = 1, FIRING, INVOKE, SIGNAL, END, CAPPED, MOVE_FROM = 8, MOVE_TO };
enum { CHUNK = 64, MOST_RECORDS = 400000 / CHUNK * CHUNK };

static struct record {
    uint64_t time, address, frame;
    int32_t task;
    uint16_t core, kind;
} *records;

static _Atomic size_t taken;
static atomic_bool is_capped;
static __thread struct record *next, *chunk_end;
static __thread bool is_start;

const unsigned codir_rung_bytes = 0;

/* The host reads the file however the process ends. No task is charged for one of its page faults. */
void codir_map_records(int file)
{
    size_t bytes = (MOST_RECORDS + 1) * sizeof *records;
    records = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (records == MAP_FAILED || ftruncate(file, (off_t)bytes))
        codir_refused(FAULT_HEAP_EXHAUSTED, bytes);
    for (size_t index = 0; index <= MOST_RECORDS; index += CHUNK)
        records[index].kind = 0;
}

/* The kind comes last, so that a process that is killed leaves no half of a record. */
static void keep(struct record *place, struct record record, enum kind kind)
{
    *place = record;
    __atomic_store_n(&place->kind, kind, __ATOMIC_RELEASE);
}

static void note(enum kind kind, const void *address, const void *frame)
{
    if (atomic_load_explicit(&is_capped, memory_order_relaxed))
        return;
    if (next == chunk_end) {
        size_t first = atomic_fetch_add(&taken, CHUNK);
        if (first >= MOST_RECORDS) {
            /* The time is read first, so that every earlier record of another worker is kept. */
            struct record cap = {.time = codir_nanoseconds()};
            if (!atomic_exchange(&is_capped, true))
                keep(records + MOST_RECORDS, cap, CAPPED);
            return;
        }
        next = records + first;
        chunk_end = next + CHUNK;
    }
    int task = kind <= FIRING ? codir_task_index(codir_self.running) : 0;
    uint16_t core = (uint16_t)(codir_self.name - CODIR_FIRST_KEY - 1);
    keep(next++, (struct record){codir_nanoseconds(), (uintptr_t)address, (uintptr_t)frame, task, core, 0}, kind);
}

void codir_watch_begin(void *argument, bool starts)
{
    is_start = starts;
    note(starts ? START : FIRING, argument, starts ? argument : ((codir_counter *)argument)->frame);
}

void *codir_watch_allocate(size_t size) { return codir_allocate(size); }
void *codir_watch_extend(size_t size) { return codir_extend(size); }
void codir_watch_open_frame(codir_frame *frame, size_t size) { codir_open_frame(frame, size); }
void codir_watch_expect(codir_slot slot, int count) { codir_expect(slot, count); }
void codir_watch_rearm(codir_slot slot, int reset) { codir_rearm_slowly(codir_slot_counter(slot), reset); }

void codir_watch_open(codir_frame *frame, codir_counter *counter, codir_task fire, int count, bool once)
{
    codir_open_counter(frame, counter, fire, count, once);
}

void codir_watch_invoke(codir_frame *frame, codir_task start, bool movable)
{
    note(INVOKE, frame, NULL);
    codir_invoke(frame, start, movable);
}

/* The host pairs these off, by their order, with the other node's. */
void codir_watch_arrival(const codir_frame *frame) { note(MOVE_TO, frame, NULL); }

void codir_watch_departure(const void *frame)
{
    note(INVOKE, frame, NULL);
    note(MOVE_FROM, frame, NULL);
}

void codir_watch_signal(codir_slot slot)
{
    note(SIGNAL, slot, NULL);
    codir_signal(slot);
}

void codir_watch_end(codir_frame *frame, bool gave_done, int flags)
{
    note(END, NULL, NULL);
    codir_count_task(is_start, flags);
    codir_end_slowly(frame, gave_done, flags & CODIR_EXTENDED);
}

void codir_watch_discard(codir_frame *frame)
{
    note(END, NULL, NULL);
    codir_count_task(true, CODIR_FIRED);
    codir_recycle(frame, frame->size_class);
}
