"""Delivery of packets exactly once and in order, over a wire that may lose frames: go-back-N with credits."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from ..layouts import flow
from .shelf import PacketQueue, Shelf, Sizes
from .wire import Heard

PATIENCE = 64
"""After so many words with no acknowledgement, packets are sent again. One comes within 45."""


def receipt(sizes: Sizes) -> data.StructLayout:
    """How many packets a receiver has `taken`, and how many of those it has `freed` the room of.

    Both are totals, so the next receipt makes up for one that is lost.
    """
    return data.StructLayout(dict.fromkeys(("taken", "freed"), sizes.count_bits))


class Transmitter(wiring.Component):
    """Sends the packets on its shelf, and keeps each until the other side's `receipt` says it was taken.

    It sends none for which the other side has no room. Whenever the wire `takes` a word, which is at most
    every fourth cycle, that is a packet's `word`, or the trailer that `ends` packet `number`, or neither.
    `retries` pulses when it goes back, and `progresses` when a packet is acknowledged.
    """

    def __init__(self, sizes: Sizes, *, patience: int = PATIENCE) -> None:
        self._sizes, self._patience = sizes, patience
        super().__init__(
            {
                "writer": In(sizes.writer),
                "receipt": In(flow(receipt(sizes))),
                "enable": In(1),
                "takes": In(1),
                "is_payload": Out(1),
                "word": Out(sizes.width),
                "ends": Out(1),
                "number": Out(sizes.count_bits),
                "retries": Out(1),
                "progresses": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        sizes, number = self._sizes, self.number
        m.submodules.shelf = shelf = Shelf(sizes)
        wiring.connect(m, wiring.flipped(self.writer), shelf.writer)
        known, released = Signal(receipt(sizes), name="known"), Signal.like(number, name="acknowledged")
        index, waited = (
            Signal.like(shelf.index, name="position"),
            Signal(range(self._patience + 1), name="waited"),
        )
        took, may_start = Signal(name="took"), Signal(name="may_start")

        def since(later: Any, earlier: Any) -> Any:
            return (later - earlier)[: sizes.count_bits]

        has_credit = since(number, known.freed) < sizes.slots
        m.d.comb += [
            shelf.released.eq(released),
            shelf.number.eq(number),
            shelf.index.eq(index),
            self.word.eq(shelf.word),
            self.ends.eq(index.any() & (index == shelf.length)),
            self.is_payload.eq(Mux(index.any(), ~self.ends, may_start)),
        ]
        m.d.sync += [
            took.eq(self.takes),
            may_start.eq(self.enable & (number != shelf.written) & has_credit),
            self.retries.eq(0),
            self.progresses.eq(0),
        ]
        with m.If(self.receipt.valid):
            m.d.sync += known.eq(self.receipt.payload)
        with m.If(self.takes):
            m.d.sync += [index.eq(Mux(self.is_payload, index + 1, 0)), number.eq(number + self.ends)]
            with m.If((number != released) & (waited != self._patience)):
                m.d.sync += waited.eq(waited + 1)

        # The window moves only between frames, so a packet's slot is never reused while it is being sent.
        with m.If(took & ~index.any()):
            with m.If(known.taken != released):
                m.d.sync += [released.eq(known.taken), waited.eq(0), self.progresses.eq(1)]
                with m.If(since(known.taken, released) > since(number, released)):
                    m.d.sync += number.eq(known.taken)
            with m.Elif(waited == self._patience):
                m.d.sync += [number.eq(released), waited.eq(0), self.retries.eq(1)]
        return m


class Receiver(wiring.Component):
    """Keeps a packet if its frame is sound and its `number` is the next. `heard` says what each `word` is."""

    def __init__(self, sizes: Sizes) -> None:
        self._sizes = sizes
        super().__init__(
            {
                "heard": In(flow(2)),
                "word": In(sizes.width),
                "number": In(sizes.count_bits),
                "receipt": Out(receipt(sizes)),
                "reader": In(sizes.reader),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.queue = queue = PacketQueue(self._sizes)
        wiring.connect(m, wiring.flipped(self.reader), queue.reader)
        writer, spoilt = queue.writer, Signal(name="spoilt")
        m.d.comb += [
            writer.word.eq(self.word),
            self.receipt.taken.eq(queue.written),
            self.receipt.freed.eq(queue.released),
        ]
        with m.If(self.heard.valid):
            with m.If(self.heard.payload == Heard.PAYLOAD):
                # Credits see to it that only a packet which was taken before can find no room.
                m.d.comb += writer.write.eq(writer.room.any() & ~queue.is_full)
                m.d.sync += spoilt.eq(spoilt | ~writer.write)
            with m.Else():
                is_next = (self.heard.payload == Heard.END) & (self.number == queue.written) & ~spoilt
                m.d.comb += [writer.commit.eq(is_next), writer.abort.eq(~is_next)]
                m.d.sync += spoilt.eq(0)
        return m
