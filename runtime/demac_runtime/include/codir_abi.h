/* The contract between generated C and a machine. Generated code includes this first.
 *
 * A task is what a scheduler queues and runs: an instance's start, or one firing of a codelet. Each machine
 * has a <codir_machine.h> that defines the following, as functions or macros. It may include only headers
 * that declare nothing a program could clash with, and every name in it starts with codir_ or CODIR_.
 *
 * Types
 *   codir_frame     The header. A frame is a struct: this; then `void *codir_extension` if it has an
 *                   extension; then its counters and families; then `done`, the parameters and the variables.
 *   codir_counter   The slot of a plain codelet. A procedure has at most CODIR_MAX_COUNTERS.
 *   codir_member    The slot of one codelet of an `each`. Its members `frame` (codir_frame *) and `index`
 *                   (int) can be read once it is open. It is aligned to at most 16 bytes.
 *   CODIR_TASK      Attributes of a task function, `CODIR_TASK void name(void *self)`. `self` is the frame
 *                   for a start, and the codir_slot for a firing. A task's last act is codir_end or
 *                   codir_discard, which need not return.
 *   CODIR_FRAME_BUDGET  Variables that would grow a frame past this many bytes belong in its extension.
 *
 * Invoking
 *   void *codir_allocate(size_t size)      A frame, aligned to 16. The size is a constant. It cannot fail.
 *   void codir_invoke(codir_frame *, codir_task start, bool movable)       Once the arguments are stored.
 *
 * Starting: all slots are opened before any is used, and counts are above zero. A slot that begins enabled
 * is opened with a count of one, and lowered with codir_expect when all are open. `once` means reset is 0.
 *   void codir_open_frame(codir_frame *, size_t size)                      Before any slot, and codir_end.
 *   void codir_spread(codir_frame *)       Optional, and next: a hint that many cores will signal its slots.
 *   void codir_open_counter(codir_frame *, codir_counter *, codir_task, int count, bool once)
 *   void codir_open_firing(codir_frame *, codir_counter *, codir_task, bool once)
 *                   For the codelet that fires inside the start task: its count is zero, and it is running.
 *   void *codir_extend(size_t size)        Memory aligned to 16, to be stored in `codir_extension` and freed
 *                                          with the frame. It cannot fail.
 *   void codir_will_fill(void *, size_t)   Optional: a hint that all of this memory is about to be written.
 *   void codir_open_member(codir_frame *, codir_member *, codir_task, int index, int count, bool once)
 *
 * Slots
 *   codir_slot codir_counter_slot(codir_counter *)     codir_counter *codir_slot_counter(codir_slot)
 *   codir_slot codir_member_slot(codir_frame *, codir_member *)     codir_member *codir_slot_member(codir_slot)
 *   void codir_signal(codir_slot)
 *   void codir_expect(codir_slot, int count)           A negative count lowers, and may enable.
 *   void codir_rearm(codir_slot, int reset)            Ends a firing whose reset is not 0, before codir_end.
 *
 * Ending
 *   void codir_end(codir_frame *, bool gave_done, int flags)
 *                   `gave_done`: this task signalled `done` or passed it on. `flags` is a constant.
 *   void codir_discard(codir_frame *)      Ends a start task that fired a codelet, gave `done`, opened no
 *                                          slot and has no extension. The frame need not be open.
 *   noreturn void codir_fail(enum codir_failure, long detail)
 *
 * Putting off: a machine that defines CODIR_PUTS_OFF may delay a task's last acts until it ends, as long as
 * they stay in order. Only straight-line code follows them. Any other machine gets the definitions below.
 *   codir_begin(size_t frame_size, bool is_start)      Declares `codir_ending *codir_later`, in every task.
 *   void codir_signal_last(codir_ending *, codir_slot)
 *   void codir_invoke_last(codir_ending *, codir_frame *, codir_task start, bool movable)
 *   void codir_rearm_last(codir_ending *, codir_slot, int reset)       It takes the place of codir_rearm.
 *
 * Running in place: where CODIR_RUNS_IN_PLACE is 1, an invoke may do a trivial callee's work itself.
 *   void codir_count_in_place(void)        Counts that as one invoke and one firing.
 *
 * Fusing: a machine for which codelets are fused defines this. Elsewhere they count as the outer codelet.
 *   void codir_fire_in_place(codir_task)   Counts a firing, and blames that task for what follows.
 *
 * Nesting: where CODIR_NESTS is 1, procedures that only fork and join use <codir_nesting.h>.
 *
 * Checking: where CODIR_CHECKS is 1, tasks also call the codir_check_ functions of <codir_watched.h>.
 *
 * Sharing: a machine that would start an invoke before its siblings exist defines this.
 *   void codir_set_aside(codir_ending *)   Follows an invoke in an `each`, so that other nodes can steal it.
 *
 * Mail: see <codir_mail.h>.
 *
 * And codir_make_ref, codir_send and the queries of <codir.h>. */
#ifndef CODIR_ABI_H
#define CODIR_ABI_H

#define CODIR_GENERATED
#include <codir.h>

typedef void (*codir_task)(void *self);

enum {
    CODIR_FIRED = 1,    /* the task fired a codelet, so it counts in `codelets` */
    CODIR_EXTENDED = 2, /* the frame has an extension */
};

enum { CODIR_MAX_COUNTERS = 200 };

/* Counts and resets lie strictly between -CODIR_MAX_COUNT and CODIR_MAX_COUNT. */
enum { CODIR_MAX_COUNT = 1 << 28 };

/* Faults that generated code detects. Keep in step with `Fault` in faults.py. */
enum codir_failure {
    CODIR_DONE_TWICE = 1,
    CODIR_BAD_INDEX = 2, /* name[detail] is not one of an `each` */
    CODIR_BAD_COUNT = 3, /* detail is a negative `each` size, or a count or reset out of range */
};

#ifndef CODIR_PLACED
#define CODIR_PLACED 0
#endif

#include <codir_machine.h>

#include <codir_mail.h>

#ifndef codir_set_aside
#define codir_set_aside(later) ((void)0)
#endif

#ifndef CODIR_RUNS_IN_PLACE
#define CODIR_RUNS_IN_PLACE 0
#define codir_count_in_place() ((void)0)
#endif

#if CODIR_CHECKS
#define CODIR_IF_CHECKING(call) call
#else
#define CODIR_IF_CHECKING(call) ((void)0)
#endif

#ifndef codir_fire_in_place
#define codir_fire_in_place(task) ((void)0)
#endif

#ifndef codir_will_fill
#define codir_will_fill(memory, bytes) ((void)0)
#endif

#ifndef codir_spread
#define codir_spread(frame) ((void)0)
#endif

#ifndef CODIR_NESTS
#define CODIR_NESTS 0
#endif

#ifndef CODIR_PUTS_OFF
typedef void codir_ending;
#define codir_begin(frame_size, is_start) __attribute__((unused)) codir_ending *const codir_later = 0
#define codir_signal_last(later, slot) ((void)(later), codir_signal(slot))
#define codir_invoke_last(later, frame, start, movable) ((void)(later), codir_invoke(frame, start, movable))
#define codir_rearm_last(later, slot, reset) ((void)(later), codir_rearm(slot, reset))
#endif

/* The slots of an `each`, which live in the extension. */
typedef struct {
    codir_member *members;
    int size;
} codir_family;

/* Generated once for a program. It lists every task, in the order that the image describes. */
extern const codir_task codir_tasks[];
extern const int codir_task_count;

#endif
