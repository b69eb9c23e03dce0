"""Frames on a stream of bytes: flags around them, escapes inside them, and a CRC-32 at their end."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.crc.catalog import CRC32_ISO_HDLC
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from demac_runtime.wire import ESCAPE, FLAG, RING_BYTES, TWIST

from ...fifo import BLOCK_RAM

ARRIVED = data.StructLayout({"byte": 8, "first": 1})
LEAVING = data.StructLayout({"byte": 8, "last": 1})

_CRC_BYTES = 4


class Deframer(wiring.Component):
    """Gives out a frame's bytes, without the CRC, only once all of it has come and is sound.

    `damaged` pulses for any other, and for one that the ring had no room for. Bytes come at most every
    third cycle. It is `empty` when no sound frame is left.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "input": In(stream.Signature(8, always_ready=True)),
                "output": Out(stream.Signature(ARRIVED)),
                "damaged": Out(1),
                "empty": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.ring = ring = Memory(shape=ARRIVED, depth=RING_BYTES, init=[], attrs=BLOCK_RAM)
        m.submodules.crc = crc = CRC32_ISO_HDLC(8).create()
        write, read = ring.write_port(), ring.read_port()
        head, committed, tail = (Signal(range(RING_BYTES), name=n) for n in ("head", "committed", "tail"))
        is_escaped, has_overflowed, length = Signal(), Signal(), Signal(range(_CRC_BYTES + 2))
        byte = self.input.payload
        plain = Mux(is_escaped, byte ^ TWIST, byte)
        m.d.comb += [
            write.addr.eq(tail),
            write.data.eq(Cat(plain, length == 0)),
            crc.data.eq(plain),
        ]
        m.d.sync += self.damaged.eq(0)
        with m.If(self.input.valid):
            m.d.sync += is_escaped.eq(byte == ESCAPE)
            with m.If(byte == FLAG):
                m.d.comb += crc.start.eq(1)
                m.d.sync += [length.eq(0), has_overflowed.eq(0)]
                with m.If((length > _CRC_BYTES) & crc.match_detected & ~has_overflowed):
                    m.d.sync += [committed.eq(tail - _CRC_BYTES), tail.eq(tail - _CRC_BYTES)]
                with m.Else():
                    m.d.sync += [tail.eq(committed), self.damaged.eq(length != 0)]
            with m.Elif(byte != ESCAPE):
                m.d.comb += [crc.valid.eq(1), write.en.eq((tail + 1)[: len(tail)] != head)]
                m.d.sync += [
                    length.eq(length + (length <= _CRC_BYTES)),
                    tail.eq(tail + write.en),
                    has_overflowed.eq(has_overflowed | ~write.en),
                ]

        # Block RAM is slow, so a byte waits in a register.
        is_fetching = Signal()
        m.d.comb += [
            read.addr.eq(head),
            self.empty.eq((head == committed) & ~is_fetching & ~self.output.valid),
        ]
        with m.If(is_fetching):
            m.d.sync += [self.output.payload.eq(read.data), self.output.valid.eq(1), is_fetching.eq(0)]
        with m.Elif(~self.output.valid | self.output.ready):
            m.d.sync += [
                self.output.valid.eq(0),
                is_fetching.eq(head != committed),
                head.eq(head + (head != committed)),
            ]
        return m


class Framer(wiring.Component):
    """Makes a frame of the bytes up to each `last`."""

    def __init__(self) -> None:
        super().__init__({"input": In(stream.Signature(LEAVING)), "output": Out(stream.Signature(8))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.crc = crc = CRC32_ISO_HDLC(8).create()
        output, is_escaped, place = self.output, Signal(), Signal(range(_CRC_BYTES))
        m.d.comb += crc.data.eq(self.input.payload.byte)
        with m.If(output.ready):
            m.d.sync += output.valid.eq(0)

        def emit(byte: Any) -> None:
            m.d.sync += [output.valid.eq(1), output.payload.eq(byte)]

        def emit_escaped(byte: Any) -> Any:
            """Gives whether that finishes the byte."""
            begins = byte.matches(FLAG, ESCAPE) & ~is_escaped
            emit(Mux(begins, ESCAPE, Mux(is_escaped, byte ^ TWIST, byte)))
            m.d.sync += is_escaped.eq(begins)
            return ~begins

        with m.If(~output.valid), m.FSM():
            with m.State("open"), m.If(self.input.valid):
                emit(FLAG)
                m.d.comb += crc.start.eq(1)
                m.next = "body"
            with m.State("body"), m.If(self.input.valid):
                with m.If(emit_escaped(self.input.payload.byte)):
                    m.d.comb += [self.input.ready.eq(1), crc.valid.eq(1)]
                    with m.If(self.input.payload.last):
                        m.next = "check"
            with m.State("check"):
                with m.If(emit_escaped(crc.crc.word_select(place, 8))):
                    m.d.sync += place.eq(place + 1)
                    with m.If(place == _CRC_BYTES - 1):
                        m.next = "close"
            with m.State("close"):
                emit(FLAG)
                m.next = "open"
        return m
