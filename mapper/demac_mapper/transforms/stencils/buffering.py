"""The code of a buffered stencil.

Its loops count from 0, and start early by the window's size. Each iteration reads the window's last element.
"""

from __future__ import annotations

from collections.abc import Iterator

from ...errors import RefusedError
from ...meta.nodes import Node
from ...meta.texts import indented
from ...meta.types import Array, Pointer, Record, size_of
from ...plain import uses
from ..support.headers import LABEL, Header, header_end
from ..support.rewriting import (
    Change,
    Rewrite,
    braced,
    code_of,
    indent_of,
    lead_of,
    lines,
    nested,
    one_level,
    replacing,
    require_repeatable,
)
from ..support.spelling import Names, declarator, is_cpp, plus
from ..support.touches import targets
from .fetching import count_of, fetch, shifted
from .matching import Stencil, Tap
from .polynomials import added, text_of

DEFAULT_WIDTH = 1024
MAX_BYTES = 1 << 18


class Buffering:
    """The lines are kept by column, in a power of two of elements, so that a column is one access."""

    def __init__(self, stencil: Stencil, has_window: bool) -> None:
        self.stencil, self.has_window = stencil, has_window
        kept = stencil.height - has_window
        self.depth = kept and 1 << (kept - 1).bit_length()
        names, stem = Names(stencil.array), stencil.array.name
        self.row, self.column = names.fresh("row"), names.fresh("column")
        kinds = ("lines", "window" if has_window else "column", "next")
        self.lines, self.window, self.next = (names.fresh(f"{stem}_{n}") for n in kinds)
        self.level, self.element = one_level(stencil.array), stencil.taps[0].node
        self.sides = (
            (stencil.rows, self.row, stencil.height),
            (stencil.columns, self.column, stencil.breadth),
        )
        self.empty = "{}" if is_cpp(self.element) else "{0}"

    def rewrite(self, width: int | None) -> Rewrite:
        stencil, level = self.stencil, self.level
        rows, columns = stencil.rows, stencil.columns
        room = columns.count if columns.count is not None else width or self._row_length() or DEFAULT_WIDTH
        if (room + stencil.breadth) * self.depth * (size_of(self.element.type) or 0) > MAX_BYTES:
            raise RefusedError(rows.loop.location, f"{stencil.height} rows of {room} do not fit a buffer")
        declarations = lines(*self._declarations(room))
        changes = (*(_counting(*side) for side in self.sides), self._body())
        tests, closing = [each.enters for each in (rows, columns) if not each.count], "}"
        if not tests:
            return Rewrite(changes, declarations)
        if columns.count is None and self.depth:
            require_repeatable(rows.loop)
            tests.append(f"{columns.trips()} <= {room}")
            closing = braced("} else", code_of(rows.loop), level)
        opening = lines(f"if ({' && '.join(tests)}) {{", nested(declarations, level))
        return Rewrite(changes, opening, closing, depth=1)

    def _declarations(self, room: int) -> Iterator[str]:
        """The first rows shift what the lines held before them, so that must be defined."""
        stencil = self.stencil
        declaration = f"{self._typed(self.lines)}[{max(room + stencil.breadth - 1, 1)}][{self.depth}]"
        if self.depth and stencil.columns.count is not None:
            yield f"{declaration} = {self.empty};"
        elif self.depth:
            used = plus(count_of(stencil.columns), stencil.breadth - 1)
            yield f"{declaration};"
            yield f"__builtin_memset((void *){self.lines}, 0, ({used}) * sizeof *{self.lines});"
        if self.has_window:
            yield f"{self._typed(self.window)}[{stencil.height}][{stencil.breadth}] = {self.empty};"

    def _typed(self, name: str) -> str:
        return declarator(self.element, name, mutable=True)

    def _row_length(self) -> int | None:
        c_type, pitch = self.stencil.array.type, self.stencil.pitch
        if pitch is not None:
            return abs(pitch[()]) if list(pitch) == [()] else None
        row = c_type.to if isinstance(c_type, Pointer) else getattr(c_type, "of", None)
        return row.length if isinstance(row, Array) else None

    def _body(self) -> Change:
        inner = self.stencil.columns.loop
        assert inner.file is not None
        changes, label = [*self._inside()], ""
        if found := LABEL.match(inner.file.data, inner.body.start):
            label = inner.file.between(*found.span(1))
            changes.append(Change(*found.span(1), ""))
        counters = [
            f"{f'const {header.declaration(header.name)}' if header.declares else header.name} = "
            f"{shifted(header, name, 1 - side)};"
            for header, name, side in self.sides
            if not header.declares or self._is_still_used(header.counter)
        ]
        counters += [
            f"(void){h.name};" for h, *_ in self.sides if not (h.declares or self._is_still_used(h.counter))
        ]
        ready = " && ".join(f"{name} >= {side - 1}" for _, name, side in self.sides if side > 1)
        work = braced(f"if ({ready})", lines(*counters, code_of(inner.body, changes)), self.level)
        text = f" {{{label}\n{nested(lines(self._load(), self._shift(), work), self.level)}\n}}"
        gap = inner.file.between(header_end(inner), lead_of(inner.body)).rstrip()
        return Change(
            header_end(inner), inner.body.end, gap + "\n" * ("//" in gap) + indented(text, indent_of(inner))
        )

    def _inside(self) -> Iterator[Change]:
        taps, body = self.stencil.taps, self.stencil.columns.loop.body
        yield from (replacing(tap.node, self._read(tap)) for tap in taps)
        # Constant subscripts let the window be registers.
        for loop in dict.fromkeys(each.loop for tap in taps for each in tap.loops if not each.loop.pragmas):
            opening = "\n" * (loop.file is not None and not loop.file.starts_line(loop.start))
            yield Change(
                loop.start,
                loop.start,
                indented(f"{opening}#pragma unroll\n", indent_of(loop)) + indent_of(loop),
            )
        for variable in targets(tap.node for tap in taps):
            is_small = any(variable is each.counter for tap in taps for each in tap.loops)
            if (
                body.contains(variable)
                and not is_small
                and not self._is_still_used(variable)
                and variable.parent
            ):
                yield Change(variable.parent.end, variable.parent.end, f" (void){variable.name};")

    def _is_still_used(self, variable: Node) -> bool:
        body, taps = self.stencil.columns.loop.body, self.stencil.taps
        names = filter(body.contains, uses.uses(variable))
        return any(not any(tap.node.contains(name) for tap in taps) for name in names)

    def _read(self, tap: Tap) -> str:
        stencil = self.stencil
        row = text_of(added(tap.down, {(): -stencil.top}))
        if self.has_window:
            return f"{self.window}[{row}][{text_of(added(tap.across, {(): -stencil.left}))}]"
        column = added(tap.across, {(self.column,): 1, (): 1 - stencil.left - stencil.breadth})
        return f"{self.lines}[{text_of(column)}][{row}]"

    def _load(self) -> str:
        element, guard = fetch(self.stencil, self.row, self.column)
        if not guard:
            return f"const {self._typed(self.next)} = {element};"
        zero = self.empty if isinstance(self.element.type, Record) else "0"
        return f"{self._typed(self.next)} = {zero};\nif ({guard})\n{self.level}{self.next} = {element};"

    def _shift(self) -> str:
        stencil, made = self.stencil, []
        column = [f"{self.lines}[{self.column}][{line}]" for line in range(self.depth)]
        held = column[1 - self.has_window :][: stencil.height - 1]
        sources = [*held, self.next]
        if self.has_window:
            for down, source in enumerate(sources):
                cells = [f"{self.window}[{down}][{across}]" for across in range(stencil.breadth)]
                made += [f"{a} = {b};" for a, b in zip(cells, [*cells[1:], source], strict=True)]
            sources = [f"{self.window}[{down}][{stencil.breadth - 1}]" for down in range(1, stencil.height)]
        else:
            # All reads come before all writes, so that each group can be joined.
            made.append(f"const {self._typed(self.window)}[] = {{{', '.join(sources)}}};")
            sources = [f"{self.window}[{down}]" for down in range(stencil.height)]
        sources += [self.next] * (self.depth - len(sources))
        return lines(*made, *(f"{a} = {b};" for a, b in zip(column, sources, strict=True)))


def _counting(header: Header, name: str, side: int) -> Change:
    head = f"for (int {name} = 0; {name} < {plus(count_of(header), side - 1)}; {name}++)"
    return Change(header.loop.start, header_end(header.loop), head)
