/* The parts of <codir_units.h> that are seldom run. */
#include "../firmware.h"

#include <codir_units.h>

/* By run and queue. The driver reads them as it does the hardware's counters, so they are never cleared. */
SHARED uint32_t codir_overlaps[RUNS][CODIR_MAX_UNITS];

void codir_note_overlap(int accelerator)
{
    if (codir_queues[accelerator] >= 0)
        word_add(&codir_overlaps[CURRENT_RUN][codir_queues[accelerator]], 1);
}

void codir_end_taken_back(codir_frame *frame, codir_task start, _Bool gave_done)
{
    if (gave_done)
        codir_discard(frame);
    frame->codir_state = HEADER_OF_ONE_TASK;
    frame->codir_start = (uintptr_t)start % (1u << CODE_BITS) | CURRENT_RUN << CODE_BITS;
    CODIR_LAST_OP(CODIR_OP_END, frame, CODIR_FIRED);
}
