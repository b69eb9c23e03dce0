/* Frames come from the core's own scratchpad, then from the others', and then from global memory.
 *
 * A freed frame goes back to the core that its address names. So a core takes a fresh one only when all that it
 * has are live, and that is what raises its peak. */
#include "scheduler.h"

/* Copying more than this would cost more than it is likely to save. */
enum { MOST_BYTES_MOVED = 128 };

static bool is_in_scratchpad(const codir_frame *frame) { return WINDOW_OFFSET(frame) > WINDOW_OFFSET(codir_self); }

static codir_frame *in_own_window(uint32_t offset)
{
    return (void *)((uintptr_t)codir_self - WINDOW_OFFSET(codir_self) + offset);
}

/* Memory starts as rubbish, which a deadlock report would take for a live frame. */
static codir_frame *first_use(codir_frame *frame)
{
    codir_note(CODIR_NOTE_FRAME);
    frame->holds = 0;
    return frame;
}

/* An unused cell of a scratchpad, from below the offset `end`. */
static codir_frame *take_cell(codir_worker *worker, uint32_t end)
{
    char *limit = (char *)worker + end;
    if (worker == codir_self && PEEK(worker->fresh) == limit)
        return NULL;
    codir_lock(worker);
    char *cell = worker->fresh;
    if (cell < limit)
        worker->fresh = cell + codir_machine.cell;
    unlock(worker);
    return cell < limit ? first_use((codir_frame *)cell) : NULL;
}

/* A core lends until half of its cells have been used, and keeps the rest for its own tasks. */
static codir_frame *borrow_cell(void)
{
    for (; codir_self->lenders; codir_self->lenders--) {
        unsigned core = (codir_core_of(codir_self) + codir_self->lenders) % codir_machine.cores;
        uint32_t start = codir_machine.cells_start, end = codir_machine.cells_end;
        codir_frame *frame = take_cell(worker_of(core), codir_machine.dedicated && !core ? end : (start + end) / 2);
        if (frame)
            return frame;
    }
    return NULL;
}

static codir_frame *reuse_global(codir_worker *worker)
{
    if (!PEEK(worker->free_global))
        return NULL;
    codir_lock(worker);
    codir_frame *frame = worker->free_global;
    if (frame)
        worker->free_global = frame->older;
    unlock(worker);
    return frame;
}

static codir_frame *take_global(void)
{
    uint32_t cell = codir_machine.cell;
    unsigned *fresh = &worker_of(0)->fresh_global;
    uint32_t offset = word_add(fresh, cell);
    if (offset + cell <= codir_machine.frames_end)
        return first_use(in_own_window(offset));
    word_add(fresh, -cell);

    codir_worker *other = codir_self;
    do {
        other = after(other);
        codir_frame *frame = reuse_global(other);
        if (frame)
            return first_use(in_own_window(WINDOW_OFFSET(frame)));
    } while (other != codir_self);
    codir_fail(FAULT_FRAMES_EXHAUSTED, 0);
}

__attribute__((noinline)) static codir_frame *spill(void)
{
    codir_frame *frame;
    codir_note(CODIR_NOTE_SPILL);
    return (frame = borrow_cell()) || (frame = reuse_global(codir_self)) ? frame : take_global();
}

/* For when the free list is empty. */
HOT codir_frame *codir_find_frame(void)
{
    codir_frame *frame;
    if (PEEK(codir_self->returned) && (frame = (codir_frame *)word_swap(&codir_self->returned, 0))) {
        codir_self->free = frame->older;
        return frame;
    }
    return (frame = take_cell(codir_self, codir_machine.cells_end)) ? frame : spill();
}
STUB(codir_find_frame)

HOT void codir_release(codir_frame *frame)
{
    codir_worker *home = home_of(frame);
    if (codir_is_near(frame)) {
        codir_recycle(frame);
    } else if (is_in_scratchpad(frame)) {
        /* The list is only ever taken whole, so comparing its head is enough. */
        uintptr_t seen = (uintptr_t)PEEK(home->returned), head;
        do {
            frame->older = (codir_frame *)(head = seen);
            seen = word_exchange(&home->returned, head, (uintptr_t)frame);
        } while (seen != head);
    } else {
        codir_lock(home);
        frame->older = home->free_global;
        home->free_global = frame;
        unlock(home);
    }
}

static const struct procedure *started_by(codir_task code)
{
    const struct procedure *first = codir_machine.procedures;
    for (uint32_t count = codir_machine.procedure_count; count > 1; count -= count / 2)
        if ((uintptr_t)first[count / 2].start <= (uintptr_t)code)
            first += count / 2;
    return first;
}

/* Nothing knows a frame's address before its start. Once it has moved, its children's signals are local. */
HOT codir_frame *codir_adopt(codir_frame *frame)
{
    typedef uint32_t __attribute__((may_alias)) word;
    codir_task code = frame->code;
    const struct procedure *procedure = started_by(code);
    uint32_t first = procedure->first, end = procedure->end;
    if (end - first > MOST_BYTES_MOVED || codir_is_near(frame))
        return frame;
    codir_frame *own = codir_allocate(0);
    own->code = code;
    for (uint32_t offset = first; offset < end; offset += 4)
        *(word *)((char *)own + offset) = *(word *)((char *)frame + offset);
    codir_release(frame);
    return own;
}
