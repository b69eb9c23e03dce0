"""A run of statements as one kernel for the host to call, and the tasks that it consists of."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from ..errors import RefusedError
from ..generation import joining
from ..generation.codelets import entry_parameters
from ..generation.guards import guard_of
from ..generation.kernel import Kernel, constants, kernel_in
from ..meta.nodes import Node
from ..meta.runs import Run
from ..meta.types import BOOL, Array, Pointer, holds_pointers
from ..plain import tree
from ..plain.effects import named
from ..plain.liveness import reads_first
from ..plain.lowering import lower
from ..plain.tree import Region, Unsupported, Variable
from . import order
from .opening import Opened, Part, is_heavy, opened


@dataclass(frozen=True, eq=False)
class Task:
    """A loop or a call with its `kernel`, or a short statement without one. Its variables are the group's.

    `arguments` go with the parameters of the kernel's entry.
    """

    statement: tree.Statement
    path: tuple[Node, ...]
    reads: frozenset[Variable]
    writes: frozenset[Variable]
    kernel: Kernel | None = None
    arguments: tuple[Variable, ...] = ()

    @property
    def node(self) -> Node:
        return self.path[-1]


@dataclass(frozen=True, eq=False)
class Group:
    """The host tests that what `kernel` names differently does not overlap, and the proofs rely on that."""

    run: Run
    kernel: Kernel
    tasks: tuple[Task, ...]
    region: Region
    """With all the tasks' variables as its captures."""

    @cached_property
    def order(self) -> order.Order:
        return order.proved(self.tasks, self.region)


def group_of(run: Run, name_of: Callable[[Node], str], *, reorder_floats: bool, specialise: bool) -> Group:
    """Raises `RefusedError` if it cannot leave its place. `name_of` gives a new name each time."""
    try:
        known = constants(lower(run)) if specialise else {}
        own = opened(run, known)
    except Unsupported as refusal:
        raise RefusedError(run.location, f"it {refusal}") from None
    whole = kernel_in(own.region, run, name_of(run), known=known)
    everything, tasks = replace(own.region, captures=own.variables), []
    for number, part in enumerate(own.parts):
        if not is_heavy(part.statement):
            tasks.append(_short(part, everything))
            continue
        copy = opened(run, known)
        kernel = _kernel(copy, number, name_of(part.path[-1]), reorder_floats)
        meanings = dict(zip(copy.variables, own.variables, strict=True))
        whole = _extended(whole, kernel, meanings)
        arguments = tuple(meanings[capture] for _, capture in entry_parameters(kernel))
        written = [*(c for c in kernel.cells if _may_change(c, kernel.written)), kernel.final_counter]
        written += [array for array in kernel.arrays if kernel.sections[array].access != "in"]
        writes = frozenset(meanings[each] for each in written if each)
        tasks.append(Task(part.statement, part.path, frozenset(arguments), writes, kernel, arguments))
    guard_of(whole)
    return Group(run, whole, tuple(tasks), everything)


def _short(part: Part, region: Region) -> Task:
    reads, writes = order.touched(order.narrowed(region, part.statement))
    return Task(part.statement, part.path, reads, writes)


def _may_change(cell: Variable, written: frozenset[Variable]) -> bool:
    return cell in written or holds_pointers(cell.type)


def _kernel(own: Opened, number: int, name: str, reorder_floats: bool) -> Kernel:
    """It takes over `own`, whose captures learn what the later parts need."""
    part, later = own.parts[number], [each.statement for each in own.parts[number + 1 :]]
    for variable in own.variables:
        assert variable.capture is not None
        is_read = reads_first(later, variable)
        is_open = variable.capture.exposed or isinstance(variable.type, Pointer | Array)
        is_live = variable.capture.live if is_read is None or (is_open and not is_read) else is_read
        variable.capture = replace(variable.capture, live=is_live)
    region = order.narrowed(replace(own.region, captures=own.variables), part.statement)
    kernel = kernel_in(region, part.path[-1], name, reorder_floats=reorder_floats, is_task=True)
    joining.check(kernel)
    if isinstance(part.statement, tree.Loop):
        return kernel
    # The search for an accelerator starts from a loop.
    block, never = tree.Block((part.statement,)), tree.Constant(BOOL, 0)
    once = tree.Loop((), never, None, block, tests_last=True, origin=part.path[-1])
    return replace(kernel, region=replace(region, body=once))


def _extended(whole: Kernel, task: Kernel, meanings: dict[Variable, Variable]) -> Kernel:
    """With the arrays' sizes that a task is given, and the conditions that it relies on."""
    for size in (each for each in task.values if each not in meanings):
        text = size.capture and size.capture.text
        twin = next(
            (v for v in whole.values if v.capture and v.capture.fresh and v.capture.text == text), None
        )
        meanings[size] = twin or size
        whole = whole if twin else replace(whole, values=(*whole.values, size))
    conditions = [_translated(each, meanings) for each in task.requires]
    if not all(set(named(each)) <= set(whole.values) for each in conditions):
        raise RefusedError(task.loop.location, "it relies on a value that an earlier statement computes")
    return replace(whole, conditions=(*whole.conditions, *conditions))


def _translated(condition: tree.Expression, meanings: Mapping[Variable, Variable]) -> tree.Expression:
    return tree.rewrite(
        condition, lambda e: tree.use(meanings[e.variable]) if isinstance(e, tree.Use) else None
    )
