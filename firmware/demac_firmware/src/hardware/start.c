/* The machine's own tasks. There is no boot code: the scheduler starts each task with its stack ready. */
#include "../firmware.h"

#include <stdlib.h>
#include <string.h>

/* On the other boards of an array, the driver fills this in. */
SHARED struct run *codir_runs[RUNS];

/* The hardware jumps to fixed offsets: 0 to drop a task of a killed run, 4 to clean up a frame, and 8 for a
 * fused multiply-add. */
__asm__(".pushsection .vectors, \"ax\"\n"
        ".insn s CUSTOM_0, 6, x0, 0(a0)\n"
        "j codir_clean_up\n"
#ifdef __riscv_zfinx
        "j codir_fused\n"
#endif
        ".popsection");
_Static_assert(CODIR_OP_RETIRE == 6, "the first vector is RETIRE");

/* A pointer's low bits hold the core that queued a task of the host's, or the flags of a frame's last task. */
static void *block_of(void *self) { return (void *)((uintptr_t)self & ~15u); }

struct run *codir_current_run(void) { return codir_runs[CURRENT_RUN]; }

/* Invokes a run's entry. */
CODIR_TASK void codir_launch(void *self)
{
    struct run *run = codir_runs[CURRENT_RUN] = block_of(self);
    codir_task start = run->start;
    codir_frame *frame = entry_frame(run);
    codir_expect(HOST_SLOT, 1); /* starts the run's cycle counter */
#ifdef CODIR_LINKED
    const uint32_t board = run->frame[0]; /* what the entry's `node` clause says */
    if (board)
        codir_place_invoke(frame, start, board);
    else
#endif
        codir_invoke(frame, start, 0);
    CODIR_LAST_OP(CODIR_OP_RETIRE, self, 0);
}

/* The results of an exported invoke. A core copies them, as the host's cache is not coherent with ours. */
struct delivery {
    uint32_t taken, pieces;
    codir_frame *frame;
    codir_slot done;
    struct {
        void *to;
        const void *from;
        uint32_t size;
    } piece[];
};

/* Stands in for the exported start task. */
CODIR_TASK void codir_deliver(void *self)
{
    struct delivery *delivery = block_of(self);
    codir_frame *frame = delivery->frame;
    codir_slot done = delivery->done;
    for (uint32_t i = 0, pieces = delivery->pieces; i < pieces; i++)
        memcpy(delivery->piece[i].to, delivery->piece[i].from, delivery->piece[i].size);
    word_swap(&delivery->taken, 1);
#ifdef CODIR_LINKED
    if (codir_is_abroad(done))
        codir_change_abroad(done, 0, 0);
    else
        codir_signal(codir_untagged(done));
#else
    codir_signal(done);
#endif
    CODIR_LAST_OP(CODIR_OP_FREE, frame, 0);
}

void codir_signal_far(codir_slot slot) { codir_post(&(codir_letter){CODIR_MAIL_SIGNAL, 0, (uintptr_t)slot, 0, 0}, 0); }

void codir_expect_far(codir_slot slot, int count)
{
    codir_post(&(codir_letter){CODIR_MAIL_EXPECT, count, (uintptr_t)slot, 0, 0}, 0);
}

/* What the host has for a node's guest. It sends the next once this is `taken`, which keeps them in order. */
struct errand {
    uint32_t taken, count;
    struct run *run;
    struct act {
        enum { ACT_WRITE, ACT_SIGNAL, ACT_EXPECT, ACT_START } kind;
        void *to; /* an address, a slot or a start task */
        const char *from;
        int size; /* in bytes, or a count */
    } acts[];
};

static void perform(const struct act *act)
{
    if (act->kind == ACT_WRITE) {
        memcpy(act->to, act->from, (size_t)act->size);
    } else if (act->kind == ACT_START) {
        codir_frame *frame = codir_allocate(0);
        memcpy(frame + 1, act->from + sizeof *frame, (size_t)act->size - sizeof *frame);
        codir_invoke(frame, (codir_task)act->to, 0);
    } else if (act->kind == ACT_EXPECT) {
        codir_is_far(act->to) ? codir_expect_far(act->to, act->size) : codir_expect(act->to, act->size);
    } else {
        for (int times = 0; times < act->size; times++)
            codir_is_far(act->to) ? codir_signal_far(act->to) : codir_signal(act->to);
    }
}

CODIR_TASK void codir_run_errand(void *self)
{
    struct errand *errand = block_of(self);
    codir_runs[CURRENT_RUN] = errand->run;
    for (uint32_t index = 0, count = errand->count; index < count; index++)
        perform(errand->acts + index);
    word_swap(&errand->taken, 1);
    CODIR_LAST_OP(CODIR_OP_RETIRE, self, 0);
}

/* Stands in for a start task that has left for good. */
CODIR_TASK void codir_forget(void *self) { CODIR_LAST_OP(CODIR_OP_FREE, self, 0); }

CODIR_TASK void codir_clean_up(void *self)
{
    codir_frame *frame = block_of(self);
    free(*(void **)(frame + 1));
    CODIR_LAST_OP(CODIR_OP_FREE, frame, 0);
}
