"""Cuts wide, partly written rows into the words that memory takes."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..selection import encode, pick


class Cutter(wiring.Component):
    """Gives the words of a `row` that have a byte in its mask, one a cycle and in order, with no latency.

    The row is taken with its last such word, or at once if it has none. `number` is a word's place in it.
    """

    def __init__(self, words: int) -> None:
        self._words = words
        row = data.StructLayout({"data": 32 * words, "mask": 4 * words})
        word = data.StructLayout({"data": 32, "mask": 4, "number": range(words)})
        super().__init__({"row": In(stream.Signature(row)), "word": Out(stream.Signature(word))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        row, word, numbers = self.row.payload, self.word.payload, range(self._words)
        masks = [row.mask.word_select(number, 4) for number in numbers]
        given, left, first = (Signal(self._words, name=name) for name in ("given", "left", "first"))
        m.d.comb += [
            left.eq(Cat(mask.any() for mask in masks) & ~given),
            first.eq(Cat(left[number] & ~left[:number].any() for number in numbers)),
            word.number.eq(encode(first)),
            word.data.eq(pick(word.number, [row.data.word_select(number, 32) for number in numbers])),
            word.mask.eq(pick(word.number, masks)),
            self.word.valid.eq(self.row.valid & left.any()),
            self.row.ready.eq(~left.any() | self.word.ready & (left == first)),
        ]
        with m.If(self.row.valid & self.row.ready):
            m.d.sync += given.eq(0)
        with m.Elif(self.word.valid & self.word.ready):
            m.d.sync += given.eq(given | first)
        return m
