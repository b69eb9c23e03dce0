/* The machine's own tasks. There is no boot code: the scheduler starts each task with its stack ready. */
#include "../firmware.h"

#include <stdlib.h>
#include <string.h>

SHARED static struct run *runs[RUNS];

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

struct run *codir_current_run(void) { return runs[CURRENT_RUN]; }

/* Invokes a run's entry. */
CODIR_TASK void codir_launch(void *self)
{
    struct run *run = runs[CURRENT_RUN] = block_of(self);
    codir_task start = run->start;
    codir_frame *frame = entry_frame(run);
    codir_expect(HOST_SLOT, 1); /* starts the run's cycle counter */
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
    codir_signal(done);
    CODIR_LAST_OP(CODIR_OP_FREE, frame, 0);
}

CODIR_TASK void codir_clean_up(void *self)
{
    codir_frame *frame = block_of(self);
    free(*(void **)(frame + 1));
    CODIR_LAST_OP(CODIR_OP_FREE, frame, 0);
}
