"""Shares a memory of words between the machine's AXI master and the host."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ...axi import AXI
from ...fifo import Fifo
from ...layouts import pack
from .words import ACCESS, WORDS

_READ = data.StructLayout({"is_hosts": 1, "last": 1})
_WORD = data.StructLayout({"data": 32, "last": 1})
_WORDS_AHEAD = 16


class Sharer(wiring.Component):
    """An AXI slave for incrementing read bursts and single writes, which is all that the machine makes.

    The host goes first, and whole bursts and writes take turns. A write is answered once it is in the
    memory's order. The half of a beat that has no strobe is skipped, so a store is one access.
    """

    def __init__(self) -> None:
        super().__init__({"axi": In(AXI), "host": In(WORDS), "memory": Out(WORDS)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        axi, host, request = self.axi, self.host.request, self.memory.request
        m.submodules.reads = reads = Fifo(_READ, _WORDS_AHEAD)
        m.submodules.words = words = Fifo(_WORD, _WORDS_AHEAD)
        # The machine's signals come from far away, so they go straight into registers.
        read_word, words_left, is_reading = Signal(30), Signal(9), Signal()
        write_beat, value, strobes, is_writing = Signal(29), Signal(64), Signal(8), Signal()
        has_address, has_data, is_in_burst, writes_next = Signal(), Signal(), Signal(), Signal()
        promised, spends = Signal(range(_WORDS_AHEAD + 1)), Signal()
        m.d.comb += [
            axi.arready.eq(~is_reading),
            axi.awready.eq(~has_address),
            axi.wready.eq(~has_data),
            is_writing.eq(has_address & has_data & (~axi.bvalid | axi.bready)),
        ]
        with m.If(~is_reading):
            m.d.sync += [
                is_reading.eq(axi.arvalid),
                read_word.eq(axi.araddr[3:32] << 1),
                words_left.eq(Cat(1, axi.arlen)),
            ]
        with m.If(~has_address):
            m.d.sync += [has_address.eq(axi.awvalid), write_beat.eq(axi.awaddr[3:32])]
        with m.If(~has_data):
            m.d.sync += [has_data.eq(axi.wvalid), value.eq(axi.wdata), strobes.eq(axi.wstrb)]
        with m.If(axi.bready):
            m.d.sync += axi.bvalid.eq(0)

        def send(**fields: Any) -> None:
            m.d.sync += [request.valid.eq(1), request.payload.eq(pack(ACCESS, **fields))]

        can_read = is_reading & (promised != _WORDS_AHEAD) & reads.input.ready
        with m.If(request.ready):
            m.d.sync += request.valid.eq(0)
        # The memory takes an access every other cycle at most, so nothing is lost by waiting until it has.
        with m.If(~request.valid):
            with m.If(host.valid & reads.input.ready):
                m.d.comb += [
                    host.ready.eq(1),
                    reads.input.valid.eq(~host.payload.write),
                    reads.input.payload.is_hosts.eq(1),
                ]
                m.d.sync += [request.valid.eq(1), request.payload.eq(host.payload)]
            with m.Elif(is_writing & (~can_read | (writes_next & ~is_in_burst))):
                is_high = strobes[:4] == 0
                send(
                    write=1,
                    word=Cat(is_high, write_beat),
                    data=Mux(is_high, value[32:], value[:32]),
                    mask=Mux(is_high, strobes[4:], strobes[:4]),
                )
                m.d.sync += strobes[:4].eq(0)
                with m.If(is_high | (strobes[4:] == 0)):
                    m.d.sync += [has_address.eq(0), has_data.eq(0), axi.bvalid.eq(1), writes_next.eq(0)]
            with m.Elif(can_read):
                send(word=read_word)
                m.d.comb += [
                    spends.eq(1),
                    reads.input.valid.eq(1),
                    reads.input.payload.last.eq(words_left == 0),
                ]
                m.d.sync += [
                    read_word[:10].eq(read_word + 1),  # a burst stays within 4 KB
                    words_left.eq(words_left - 1),
                    is_reading.eq(words_left != 0),
                    is_in_burst.eq(words_left != 0),
                    writes_next.eq(1),
                ]

        reply, read = self.memory.reply, reads.output.payload
        m.d.comb += [
            reads.output.ready.eq(reply.valid),
            self.host.reply.valid.eq(reply.valid & read.is_hosts),
            self.host.reply.payload.eq(reply.payload),
            words.input.valid.eq(reply.valid & ~read.is_hosts),
            words.input.payload.eq(Cat(reply.payload, read.last)),
            words.output.ready.eq(~axi.rvalid),
        ]
        has_low, oldest = Signal(), words.output
        m.d.sync += promised.eq(promised + spends - (oldest.valid & oldest.ready))
        with m.If(axi.rready):
            m.d.sync += axi.rvalid.eq(0)
        with m.If(oldest.valid & oldest.ready):
            m.d.sync += [
                axi.rdata.eq(Cat(axi.rdata[32:], oldest.payload.data)),
                axi.rlast.eq(oldest.payload.last),
                axi.rvalid.eq(has_low),
                has_low.eq(~has_low),
            ]
        return m
