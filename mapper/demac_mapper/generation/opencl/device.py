"""A kernel's `.cl` file: its loop as a function, a kernel that calls it, and one that joins the results."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from ...errors import RefusedError
from ...meta.types import BOOL, Integer, Pointer, Type, Void, innermost, size_of
from ...plain import tree
from ...plain.printing import label
from ...plain.tree import Unsupported, Variable, use
from .. import joining
from ..functions import pointer_type, restricted
from ..layout import block, indented, wrapped
from .dialect import Dialect, flat
from .plan import Plan
from .spaces import CONSTANT, GLOBAL, PRIVATE, Spaces

_PRAGMAS = Path(__file__).parent / "fixed" / "pragmas.cl"


def device_source(plan: Plan) -> str:
    try:
        return _Device(plan).text()
    except Unsupported as refusal:
        raise RefusedError(plan.kernel.loop.location, f"OpenCL C cannot say it: it {refusal}") from None


class _Device:
    def __init__(self, plan: Plan) -> None:
        self._plan, self._kernel = plan, plan.kernel
        kernel, region = plan.kernel, plan.kernel.region
        given = {each.variable: CONSTANT for each in region.tables} | dict.fromkeys(kernel.arrays, GLOBAL)
        given |= {kernel.pointer_to(cell): self._space(cell) for cell in kernel.cells}
        spaces = Spaces.of_kernel(tree.Block(kernel.body), region.body, given)
        self._printer = Dialect(spaces, region.tables, [kernel.function, plan.entry, plan.join or plan.entry])
        self._name = self._printer.names.of
        self._locals: dict[str, Variable] = {}

    def text(self) -> str:
        plan, functions = self._plan, []
        for write in (self._loop, self._entry, *[self._join] * bool(plan.join)):
            with self._printer.names.function():
                functions.append(write())
        banner = f"/* The loop at {label(plan.kernel.loop)}. Written by demac map. */\n"
        return f"{banner}{_PRAGMAS.read_text()}\n{self._printer.preamble()}" + "\n".join(functions)

    def _space(self, cell: Variable) -> str:
        return PRIVATE if cell in self._plan.parts else GLOBAL

    def _local(self, wish: str, owner: Variable | None = None) -> str:
        wish = f"{self._name(owner)}_{wish}" if owner else wish
        return self._name(self._locals.setdefault(wish, Variable(wish, Void())))

    def _loop(self) -> str:
        """It works on copies of the cells."""
        kernel, printer = self._kernel, self._printer
        parameters = [
            printer.qualified(GLOBAL, restricted(each), self._name(each))
            if each in kernel.arrays
            else printer.parameter(each)
            for each in kernel.parameters
        ]
        places = {cell: tree.Deref(cell.type, use(kernel.pointer_to(cell))) for cell in kernel.cells}
        loads = [tree.Declare(cell, place) for cell, place in places.items()]
        stores = [
            tree.Assign(c.type, "=", place, use(c)) for c, place in places.items() if c in kernel.written
        ]
        code = printer.statements([*loads, *kernel.body, *map(tree.Evaluate, stores)])
        return wrapped(f"static void {kernel.function}(", parameters or ["void"], f")\n{{\n{code}}}\n")

    def _function(self, comment: str, name: str, parameters: list[str], lines: list[str]) -> str:
        head = wrapped(f"__kernel void {name}(", parameters or ["void"], ")")
        return "\n".join([f"/* {comment} */", head, "{", *indented(lines), "}", ""])

    def _parameters(self) -> list[str]:
        plan, kernel, printer = self._plan, self._kernel, self._printer
        found = [printer.declaration(_passed(each.type), self._name(each)) for each in kernel.values]
        for array in kernel.arrays:
            found.append(printer.qualified(GLOBAL, pointer_type(array), self._name(array)))
            found += [f"long {self._local('first', array)}"] if plan.is_shifted(array) else []
            if array in kernel.copied:
                found.append(f"long {self._local('length', array)}")
                found.append(printer.qualified(GLOBAL, pointer_type(array), self._local("copies", array)))
        for cell in kernel.cells:
            pointer = kernel.pointer_to(cell)
            found.append(printer.qualified(GLOBAL, pointer.type, self._name(pointer)))
            if cell in plan.parts:
                found.append(printer.qualified(GLOBAL, pointer.type, self._local("parts", cell)))
        if kernel.range is not None:
            found.append(printer.declaration(kernel.range.counted.counter.type, self._local("start")))
            found += [f"long {self._local(word)}" for word in ("count", *["pieces"] * plan.has_pieces)]
        return found

    def _entry(self) -> str:
        plan, kernel = self._plan, self._kernel
        parameters = self._parameters()
        shifts = [
            f"{self._name(array)} -= {self._elements(array, self._local('first', array))};"
            for array in kernel.arrays
            if plan.is_shifted(array)
        ]
        arguments = [*map(self._name, (*kernel.values, *kernel.arrays))]
        arguments += [
            f"&{self._name(c)}" if c in plan.parts else self._name(kernel.pointer_to(c)) for c in kernel.cells
        ]
        if kernel.range is None:
            call = wrapped(f"{kernel.function}(", arguments, ");")
            return self._function(
                "One work-item runs the iterations in order.", plan.entry, parameters, [*shifts, call]
            )
        start, count = self._local("start"), self._local("count")
        is_direct = kernel.range.start is None
        offset, arguments = f"{start} + " * is_direct, arguments + [start] * (not is_direct)
        if not plan.has_pieces:
            item = self._local("item")
            call = wrapped(f"{kernel.function}(", [*arguments, offset + item, f"{offset}{item} + 1"], ");")
            lines = [f"long {item} = get_global_id(0);", *shifts, *block(f"if ({item} < {count})", [call])]
            return self._function("Each work-item runs one iteration.", plan.entry, parameters, lines)
        piece, pieces, first, last = map(self._local, ("piece", "pieces", "first", "last"))
        lines = [
            f"long {piece} = get_global_id(0);",
            f"long {first} = {count} * {piece} / {pieces}, {last} = {count} * ({piece} + 1) / {pieces};",
            *self._own_copies(),
            *shifts,
            wrapped(f"{kernel.function}(", [*arguments, offset + first, offset + last], ");"),
            *(f"{self._local('parts', cell)}[{piece}] = {self._name(cell)};" for cell in plan.parts),
        ]
        comment = (
            "Each work-item runs a piece: a range of iterations, with its own copies of what they share."
        )
        return self._function(comment, plan.entry, parameters, lines)

    def _own_copies(self) -> list[str]:
        plan, kernel, piece, lines = self._plan, self._kernel, self._local("piece"), []
        for array in kernel.copied:
            name, copy = self._name(array), self._copy(array)
            if (reduction := plan.reductions.get(array)) is None:  # the last piece leaves the final value
                lines += block(f"if ({piece} < {self._local('pieces')} - 1)", [f"{name} = {copy};"])
                continue
            starts = [
                f"{part} = {joining.identity(reduction, c_type) or total};"
                for total, part, c_type in self._numbers(array)
            ]
            lines += [*self._for_all(array, starts), f"{name} = {self._local('own', array)};"]
        for cell in plan.parts:
            name = self._name(cell)
            lines.append(f"{self._printer.declaration(cell.type, name)} = {self._total(cell)};")
            starts = [
                f"{name}{suffix} = {identity};"
                for suffix, c_type in self._leaves(cell.type)
                if (identity := joining.identity(plan.reductions.get(cell), c_type)) is not None
            ]
            lines += block(f"if ({piece} > 0)", starts)
        return lines

    def _join(self) -> str:
        plan, parameters = self._plan, self._parameters()
        piece, pieces = self._local("piece"), self._local("pieces")
        lasts = {each.variable for each in self._kernel.verdict.privates}
        lines = [
            f"{self._total(cell)} = {self._local('parts', cell)}[{f'{pieces} - 1' if cell in lasts else 0}];"
            for cell in plan.parts
        ]
        for variable, reduction in plan.reductions.items():
            if variable in plan.parts:
                total, part = self._pair(variable)
                others = [self._pair(each) for each in reduction.companions if each in plan.parts]
                steps = [
                    line
                    for end, c_type in self._leaves(variable.type)
                    for line in joining.combine(
                        reduction, c_type, f"({total}){end}" if end else total, part + end, others
                    )
                ]
            elif variable in self._kernel.copied:
                numbers = self._numbers(variable)
                steps = [
                    line for a, b, c_type in numbers for line in joining.combine(reduction, c_type, a, b, [])
                ]
                steps = self._for_all(variable, steps)
            else:
                continue
            head = f"for (long {piece} = {int(variable in plan.parts)}; {piece} < {pieces}; {piece}++)"
            lines += block(head, [_without_builtins(line) for line in steps])
        assert plan.join is not None
        return self._function(
            "One work-item combines the pieces' results, in order.", plan.join, parameters, lines
        )

    def _total(self, cell: Variable) -> str:
        return f"*{self._name(self._kernel.pointer_to(cell))}"

    def _pair(self, cell: Variable) -> tuple[str, str]:
        return self._total(cell), f"{self._local('parts', cell)}[{self._local('piece')}]"

    def _leaves(self, c_type: Type) -> list[tuple[str, Type]]:
        member = self._printer.names.of_member
        return [
            ("".join(f".{member(name)}" for name in suffix.split(".")[1:]), leaf)
            for suffix, leaf in joining.numbers(c_type)
        ]

    def _elements(self, array: Variable, count: str) -> str:
        """So many of an array's elements, counted in what its pointer points to here."""
        return " * ".join([count, *self._printer.stride(pointer_type(array).to)])

    def _copy(self, array: Variable) -> str:
        length = self._elements(array, self._local("length", array))
        return f"{self._local('copies', array)} + {self._local('piece')} * {length}"

    def _numbers(self, array: Variable) -> list[tuple[str, str, Type]]:
        """Each number of the element `k` of a section, and of a piece's copy of it."""
        element = flat(pointer_type(array).to)
        places, leaf = [self._name(array), self._local("own", array)], innermost(element)
        if leaf is not element:
            places = [f"(({self._printer.qualified(GLOBAL, Pointer(leaf))}){each})" for each in places]
        total, part = (f"{each}[{self._local('k')}]" for each in places)
        return [(total + suffix, part + suffix, c_type) for suffix, c_type in self._leaves(leaf)]

    def _for_all(self, array: Variable, lines: list[str]) -> list[str]:
        element, k = flat(pointer_type(array).to), self._local("k")
        each = (size_of(element) or 1) // (size_of(innermost(element)) or 1)
        length = self._elements(array, self._local("length", array)) + f" * {each}" * (each > 1)
        own = self._printer.qualified(GLOBAL, pointer_type(array), self._local("own", array))
        return [f"{own} = {self._copy(array)};", *block(f"for (long {k} = 0; {k} < {length}; {k}++)", lines)]


def _passed(c_type: Type) -> Type:
    """A kernel cannot take a `bool`."""
    return Integer(8, False) if c_type == BOOL else replace(c_type, const=False)


def _without_builtins(line: str) -> str:
    for name in ("fmin", "fmax"):
        line = line.replace(f"__builtin_{name}f(", f"{name}(").replace(f"__builtin_{name}(", f"{name}(")
    return line
