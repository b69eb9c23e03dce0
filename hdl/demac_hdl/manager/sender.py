"""Making packets."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga import packets
from demac_runtime.fpga.packets import BOARD_BITS, DATA_WORDS
from demac_runtime.fpga.records import Op

from ..layouts import pack, struct
from ..links.link import SIZES
from ..links.router import HEADER
from .porter import ACCESS, CLIENT

ROUTE = struct(packets.ROUTE)

ENVELOPE = data.StructLayout(
    {
        "kind": 4,
        "board": BOARD_BITS,
        "detail": 4,
        "posted": 1,
        "for_host": 1,
        "words": 2,
        "read": range(DATA_WORDS + 1),
    }
)
JOB = data.StructLayout({"envelope": ENVELOPE, "first": 32, "second": 32})
"""A packet to make: a header, then so many `words` of `first` and `second`, then `read` from `second` on."""

LETTER = data.StructLayout({"word": 32, "is_last": 1})
"""A word of a packet that the host has made."""


def job(first: Any = 0, second: Any = 0, **envelope: Any) -> Any:
    return pack(JOB, envelope=pack(ENVELOPE, **envelope), first=first, second=second)


class Sender(wiring.Component):
    """Writes one packet at a time for the router, at a word a cycle or as fast as memory gives them.

    `route` is that to the board `goal`. A packet whose data cannot be read is sent as its header alone.
    While the machine is `disabled`, all jobs but the host's are dropped.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "jobs": In(stream.Signature(JOB)),
                "letters": In(stream.Signature(LETTER)),
                "number": In(BOARD_BITS),
                "epoch": In(2),
                "disabled": In(1),
                "goal": Out(BOARD_BITS),
                "route": In(ROUTE),
                "writer": Out(SIZES.writer),
                "porter": Out(CLIENT),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        jobs, letters, porter, writer = self.jobs, self.letters, self.porter, self.writer
        envelope, epoch = jobs.payload.envelope, Signal(2)
        address, left = Signal(32, reset_less=True), Signal.like(envelope.read)
        failed, hosts_turn = Signal(), Signal()
        header = pack(
            HEADER,
            **{name: self.route[name] for name in ROUTE.members},
            **{name: envelope[name] for name in ("kind", "detail", "posted")},
            source=self.number,
            epoch=epoch,
        )
        m.d.comb += [
            self.goal.eq(envelope.board),
            porter.access.payload.eq(pack(ACCESS, address=address, op=Op.LOAD, for_host=envelope.for_host)),
        ]

        def write(word: Any, *, ends: Any, then: str) -> None:
            m.d.comb += [
                writer.write.eq(1),
                writer.word.eq(word),
                writer.commit.eq(ends),
                jobs.ready.eq(ends),
            ]
            m.next = then
            with m.If(ends):
                m.next = "idle"

        with m.FSM():
            with m.State("idle"):
                m.d.sync += [
                    address.eq(jobs.payload.second),
                    left.eq(envelope.read),
                    epoch.eq(Mux(envelope.for_host, 0, self.epoch)),
                    failed.eq(0),
                ]
                with m.If(jobs.valid & self.disabled & ~envelope.for_host):
                    m.d.comb += jobs.ready.eq(1)
                with m.Elif(writer.room.any() & letters.valid & (hosts_turn | ~jobs.valid)):
                    m.d.sync += hosts_turn.eq(0)
                    m.next = "letter"
                with m.Elif(writer.room.any() & jobs.valid):
                    m.d.sync += hosts_turn.eq(1)
                    m.next = "header"
            with m.State("letter"):
                m.d.comb += [
                    letters.ready.eq(1),
                    writer.write.eq(letters.valid),
                    writer.word.eq(letters.payload.word),
                    writer.commit.eq(letters.valid & letters.payload.is_last),
                    writer.abort.eq(~letters.valid),  # the host has dropped its letters
                ]
                with m.If(writer.commit | writer.abort):
                    m.next = "idle"
            with m.State("header"):
                with m.If(envelope.words == 0):
                    write(header, ends=failed | (left == 0), then="read")
                with m.Else():
                    write(header, ends=failed, then="first")
            with m.State("first"):
                with m.If(envelope.words == 1):
                    write(jobs.payload.first, ends=left == 0, then="read")
                with m.Else():
                    write(jobs.payload.first, ends=0, then="second")
            with m.State("second"):
                write(jobs.payload.second, ends=1, then="idle")
            with m.State("read"):
                m.d.comb += [
                    porter.access.valid.eq(left.any()),
                    writer.write.eq(porter.answer.valid),
                    writer.word.eq(porter.answer.payload.word),
                ]
                with m.If(porter.access.valid & porter.access.ready):
                    m.d.sync += [address.eq(address + 4), left.eq(left - 1)]
                with m.If(porter.answer.valid & porter.answer.payload.error):
                    m.d.sync += failed.eq(1)
                with m.If(~left.any() & porter.idle):
                    m.d.comb += [writer.abort.eq(failed), writer.commit.eq(~failed), jobs.ready.eq(~failed)]
                    m.next = "idle"
                    with m.If(failed):
                        m.next = "header"
        return m
