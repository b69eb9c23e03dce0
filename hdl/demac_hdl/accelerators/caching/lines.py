"""Where a section buffer keeps each line, and what it knows of it."""

from dataclasses import dataclass
from typing import Any

from amaranth import Cat, Mux, Value
from amaranth.lib import data, enum
from amaranth.utils import exact_log2

from ...layouts import LINE_BITS, pack
from ..banks import Banks
from ..interface import Geometry

AHEAD = 6
"""The most lines that a follower asks for, beyond its port's."""

_SKEW_BITS = 2


class State(enum.Enum, shape=2):  # type: ignore[call-arg]
    """Of a place for a line. One that is not EMPTY has to be emptied at the end of the call."""

    EMPTY = 0
    REFUSED = 1
    COMING = 2
    PRESENT = 3


@dataclass(frozen=True)
class Lines:
    """A *line* is numbered from the buffer's base. It is kept at an *index*, under a *tag*.

    Each time that lines wrap around the buffer they move on four places. So the rows of a tile spread out,
    neighbours differ in their index's parity, and lines less than `count - 4` apart never meet.
    """

    geometry: Geometry
    fits: bool

    @property
    def count(self) -> int:
        return self.geometry.size >> LINE_BITS

    @property
    def index_bits(self) -> int:
        return exact_log2(self.count)

    @property
    def line_bits(self) -> int:
        return self.index_bits if self.fits else 32 - LINE_BITS

    @property
    def ahead(self) -> int:
        """How far a follower may go without evicting its own port's lines."""
        return max(1, min(AHEAD, self.count // 2 - 2))

    @property
    def entry(self) -> data.StructLayout:
        return data.StructLayout({"state": State, "tag": self.line_bits - self.index_bits})

    @property
    def update(self) -> data.StructLayout:
        return data.StructLayout({"index": self.index_bits, "entry": self.entry})

    @property
    def position(self) -> data.StructLayout:
        """Of an access: its first byte in its line, that line's index, and the next line's."""
        return data.StructLayout({"byte": LINE_BITS, "index": self.index_bits, "next": self.index_bits})

    @property
    def request(self) -> data.StructLayout:
        """For a line. A `modest` request is dropped rather than evict another."""
        return data.StructLayout({"line": self.line_bits, "optional": 1, "modest": 1})

    def tag(self, line: Value) -> Value:
        return line[self.index_bits : self.line_bits]

    def index(self, line: Value) -> Value:
        return (line[: self.index_bits] + self._skew(self.tag(line)))[: self.index_bits]

    def line(self, index: Value, tag: Value) -> Value:
        return Cat((index - self._skew(tag))[: self.index_bits], tag)

    def locate(self, offset: Value) -> Value:
        """The `position` of an access."""
        line = offset[LINE_BITS:]
        low, tag = line[: self.index_bits], self.tag(line)
        after = low + 1 if self.fits else Mux(low.all(), self._skew(tag + 1), low + self._skew(tag) + 1)
        return pack(self.position, byte=offset, index=self.index(line), next=after)

    def _skew(self, tag: Value) -> Value:
        return tag[: self.index_bits - _SKEW_BITS] << _SKEW_BITS

    def directory(self, readers: int) -> Banks:
        """A RAM of entries, from which a reader gets an even line's and an odd one's."""
        return Banks(
            count=2, rows=self.count // 2, cell_bits=self.entry.size, readers=readers, transparent=True
        )

    def store(self, readers: int, *, flag_bits: int = 0) -> Banks:
        """A RAM of the lines' grains."""
        size, grain, width = self.geometry.size, self.geometry.grain, self.geometry.width
        return Banks(
            count=width // grain, rows=size // width, cell_bits=8 * grain + flag_bits, readers=readers
        )

    def first_bank(self, position: Any) -> Value:
        return position.byte[exact_log2(self.geometry.grain) : exact_log2(self.geometry.width)]

    def place(self, position: Any) -> Value:
        """Where an access is in a `store`."""
        row = position.byte[exact_log2(self.geometry.width) :]
        after = Cat((row + 1)[: len(row)], Mux(row.all(), position.next, position.index))
        return Cat(self.first_bank(position), row, position.index, after)
