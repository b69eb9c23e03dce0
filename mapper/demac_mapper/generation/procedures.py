"""The parts that all of a kernel's threaded procedures have: names, sections and the pragma."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace

from ..analyses.dependence.results import Section
from ..meta.types import INT, Type, Void, holds_pointers
from ..plain import tree
from ..plain.printing import Printer
from ..plain.tree import Variable
from .functions import pointer_type
from .kernel import Kernel
from .layout import indented, wrapped


class Procedure:
    """Writes one. It is used inside `printer.names.function()`."""

    def __init__(self, kernel: Kernel, printer: Printer | None = None) -> None:
        self.kernel, self.printer = kernel, printer or kernel.printer()
        self.name = self.printer.names.of
        self._locals: dict[str, Variable] = {}

    def local(self, wish: str) -> str:
        """The same name each time, which nothing else has."""
        return self.name(self._locals.setdefault(wish, Variable(wish, Void())))

    def declare(self, c_type: Type, name: str = "") -> str:
        return self.printer.declaration(replace(c_type, const=False), name)

    def head(self, prefix: str, variables: Iterable[Variable]) -> str:
        parameters = [*map(self.printer.parameter, variables), "codir_slot done"]
        return wrapped(f"{prefix}(", parameters, ")")

    def clauses(self, sections: Mapping[Variable, Section], cells: Iterable[Variable]) -> list[str]:
        kernel, clauses = self.kernel, []
        for array in filter(sections.__contains__, kernel.arrays):
            extent = sections[array].extent
            if extent is not None and sections[array].certain and not holds_pointers(pointer_type(array).to):
                first, length = (self.value(each) for each in (extent.first, extent.length))
                clauses.append(f"{sections[array].access}({self.name(array)}[{first}:{length}])")
        for cell in cells:
            if not holds_pointers(cell.type):
                access = "inout" if cell in kernel.written else "in"
                clauses.append(f"{access}({self.name(kernel.pointer_to(cell))})")
        return clauses

    def value(self, expression: tree.Expression) -> str:
        """What the procedure is given as a pointer is read through it."""
        kernel = self.kernel
        cells = (*kernel.cells, kernel.final_counter)

        def through(each: tree.Tree) -> tree.Tree | None:
            if isinstance(each, tree.Use) and each.variable in cells:
                pointer = tree.use(kernel.pointer_to(each.variable))
                return tree.Element(each.type, pointer, tree.Constant(INT, 0))
            return None

        return self.printer.expression(tree.rewrite(expression, through), 3)

    @staticmethod
    def text(clauses: list[str], head: str, lines: list[str]) -> str:
        pragma = wrapped("#pragma codir tp ", clauses, "", joint="", end=" \\").rstrip()
        return "\n".join([pragma, head, "{", *indented(lines), "}", ""])
