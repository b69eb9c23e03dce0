"""The body of a parallel kernel's entry, which deals its iterations out in pieces and joins them."""

from __future__ import annotations

from ..meta.types import INT64, size_of
from .copies import Copies
from .design import MAX_PIECES, Design
from .layout import block, indented, wrapped
from .procedures import Procedure


class Spreader:
    def __init__(self, writer: Procedure, design: Design) -> None:
        assert writer.kernel.range is not None
        self._writer, self._kernel, self._range, self._design = (
            writer,
            writer.kernel,
            writer.kernel.range,
            design,
        )
        self._start, self._count, self._pieces = map(writer.local, ("start", "count", "pieces"))
        self._groups = writer.local("groups") if design.lanes > 1 else self._count
        self._origin = self._start if self._range.start is None else "0"
        self._wide, self._index = writer.declare(INT64), writer.declare(self._range.first.type)
        # Division in 64 bits is a long routine on the FPGA's cores.
        self._narrow = "unsigned" if size_of(self._range.first.type) == 4 else self._wide
        self._copies = Copies(writer, MAX_PIECES["cores"] if design.place == "cores" else design.pieces)

    def lines(self) -> list[str]:
        return [
            *self._counts(),
            *self._copies.frame(),
            "",
            f"#pragma codir cod id({self._writer.local('spread')}) dep(0, 0)",
            *block("", self._spread()),
            "",
            f"#pragma codir cod id({self._writer.local('join')}) dep({self._pieces} + 1, 0)",
            *block("", self._join()),
        ]

    def _counts(self) -> list[str]:
        """Declares the number of iterations, and of pieces."""
        writer, design, counted = self._writer, self._design, self._range.counted
        start, count, groups = self._start, self._count, self._groups
        bound, wanted = writer.local("bound"), writer.local("wanted")
        low, high = (start, bound) if counted.step > 0 else (bound, start)
        span = f"({self._wide}){high} - {low}"
        if abs(counted.step) > 1:
            span = f"({span}{' - 1' * (len(counted.comparison) == 1)}) / {abs(counted.step)} + 1"
        elif len(counted.comparison) == 2:
            span += " + 1"
        if design.place == "cores":
            each, most = "codir_cores()" + f" * {design.pieces}" * (design.pieces > 1), MAX_PIECES["cores"]
            choice = f"{each} < {most} ? {each} : {most}"
        else:  # the sections of pieces may overlap, which matters if they move between nodes
            choice = f"codir_nodes() > 1 ? 1 : {design.pieces}" if design.pieces > 1 else "1"
        grouping = f"({self._narrow}){count} / {design.lanes}"
        if not design.repeats:
            grouping = f"{count} ? ({self._narrow})({count} - 1) / {design.lanes} + 1 : 0"
        return [
            f"{writer.declare(counted.counter.type, start)} = {writer.value(counted.start)};",
            f"{writer.declare(counted.bound.type, bound)} = {writer.value(counted.bound)};",
            f"{self._wide} {count} = {start} {counted.comparison} {bound} ? {span} : 0;",
            *[f"{self._wide} {groups} = {grouping};"] * (design.lanes > 1),
            f"int {wanted} = {choice};",
            f"int {self._pieces} = {groups} < {wanted} ? {groups} : {wanted};",
        ]

    def _spread(self) -> list[str]:
        pieces, lanes = self._pieces, self._design.lanes
        p, join, first, last, size, extra = map(
            self._writer.local, ("p", "join", "first", "last", "size", "extra")
        )
        width = f"{size} + ({p} < {extra})"
        width = f"({width}) * {lanes}" if lanes > 1 else width
        end = f"{first} + {width}"
        if lanes > 1 and not self._design.repeats:
            end = f"{p} == {pieces} - 1 ? {self._end} : {end}"
        turn = [
            f"{self._index} {last} = {end};",
            *self._copies.start(),
            self._invoke(first, last, join),
            f"{first} = {last};",
        ]
        return [
            f"{self._index} {first} = {self._origin};",
            f"{self._wide} {size} = {pieces} ? ({self._narrow}){self._groups} / {pieces} : 0;",
            f"{self._wide} {extra} = {self._groups} - {size} * {pieces};",
            *block(f"for (int {p} = 0; {p} < {pieces}; {p}++)", turn),
            f"SIGNAL({join});",
        ]

    def _join(self) -> list[str]:
        lines, count, lanes = self._copies.join(), self._count, self._design.lanes
        if (counter := self._kernel.final_counter) is not None:
            step = self._range.counted.step
            final = f"{self._start} + {count}" + f" * {step}" * (step != 1)
            lines.append(f"*{self._writer.name(self._kernel.pointer_to(counter))} = {final};")
        if not self._design.repeats or lanes == 1:
            return [*lines, "SIGNAL(done);"]
        rest = self._invoke(f"{self._groups} ? {self._end} - {lanes} : {self._origin}", self._end, "done")
        note = "/* What is left over runs as a whole group, which does some iterations again. */"
        branches = [
            f"if ({count} > {self._groups} * {lanes})",
            *indented([rest]),
            "else",
            *indented(["SIGNAL(done);"]),
        ]
        return [*lines, note, *branches]

    @property
    def _end(self) -> str:
        return self._count if self._origin == "0" else f"{self._origin} + {self._count}"

    def _invoke(self, first: str, last: str, slot: str) -> str:
        values = [*map(self._writer.name, self._kernel.values)]
        bounds = [*[self._start] * (self._range.start is not None), first, last]
        return wrapped(f"{self._kernel.piece}(", [*values, *self._copies.arguments(), *bounds, slot], ");")
