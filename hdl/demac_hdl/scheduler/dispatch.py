"""Dispatch: which task a core runs next, and stealing when it has none."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga.records import Op

from ..layouts import PORT, REQUEST, TASK, flow, pack


class Dispatcher(wiring.Component):
    """Offers the core a `ready` codelet, or else the `newest` task of the TP queue, in the same cycle.

    Ready codelets go first because they release frames, but after 15 in a row a TP gets a turn, so codelets
    that keep enabling themselves cannot starve another run. The TP queue is left alone while the core's own
    invokes are `unqueued`, so that the search stays depth first. A core that is `starving` is `hungry` until
    it is given a `victim`; the stolen task then goes to it directly, as the victim's reply.
    """

    def __init__(self) -> None:
        tasks = stream.Signature(TASK)
        super().__init__(
            {
                "ready": In(tasks),
                "newest": In(tasks),
                "unqueued": In(1),
                "next_task": Out(tasks),
                "starving": In(1),
                "hungry": Out(1),
                "victim": In(flow(4)),
                "port": Out(PORT),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        request, reply = self.port.request, self.port.reply
        victim = Signal(4)

        with m.FSM() as state:
            with m.State("home"):
                with m.If(self.hungry & self.victim.valid):
                    m.d.sync += victim.eq(self.victim.payload)
                    m.next = "ask"
            with m.State("ask"):
                with m.If(request.ready):
                    m.next = "wait"
            with m.State("wait"):
                with m.If(reply.valid):
                    m.next = "home"

        # A hungry core is ready, and it stays so until the reply, since nothing else is offered to it.
        home = state.ongoing("home")
        streak, newest_is_due = Signal(4), Signal()
        takes_ready = self.ready.valid & ~newest_is_due
        takes_newest = home & ~takes_ready & ~self.unqueued
        local = Mux(takes_ready, self.ready.payload, self.newest.payload)
        m.d.sync += newest_is_due.eq(streak.all() & self.newest.valid)
        with m.If(self.newest.valid & self.newest.ready):
            m.d.sync += streak.eq(0)
        with m.Elif(self.ready.valid & self.ready.ready & ~streak.all()):
            m.d.sync += streak.eq(streak + 1)
        m.d.comb += [
            self.hungry.eq(home & self.starving),
            request.valid.eq(state.ongoing("ask")),
            request.payload.eq(pack(REQUEST, op=Op.STEAL, stop=victim)),
            self.next_task.valid.eq(
                (home & takes_ready)
                | (takes_newest & self.newest.valid)
                | (reply.valid & ~reply.payload.error)
            ),
            self.next_task.payload.eq(Mux(home, local, Cat(reply.payload.low, reply.payload.high))),
            self.ready.ready.eq(home & ~newest_is_due & self.next_task.ready),
            self.newest.ready.eq(takes_newest & self.next_task.ready),
        ]
        return m
