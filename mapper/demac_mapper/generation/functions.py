"""The plain C of a kernel: one function for its loop, and one more for each stage of a chain."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ..meta.types import Array, Pointer, holds_pointers
from ..plain import tree
from ..plain.effects import in_lengths, named
from ..plain.printing import INDENT, Printer
from ..plain.tree import Variable, use
from .layout import wrapped

if TYPE_CHECKING:
    from .kernel import Kernel


def pointer_type(array: Variable) -> Pointer:
    c_type = array.type
    assert isinstance(c_type, Pointer | Array)
    return Pointer(c_type.of if isinstance(c_type, Array) else c_type.to)


def restricted(array: Variable) -> Pointer:
    """Pointers that it holds may lead back to it."""
    c_type = pointer_type(array)
    return replace(c_type, restrict=not holds_pointers(c_type.to))


def needed(kernel: Kernel) -> list[Variable]:
    """The function's parameters. A procedure also has those that only its bounds or sections use."""
    used = {variable for statement in kernel.body for variable in named(statement)}
    used.update(variable for array in kernel.arrays for variable in in_lengths(array.type))
    return [each for each in kernel.parameters if each in used or each not in kernel.values]


def printed(kernel: Kernel) -> tuple[str, Printer]:
    stages = [name for stage in kernel.stages for name in (stage.function, f"{stage.function}_piece")]
    printer = Printer(kernel.region.tables, [kernel.name, kernel.function, kernel.piece, *stages])
    functions = []
    for stage in kernel.stages:
        with printer.names.function():
            head = _head(printer, stage.function, stage.parameters)
            functions.append(f"{head}\n{{\n{_code(kernel, printer, stage.parameters, stage.body)}}}\n")
    with printer.names.function():
        head = _head(printer, kernel.function, needed(kernel), is_inline=bool(stages))
        calls = "".join(
            wrapped(f"{INDENT}{stage.function}(", [*map(printer.names.of, stage.parameters)], ");\n")
            for stage in kernel.stages
        )
        functions.append(f"{head}\n{{\n{calls or _code(kernel, printer, kernel.parameters, kernel.body)}}}\n")
    return printer.preamble() + "\n".join(functions), printer


def _head(printer: Printer, name: str, parameters: Sequence[Variable], *, is_inline: bool = False) -> str:
    declared = [
        printer.declaration(restricted(each), printer.names.of(each))
        if isinstance(each.type, Pointer | Array)
        else printer.parameter(each)
        for each in parameters
    ]
    return wrapped(f"static {'inline ' * is_inline}void {name}(", declared or ["void"], ")")


def _code(
    kernel: Kernel, printer: Printer, parameters: Sequence[Variable], body: Sequence[tree.Statement]
) -> str:
    """It works on copies of the cells."""
    cells = [cell for cell in kernel.cells if kernel.pointer_to(cell) in parameters]
    places = {cell: tree.Deref(cell.type, use(kernel.pointer_to(cell))) for cell in cells}
    stores = (tree.Assign(c.type, "=", places[c], use(c)) for c in cells if c in kernel.written)
    return printer.statements(
        [*(tree.Declare(c, places[c]) for c in cells), *body, *map(tree.Evaluate, stores)]
    )
