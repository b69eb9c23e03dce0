"""A kernel and a design become codelet C: an entry that deals out pieces, and a leaf that runs one."""

from __future__ import annotations

from ..errors import RefusedError
from ..folder import KernelFile, Parameter
from ..meta.types import Integer, Type, holds_pointers, innermost
from ..plain.printing import Printer, label
from ..plain.tree import Variable
from . import joining
from .collapsing import collapsed
from .design import MAX_PIECES, Design
from .functions import needed, pointer_type
from .kernel import Kernel
from .layout import wrapped
from .procedures import Procedure
from .spreading import Spreader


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
            # The host may have it as part of something const, which its own type does not show.
            element, section = innermost(pointer_type(variable).to), kernel.sections.get(variable)
            is_read = section is not None and section.access == "in"
            made.append(Parameter(name, None, element.const or is_read or holds_pointers(element)))
    return tuple(made)


def builtin(c_type: Type) -> str:
    """A number's type, without a header."""
    if not isinstance(c_type, Integer):
        return "float" if getattr(c_type, "bits", 0) == 32 else "double"
    if c_type.bits == 1:
        return "_Bool"
    name = {8: "char", 16: "short", 32: "int", 64: "long long"}[c_type.bits]
    return f"unsigned {name}" if not c_type.signed else "signed char" if c_type.bits == 8 else name


def kernel_file(kernel: Kernel, design: Design, *, is_movable: bool = True) -> KernelFile:
    """Raises `RefusedError` if the design does not suit it. Only a movable entry has sections."""
    _check(kernel, design)
    if design.collapsed:
        joined = collapsed(kernel) if design.place == "cores" and design.text is None else None
        if joined is None:
            raise RefusedError(
                kernel.loop.location, "only two parallel loops over a rectangle collapse, on the cores"
            )
        kernel = joined
    printer, procedures = kernel.printer(), []
    is_hardware = design.place == "accelerator"
    # A stage invokes the next, which must be declared by then.
    for number in reversed(range(len(kernel.stages) if is_hardware else 0)):
        with printer.names.function():
            procedures.append(_stage(Procedure(kernel), number))
    with printer.names.function():
        procedures += [] if procedures else [_piece(Procedure(kernel), is_hardware)]
    with printer.names.function():
        procedures.append(_entry(Procedure(kernel), design, is_movable))
    # Only the loop's header may need these, and the text has what the rest of the loop needs.
    needed = [f"{part}\n" for part in printer.preamble().split("\n\n") if part.strip() not in kernel.text]
    banner = f"/* The loop at {label(kernel.loop)}, on the {design}. */\n#include <codir.h>\n"
    banner += "#include <assert.h>\n#include <stdlib.h>\n" * bool(kernel.copied)
    text = "\n".join([banner, design.text or kernel.text, *needed, *procedures])
    copies = {kernel.piece: design.copies} if is_hardware else {}
    return KernelFile(kernel.name, text, host_parameters(kernel), copies)


def _check(kernel: Kernel, design: Design) -> None:
    place = kernel.loop.location
    if design.place not in MAX_PIECES:
        raise RefusedError(place, f"a kernel runs on `cores` or `accelerator`, not `{design.place}`")
    if not 1 <= design.pieces <= MAX_PIECES[design.place] or min(design.copies, design.lanes) < 1:
        raise RefusedError(place, f"a design has from 1 to {MAX_PIECES[design.place]} pieces")
    if design.place == "accelerator" and kernel.obstacle:
        raise RefusedError(place, kernel.obstacle)
    if design.repeats and not kernel.is_repeatable:
        raise RefusedError(place, "an iteration that runs twice would change its results")
    joining.check(kernel)


def _piece(writer: Procedure, is_hardware: bool) -> str:
    kernel = writer.kernel
    head = writer.head(f"static void {kernel.piece}", kernel.parameters)
    # On the cores a piece has no sections, so it stays with the memory that it shares with the others.
    clauses = [*writer.clauses(kernel.piece_sections, kernel.cells), "on(accelerator)"] if is_hardware else []
    call = wrapped(f"{kernel.function}(", [*map(writer.name, needed(kernel))], ");")
    return writer.text(clauses, head, [call, "SIGNAL(done);"])


def _stage(writer: Procedure, number: int) -> str:
    """An accelerator that passes `done` on to another is built as one unit with it, and they run at once."""
    kernel = writer.kernel
    stage, *later = kernel.stages[number:]
    head = writer.head(
        f"static void {stage.function}_piece" if number else f"static void {kernel.piece}", stage.onward
    )
    cells = [cell for cell in kernel.cells if kernel.pointer_to(cell) in stage.onward]
    clauses = [*writer.clauses(stage.sections, cells), "on(accelerator)"]
    lines = [wrapped(f"{stage.function}(", [*map(writer.name, stage.parameters)], ");")]
    if later:
        lines.append(
            wrapped(f"{later[0].function}_piece(", [*map(writer.name, later[0].onward), "done"], ");")
        )
    return writer.text(clauses, head, lines if later else [*lines, "SIGNAL(done);"])


def _entry(writer: Procedure, design: Design, is_movable: bool) -> str:
    kernel = writer.kernel
    variables = [variable for variable, _ in entry_parameters(kernel)]
    head = writer.head(f"void {kernel.name}", variables)
    cells = (*kernel.cells, *filter(None, [kernel.final_counter]))
    clauses = [*writer.clauses(kernel.sections, cells) * is_movable, "on(cores)"]
    if kernel.range is None:
        call = wrapped(f"{kernel.piece}(", [*map(writer.name, variables), "done"], ");")
        return writer.text(clauses, head, [call])
    return writer.text(clauses, head, Spreader(writer, design).lines())
