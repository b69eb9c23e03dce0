"""`line_buffer` and `window_buffer`: a stencil reads each element of its array from memory once."""

from __future__ import annotations

from collections import defaultdict

from ...errors import RefusedError
from ...meta.nodes import Node
from ...meta.texts import indented
from ...meta.types import Array, Pointer, Record, size_of
from ..support.headers import Header, header_end
from ..support.rewriting import (
    Change,
    Rewrite,
    agreed,
    apply,
    attempt,
    braced,
    code_of,
    indent_of,
    lead_of,
    lines,
    nested,
    one_level,
    replacing,
    require_repeatable,
    whole_number,
)
from ..support.spelling import Names, declarator, is_cpp, operand, plus
from .matching import Stencil, stencil_of
from .polynomials import added, text_of

DEFAULT_WIDTH = 1024
MAX_BYTES = 1 << 18


def line_buffer(loop: Node, array_name: str, *, width: int | None = None) -> Node:
    """Keeps the rows that a stencil is in, in a local array. `loop` is the one over rows, and it gives that.

    `width` is the room for rows whose length is not a constant. Longer ones run the original code.
    """
    return _buffer(loop, array_name, width, has_window=False)


def window_buffer(loop: Node, array_name: str, *, width: int | None = None) -> Node:
    """As `line_buffer`, and keeps the elements around the centre in a window that shifts along the row."""
    return _buffer(loop, array_name, width, has_window=True)


def _buffer(loop: Node, array_name: str, width: int | None, has_window: bool) -> Node:
    if width is not None:
        whole_number("width", width, MAX_BYTES)
    with attempt(loop, "For") as loop:
        apply(
            loop,
            agreed(loop, lambda each: _Buffering(stencil_of(each, array_name), has_window).rewrite(width)),
        )
    return loop.current()


class _Buffering:
    """The loops start early by the window's size, and count from 0. Each iteration reads its last element."""

    def __init__(self, stencil: Stencil, has_window: bool) -> None:
        self.stencil, self.has_window = stencil, has_window
        downs, acrosses = zip(*stencil.offsets, strict=True)
        self.top, self.left = min(downs), min(acrosses)
        self.height, self.breadth = max(downs) - self.top + 1, max(acrosses) - self.left + 1
        self.kept = self.height - has_window
        names, stem = Names(stencil.array), stencil.array.name
        self.row, self.column = names.fresh("row"), names.fresh("column")
        self.lines, self.window, self.fresh = (
            names.fresh(f"{stem}_{each}") for each in ("lines", "window", "next")
        )
        self.level, self.element = one_level(stencil.array), stencil.taps[0].node

    def rewrite(self, width: int | None) -> Rewrite:
        stencil, level = self.stencil, self.level
        rows, columns = stencil.rows, stencil.columns
        tests = [each.enters for each in (rows, columns) if not each.count]
        room = columns.count if columns.count is not None else width or self._row_length() or DEFAULT_WIDTH
        if (room + self.breadth) * self.height * (size_of(self.element.type) or 0) > MAX_BYTES:
            raise RefusedError(
                rows.loop.location, f"{self.height} rows of {room} elements do not fit a buffer"
            )
        declarations = [
            f"{self._typed(self.lines)}[{room + self.breadth - 1}][{_padded(self.kept)}];"
        ] * bool(self.kept)
        zero = "{}" if is_cpp(rows.loop) else "{0}"
        declarations += [
            f"{self._typed(self.window)}[{self.height}][{self.breadth}] = {zero};"
        ] * self.has_window
        changes = (
            *self._header(rows, self.row, self.height),
            *self._header(columns, self.column, self.breadth),
            self._body(),
        )
        if not tests:
            return Rewrite(changes, lines(*declarations))
        closing = "}"
        if columns.count is None and self.kept:
            require_repeatable(rows.loop)
            tests.append(f"{columns.trips()} <= {room}")
            closing = braced("} else", code_of(rows.loop), level)
        return Rewrite(
            changes, lines(f"if ({' && '.join(tests)}) {{", nested(lines(*declarations), level)), closing, 1
        )

    def _typed(self, name: str) -> str:
        return declarator(self.element, name, mutable=True)

    def _row_length(self) -> int | None:
        c_type = self.stencil.array.type
        row = c_type.to if isinstance(c_type, Pointer) else getattr(c_type, "of", None)
        return (
            row.length
            if isinstance(row, Array)
            else (self.stencil.pitch or {}).get(())
            if len(self.stencil.pitch or {}) == 1
            else None
        )

    def _header(self, header: Header, name: str, side: int) -> list[Change]:
        loop = header.loop
        head = f"for (int {name} = 0; {name} < {plus(_count(header), side - 1)}; {name}++)"
        return [Change(loop.start, header_end(loop), head)]

    def _body(self) -> Change:
        stencil = self.stencil
        inner = stencil.columns.loop
        changes = [replacing(tap.node, self._read(tap.down, tap.across)) for tap in stencil.taps]
        for loop in dict.fromkeys(
            each.loop for tap in stencil.taps for each in tap.loops if not each.loop.pragmas
        ):
            # Constant subscripts make registers of the window.
            opening = "\n" * (loop.file is not None and not loop.file.starts_line(loop.start))
            changes.append(
                Change(
                    lead_of(loop),
                    lead_of(loop),
                    indented(f"{opening}#pragma unroll\n", indent_of(loop)) + indent_of(loop),
                )
            )
        sides = ((stencil.rows, self.row, self.height), (stencil.columns, self.column, self.breadth))
        counters = [
            f"{f'const {header.declaration(header.name)}' if header.declares else header.name} = "
            f"{_shifted(header, name, 1 - side)};"
            for header, name, side in sides
            if not header.declares or _is_used_besides(header, stencil)
        ]
        ready = " && ".join(f"{name} >= {side - 1}" for _, name, side in sides if side > 1)
        body = inner.body
        code, label = code_of(body, changes), ""
        if (
            body.kind == "Block"
            and code.startswith("{")
            and (first := code[1:].partition("\n")[0].strip()).startswith(("/*", "//"))
            and (first.endswith("*/") or first.startswith("//"))
        ):
            label, code = f" {first}", "{\n" + code.partition("\n")[2]
        work = braced(f"if ({ready})", lines(*counters, code), self.level)
        text = f" {{{label}\n{nested(lines(self._load(), self._shift(), work), self.level)}\n}}"
        assert inner.file is not None
        gap = inner.file.between(header_end(inner), lead_of(body)).rstrip()
        gap = gap + "\n" * ("//" in gap)
        return Change(header_end(inner), body.end, gap + indented(text, indent_of(inner)))

    def _read(self, down: dict[tuple[str, ...], int], across: dict[tuple[str, ...], int]) -> str:
        row = text_of(added(down, {(): -self.top}))
        if self.has_window:
            return f"{self.window}[{row}][{text_of(added(across, {(): -self.left}))}]"
        column = added(across, {(self.column,): 1, (): 1 - self.left - self.breadth})
        return f"{self.lines}[{text_of(column)}][{row}]"

    def _load(self) -> str:
        stencil = self.stencil
        row, column = (
            _shifted(stencil.rows, self.row, self.top),
            _shifted(stencil.columns, self.column, self.left),
        )
        bases = [f" + ({text_of(each)})" * bool(each) for each in stencil.base]
        if stencil.pitch is None:
            subscripts = [row + bases[0], column + bases[1]]
        else:
            pitch = text_of(stencil.pitch)
            subscripts = [f"{_closed(row)} * {_closed(pitch)} + {_closed(column)}{bases[0]}"]
        place = operand(stencil.array) + "".join(f"[{each}]" for each in subscripts)
        if all(tap.is_sure for tap in stencil.taps) or len(stencil.declared) != len(subscripts):
            guard = self._needed()
        else:
            guard = " && ".join(
                f"(unsigned long long)({each}) < {length}"
                for each, length in zip(subscripts, stencil.declared, strict=True)
            )
        if not guard:
            return f"const {self._typed(self.fresh)} = {place};"
        zero = "0" if not isinstance(self.element.type, Record) else "{}" if is_cpp(self.element) else "{0}"
        return f"{self._typed(self.fresh)} = {zero};\nif ({guard})\n{self.level}{self.fresh} = {place};"

    def _needed(self) -> str:
        """When an element is one that the original reads, or lies between two. A corner may not exist."""
        spans: dict[int, list[int]] = defaultdict(list)
        for down, across in sorted(self.stencil.offsets):
            spans[down - self.top].append(across - self.left)
        boxes: dict[tuple[int, int], list[int]] = defaultdict(list)
        for down, acrosses in spans.items():
            boxes[acrosses[0], acrosses[-1]].append(down)
        choices = []
        for (low, high), downs in boxes.items():
            tests = [
                *_within(self.row, downs[0], downs[-1], self.stencil.rows, self.height),
                *_within(self.column, low, high, self.stencil.columns, self.breadth),
            ]
            if not tests:
                return ""
            choices.append(" && ".join(tests))
        return " || ".join(f"({each})" if len(choices) > 1 and "&&" in each else each for each in choices)

    def _shift(self) -> str:
        def held(line: int) -> str:
            # The first row finds nothing in the lines.
            text = f"{self.lines}[{self.column}][{line}]"
            return text if isinstance(self.element.type, Record) else f"{self.row} > 0 ? {text} : 0"

        made = []
        sources = [*(held(line + 1 - self.has_window) for line in range(self.height - 1)), self.fresh]
        if self.has_window:
            for down, source in enumerate(sources):
                cells = [f"{self.window}[{down}][{across}]" for across in range(self.breadth)]
                made += [f"{a} = {b};" for a, b in zip(cells, [*cells[1:], source], strict=True)]
            sources = [f"{self.window}[{down}][{self.breadth - 1}]" for down in range(1, self.height)]
        return lines(
            *made, *(f"{self.lines}[{self.column}][{line}] = {each};" for line, each in enumerate(sources))
        )


def _count(header: Header) -> str:
    return str(header.count) if header.count is not None else f"(int){_closed(header.trips())}"


def _closed(text: str) -> str:
    return f"({text})" if " " in text else text


def _shifted(header: Header, name: str, by: int) -> str:
    """The old counter's value where a new one is, plus a distance."""
    return plus(name, header.low + by) if header.low is not None else plus(f"{header.first} + {name}", by)


def _within(name: str, low: int, high: int, header: Header, side: int) -> list[str]:
    return [f"{name} >= {low}"] * (low > 0) + [f"{name} < {plus(_count(header), high)}"] * (high < side - 1)


def _is_used_besides(header: Header, stencil: Stencil) -> bool:
    names = (each for each in stencil.columns.loop.body.walk("Name") if each.target is header.counter)
    return any(not any(tap.node.contains(name) for tap in stencil.taps) for name in names)


def _padded(count: int) -> int:
    """A power of two, so that the elements of a column are one access."""
    return 1 << (count - 1).bit_length()
