"""A group as codelet C: a codelet for each task, which fires when those that it waits for are done."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from ..folder import KernelFile, Role
from ..folder.glue import prototype
from ..generation.codelets import entry_parameters, host_parameters, kernel_file
from ..generation.design import Design
from ..generation.functions import pointer_type
from ..generation.layout import block, wrapped
from ..generation.procedures import Procedure
from ..meta.types import Array
from ..plain.printing import Printer, label
from .groups import Group, Task
from .order import Order

_ON_SEVERAL_NODES = "codir_nodes() > 1"


def files(group: Group, designs: Mapping[Task, Design], order: Order) -> tuple[KernelFile, ...]:
    """The group's own, and one for each task's kernel."""
    kernel = group.kernel
    sharing = {task for later, own in enumerate(order.sharing) if own for task in (later, *own)}
    parts = [
        replace(kernel_file(task.kernel, designs[task], is_movable=number not in sharing), role=Role.PART)
        for number, task in enumerate(group.tasks)
        if task.kernel
    ]
    printer = Printer(kernel.region.tables, [kernel.name, *(part.name for part in parts)])
    with printer.names.function():
        entry = _Entry(group, Procedure(kernel, printer), order).text()
    banner = (
        f"/* The statements from {label(group.run)} on. Tasks that need not wait for each other overlap. */\n"
    )
    printer.headers |= {"codir.h", *(("assert.h", "stdlib.h") if "malloc(" in entry else ())}
    text = banner + printer.preamble() + "".join(map(prototype, parts)) + "\n" + entry
    role = Role.STARTED if group.run.beside else Role.CALLED
    return KernelFile(kernel.name, text, host_parameters(kernel), role=role), *parts


class _Entry:
    def __init__(self, group: Group, writer: Procedure, order: Order) -> None:
        self._group, self._kernel, self._writer, self._order = group, group.kernel, writer, order
        given = {*self._kernel.values, *self._kernel.arrays}
        used = {variable for task in group.tasks for variable in task.reads} | {*self._kernel.cells}
        self._own = [each for each in group.region.captures if each in used - given]

    def text(self) -> str:
        kernel, writer, order = self._kernel, self._writer, self._order
        head = writer.head(f"void {kernel.name}", [variable for variable, _ in entry_parameters(kernel)])
        clauses = [*writer.clauses(kernel.sections, kernel.cells), "on(cores)"]
        lines = self._frame()
        for number, task in enumerate(self._group.tasks):
            count = str(len(order.waits[number]))
            if order.sharing[number]:  # an accelerator's call could move to another node, with a copy
                count += f" + {len(order.sharing[number])} * ({_ON_SEVERAL_NODES})"
            lines += self._task(number, task, count)
        ends = len(order.waits) - len(frozenset().union(*order.waits))
        return writer.text(
            clauses, head, [*lines, *self._codelet(writer.local("finish"), ends, self._finish())]
        )

    def _frame(self) -> list[str]:
        writer, lines = self._writer, []
        for variable in self._own:
            name = writer.name(variable)
            if isinstance(variable.type, Array):
                declared = writer.declare(pointer_type(variable), name)
                lines.append(f"{declared} = malloc(sizeof({writer.declare(variable.type)}));")
            elif variable in self._kernel.cells:
                given = writer.name(self._kernel.pointer_to(variable))
                lines.append(f"{writer.declare(variable.type, name)} = *{given};")
            else:
                lines.append(f"{writer.declare(variable.type, name)} = {{0}};")
        return lines

    def _task(self, number: int, task: Task, count: str) -> list[str]:
        writer, order, kernel = self._writer, self._order, task.kernel
        waiting = [self._slot(later) for later, own in enumerate(order.waits) if number in own]
        waiting = waiting or [writer.local("finish")]
        sharing = [self._slot(later) for later, own in enumerate(order.sharing) if number in own]
        signals = [f"SIGNAL({each});" for each in waiting]
        signals += block(f"if ({_ON_SEVERAL_NODES})", [f"SIGNAL({each});" for each in sharing])
        made = [
            f"assert({writer.name(v)});" for v in self._own if v in task.reads and isinstance(v.type, Array)
        ]
        if kernel is None:
            code = writer.printer.statements([task.statement], 0).rstrip()
            return self._codelet(self._slot(number), count, [*made, code, *signals])
        ended = waiting[0] if len(signals) == 1 else writer.local(f"{self._slot(number)}_done")
        pairs = zip(entry_parameters(kernel), task.arguments, strict=True)
        arguments = [
            "&" * (parameter is not capture) + writer.name(own) for (parameter, capture), own in pairs
        ]
        invoke = wrapped(f"{kernel.name}(", [*arguments, ended], ");")
        lines = self._codelet(self._slot(number), count, [*made, invoke])
        return lines if len(signals) == 1 else [*lines, *self._codelet(ended, 1, signals)]

    def _finish(self) -> list[str]:
        kernel, name = self._kernel, self._writer.name
        return [
            *(
                f"*{name(kernel.pointer_to(cell))} = {name(cell)};"
                for cell in kernel.cells
                if cell in kernel.written
            ),
            *(f"free({name(each)});" for each in self._own if isinstance(each.type, Array)),
            "SIGNAL(done);",
        ]

    def _slot(self, number: int) -> str:
        return self._writer.local(f"task{number + 1}")

    @staticmethod
    def _codelet(name: str, count: int | str, lines: list[str]) -> list[str]:
        return ["", f"#pragma codir cod id({name}) dep({count}, 0)", *block("", lines)]
