"""One version of a file's text, and how offsets pass between versions."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from demac_runtime.errors import Location

_GAP = re.compile(rb"(?:\s|\\\r?\n|/\*.*?\*/|//[^\n]*)*", re.DOTALL)
_ATTACHED = re.compile(
    rb"#\s*pragma\s+(unroll|nounroll|clang\s+loop|GCC\s+(ivdep|unroll|novector)|ivdep|codir"
    rb"|omp\s+(parallel\s+for|for|simd|taskloop))\b"
)


@dataclass(frozen=True)
class Splice:
    """The bytes from `start` to `end` become `data`."""

    start: int
    end: int
    data: bytes


@dataclass(frozen=True, eq=False)
class Text:
    """`name` is what the user calls the file. `splices` made this from `previous`."""

    path: Path
    name: str
    data: bytes
    previous: Text | None = None
    splices: tuple[Splice, ...] = ()

    @cached_property
    def newline(self) -> bytes:
        return b"\r\n" if self.data.count(b"\r\n") * 2 > self.data.count(b"\n") else b"\n"

    @cached_property
    def _line_starts(self) -> list[int]:
        first = 3 if self.data.startswith(b"\xef\xbb\xbf") else 0
        return [first, *(found.end() for found in re.finditer(rb"\r\n?|\n", self.data))]

    @property
    def original(self) -> Text:
        return self.previous.original if self.previous else self

    def between(self, start: int, end: int) -> str:
        return self.data[start:end].decode(errors="surrogateescape")

    def line_start(self, offset: int) -> int:
        return self._line_starts[max(bisect_right(self._line_starts, offset) - 1, 0)]

    def indent_at(self, offset: int) -> str:
        line = self.between(self.line_start(offset), offset)
        return line[: len(line) - len(line.lstrip(" \t"))]

    def starts_line(self, offset: int) -> bool:
        return not self.data[self.line_start(offset) : offset].strip()

    def next_token(self, offset: int) -> int:
        """The offset past any space and comments."""
        found = _GAP.match(self.data, offset)
        return found.end() if found else offset

    def pragmas_before(self, offset: int) -> tuple[int, list[str]]:
        """Where the pragmas that belong to the loop or function at `offset` begin, and their text."""
        pragmas: list[str] = []
        end = self.line_start(offset) if self.starts_line(offset) else 0
        while end > self._line_starts[0]:
            start = self.line_start(end - 1)
            while start and self.data[:start].endswith((b"\\\n", b"\\\r\n")):
                start = self.line_start(start - 1)
            line = self.data[start:end]
            if _ATTACHED.match(line.strip()):
                offset = self.data.index(b"#", start)
                pragmas.insert(0, self.between(offset, end).strip())
            elif not _GAP.fullmatch(line):
                break
            end = start
        return offset, pragmas

    def here(self, offset: int) -> Location:
        line = max(bisect_right(self._line_starts, offset), 1)
        return Location(self.name, line, len(self.between(self._line_starts[line - 1], offset)) + 1)

    def origin(self, offset: int) -> Location:
        """Where an offset was before any edit."""
        if self.previous is None:
            return self.here(offset)
        shift = 0
        for splice in self.splices:
            if offset < splice.start + shift:
                break
            if offset < splice.start + shift + len(splice.data):
                return self.previous.origin(splice.start)
            shift += len(splice.data) - (splice.end - splice.start)
        return self.previous.origin(offset - shift)

    def spliced(self, splices: Sequence[Splice]) -> Text:
        """The next version. The splices are in order, and do not overlap."""
        pieces, position = [], 0
        for splice in splices:
            pieces += [self.data[position : splice.start], splice.data]
            position = splice.end
        return Text(self.path, self.name, b"".join([*pieces, self.data[position:]]), self, tuple(splices))

    def follow(self, earlier: Text, start: int, end: int) -> tuple[int, int] | None:
        """Where a span of an earlier version is now, or its replacement. None if it is no such version."""
        if self is earlier:
            return start, end
        if self.previous is None or (span := self.previous.follow(earlier, start, end)) is None:
            return None
        start, end = new_start, new_end = span
        for splice in self.splices:
            growth = len(splice.data) - (splice.end - splice.start)
            if splice.end <= start:
                new_start += growth
            elif splice.start < start:
                new_start -= start - splice.start
            if splice.start < end:
                new_end += growth + max(splice.end - end, 0)
        return new_start, new_end


def dedented(text: str, indent: str) -> str:
    """`text` with LF line ends, and without `indent` on its later lines."""
    first, *rest = re.split(r"(?<!\\)\n", text.replace("\r\n", "\n"))
    return "\n".join([first, *(line.removeprefix(indent) for line in rest)])


def indented(text: str, indent: str) -> str:
    """`text` with `indent` on its later lines, except where a backslash continues one."""
    # Spaces before a tab would not move the line.
    tabs = "" if "\t" in indent else r"\t*"
    return re.sub(rf"(?<!\\)\n(?=[^\n]){tabs}", lambda found: found[0] + indent, text)
