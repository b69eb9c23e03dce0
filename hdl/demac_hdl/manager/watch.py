"""Telling when a run has no task on any board."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga.packets import BOARD_BITS, Kind
from demac_runtime.fpga.records import RUNS

from ..layouts import flow
from .recipient import NOTICE
from .sender import JOB, job


class Watch(wiring.Component):
    """Every board notes the runs that have been `busy` on it since it was last asked. Board 0 `polls` them.

    Whatever crosses a link is counted by its sender until it is counted by its receiver, so a run that is not
    over is `here` on some board in every cycle. Each board's spell between two polls includes the moment
    between the two rounds. So a run that a whole round finds on no board is over, and leaves `anywhere`.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "here": In(RUNS),
                "polls": In(1),
                "last": In(BOARD_BITS),
                "notice": In(flow(NOTICE)),
                "busy": Out(RUNS),
                "anywhere": Out(RUNS),
                "jobs": Out(stream.Signature(JOB)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        board, kind = Signal(BOARD_BITS), self.notice.payload.header.kind
        m.d.comb += self.jobs.payload.eq(job(kind=Kind.POLL, board=board))
        m.d.sync += [
            self.busy.eq(self.busy | self.here),
            self.anywhere.eq(Mux(self.polls, self.anywhere | self.here, 0)),
        ]
        with m.If(self.notice.valid & (kind == Kind.POLL)):
            m.d.sync += self.busy.eq(self.here)
        with m.FSM():
            with m.State("idle"), m.If(self.anywhere.any()):
                m.d.sync += board.eq(1)
                m.next = "ask"
            with m.State("ask"):
                m.d.comb += self.jobs.valid.eq(1)
                with m.If(self.jobs.ready):
                    m.next = "wait"
            with m.State("wait"), m.If(self.notice.valid & (kind == Kind.STATE)):
                m.d.sync += [
                    self.busy.eq(self.busy | self.here | self.notice.payload.word),
                    board.eq(board + 1),
                ]
                m.next = "ask"
                with m.If(board == self.last):
                    m.next = "judge"
            with m.State("judge"):
                m.d.sync += [self.anywhere.eq(self.busy | self.here), self.busy.eq(self.here)]
                m.next = "idle"
        return m
