"""The start, the end and the abandoning of a core's tasks."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga.addresses import ABORT_VECTOR, CODE_BITS
from demac_runtime.fpga.records import RUNS

from ..layouts import TASK, flow


class Sequencer(wiring.Component):
    """Takes the `next_task` when the core has none and `can_start`, or in the cycle in which its task `ends`.

    Then it `begins`, at `entry`. When the task's run is `killed` the core is `stopping`, unless it is
    `shielded`. Once it has `drained`, the task begins again at the abort vector, which is stopped only if it
    has `halted` as well.
    """

    def __init__(self) -> None:
        inputs = dict.fromkeys(("can_start", "ends", "drained", "halted"), In(1))
        outputs = dict.fromkeys(("running", "shielded", "stopping", "aborts", "begins"), Out(1))
        super().__init__(
            {
                "next_task": In(stream.Signature(TASK)),
                "killed": In(RUNS),
                "shield": In(flow(1)),
                "task": Out(TASK),
                "entry": Out(CODE_BITS),
                **inputs,
                **outputs,
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        starts = self.next_task.valid & self.next_task.ready
        # A task that was killed stays so until it ends, so this can lag. The next task looks afresh.
        doomed, aborted = Signal(), Signal()
        m.d.sync += [
            doomed.eq(self.killed.bit_select(self.task.run, 1) & self.running & ~self.ends),
            self.aborts.eq(self.stopping & self.drained & ~self.aborts),
        ]
        m.d.comb += [
            self.stopping.eq(self.aborts | (doomed & ~self.shielded & (~aborted | self.halted))),
            self.next_task.ready.eq((~self.running & self.can_start) | self.ends),
            self.begins.eq(starts | self.aborts),
            self.entry.eq(Mux(self.aborts, ABORT_VECTOR, self.next_task.payload.code)),
        ]
        with m.If(self.shield.valid):
            m.d.sync += self.shielded.eq(self.shield.payload)
        with m.If(self.ends):
            m.d.sync += self.running.eq(0)
        with m.If(starts):
            m.d.sync += self.task.eq(self.next_task.payload)
        with m.If(self.begins):
            m.d.sync += [self.running.eq(1), self.shielded.eq(0), aborted.eq(self.aborts)]
        return m
