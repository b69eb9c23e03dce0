"""Carrying out orders: moving sections, and signalling and invoking on other boards."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga import packets
from demac_runtime.fpga.addresses import GLOBAL_BITS
from demac_runtime.fpga.packets import Kind
from demac_runtime.fpga.records import LINE_BYTES, RUN_BITS, RUNS, Op

from ..fifo import Fifo
from ..layouts import LINE_BITS, REPLY, SENDER, TARGET, flow, pack, struct
from .porter import ACCESS, CLIENT
from .recipient import AWAITED, NOTICE
from .sender import JOB, job

WINDOW = 4
"""How many packets of a board's orders can be unanswered."""

ORDER = data.StructLayout({"what": struct(packets.ORDER), "there": 32, "here": 32, "bytes": GLOBAL_BITS})
_ERRAND = data.StructLayout({"orders": 32, "run": RUN_BITS, "sender": SENDER})


class Courier(wiring.Component):
    """Works through one list of orders at a time, which are all for one board, and arrive there in order.

    A core's request points to a list, and is answered when every packet has been. So a task is running for
    as long as anything that it sent is under way, and what it does next comes after that on every board. The
    answer is -1 if an address had no memory, and else not negative: after an ADD, the old value.

    A killed run's transfers are cut short. The host's order is taken once complete, and may have `failed`.
    """

    def __init__(self, cores: int) -> None:
        self._cores = cores
        super().__init__(
            {
                "target": Out(TARGET),
                "host": In(stream.Signature(ORDER)),
                "failed": Out(1),
                "killed": In(RUNS),
                "porter": Out(CLIENT),
                "jobs": Out(stream.Signature(JOB)),
                "notice": In(flow(NOTICE)),
                "awaited": Out(AWAITED),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.errands = errands = Fifo(_ERRAND, self._cores)
        m.submodules.awaited = awaited = Fifo(AWAITED, WINDOW)
        request, errand, porter = self.target.request, errands.output.payload, self.porter
        order, for_host, is_killed = Signal(ORDER, reset_less=True), Signal(), Signal()
        place, asked, fetched = Signal(32, reset_less=True), Signal(3), Signal(2)
        what, result, failed = order.what, Signal(32, reset_less=True), Signal()
        m.d.comb += [
            errands.input.valid.eq(request.valid),
            errands.input.payload.eq(Cat(request.payload.data, request.payload.run, request.payload.sender)),
            porter.access.payload.eq(pack(ACCESS, address=place, op=Op.LOAD)),
            self.target.reply.payload.eq(pack(REPLY, low=result | failed.replicate(32), to=errand.sender)),
            self.awaited.eq(awaited.output.payload),
            self.failed.eq(failed),
        ]
        m.d.sync += is_killed.eq(self.killed.bit_select(errand.run, 1))

        notice = self.notice.payload
        with m.If(self.notice.valid & notice.header.kind.matches(Kind.DONE, Kind.DATA)):
            m.d.comb += awaited.output.ready.eq(1)
            refused = (notice.header.kind == Kind.DONE) & notice.header.detail[0]
            m.d.sync += [failed.eq(failed | notice.error | refused), result.eq(notice.word[:31])]

        # A packet ends where the transfer does, or else with its line on the other board.
        piece, words, last_mask = Signal(LINE_BITS + 1), Signal(5), Signal(4)
        moves, writes = what.kind.matches(Kind.WRITE, Kind.READ), what.kind == Kind.WRITE
        m.d.comb += [
            self.jobs.payload.eq(
                job(
                    order.there,
                    Cat(Mux(moves, 0, order.here[:2]), order.here[2:]),
                    kind=what.kind,
                    board=what.board,
                    posted=what.posted,
                    detail=Mux(moves, Mux(writes, last_mask, words - 1), errand.run),
                    words=Mux(what.kind.matches(Kind.ADD, Kind.ADJUST, Kind.PLACE), 2, 1),
                    read=Mux(writes, words, 0),
                )
            ),
            awaited.input.payload.eq(Cat(order.here, last_mask)),
        ]
        with m.If(what.kind == Kind.READ):
            m.d.comb += self.jobs.payload.first[:2].eq(0)

        def advance() -> None:
            m.d.sync += asked.eq(0)
            m.next = "fetch"
            with m.If(what.last | for_host | is_killed | failed):
                m.next = "await"

        with m.FSM():
            with m.State("idle"):
                m.d.sync += [for_host.eq(self.host.valid), failed.eq(0), asked.eq(0), result.eq(0)]
                m.d.sync += [order.eq(self.host.payload), place.eq(errand.orders)]
                with m.If(self.host.valid):
                    m.next = "cut"
                with m.Elif(errands.output.valid):
                    m.next = "fetch"
            with m.State("fetch"):
                m.d.comb += porter.access.valid.eq(~asked[2])
                with m.If(porter.access.valid & porter.access.ready):
                    m.d.sync += [place.eq(place + 4), asked.eq(asked + 1)]
                with m.If(porter.answer.valid):
                    m.d.sync += [fetched.eq(fetched + 1), failed.eq(failed | porter.answer.payload.error)]
                    for number, name in enumerate(ORDER.members):
                        with m.If(fetched == number):
                            m.d.sync += order[name].eq(porter.answer.payload.word)
                    with m.If(fetched == len(ORDER.members) - 1):
                        m.next = "cut"
            with m.State("cut"):
                to_line = LINE_BYTES - order.there[:LINE_BITS]
                m.d.sync += piece.eq(Mux(order.bytes < to_line, order.bytes, to_line))
                m.next = "measure"
                with m.If((moves & (order.bytes == 0)) | (is_killed & ~for_host) | failed):
                    advance()
            with m.State("measure"):
                end = order.there[:2] + piece + 3
                m.d.sync += [words.eq(end[2:]), last_mask.eq(0b1111 >> ~end[:2])]
                m.next = "send"
            with m.State("send"):
                m.d.comb += self.jobs.valid.eq(awaited.input.ready)
                with m.If(self.jobs.valid & self.jobs.ready):
                    m.d.comb += awaited.input.valid.eq(~what.posted)
                    m.d.sync += [order[name].eq(order[name] + piece) for name in ("there", "here")]
                    m.d.sync += order.bytes.eq(order.bytes - piece)
                    m.next = "cut"
                    with m.If(~moves | (order.bytes == piece)):
                        advance()
            with m.State("await"), m.If(awaited.empty):
                m.d.comb += [
                    self.host.ready.eq(for_host),
                    self.target.reply.valid.eq(~for_host),
                    errands.output.ready.eq(~for_host & self.target.reply.ready),
                ]
                with m.If(for_host | self.target.reply.ready):
                    m.next = "idle"
        return m
