"""What the host tests before it calls a kernel. If a test fails, the original loop runs instead."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..errors import RefusedError
from ..meta.types import Array, Pointer, Type, holds_pointers, size_of
from ..plain import tree
from ..plain.effects import named
from ..plain.printing import INDENT, Printer
from ..plain.tree import Variable
from .codelets import builtin
from .functions import pointer_type
from .kernel import Kernel
from .layout import wrapped

HEADER, SOURCE = "demac_guards.h", "demac_guards.c"

_FIXED = Path(__file__).parent / "fixed"


@dataclass(frozen=True)
class Guard:
    """`tests` are in the user's language. The last may call the function that `definition` defines."""

    tests: tuple[str, ...]
    prototype: str = ""
    definition: str = ""


def text_of(variable: Variable) -> str:
    assert variable.capture is not None and variable.capture.text is not None
    return variable.capture.text


def address_of(variable: Variable, is_cpp: bool) -> str:
    """Of the memory that a capture is, or points to."""
    text = text_of(variable)
    if isinstance(variable.type, Array):
        return f"&{text}[0]" if is_cpp else text
    return text if isinstance(variable.type, Pointer) else f"&{text}"


def guard_of(kernel: Kernel) -> Guard:
    captures = [each.capture for each in kernel.region.captures if each.capture is not None]
    tests = [*dict.fromkeys(pointer for capture in captures for pointer in capture.pointers)]
    tests += [f"{text} == {value}" for text, value in kernel.known.items()]
    printer = Printer(taken=("apart", "rows_apart", "elements", "rows"))
    memory: dict[Variable, Variable] = {}
    numbers: dict[Variable, None] = {}

    def show(expression: tree.Expression, binding: int = 1) -> str:
        numbers.update(dict.fromkeys(named(expression)))
        nameless = tree.rewrite(
            expression, lambda e: replace(e, name="") if isinstance(e, tree.Constant) else None
        )
        return printer.expression(nameless, binding)

    def size(c_type: Type) -> str:
        if isinstance(c_type, Array) and size_of(c_type) is None:
            length = c_type.length
            return (
                f"{size(c_type.of)} * {show(length, 14) if isinstance(length, tree.Expression) else length}"
            )
        return f"{size_of(c_type) or 1}LL"

    def area(variable: Variable) -> str:
        name = printer.names.of(memory.setdefault(variable, Variable(f"{variable.name}_at", variable.type)))
        is_array = isinstance(variable.type, Pointer | Array)
        element = pointer_type(variable).to if is_array else variable.type
        section = kernel.sections.get(variable)
        is_table = is_array and isinstance(element, Pointer)
        inner = element.to if is_table and isinstance(element, Pointer) else element
        if holds_pointers(inner) or (
            is_array and not (section and section.extent and (section.within or not is_table))
        ):
            reason = f"`{variable.name}` may overlap another array, and what it touches is not known"
            raise RefusedError(kernel.loop.location, f"{reason}, so that cannot be tested")
        extents = [section.extent, *[section.within] * is_table] if section and is_array else []
        bounds = [show(part) for extent in extents if extent for part in (extent.first, extent.length)] or [
            "0",
            "1",
        ]
        return f"{'rows' if is_table else 'elements'}({', '.join([name, *bounds, size(inner)])})"

    conditions = [show(each, 5) for each in kernel.requires]
    conditions += [
        f"rows_apart({area(a)})" if a is b else f"apart({area(a)}, {area(b)})" for a, b in kernel.apart
    ]
    if not conditions:
        return Guard(tuple(tests))
    name, is_cpp = f"demac_{kernel.name}_applies", kernel.loop.project.is_cpp(kernel.loop.unit.path)
    types = [
        *(builtin(each.type).replace("_Bool", "int") for each in numbers),
        *["const void *"] * len(memory),
    ]
    names = map(printer.names.of, (*numbers, *memory.values()))
    parameters = [
        f"{c_type}{' ' * (not c_type.endswith('*'))}{each}" for c_type, each in zip(types, names, strict=True)
    ]
    arguments = [*map(text_of, numbers), *(address_of(each, is_cpp) for each in memory)]
    body = f"\n{INDENT * 2}&& ".join(conditions)
    return Guard(
        (*tests, f"{name}({', '.join(arguments)})"),
        wrapped(f"int {name}(", types or ["void"], ");\n"),
        wrapped(f"int {name}(", parameters or ["void"], f")\n{{\n{INDENT}return {body};\n}}\n"),
    )


def files(guards: Sequence[Guard]) -> dict[str, bytes]:
    header = (_FIXED / HEADER).read_text().replace("/* PROTOTYPES */\n", "".join(g.prototype for g in guards))
    source = "\n".join([(_FIXED / SOURCE).read_text(), *(g.definition for g in guards if g.definition)])
    return {HEADER: header.encode(), SOURCE: source.encode()}
