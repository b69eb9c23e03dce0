/* Every core starts here when the machine is enabled, which the driver does once for each run. */
#include "scheduler.h"

/* The hardware jumps to fixed offsets: 8 for a fused multiply-add, and 12 to boot. */
__asm__(".pushsection .vectors, \"ax\"\n"
        "unimp\n"
        "unimp\n"
#ifdef __riscv_zfinx
        "j codir_fused\n"
#else
        "unimp\n"
#endif
        "mv gp, sp\n"
        "tail codir_launch\n"
        ".popsection");

/* In global memory, because a scratchpad keeps whatever the last run left there. */
SHARED static struct barrier all_ready;

struct run *codir_current_run(void) { return codir_machine.run; }

void codir_launch(void)
{
    const struct machine *machine = &codir_machine;
    codir_worker *self = codir_self, *first = worker_of(machine->dedicated ? 1 : 0);
    *self = (codir_worker){
        .anchor = {.code = machine->dedicated ? codir_await_work : codir_seek_work, .older = &self->anchor},
        .newest = &self->anchor,
        .fresh = (char *)self + machine->cells_start,
        .fresh_global = machine->frames_start,
        .lenders = machine->cores - 1,
        .victim = first,
        .appetite = 1,
        .active = machine->cores,
    };
    codir_barrier_wait(&all_ready, machine->cores);

    if (self == first) {
        codir_frame *frame = entry_frame(machine->run);
        frame->code = machine->run->start;
        *(volatile int *)HOST_SLOT = 1; /* starts the run's cycle counter */
        codir_note(CODIR_NOTE_INVOKE);
        codir_jump(frame->code, frame);
    } else if (machine->dedicated && self == worker_of(0)) {
        codir_deal_work();
    } else {
        codir_jump(self->anchor.code, self);
    }
}
