"""One core's slice of the scheduling unit."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga.addresses import SCRATCHPAD_BITS
from demac_runtime.fpga.records import RUN_BITS, RUNS, Op

from ..config import Config
from ..fifo import Fifo
from ..layouts import COMMAND, FAULT, PORT, RAM_PORT, SETTINGS, TASK, flow
from .dispatch import Dispatcher
from .frame_memory import FrameMemory
from .frames import FrameAllocator
from .ledger import Ledger
from .slots import SlotUnit
from .tp_queue import TpQueue

_COMMANDS = 4
_READY_CODELETS = 16


class Slice(wiring.Component):
    """Keeps the frames, slots and queues that one core owns, and feeds that core.

    The core's own commands are posted on `local`. Other cores' come on `remote`, which takes one only when it
    is complete. A thief holds `steal` until `loot` is valid or `nothing` is set. A slice waits only for
    memory, never for another slice, so slices cannot deadlock.

    Enabled codelets wait in a first-in, first-out ready queue, and overflow into the TP queue.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "index": In(4),
                "settings": In(SETTINGS),
                "killed": In(RUNS),
                # The core.
                "local": In(stream.Signature(COMMAND)),
                "idle": Out(1),
                "next_task": Out(stream.Signature(TASK)),
                "core_running": In(1),
                "cell": Out(stream.Signature(32)),
                "cells_exhausted": Out(1),
                # Other cores.
                "remote": In(stream.Signature(COMMAND)),
                "steal": In(1),
                "loot": Out(flow(TASK)),
                "nothing": Out(1),
                "hungry": Out(1),
                "offering": Out(1),
                "victim": In(flow(4)),
                # Memory.
                "scratchpad": Out(RAM_PORT),
                "scratchpad_granted": In(1),
                "ports": Out(PORT).array(4),
                # The host.
                "active": Out(RUNS),
                "working": Out(1),
                "fault": Out(FAULT),
                "fault_run": Out(RUN_BITS),
                "cells_end": Out(SCRATCHPAD_BITS + 1),
                "select": In(RUN_BITS + 1),
                "tally": Out(32),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.commands = commands = Fifo(COMMAND, _COMMANDS)
        m.submodules.slots = slots = SlotUnit()
        m.submodules.frame_memory = memory = FrameMemory()
        m.submodules.frames = frames = FrameAllocator(self._config)
        m.submodules.tp_queue = tp_queue = TpQueue(self._config)
        m.submodules.ready_queue = ready_queue = Fifo(TASK, min(_READY_CODELETS, self._config.queue))
        m.submodules.dispatcher = dispatcher = Dispatcher()
        m.submodules.ledger = ledger = Ledger()

        for inner, outer in (
            (commands.input, self.local),
            (frames.cell, self.cell),
            (memory.scratchpad, self.scratchpad),
            (dispatcher.next_task, self.next_task),
            (dispatcher.victim, self.victim),
            *zip((memory.port, frames.port, tp_queue.port, dispatcher.port), self.ports, strict=True),
        ):
            wiring.connect(m, inner, wiring.flipped(outer))
        wiring.connect(m, slots.memory, memory.user)
        wiring.connect(m, slots.release, frames.release)
        wiring.connect(m, slots.event, ledger.event)
        wiring.connect(m, tp_queue.newest, dispatcher.newest)
        m.d.comb += [
            memory.granted.eq(self.scratchpad_granted),
            frames.index.eq(self.index),
            frames.cell_size.eq(self.settings.cell),
            frames.stack_top.eq(self.settings.stack_top),
            slots.link.eq(frames.link),
            tp_queue.index.eq(self.index),
            tp_queue.spill_base.eq(self.settings.spill_base),
            tp_queue.spill_mask.eq(self.settings.spill_mask),
            ledger.select.eq(self.select),
            self.cells_exhausted.eq(frames.exhausted),
            self.cells_end.eq(frames.cells_end),
            self.active.eq(ledger.active),
            self.tally.eq(ledger.tally),
            self.idle.eq(~commands.output.valid),
            self.fault.cause.eq(slots.fault),
            self.fault.detail.eq(slots.command.payload.address),
            self.fault_run.eq(slots.command.payload.run),
            slots.dismiss.eq(self.killed.bit_select(self.fault_run, 1)),
        ]

        # The slot unit listens to its own core unless another is waiting, and then they take turns.
        serves_remote = Signal()
        m.d.comb += [
            slots.command.valid.eq(Mux(serves_remote, self.remote.valid, commands.output.valid)),
            slots.command.payload.eq(Mux(serves_remote, self.remote.payload, commands.output.payload)),
            self.remote.ready.eq(serves_remote & slots.command.ready),
            commands.output.ready.eq(~serves_remote & slots.command.ready),
        ]
        with m.If(slots.command.ready | ~slots.command.valid):
            m.d.sync += serves_remote.eq(~serves_remote & self.remote.valid)

        to_ready = ~slots.invoked & ready_queue.input.ready
        m.d.comb += [
            ready_queue.input.valid.eq(slots.task.valid & ~slots.invoked),
            ready_queue.input.payload.eq(slots.task.payload),
            tp_queue.push.valid.eq(slots.task.valid & ~to_ready),
            tp_queue.push.payload.eq(slots.task.payload),
            slots.task.ready.eq(to_ready | tp_queue.push.ready),
            slots.no_room.eq(tp_queue.full),
        ]

        unqueued = Signal(range(_COMMANDS + 1))
        posts_invoke = self.local.valid & self.local.ready & (self.local.payload.op == Op.INVOKE)
        drops = slots.fault.any() & slots.command.ready
        queues_invoke = slots.invoked & ((slots.task.valid & slots.task.ready) | drops)
        m.d.sync += unqueued.eq(unqueued + posts_invoke - queues_invoke)

        # Thieves get ready codelets only when there is no TP, which is usually more work.
        robs_ready = self.steal & tp_queue.empty & ready_queue.output.valid
        has_work = ~tp_queue.empty | ready_queue.output.valid
        m.d.comb += [
            tp_queue.steal.eq(self.steal),
            self.loot.valid.eq(tp_queue.oldest.valid | robs_ready),
            self.loot.payload.eq(Mux(tp_queue.empty, ready_queue.output.payload, tp_queue.oldest.payload)),
            self.nothing.eq(~has_work),
            dispatcher.ready.valid.eq(ready_queue.output.valid & ~robs_ready),
            dispatcher.ready.payload.eq(ready_queue.output.payload),
            ready_queue.output.ready.eq(robs_ready | dispatcher.ready.ready),
            dispatcher.unqueued.eq(unqueued.any()),
            dispatcher.starving.eq(
                ~self.core_running & self.next_task.ready & ~has_work & ~slots.command.valid
            ),
            self.hungry.eq(dispatcher.hungry),
            self.offering.eq((has_work & self.core_running) | tp_queue.several),
            self.working.eq(has_work | self.core_running | slots.command.valid),
        ]
        return m
