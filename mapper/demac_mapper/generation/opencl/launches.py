"""The host's side of the kernels: a C function for each, which moves its sections and launches it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from string import Template

from ...meta.types import Pointer, Type, Void, innermost
from ...plain.effects import named
from ...plain.printing import Printer, label
from ...plain.tree import Variable
from ..codelets import builtin, entry_parameters
from ..functions import pointer_type
from ..kernel import Kernel
from ..layout import block, indented, wrapped
from .plan import Plan

_FIXED = Path(__file__).parent / "fixed"


def header(plans: Sequence[Plan]) -> str:
    """The parameters have no names, which a macro of the user's might change."""
    prototypes = []
    for plan in plans:
        types = [
            builtin(each.type).replace("_Bool", "demac_bool")
            if each in plan.kernel.values
            else _address(plan.kernel, each)
            for each, _ in entry_parameters(plan.kernel)
        ]
        prototypes.append(wrapped(f"void demac_{plan.kernel.name}(", types or ["void"], ");\n"))
    return Template((_FIXED / "demac_kernels.h.in").read_text()).substitute(prototypes="".join(prototypes))


def source(plans: Sequence[Plan]) -> str:
    printer = Printer([table for plan in plans for table in plan.kernel.region.tables])
    functions = []
    for plan in plans:
        with printer.names.function():
            functions.append(_Launch(plan, printer).text())
    text = Template((_FIXED / "demac_kernels.c.in").read_text())
    return text.substitute(definitions=printer.preamble() + "\n".join(functions))


def _address(kernel: Kernel, pointer: Variable) -> str:
    is_read = pointer in kernel.sections and kernel.sections[pointer].access == "in"
    return "const void *" if is_read or innermost(pointer_type(pointer).to).const else "void *"


class _Launch:
    def __init__(self, plan: Plan, printer: Printer) -> None:
        self._plan, self._kernel, self._printer = plan, plan.kernel, printer
        self._locals: dict[str, Variable] = {}
        self._captures = {capture: given for given, capture in entry_parameters(plan.kernel)}
        # What the loop's header or a section reads is wanted with its type, under its own name.
        parts = [part for e in map(plan.extent, plan.kernel.arrays) for part in (e.first, e.length)]
        if plan.kernel.range is not None:
            parts += [plan.kernel.range.counted.start, plan.kernel.range.counted.bound]
        read = {each for part in parts for each in named(part)}
        self._typed = [each for each in self._captures if each in read and each not in plan.kernel.values]

    def text(self) -> str:
        plan, kernel, printer = self._plan, self._kernel, self._printer
        parameters = [
            f"{builtin(given.type)} {self._given(each)}"
            if each in kernel.values
            else _address(kernel, given) + self._given(each)
            for each, given in self._captures.items()
        ]
        code, run = self._local("code"), self._local("run")
        lines = [f'static struct demac_cl_code {code} = {{.path = "{plan.path}"}};']
        for each in self._typed:
            name, given = printer.names.of(each), self._given(each)
            if each in kernel.arrays:
                lines.append(f"{printer.declaration(pointer_type(each), name)} = (void *){given};")
            else:
                value = f"*({printer.declaration(Pointer(replace(each.type, const=True)))}){given}"
                lines.append(f"{printer.declaration(each.type, name)} = {value};")
        lines += self._count() if kernel.range else []
        lines += [f"struct demac_cl_run *{run} = demac_cl_begin(&{code});", *self._arguments()]
        items = self._local("pieces") if plan.has_pieces else self._local("count") if kernel.range else 1
        lines.append(f'demac_cl_launch({run}, "{plan.entry}", {items}, {plan.group});')
        lines += [f'demac_cl_launch({run}, "{plan.join}", 1, 1);'] if plan.join else []
        head = wrapped(f"void demac_{kernel.name}(", parameters or ["void"], ")")
        body = indented([*lines, f"demac_cl_end({run});"])
        return "\n".join([f"/* The loop at {label(kernel.loop)}. */", head, "{", *body, "}", ""])

    def _local(self, wish: str) -> str:
        return self._printer.names.of(self._locals.setdefault(wish, Variable(wish, Void())))

    def _given(self, capture: Variable) -> str:
        is_renamed = capture in self._typed and capture in self._kernel.arrays
        return (
            self._local(f"{capture.name}_at")
            if is_renamed
            else self._printer.names.of(self._captures[capture])
        )

    def _count(self) -> list[str]:
        kernel, printer = self._kernel, self._printer
        assert kernel.range is not None
        counted = kernel.range.counted
        start, bound, count = map(self._local, ("start", "bound", "count"))
        low, high = (start, bound) if counted.step > 0 else (bound, start)
        is_inclusive = len(counted.comparison) == 2
        span = f"(long long){high} - {low}" + " + 1" * is_inclusive
        if (step := abs(counted.step)) > 1:
            span = f"({span} + {step - 1}) / {step}"
        lines = [
            f"{builtin(counted.counter.type)} {start} = {printer.expression(counted.start, 1)};",
            f"{builtin(counted.bound.type)} {bound} = {printer.expression(counted.bound, 1)};",
            f"long long {count} = {start} {counted.comparison} {bound} ? {span} : 0;",
        ]
        if (counter := kernel.final_counter) is not None:
            final = f"{start} + {count}" + f" * {counted.step}" * (counted.step != 1)
            lines.append(f"*({builtin(counter.type)} *){self._given(counter)} = {final};")
        lines += block(f"if ({count} == 0)", ["return;"])
        if self._plan.has_pieces:
            sizes = [
                f"{self._length(each, 12)} * {self._size(pointer_type(each).to)}" for each in kernel.copied
            ]
            lines.append(
                f"long long {self._local('pieces')} = demac_cl_pieces({count}, {' + '.join(sizes) or 0});"
            )
        return lines

    def _arguments(self) -> list[str]:
        plan, kernel, run = self._plan, self._kernel, self._local("run")

        def call(what: str, *arguments: str) -> str:
            return wrapped(f"demac_cl_{what}(", [run, *arguments], ");")

        def value(name: str) -> str:
            return call("value", f"&{name}", f"sizeof {name}")

        lines = [value(self._given(each)) for each in kernel.values]
        for array in kernel.arrays:
            name, size = self._given(array), self._size(pointer_type(array).to)
            first, length = self._printer.expression(plan.extent(array).first, 1), self._length(array, 1)
            access = kernel.sections[array].access
            # The pieces' copies start from what is there, or are combined with it.
            access = "inout" if array in plan.reductions and array in kernel.copied else access
            lines.append(call("section", name, first, length, size, f"DEMAC_CL_{access.upper()}"))
            lines += [call("number", f"{name} ? {first} : 0")] if plan.is_shifted(array) else []
            if array in kernel.copied:
                lines.append(call("number", length))
                lines.append(call("scratch", f"{self._local('pieces')} * {self._length(array, 13)}", size))
        for cell in kernel.cells:
            size, access = self._size(cell.type), "INOUT" if cell in kernel.written else "IN"
            lines.append(call("section", self._given(cell), "0", "1", size, f"DEMAC_CL_{access}"))
            lines += [call("scratch", self._local("pieces"), size)] if cell in plan.parts else []
        if kernel.range is not None:
            lines.append(value(self._local("start")))
            lines += [call("number", self._local(word)) for word in ("count", *["pieces"] * plan.has_pieces)]
        return lines

    def _length(self, array: Variable, binding: int) -> str:
        return self._printer.expression(self._plan.extent(array).length, binding)

    def _size(self, c_type: Type) -> str:
        return f"sizeof({self._printer.declaration(c_type).removeprefix('const ').replace(' [', '[')})"
