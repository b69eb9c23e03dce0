"""A slice's queues of tasks, and the choice of the one that its core runs next."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from ..fifo import BLOCK_RAM
from ..layouts import TASK, flow

_READY_CODELETS = 16
BACKLOG_BITS = 4
"""The number of queued TPs is shown up to what these hold."""
PATIENCE = 15
"""How many ready codelets the core is given in a row while a TP is waiting."""


class TaskQueues(wiring.Component):
    """The TP queue, a deque of `depth` tasks, and the ready queue, which is first in, first out.

    A `push` that is `urgent` joins the ready queue if there is room, and any other the TP queue. It can be
    on `next_task` two cycles later. That offers a ready codelet, since those release frames, or else the
    newest TP; after PATIENCE codelets a TP gets a turn. The offer changes as the queues do, and lapses for a
    cycle when it is taken. `hold` withdraws the TP queue from the next cycle's offer.

    A thief holds `rob` until `robbed`, at most a cycle later. In the cycle after that, `loot` has the oldest
    TP, or else the oldest ready codelet, or is not valid. No ready or valid depends on an input of its cycle,
    except that `push.ready` looks at `urgent` and `rob`.
    """

    def __init__(self, depth: int, *, task: Any = TASK) -> None:
        bits, ready_bits = (size.bit_length() - 1 for size in (depth, min(depth, _READY_CODELETS)))
        # One block RAM holds both queues. Its output register is the offer, so no task passes a multiplexer.
        self._tasks = Memory(shape=task, depth=2 * depth, init=[], attrs=BLOCK_RAM)
        self._bottom, self._top = Signal(bits, name="bottom"), Signal(bits, name="top", init=depth - 1)
        self._held = Signal(bits + 1, name="held")
        self._head, self._tail = (Signal(ready_bits + 1, name=name) for name in ("head", "tail"))
        self._offers_tp, self._offers_ready = Signal(name="offers_tp"), Signal(name="offers_ready")
        super().__init__(
            {
                "push": In(stream.Signature(task)),
                "urgent": In(1),
                "next_task": Out(stream.Signature(task)),
                "hold": In(1),
                "rob": In(1),
                "robbed": Out(1),
                "loot": Out(flow(task)),
                "has_tp": Out(1),
                "has_ready": Out(1),
                "several": Out(1),
                "full": Out(1),
                "backlog": Out(BACKLOG_BITS),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.tasks = tasks = self._tasks
        write, read = tasks.write_port(), tasks.read_port()
        bottom, top, held, head, tail = self._bottom, self._top, self._held, self._head, self._tail
        offers_tp, offers_ready = self._offers_tp, self._offers_ready

        def ready_place(pointer: Signal) -> Any:
            return pointer[:-1] | 1 << len(top)

        # The TP queue changes in one way at a time, and is not pushed or robbed while its top is on offer.
        streak = Signal(range(PATIENCE + 1))
        to_ready = self.urgent & (head ^ tail != 1 << len(head) - 1)
        grows = ~offers_tp & ~self.rob
        pushes_tp = self.push.valid & ~to_ready & grows & ~self.full
        takes_tp, robs_tp = offers_tp & self.next_task.ready, self.robbed & self.has_tp
        takes_ready, robs_ready = offers_ready & self.next_task.ready, self.robbed & ~self.has_tp
        prefers_tp = self.has_tp & (self.rob | ~self.has_ready | (streak == PATIENCE))
        step = Cat(1, (~grows).replicate(len(top))).as_signed()
        next_top = (top + step)[: len(top)]
        m.d.comb += [
            self.has_tp.eq(held.any()),
            self.has_ready.eq(head != tail),
            self.several.eq(held[1:].any()),
            self.full.eq(held[-1]),
            self.backlog.eq(Mux(held[BACKLOG_BITS:].any(), -1, held)),
            self.push.ready.eq(to_ready | (grows & ~self.full)),
            self.next_task.valid.eq(offers_tp | offers_ready),
            self.next_task.payload.eq(read.data),
            self.robbed.eq(self.rob & ~self.next_task.valid),
            self.loot.payload.eq(read.data),
            write.en.eq(self.push.valid & self.push.ready),
            write.addr.eq(Mux(to_ready, ready_place(tail), next_top)),
            write.data.eq(self.push.payload),
            read.addr.eq(Mux(prefers_tp, Mux(self.rob, bottom, top), ready_place(head))),
        ]

        still = ~self.rob & ~(self.next_task.valid & self.next_task.ready)
        awaits_tp = self.hold | (self.push.valid & ~to_ready)
        m.d.sync += [
            offers_tp.eq(still & prefers_tp & ~awaits_tp),
            offers_ready.eq(still & ~prefers_tp & self.has_ready),
            self.loot.valid.eq(self.robbed & (self.has_tp | self.has_ready)),
        ]
        with m.If(pushes_tp | takes_tp):
            m.d.sync += top.eq(next_top)
        with m.If(pushes_tp | takes_tp | robs_tp):
            m.d.sync += held.eq(held + step)
        with m.If(robs_tp):
            m.d.sync += bottom.eq(bottom + 1)
        with m.If(self.push.valid & to_ready):
            m.d.sync += tail.eq(tail + 1)
        with m.If(takes_ready | (robs_ready & self.has_ready)):
            m.d.sync += head.eq(head + 1)
        with m.If(takes_tp):
            m.d.sync += streak.eq(0)
        with m.Elif(takes_ready & (streak != PATIENCE)):
            m.d.sync += streak.eq(streak + 1)
        return m
