"""Buffers that hold whole packets."""

from dataclasses import dataclass
from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga.packets import PACKET_WORDS

from ..fifo import BLOCK_RAM


@dataclass(frozen=True)
class Sizes:
    """A buffer has `slots`, a power of two, each for a packet of up to `words` words of `width` bits."""

    slots: int = 4
    words: int = PACKET_WORDS
    width: int = 32

    @property
    def count_bits(self) -> int:
        """Packets are counted modulo twice the slots, which tells a full buffer from an empty one."""
        return self.slots.bit_length()

    @property
    def writer(self) -> wiring.Signature:
        """With `room`, `write` a packet's words. The last may come with `commit`. `abort` drops them."""
        strobes = dict.fromkeys(("write", "commit", "abort"), Out(1))
        return wiring.Signature({"word": Out(self.width), **strobes, "room": In(range(self.slots + 1))})

    @property
    def reader(self) -> wiring.Signature:
        """The oldest packet, if it `has` one, stays until `release`. `word` follows `index` by a cycle."""
        return wiring.Signature(
            {
                "has": In(1),
                "length": In(range(self.words + 1)),
                "index": Out(range(self.words + 1)),
                "word": In(self.width),
                "release": Out(1),
            }
        )


class Shelf(wiring.Component):
    """Holds the packets from number `released` up to `written`, any of which can be read as `number`."""

    def __init__(self, sizes: Sizes) -> None:
        self._sizes = sizes
        super().__init__(
            {
                "writer": In(sizes.writer),
                "is_full": Out(1),
                "written": Out(sizes.count_bits),
                "released": In(sizes.count_bits),
                "number": In(sizes.count_bits),
                "length": Out(range(sizes.words + 1)),
                "index": In(range(sizes.words + 1)),
                "word": Out(sizes.width),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        sizes, writer, filled = self._sizes, self.writer, Signal.like(self.length, name="filled")
        depth = sizes.slots << len(filled)
        m.submodules.words = words = Memory(shape=sizes.width, depth=depth, init=[], attrs=BLOCK_RAM)
        m.submodules.lengths = lengths = Memory(shape=len(filled), depth=sizes.slots, init=[])
        write, read = words.write_port(), words.read_port()
        note, look_up = lengths.write_port(), lengths.read_port(domain="comb")
        m.d.comb += [
            writer.room.eq(sizes.slots - (self.written - self.released)[: sizes.count_bits]),
            self.is_full.eq(filled == sizes.words),
            write.en.eq(writer.write),
            write.addr.eq(Cat(filled, self.written)),
            write.data.eq(writer.word),
            note.en.eq(writer.commit),
            note.addr.eq(self.written),
            note.data.eq(filled + writer.write),
            read.addr.eq(Cat(self.index, self.number)),
            look_up.addr.eq(self.number),
            self.word.eq(read.data),
            self.length.eq(look_up.data),
        ]
        with m.If(writer.commit | writer.abort):
            m.d.sync += [filled.eq(0), self.written.eq(self.written + writer.commit)]
        with m.Elif(writer.write):
            m.d.sync += filled.eq(filled + 1)
        return m


class PacketQueue(wiring.Component):
    """A shelf that is read in order. A packet can be read from the cycle after its commit."""

    def __init__(self, sizes: Sizes) -> None:
        self._sizes = sizes
        counts = dict.fromkeys(("written", "released"), Out(sizes.count_bits))
        super().__init__(
            {"writer": In(sizes.writer), "is_full": Out(1), "reader": In(sizes.reader), **counts}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.shelf = shelf = Shelf(self._sizes)
        reader = self.reader
        wiring.connect(m, wiring.flipped(self.writer), shelf.writer)
        m.d.comb += [
            self.is_full.eq(shelf.is_full),
            self.written.eq(shelf.written),
            shelf.released.eq(self.released),
            shelf.number.eq(self.released),
            shelf.index.eq(reader.index),
            reader.has.eq(shelf.written != self.released),
            reader.length.eq(shelf.length),
            reader.word.eq(shelf.word),
        ]
        with m.If(reader.release & reader.has):
            m.d.sync += self.released.eq(self.released + 1)
        return m
