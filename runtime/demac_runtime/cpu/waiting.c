/* After a deadlock: how many slots of each codelet wait, and which of them lacks the fewest signals. */
#include "runtime.h"

struct table {
    struct waiting *rows, *end;
};

static bool note(struct waiting *row, const codir_frame *frame, int missing, int index)
{
    if (row->instances++ == 0 || missing < row->missing) {
        row->missing = missing;
        row->frame = (int64_t)(uintptr_t)frame;
        row->index = index;
    }
    return true;
}

static bool note_slot(struct waiting *row, const codir_frame *frame, const codir_counter *slot, int index)
{
    return slot->head.count > 0 && note(row, frame, slot->head.count, index);
}

static void note_frame(codir_frame *frame, void *context)
{
    const struct table *table = context;
    struct waiting *spent = NULL;
    bool waits = false;
    for (struct waiting *row = table->rows; row < table->end; row++) {
        if (codir_tasks[row->start_task] != frame->task)
            continue;
        if (row->offset < 0) {
            spent = row;
        } else if (row->indexed) {
            const codir_family *family = (const void *)((char *)frame + row->offset);
            for (int index = 0; index < family->size; index++)
                waits |= note_slot(row, frame, &family->members[index].counter, index);
        } else {
            waits |= note_slot(row, frame, (const void *)((char *)frame + row->offset), 0);
        }
    }
    if (spent && !waits)
        note(spent, frame, 0, 0);
}

void codir_count_waiting(struct waiting *rows, size_t count)
{
    codir_each_live_frame(note_frame, &(struct table){rows, rows + count});
}
