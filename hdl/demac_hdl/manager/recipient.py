"""Acting on the packets that have come to this board."""

from typing import Any

from amaranth import Array, Cat, Const, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga.packets import HOP_BITS, Kind
from demac_runtime.fpga.records import RUNS, Op

from ..layouts import flow, pack
from ..links.link import SIZES
from ..links.router import HEADER
from .porter import ACCESS, CLIENT
from .sender import ENVELOPE

REPLY_JOB = data.StructLayout({"envelope": ENVELOPE, "word": 32})
"""A JOB whose `first` and `second` are the same."""

AWAITED = data.StructLayout({"address": 32, "last_mask": 4})
"""Where the DATA for a READ goes."""

NOTICE = data.StructLayout({"header": HEADER, "word": 32, "error": 1})
"""A packet that has been dealt with, and its second word."""

_OPS = {
    Kind.WRITE: Op.STORE,
    Kind.DATA: Op.STORE,
    Kind.ADD: Op.ADD,
    Kind.SIGNAL: Op.SIGNAL,
    Kind.ADJUST: Op.ADJUST,
    Kind.RELEASE: Op.RELEASE,
    Kind.RETIRE: Op.RETIRE,
    Kind.PLACE: Op.ARRIVE,
    Kind.GIFT: Op.ARRIVE,
}


class Recipient(wiring.Component):
    """Carries out packets one at a time, each to its end, in about ten cycles and two more for a word.

    It waits only for its own board, and never for a link: what has to be sent back joins `replies`, which
    has room for all that can be outstanding. Every packet gives a `notice` to the other blocks, except the
    answers to the host, whose words are `mail`. `busy` is the answer to a POLL.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "reader": Out(SIZES.reader),
                "epoch": In(2),
                "disabled": In(1),
                "awaited": In(AWAITED),
                "busy": In(RUNS),
                "porter": Out(CLIENT),
                "replies": Out(flow(REPLY_JOB)),
                "notice": Out(flow(NOTICE)),
                "mail": Out(flow(32)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        reader, porter, index = self.reader, self.porter, self.reader.index
        header, length = Signal(HEADER, reset_less=True), Signal.like(reader.length)
        address, old = Signal(32, reset_less=True), Signal(32, reset_less=True)
        mask, op, failed = Signal(4), Signal(5), Signal()
        kind, for_host = header.kind, header.epoch == 0
        is_stale = ~for_host & (self.disabled | (header.epoch != self.epoch))
        stores, is_last = op == Op.STORE, index + 1 >= length
        last_mask = Mux(kind == Kind.DATA, self.awaited.last_mask, header.detail)
        m.d.comb += [
            porter.access.payload.eq(
                pack(
                    ACCESS,
                    address=Cat(Mux(stores, 0, address[:2]), address[2:]),
                    data=reader.word,
                    op=op,
                    run=header.detail,
                    mask=mask & Mux(stores & is_last, last_mask, 0b1111),
                    for_host=for_host,
                )
            ),
            self.notice.payload.eq(pack(NOTICE, header=header, word=address, error=failed)),
        ]
        with m.If(porter.answer.valid):
            m.d.sync += [failed.eq(failed | porter.answer.payload.error), old.eq(porter.answer.payload.word)]

        def finish() -> None:
            m.d.comb += reader.release.eq(1)
            m.d.sync += index.eq(0)
            m.next = "idle"

        with m.FSM():
            with m.State("idle"), m.If(reader.has):
                m.d.sync += [index.eq(1), length.eq(reader.length), failed.eq(0)]
                m.next = "header"
            with m.State("header"):
                m.d.sync += header.eq(reader.word)
                m.next = "address"
            with m.State("address"):
                is_data = kind == Kind.DATA
                first = Mux(is_data, self.awaited.address, reader.word)
                m.d.sync += [
                    address.eq(first),
                    mask.eq(Mux(kind == Kind.ADD, 0b1111, 0b1111 << first[:2])),
                    op.eq(Array(Const(_OPS.get(each, 0), 5) for each in Kind)[kind]),
                    index.eq(Mux(is_data, 1, 2)),
                ]
                with m.If(is_stale):
                    finish()
                with m.Elif(for_host & kind.matches(Kind.DONE, Kind.DATA)):
                    m.d.comb += [
                        self.mail.valid.eq(1),
                        self.mail.payload.eq(Cat(length, header.as_value()[HOP_BITS:])),
                    ]
                    m.d.sync += index.eq(1)
                    m.next = "fetch mail"
                with m.Elif(kind.matches(*_OPS)):
                    m.next = "fetch"
                    with m.If(length == 1):
                        m.d.sync += failed.eq(1)
                        m.next = "conclude"
                with m.Else():
                    m.next = "conclude"
            with m.State("fetch mail"):
                m.next = "mail"
                with m.If(index >= length):
                    finish()
            with m.State("mail"):
                m.d.comb += [self.mail.valid.eq(1), self.mail.payload.eq(reader.word)]
                m.d.sync += index.eq(index + 1)
                m.next = "fetch mail"
            with m.State("fetch"):
                m.next = "act"
            with m.State("act"):
                m.d.comb += porter.access.valid.eq(1)
                with m.If(porter.access.ready & stores & ~is_last):
                    m.d.sync += [address.eq(address + 4), mask.eq(0b1111), index.eq(index + 1)]
                    m.next = "fetch"
                with m.Elif(porter.access.ready):
                    m.next = "conclude"
            with m.State("conclude"), m.If(porter.idle):
                m.d.comb += self.notice.valid.eq(~is_stale)
                self._reply(m, header, address, old, failed, may=~is_stale & ~header.posted)
                finish()
        return m

    def _reply(
        self, m: Module, header: Any, address: Signal, old: Signal, failed: Signal, *, may: Any
    ) -> None:
        def reply(kind: Kind, word: Any = 0, **envelope: Any) -> None:
            whole = pack(ENVELOPE, kind=kind, board=header.source, for_host=header.epoch == 0, **envelope)
            m.d.comb += [
                self.replies.valid.eq(may),
                self.replies.payload.eq(pack(REPLY_JOB, envelope=whole, word=word)),
            ]

        with m.Switch(header.kind):
            with m.Case(Kind.READ):
                reply(Kind.DATA, address, read=header.detail + 1)
            with m.Case(Kind.GIFT):
                reply(Kind.RETIRE, address, detail=header.detail, posted=1, words=1)
            with m.Case(Kind.POLL):
                reply(Kind.STATE, self.busy, words=1)
            with m.Case(Kind.WRITE, *range(Kind.ADD, Kind.GIFT)):
                reply(Kind.DONE, old, detail=failed, words=header.kind == Kind.ADD)
