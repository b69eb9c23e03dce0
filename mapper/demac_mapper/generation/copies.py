"""The code that gives each piece of a parallel kernel its own reductions and temporaries, and joins them."""

from __future__ import annotations

from collections.abc import Iterator

from ..meta.types import INT64, Pointer, Type, innermost
from ..plain.tree import Variable
from . import joining
from .functions import pointer_type
from .layout import block, indented, operand
from .procedures import Procedure


class Copies:
    """The entry has the locals `p` and `pieces`, and at `most` so many of them."""

    def __init__(self, entry: Procedure, most: int) -> None:
        self._entry, self._kernel, self._most = entry, entry.kernel, most
        self._p, self._pieces = entry.local("p"), entry.local("pieces")
        self._cells = [cell for cell in self._kernel.cells if cell in self._kernel.written]
        self._reductions = {each.variable: each for each in self._kernel.verdict.reductions}

    def frame(self) -> list[str]:
        entry, pieces = self._entry, self._pieces
        lines = [f"{entry.declare(cell.type, self._part(cell, str(self._most)))};" for cell in self._cells]
        for array in self._kernel.copied:
            length, copies, _ = self._names(array)
            count, size = self._extent(array)[1], f"({pieces} - 1) * {length} * sizeof *{entry.name(array)}"
            lines += [
                f"{entry.declare(INT64, length)} = {pieces} > 1 && {count} > 0 ? {count} : 0;",
                f"{entry.declare(pointer_type(array), copies)} = {length} ? malloc({size}) : 0;",
            ]
        return lines

    def start(self) -> list[str]:
        """What precedes the invoke of a piece."""
        entry, p, lines = self._entry, self._p, []
        for array in self._kernel.copied:
            (length, copies, own), reduction = self._names(array), self._reductions.get(array)
            # The first piece accumulates in the array itself, and the last leaves a temporary's final value.
            is_copy, number = (f"{p} > 0", f"({p} - 1)") if reduction else (f"{p} < {self._pieces} - 1", p)
            starts = [
                f"{part} = {joining.identity(reduction, c_type) or total};"
                for total, part, c_type in (self._numbers(array) if reduction else ())
            ]
            making = [f"assert({copies});", f"{own} = {self._copy(array, number)};"]
            lines.append(f"{entry.declare(pointer_type(array), own)} = {entry.name(array)};")
            lines += block(f"if ({is_copy} && {length})", making + self._for_all(array, starts))
        for cell in self._cells:
            lines.append(f"{self._part(cell, p)} = {self._total(cell)};")
            for suffix, c_type in joining.numbers(cell.type) if cell in self._reductions else ():
                if (identity := joining.identity(self._reductions[cell], c_type)) is not None:
                    lines += [f"if ({p} > 0)", *indented([f"{self._part(cell, p)}{suffix} = {identity};"])]
        return lines

    def arguments(self) -> list[str]:
        """A piece's arrays and cells."""
        kernel, name = self._kernel, self._entry.name
        arrays = [self._names(each)[2] if each in kernel.copied else name(each) for each in kernel.arrays]
        return arrays + [
            f"&{self._part(cell, self._p)}" if cell in self._cells else name(kernel.pointer_to(cell))
            for cell in kernel.cells
        ]

    def join(self) -> list[str]:
        p, pieces = self._p, self._pieces
        lasts = {each.variable for each in self._kernel.verdict.privates}
        first = [
            f"{self._total(cell)} = {self._part(cell, f'{pieces} - 1' if cell in lasts else '0')};"
            for cell in self._cells
        ]
        later: list[str] = []
        for variable, reduction in self._reductions.items():
            if variable in self._cells:
                others = [
                    (self._total(c), self._part(c, p)) for c in reduction.companions if c in self._cells
                ]
                for suffix, c_type in joining.numbers(variable.type):
                    total = f"({self._total(variable)}){suffix}" if suffix else self._total(variable)
                    later += joining.combine(
                        reduction, c_type, total, self._part(variable, p) + suffix, others
                    )
            else:
                own = self._entry.declare(pointer_type(variable), self._names(variable)[2])
                steps = [
                    line
                    for total, part, c_type in self._numbers(variable)
                    for line in joining.combine(reduction, c_type, total, part, [])
                ]
                later += [f"{own} = {self._copy(variable, f'({p} - 1)')};", *self._for_all(variable, steps)]
        return [
            *block(f"if ({pieces} > 0)", first),
            *block(f"for (int {p} = 1; {p} < {pieces}; {p}++)", later),
            *(f"free({self._names(array)[1]});" for array in self._kernel.copied),
        ]

    def _part(self, cell: Variable, index: str) -> str:
        return f"{self._entry.local(cell.name + '_of')}[{index}]"

    def _total(self, cell: Variable) -> str:
        return f"*{self._entry.name(self._kernel.pointer_to(cell))}"

    def _names(self, array: Variable) -> list[str]:
        return [
            self._entry.local(f"{self._entry.name(array)}_{word}") for word in ("length", "copies", "own")
        ]

    def _extent(self, array: Variable) -> tuple[str, str]:
        extent = self._kernel.sections[array].extent
        assert extent is not None
        return operand(self._entry.value(extent.first)), operand(self._entry.value(extent.length))

    def _copy(self, array: Variable, number: str) -> str:
        (length, copies, _), first = self._names(array), self._extent(array)[0]
        return f"{copies} + {number} * {length}" + f" - {first}" * (first != "0")

    def _numbers(self, array: Variable) -> Iterator[tuple[str, str, Type]]:
        """Each number of the element `k` of a section, and of a piece's copy of it."""
        entry, first, element = self._entry, self._extent(array)[0], pointer_type(array).to
        leaf = innermost(element)
        places = [
            e if first == "0" else f"({e} + {first})" for e in (entry.name(array), self._names(array)[2])
        ]
        if leaf is not element:
            places = [f"(({entry.declare(Pointer(leaf))}){each})" for each in places]
        for suffix, c_type in joining.numbers(leaf):
            total, part = (f"{each}[{entry.local('k')}]{suffix}" for each in places)
            yield total, part, c_type

    def _for_all(self, array: Variable, lines: list[str]) -> list[str]:
        entry, length, element = self._entry, self._names(array)[0], pointer_type(array).to
        if (leaf := innermost(element)) is not element:
            length += (
                f" * ({entry.declare(INT64)})(sizeof *{entry.name(array)} / (sizeof({entry.declare(leaf)})))"
            )
        k = entry.local("k")
        return block(f"for ({entry.declare(INT64, k)} = 0; {k} < {length}; {k}++)", lines)
