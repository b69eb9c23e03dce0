"""A kernel and a design become codelet C: an entry that deals out pieces, and a leaf that runs one."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace

from ..analyses.dependence.results import Section
from ..errors import RefusedError
from ..folder import KernelFile, Parameter
from ..meta.types import INT, INT64, Integer, Pointer, Type, Void, holds_pointers, innermost
from ..plain import tree
from ..plain.printing import INDENT, Printer, label
from ..plain.tree import Variable
from . import joining
from .design import Design
from .kernel import Kernel, pointer_type, wrapped

MAX_PIECES = {"cores": 256, "accelerator": 64}


def entry_parameters(kernel: Kernel) -> list[tuple[Variable, Variable]]:
    """Each parameter of the entry, with the capture that it is or points to."""
    cells = (*kernel.cells, *filter(None, [kernel.final_counter]))
    return [*((v, v) for v in (*kernel.values, *kernel.arrays)), *((kernel.pointer_to(c), c) for c in cells)]


def host_parameters(kernel: Kernel) -> tuple[Parameter, ...]:
    printer = Printer()
    made = []
    for variable, _ in entry_parameters(kernel):
        name, c_type = printer.names.of(variable), variable.type
        if variable in kernel.values:
            made.append(Parameter(name, builtin(c_type)))
        else:
            made.append(Parameter(name, None, innermost(pointer_type(variable).to).const))
    return tuple(made)


def builtin(c_type: Type) -> str:
    """A number's type, without a header."""
    if not isinstance(c_type, Integer):
        return "float" if getattr(c_type, "bits", 0) == 32 else "double"
    if c_type.bits == 1:
        return "_Bool"
    name = {8: "char", 16: "short", 32: "int", 64: "long long"}[c_type.bits]
    return f"unsigned {name}" if not c_type.signed else "signed char" if c_type.bits == 8 else name


def kernel_file(kernel: Kernel, design: Design) -> KernelFile:
    """Raises `RefusedError` if the design does not suit the kernel."""
    if design.place not in MAX_PIECES:
        raise RefusedError(
            kernel.loop.location, f"a kernel runs on `cores` or `accelerator`, not `{design.place}`"
        )
    if not 1 <= design.pieces <= MAX_PIECES[design.place] or design.copies < 1:
        raise RefusedError(kernel.loop.location, f"a design has from 1 to {MAX_PIECES[design.place]} pieces")
    if design.place == "accelerator" and kernel.obstacle:
        raise RefusedError(kernel.loop.location, kernel.obstacle)
    joining.check(kernel)
    printer = kernel.printer()
    known = printer.preamble()
    with printer.names.function():
        piece = _Writer(kernel, design).piece()
    with printer.names.function():
        entry = _Writer(kernel, design).entry()
    # Only the loop's header may need these, and the text has what the rest of the loop needs.
    needed = [part for part in printer.preamble().split("\n\n") if part not in known.split("\n\n")]
    more = "".join(f"{part}\n\n" for part in needed)
    banner = f"/* The loop at {label(kernel.loop)}, on the {design}. */\n#include <codir.h>\n"
    banner += "#include <assert.h>\n#include <stdlib.h>\n" * bool(kernel.copied)
    text = f"{banner}\n{design.text or kernel.text}\n{more}{piece}\n{entry}"
    copies = {f"{kernel.name}_piece": design.copies} if design.place == "accelerator" else {}
    return KernelFile(kernel.name, text, host_parameters(kernel), copies)


class _Writer:
    """Writes one procedure."""

    def __init__(self, kernel: Kernel, design: Design) -> None:
        self._kernel, self._design, self._printer = kernel, design, kernel.printer()
        self._name = self._printer.names.of
        self._locals: dict[str, Variable] = {}

    def piece(self) -> str:
        kernel = self._kernel
        pointers = [kernel.pointer_to(cell) for cell in kernel.cells]
        variables = [
            *kernel.values,
            *kernel.arrays,
            *pointers,
            *(kernel.range.variables if kernel.range else ()),
        ]
        parameters = [*map(self._printer.parameter, variables), "codir_slot done"]
        # On the cores a piece has no sections, so it stays with the memory that it shares with the others.
        is_hardware = self._design.place == "accelerator"
        clauses = (
            [*self._clauses(kernel.piece_sections, kernel.cells), "on(accelerator)"] if is_hardware else []
        )
        return _procedure(
            clauses,
            wrapped(f"static void {kernel.name}_piece(", parameters, ")"),
            [
                wrapped(f"{INDENT}{kernel.function}(", [*map(self._name, variables)], ");"),
                f"{INDENT}SIGNAL(done);",
            ],
        )

    def entry(self) -> str:
        kernel = self._kernel
        parameters = [self._printer.parameter(variable) for variable, _ in entry_parameters(kernel)]
        cells = (*kernel.cells, *filter(None, [kernel.final_counter]))
        clauses = [*self._clauses(kernel.sections, cells), "on(cores)"]
        head = wrapped(f"void {kernel.name}(", [*parameters, "codir_slot done"], ")")
        if kernel.range is None:
            arguments = [self._name(variable) for variable, _ in entry_parameters(kernel)]
            return _procedure(
                clauses, head, [wrapped(f"{INDENT}{kernel.name}_piece(", [*arguments, "done"], ");")]
            )
        frame, (before, arguments), after = self._frame(), self._start(), self._join()
        count, pieces, p, first, last, join = map(
            self._local, ("count", "pieces", "p", "first", "last", "join")
        )
        start = self._local("start") if kernel.range.start is None else "0"
        bounds = [self._local("start")] * (kernel.range.start is not None) + [first, last]
        c_type, size, extra = (
            self._printer.declaration(kernel.range.first.type),
            self._local("size"),
            self._local("extra"),
        )
        spread = [
            f"{c_type} {first} = {start};",
            f"{c_type} {size} = {pieces} ? {count} / {pieces} : 0, {extra} = {count} - {size} * {pieces};",
            f"for (int {p} = 0; {p} < {pieces}; {p}++) {{",
            f"{INDENT}{c_type} {last} = {first} + {size} + ({p} < {extra});",
            *_indented(before),
            *wrapped(f"{INDENT}{kernel.name}_piece(", [*arguments, *bounds, join], ");").split("\n"),
            f"{INDENT}{first} = {last};",
            "}",
            f"SIGNAL({join});",
        ]
        codelets = [
            *frame,
            "",
            f"#pragma codir cod id({self._local('spread')}) dep(0, 0)",
            *_block(spread),
            "",
            f"#pragma codir cod id({join}) dep({pieces} + 1, 0)",
            *_block([*after, "SIGNAL(done);"]),
        ]
        return _procedure(clauses, head, _indented(codelets))

    def _local(self, wish: str) -> str:
        return self._name(self._locals.setdefault(wish, Variable(wish, Void())))

    def _clauses(self, sections: Mapping[Variable, Section], cells: tuple[Variable, ...]) -> list[str]:
        kernel, clauses = self._kernel, []
        for array in kernel.arrays:
            extent = sections[array].extent
            if extent is not None and not holds_pointers(pointer_type(array).to):
                first, length = (self._bound(each) for each in (extent.first, extent.length))
                clauses.append(f"{sections[array].access}({self._name(array)}[{first}:{length}])")
        for cell in cells:
            if not holds_pointers(cell.type):
                access = "inout" if cell in kernel.written else "in"
                clauses.append(f"{access}({self._name(kernel.pointer_to(cell))})")
        return clauses

    def _bound(self, expression: tree.Expression) -> str:
        """What the procedure is given as a pointer is read through it."""
        kernel = self._kernel
        cells = (*kernel.cells, kernel.final_counter)

        def through(each: tree.Tree) -> tree.Tree | None:
            if isinstance(each, tree.Use) and each.variable in cells:
                return tree.Element(
                    each.type, tree.use(kernel.pointer_to(each.variable)), tree.Constant(INT, 0)
                )
            return None

        return self._printer.expression(tree.rewrite(expression, through), 3)

    def _frame(self) -> list[str]:
        kernel, design = self._kernel, self._design
        assert kernel.range is not None
        counted, declare = kernel.range.counted, self._printer.declaration
        start, bound, count, wanted, pieces = map(
            self._local, ("start", "bound", "count", "wanted", "pieces")
        )
        wide = declare(INT64)
        low, high = (start, bound) if counted.step > 0 else (bound, start)
        span = f"({wide}){high} - {low}"
        if abs(counted.step) > 1:
            span = f"({span}{' - 1' * (len(counted.comparison) == 1)}) / {abs(counted.step)} + 1"
        elif len(counted.comparison) == 2:
            span += " + 1"
        most = design.pieces
        if design.place == "cores":
            most = MAX_PIECES["cores"]
            choice = f"codir_cores() * {design.pieces} < {most} ? codir_cores() * {design.pieces} : {most}"
        else:  # the sections of pieces may overlap, which matters if they move between nodes
            choice = f"codir_nodes() > 1 ? 1 : {design.pieces}" if design.pieces > 1 else "1"
        lines = [
            f"{declare(_plain(counted.counter.type), start)} = {self._bound(counted.start)};",
            f"{declare(_plain(counted.bound.type), bound)} = {self._bound(counted.bound)};",
            f"{wide} {count} = {start} {counted.comparison} {bound} ? {span} : 0;",
            f"int {wanted} = {choice};",
            f"int {pieces} = {count} < {wanted} ? {count} : {wanted};",
        ]
        for cell in kernel.cells:
            if cell in kernel.written:
                lines.append(declare(_plain(cell.type), f"{self._local(cell.name + '_of')}[{most}]") + ";")
        for array in kernel.copied:
            extent, name = kernel.sections[array].extent, self._name(array)
            assert extent is not None
            length, copies = self._local(f"{name}_length"), self._local(f"{name}_copies")
            lines += [
                f"{wide} {length} = {pieces} > 1 && {self._bound(extent.length)} > 0 ? {self._bound(extent.length)} : 0;",
                f"{declare(pointer_type(array), copies)} = {length} ? malloc(({pieces} - 1) * {length} * sizeof *{name}) : 0;",
            ]
        return lines

    def _start(self) -> tuple[list[str], list[str]]:
        """What precedes the invoke of a piece, and its arguments."""
        kernel, p, pieces = self._kernel, self._local("p"), self._local("pieces")
        reductions = {each.variable: each for each in kernel.verdict.reductions}
        lines, arguments = [], [*map(self._name, kernel.values)]
        for array in kernel.arrays:
            name = self._name(array)
            if array not in kernel.copied:
                arguments.append(name)
                continue
            extent, reduction = kernel.sections[array].extent, reductions.get(array)
            assert extent is not None
            length, copies, own = (self._local(f"{name}_{word}") for word in ("length", "copies", "own"))
            # The first piece accumulates in the array itself, and the last leaves a temporary's final value.
            is_copy, number = (f"{p} > 0", f"({p} - 1)") if reduction else (f"{p} < {pieces} - 1", p)
            starts = (
                self._each_number(
                    array,
                    lambda total, part, c_type, r=reduction: [
                        f"{part} = {joining.identity(r, c_type) or total};"
                    ],
                )
                if reduction
                else []
            )  # type: ignore[misc]
            lines += [
                f"{self._printer.declaration(pointer_type(array), own)} = {name};",
                f"if ({is_copy} && {length}) {{",
                f"{INDENT}assert({copies});",
                f"{INDENT}{own} = {copies} + {number} * {length} - {_operand(self._bound(extent.first))};",
                *_indented(starts),
                "}",
            ]
            arguments.append(own)
        for cell in kernel.cells:
            pointer = self._name(kernel.pointer_to(cell))
            if cell not in kernel.written:
                arguments.append(pointer)
                continue
            part = f"{self._local(cell.name + '_of')}[{p}]"
            lines.append(f"{part} = *{pointer};")
            for suffix, c_type in joining.numbers(cell.type):
                if (identity := joining.identity(reductions.get(cell), c_type)) is not None:
                    lines += [f"if ({p} > 0)", f"{INDENT}{part}{suffix} = {identity};"]
            arguments.append(f"&{part}")
        return lines, arguments

    def _join(self) -> list[str]:
        kernel, p, pieces = self._kernel, self._local("p"), self._local("pieces")
        assert kernel.range is not None

        def part(cell: Variable, index: str = p) -> str:
            return f"{self._local(cell.name + '_of')}[{index}]"

        def total(cell: Variable) -> str:
            return f"*{self._name(kernel.pointer_to(cell))}"

        first, later, ends = [], [], []
        lasts = {each.variable for each in kernel.verdict.privates}
        for cell in (each for each in kernel.cells if each in kernel.written):
            first.append(f"{total(cell)} = {part(cell, f'{pieces} - 1' if cell in lasts else '0')};")
        for reduction in kernel.verdict.reductions:
            variable = reduction.variable
            if variable in kernel.cells:
                others = [(total(each), part(each)) for each in reduction.companions]
                for suffix, c_type in joining.numbers(variable.type):
                    whole = f"({total(variable)})" if suffix else total(variable)
                    later += joining.combine(
                        reduction, c_type, whole + suffix, part(variable) + suffix, others
                    )
            else:
                name = self._name(variable)
                extent = kernel.sections[variable].extent
                assert extent is not None
                length, copies, own = (self._local(f"{name}_{word}") for word in ("length", "copies", "own"))
                place = f"{copies} + ({p} - 1) * {length} - {_operand(self._bound(extent.first))}"
                later.append(f"{self._printer.declaration(pointer_type(variable), own)} = {place};")
                later += self._each_number(
                    variable, lambda a, b, c_type, r=reduction: joining.combine(r, c_type, a, b, [])
                )  # type: ignore[misc]
        ends = [f"free({self._local(self._name(array) + '_copies')});" for array in kernel.copied]
        if (counter := kernel.final_counter) is not None:
            step = kernel.range.counted.step
            ends.append(
                f"{total(counter)} = {self._local('start')} + {self._local('count')}{f' * {step}' * (step != 1)};"
            )
        return [
            *([f"if ({pieces} > 0) {{", *_indented(first), "}"] if first else []),
            *([f"for (int {p} = 1; {p} < {pieces}; {p}++) {{", *_indented(later), "}"] if later else []),
            *ends,
        ]

    def _each_number(self, array: Variable, action: Callable[[str, str, Type], list[str]]) -> list[str]:
        """A loop over the numbers in a section, and in a piece's copy of it."""
        name, extent, k = self._name(array), self._kernel.sections[array].extent, self._local("k")
        assert extent is not None
        length, own, element = (
            self._local(f"{name}_length"),
            self._local(f"{name}_own"),
            pointer_type(array).to,
        )
        leaf, first = innermost(element), self._bound(extent.first)
        places = [each if first == "0" else f"({each} + {_operand(first)})" for each in (name, own)]
        if leaf is not element:
            places = [f"(({self._printer.declaration(Pointer(leaf))}){each})" for each in places]
            length += f" * ({self._printer.declaration(INT64)})(sizeof *{name} / sizeof({self._printer.declaration(leaf)}))"
        lines = [
            line
            for suffix, c_type in joining.numbers(leaf)
            for line in action(*(f"{each}[{k}]{suffix}" for each in places), c_type)
        ]  # type: ignore[call-arg]
        return [
            f"for ({self._printer.declaration(INT64, k)} = 0; {k} < {length}; {k}++) {{",
            *_indented(lines),
            "}",
        ]


def _plain(c_type: Type) -> Type:
    return replace(c_type, const=False)


def _operand(text: str) -> str:
    return text if text.replace("_", "").isalnum() else f"({text})"


def _indented(lines: list[str]) -> list[str]:
    return [line and INDENT + line for line in lines]


def _block(lines: list[str]) -> list[str]:
    return ["{", *_indented(lines), "}"]


def _procedure(clauses: list[str], head: str, lines: list[str]) -> str:
    pragma = wrapped("#pragma codir tp ", clauses, "", joint="", end=" \\").rstrip()
    return "\n".join([pragma, head, "{", *lines, "}", ""])
