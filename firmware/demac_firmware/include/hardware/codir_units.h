/* Calling accelerators. Generated code includes this after <codir_abi.h>.
 *
 * demac_runtime/accelerators.py describes the words of a call's frame. An accelerator's number is its place
 * in the image, and a queue's is its place in the machine. */
#ifndef CODIR_UNITS_H
#define CODIR_UNITS_H

/* Generated code defines these, with an entry for each accelerator. The first lies in the section ".shared",
 * and the driver sets it to the accelerator's queue, or to -1 if the machine lacks it. The second has the task
 * that takes a call back. */
extern signed char codir_queues[];
extern const codir_task codir_takers[];

enum { CODIR_SUBMIT = 0x20000014, CODIR_BACKLOG = 0x20000018, CODIR_MAX_UNITS = 16 };

/* What a task that takes a call back may give to codir_fail. Keep in step with `Fault` in faults.py. */
enum { CODIR_UNIT_BAD_ADDRESS = 5, CODIR_OUTSIDE_SECTION = 20, CODIR_OUTSIDE_ARRAY = 21 };

/* In place of codir_invoke. It is an INVOKE instruction, so that the core counts it as one. */
CODIR_INLINE void codir_submit(codir_frame *codir_callee, int codir_queue)
{
    codir_callee->codir_state = 0; /* or a deadlock report might take what an earlier run left for a header */
    CODIR_OP(CODIR_OP_INVOKE, CODIR_SUBMIT, (char *)codir_callee + codir_queue);
}

/* Ends a start task by handing its frame to a unit. That counts as neither an invoke nor a firing. */
CODIR_INLINE __attribute__((noreturn)) void codir_submit_self(codir_frame *codir_it, int codir_queue)
{
    __asm__ volatile("sw %1, %0" : : "m"(*(char *)CODIR_SUBMIT), "r"((char *)codir_it + codir_queue) : "memory");
    CODIR_LAST_OP(CODIR_OP_RETIRE, codir_it, 0);
}

/* Waits until no call in the queue is waiting for a unit. */
CODIR_INLINE void codir_await_room(int codir_queue)
{
    while (*(volatile unsigned *)CODIR_BACKLOG >> codir_queue & 1)
        ;
}

/* Counts a call that runs on the cores because its sections overlap. */
void codir_note_overlap(int codir_accelerator);

/* Ends the task that took a call back, as the call's one firing. Without `done` the frame stays open. */
__attribute__((noreturn)) void codir_end_taken_back(codir_frame *codir_it, codir_task codir_start, _Bool codir_gave_done);

#endif
