"""What the calls and loops of a function read and write, and which of them feeds which."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass

from ..errors import RefusedError
from ..meta.nodes import Node
from ..meta.types import Array, Pointer, Reference
from ..plain import uses
from .calls import defined
from .variables import Accesses, visible


@dataclass(frozen=True)
class Task:
    """A loop, or a statement that calls one of the user's functions. Its variables are by their names."""

    node: Node
    name: str
    reads: tuple[str, ...]
    writes: tuple[str, ...]


@dataclass(frozen=True)
class Flow:
    """`sink` may read what `source` writes in a variable. If `is_carried`, in a later turn of a loop."""

    source: Task
    sink: Task
    variable: str
    is_carried: bool = False


@dataclass(frozen=True)
class DataFlow:
    """Its `str` is the graph in Graphviz's DOT."""

    tasks: tuple[Task, ...]
    flows: tuple[Flow, ...]

    def __str__(self) -> str:
        names = {task: f"task{place}" for place, task in enumerate(self.tasks)}
        lines = [
            f"{name} [label={json.dumps(task.name, ensure_ascii=False)}];" for task, name in names.items()
        ]
        for flow in self.flows:
            style = ", style=dashed" * flow.is_carried
            lines.append(f'{names[flow.source]} -> {names[flow.sink]} [label="{flow.variable}"{style}];')
        return "digraph flow {\n" + "".join(f"    {line}\n" for line in lines) + "}"


def data_flow(function: Node) -> DataFlow:
    """Of a function, or of a loop's body. Each loop in it is one task, with all that it holds.

    A write is not taken to hide an earlier one, since it may cover only a part of an array.
    """
    is_loop = function.is_a("Loop")
    scope = defined(function) if not is_loop else function.current()
    if not (instances := scope.instances):
        raise RefusedError(scope.location, "the program never uses this template")
    scope = instances[0]
    nodes = list(_tasks(scope.body))
    variables = list(dict.fromkeys(each for node in nodes for each in visible(node)))
    variables = [each for each in variables if not any(_is_inside(each, node) for node in nodes)]
    accesses = {node: Accesses(node) for node in nodes}
    found = {node: {each: _access(node, accesses[node], each) for each in variables} for node in nodes}
    tasks = {
        node: Task(
            node,
            _name(node),
            *(tuple(sorted({v.name for v in variables if access in found[node][v]})) for access in "RW"),
        )
        for node in nodes
    }
    flows = [
        Flow(tasks[source], tasks[sink], variable.name, earlier >= later)
        for earlier, source in enumerate(nodes)
        for later, sink in enumerate(nodes)
        if earlier < later or is_loop
        for variable in variables
        if "W" in found[source][variable] and found[sink][variable]
        if "R" in found[sink][variable] or isinstance(variable.type, Pointer)
        if accesses[source].meet("W", accesses[sink], "R", variable)
    ]
    return DataFlow(tuple(tasks.values()), tuple(dict.fromkeys(flows)))


def _tasks(node: Node) -> Iterator[Node]:
    if node.is_a("Loop"):
        yield node
    elif node.is_a("Evaluate", "Declare", "Return", "Expression"):
        yield from [node] * bool(_calls(node))
    else:
        for child in node.children:
            yield from _tasks(child)


def _calls(node: Node) -> list[Node]:
    deferred = {each for closure in node.walk("Lambda") for each in closure.walk("Call")}
    return [
        each
        for each in node.walk("Call")
        if each not in deferred
        and (each.pointer or ((callee := each.definition) and not callee.parts.get("is_implicit")))
    ]


def _name(node: Node) -> str:
    if node.is_a("Loop"):
        return f"loop at line {node.line}"
    call = _calls(node)[0]
    return f"{call.name or call.text.partition('(')[0]} at line {node.line}"


def _is_inside(variable: Node, node: Node) -> bool:
    return node.contains(variable) and variable.parent is not node


def _access(node: Node, accesses: Accesses, variable: Node) -> str:
    """A counter that is set before it is read brings nothing in."""
    access = accesses.to(variable)
    if variable.is_automatic and not isinstance(variable.type, Pointer | Array | Reference):
        is_set_first = not uses.is_exposed(variable) and not uses.reads_first(node, variable)
        return access.replace("R", "") if is_set_first else access
    return access
