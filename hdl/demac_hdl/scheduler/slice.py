"""One core's slice of the scheduling unit."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga.addresses import SCRATCHPAD_BITS, WINDOW_BITS
from demac_runtime.fpga.records import RUNS, Op

from ..config import Config
from ..layouts import COMMAND, FAULT_BITS, PORT, RAM_PORT, TASK
from ..network.inbox import LOCAL_COMMANDS
from ..network.routing import in_scratchpad
from .frame_memory import FrameMemory
from .frames import CELL_ALIGNMENT_BITS, FrameAllocator
from .giver import Giver
from .ledger import Ledger
from .matchmaker import TRADER
from .queues import BACKLOG_BITS, TaskQueues
from .slots import SlotUnit


class Slice(wiring.Component):
    """Keeps the frames, slots and queues that one core owns, and feeds that core.

    A `command` is taken when it is complete, and the slice has the `scratchpad` port until then. Each INVOKE
    is `announced` beforehand; no TP is offered from then until it is queued, which keeps the search depth
    first. A slice waits only for memory and the pool, never for another slice, so slices cannot deadlock.

    A `cell` is an offset in the scratchpad. Cells of `cell_size` bytes lie from `cells_start` to its end, and
    those below `cells_end` have been used. A `fault` holds up its command until that run is `killed`.
    """

    def __init__(self, config: Config) -> None:
        self._config = config
        super().__init__(
            {
                "command": In(stream.Signature(COMMAND)),
                "announced": In(1),
                # The core.
                "next_task": Out(stream.Signature(TASK)),
                "core_running": In(1),
                "cell": Out(stream.Signature(SCRATCHPAD_BITS)),
                "cells_exhausted": Out(1),
                # The rest of the machine.
                "trader": Out(TRADER),
                "backlog": Out(BACKLOG_BITS),
                "lingering": Out(1),
                "scratchpad": Out(RAM_PORT),
                "ports": Out(PORT).array(2),
                # The host.
                "cell_size": In(SCRATCHPAD_BITS),
                "cells_start": In(SCRATCHPAD_BITS),
                "cells_end": Out(SCRATCHPAD_BITS + 1),
                "killed": In(RUNS),
                "active": Out(RUNS),
                "working": Out(1),
                "fault": Out(FAULT_BITS),
                "spilled": Out(1),
                "freed": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.slots = slots = SlotUnit()
        m.submodules.frame_memory = memory = FrameMemory()
        m.submodules.frames = frames = FrameAllocator(self._config.scratchpad_bits - CELL_ALIGNMENT_BITS)
        m.submodules.queues = queues = TaskQueues(self._config.queue)
        m.submodules.giver = giver = Giver()
        m.submodules.ledger = ledger = Ledger()

        for inner, outer in (
            (slots.command, self.command),
            (memory.scratchpad, self.scratchpad),
            (queues.next_task, self.next_task),
            (giver.thief, self.trader.thief),
            *zip((giver.port, memory.port), self.ports, strict=True),
        ):
            wiring.connect(m, inner, wiring.flipped(outer))
        wiring.connect(m, slots.memory, memory.user)
        wiring.connect(m, slots.task, queues.push)
        wiring.connect(m, slots.event, ledger.event)
        wiring.connect(m, queues.loot, giver.loot)

        command, access = self.command.payload, slots.memory.access
        has_work = queues.has_tp | queues.has_ready
        m.d.comb += [
            queues.urgent.eq(slots.urgent),
            queues.rob.eq(giver.rob),
            giver.robbed.eq(queues.robbed),
            giver.full.eq(queues.full),
            frames.first.eq(self.cells_start[CELL_ALIGNMENT_BITS:]),
            frames.size.eq(self.cell_size[CELL_ALIGNMENT_BITS:]),
            frames.release.valid.eq(access.payload.frees & in_scratchpad(command.address)),
            frames.release.payload.eq(command.address[CELL_ALIGNMENT_BITS:]),
            frames.cell.ready.eq(self.cell.ready),
            self.cell.valid.eq(frames.cell.valid),
            self.cell.payload.eq(frames.cell.payload << CELL_ALIGNMENT_BITS),
            self.cells_exhausted.eq(frames.exhausted),
            self.cells_end.eq(frames.fresh << CELL_ALIGNMENT_BITS),
            self.active.eq(ledger.active),
            self.fault.eq(slots.fault),
            self.spilled.eq(giver.spilled),
        ]

        if self._config.links:
            lingerers, lingers, leaves = Signal(WINDOW_BITS - CELL_ALIGNMENT_BITS), Signal(), Signal()
            m.d.sync += [
                lingers.eq(slots.lingers),
                leaves.eq(slots.leaves),
                lingerers.eq(lingerers + lingers - leaves),
            ]
            m.d.comb += self.lingering.eq(lingers | lingerers.any())

        unqueued = Signal(range(LOCAL_COMMANDS + 1))
        queues_invoke = slots.task.valid & slots.task.ready & (command.op == Op.INVOKE) & unqueued.any()
        m.d.comb += queues.hold.eq(self.announced | unqueued.any())
        m.d.sync += [
            unqueued.eq(unqueued + self.announced - queues_invoke),
            slots.dismiss.eq(slots.fault.any() & self.killed.bit_select(command.run, 1)),
            self.freed.eq(access.payload.frees & access.ready),
            self.backlog.eq(queues.backlog),
            self.working.eq(has_work | self.core_running | self.command.valid),
            self.trader.low.eq(~queues.has_tp & ~unqueued.any()),
            self.trader.hungry.eq(
                ~has_work & ~self.core_running & ~(self.command.valid & ~self.command.ready)
            ),
            self.trader.offering.eq((has_work & self.core_running) | queues.several),
            self.trader.served.eq(self.command.ready & command.op.matches(Op.GIFT, Op.NOTHING)),
        ]
        return m
