"""The queue for a section that is only written."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In
from amaranth.utils import exact_log2

from ..fifo import Fifo
from ..layouts import pack
from .banks import grains
from .cutter import Cutter
from .interface import ACCESS, ENGINE, Geometry

DEPTH = 16

_WORD = data.StructLayout({"address": 30, "data": 32, "mask": 4})


class StoreQueue(wiring.Component):
    """Queues DEPTH writes, at absolute addresses, and sends their masked bytes to memory in order.

    It cuts out one aligned word a cycle, and a whole one is on `memory` four cycles after its write. A part
    of a word waits for the next write or for `close`, and consecutive parts of one word go together.
    """

    def __init__(self, geometry: Geometry) -> None:
        self.geometry = geometry
        super().__init__({**ENGINE, "write": In(geometry.write_port)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        geometry, port = self.geometry, self.write
        grain, low = geometry.grain, exact_log2(geometry.grain)
        entry = data.StructLayout(
            {"address": 32 - low, "data": 8 * geometry.width, "mask": geometry.width // grain}
        )
        m.submodules.queue = queue = Fifo(entry, DEPTH)
        m.d.comb += [
            queue.input.valid.eq(self.advance & port.enable),
            queue.input.payload.eq(
                pack(entry, address=port.address[low:], data=port.data, mask=grains(geometry, port.mask))
            ),
        ]
        level = Signal(range(DEPTH + 1))
        m.d.sync += [
            level.eq(level + queue.input.valid - (queue.output.valid & queue.output.ready)),
            # It lags a cycle, in which one more write may come.
            self.stall.eq(level >= DEPTH - 1),
        ]

        m.submodules.cutter = cutter = Cutter((geometry.width + 4 - grain + 3) // 4)
        oldest = queue.output.payload
        skew = Cat(Const(0, low), oldest.address)[:2]
        m.d.comb += [
            cutter.row.valid.eq(queue.output.valid),
            cutter.row.payload.data.eq(oldest.data << Cat(Const(0, 3), skew)),
            cutter.row.payload.mask.eq(Cat(bit.replicate(grain) for bit in oldest.mask) << skew),
            queue.output.ready.eq(cutter.row.ready),
        ]
        piece, has_piece, cut = Signal(_WORD, reset_less=True), Signal(), cutter.word.payload
        taken, holds = self._combine(m, piece, has_piece, last=self.close & queue.empty & ~has_piece)
        m.d.comb += [
            cutter.word.ready.eq(~has_piece | taken),
            self.closed.eq(queue.empty & ~has_piece & ~holds),
        ]
        with m.If(cutter.word.ready):
            address = oldest.address[2 - low :] + cut.number
            m.d.sync += [
                has_piece.eq(cutter.word.valid),
                piece.eq(pack(_WORD, address=address, data=cut.data, mask=cut.mask)),
            ]
        return m

    def _combine(self, m: Module, piece: Any, has_piece: Value, *, last: Value) -> tuple[Value, Value]:
        """Gives whether the piece is taken, and whether an earlier one has yet to reach memory."""
        access, sent = self.memory.access, Signal(_WORD, reset_less=True)
        word, mask = Signal(_WORD, reset_less=True), Signal(4)
        joins, leaves, taken = Signal(), Signal(), Signal()
        m.d.comb += [
            joins.eq(has_piece & (piece.address == word.address) & ~mask.all()),
            leaves.eq((~access.valid | access.ready) & mask.any() & (mask.all() | last | has_piece & ~joins)),
            taken.eq(has_piece & (joins | leaves | ~mask.any())),
            access.payload.eq(
                pack(ACCESS, address=sent.address << 2, data=sent.data, mask=sent.mask, write=1)
            ),
        ]
        m.d.sync += mask.eq(Mux(leaves, 0, mask) | Mux(taken, piece.mask, 0))
        with m.If(taken):
            m.d.sync += word.address.eq(piece.address)
            for byte in range(4):
                with m.If(piece.mask[byte]):
                    m.d.sync += word.data.word_select(byte, 8).eq(piece.data.word_select(byte, 8))
        with m.If(~access.valid | access.ready):
            m.d.sync += [
                access.valid.eq(leaves),
                sent.eq(pack(_WORD, address=word.address, data=word.data, mask=mask)),
            ]
        return taken, mask.any() | access.valid
