"""The functions that a function calls, directly or not."""

from __future__ import annotations

import json
from dataclasses import dataclass

from ..errors import RefusedError
from ..meta.nodes import Node
from .aliasing.solution import solved


@dataclass(frozen=True)
class CallGraph:
    """Functions are their definitions. Its `str` is the graph in Graphviz's DOT."""

    root: Node
    edges: tuple[tuple[Node, Node], ...]
    """Each caller with each of the user's functions or lambdas that it may call, through pointers too."""
    library: tuple[tuple[Node, str], ...]
    """Each caller with the name of each function that the project does not define."""
    indirect: tuple[Node, ...]
    """The calls through a pointer or of a virtual method."""

    @property
    def callees(self) -> tuple[Node, ...]:
        """All that the root reaches, nearest first."""
        return tuple(dict.fromkeys(callee for _, callee in self.edges))

    @property
    def recursive(self) -> tuple[Node, ...]:
        """Those that reach themselves."""
        below: dict[Node, list[Node]] = {}
        for caller, callee in self.edges:
            below.setdefault(caller, []).append(callee)

        def reaches_itself(function: Node) -> bool:
            seen, stack = set(), list(below[function])
            while stack and function not in seen:
                if (each := stack.pop()) not in seen:
                    seen.add(each)
                    stack += below.get(each, ())
            return function in seen

        return tuple(filter(reaches_itself, below))

    def __str__(self) -> str:
        functions = dict.fromkeys((self.root, *self.callees))
        words = [name_of(each) for each in functions]
        names = {
            each: json.dumps(word if words.count(word) == 1 else f"{word} ({place + 1})", ensure_ascii=False)
            for place, (each, word) in enumerate(zip(functions, words, strict=True))
        }
        lines = [f"{names[self.root]};", *(f"{names[a]} -> {names[b]};" for a, b in self.edges)]
        lines += [
            f"{names[a]} -> {json.dumps(b, ensure_ascii=False)} [style=dashed];" for a, b in self.library
        ]
        return "digraph calls {\n" + "".join(f"    {line}\n" for line in lines) + "}"


def call_graph(function: Node) -> CallGraph:
    """A template's includes what any of its instances calls."""
    root = defined(function)
    edges: dict[tuple[Node, Node], None] = {}
    library: dict[tuple[Node, str], None] = {}
    indirect: dict[Node, None] = {}
    for caller in (callers := [root]):
        for instance in caller.instances:
            own = [each for each in instance.walk("Call") if owner_of(each) is instance]
            callees = [each.definition for each in own if each.pointer is None] + _resolved(instance)
            for callee in filter(None, callees):
                if callee.parts.get("body") and not callee.parts.get("is_implicit"):
                    edges[caller, callee] = None
                    callers += [callee] * (callee not in callers)
            for call in own:
                target = call.target
                if call.pointer is not None or (target and target.cursor.is_virtual_method()):
                    indirect[call] = None
                elif target and target.kind == "Function" and call.definition is None:
                    library[caller, call.name] = None
    return CallGraph(root, tuple(edges), tuple(library), tuple(indirect))


def defined(function: Node) -> Node:
    """A function as it is now, with its body."""
    function = function if function.parent is None else function.current()
    found = function.definition if function.kind == "Function" else function
    if not function.is_a("Function", "Lambda"):
        raise RefusedError(function.location, f"this analysis takes a function, not a {function.kind}")
    if found is None or found.body is None:
        raise RefusedError(function.location, f"the project does not define `{function.name}`")
    return found


def name_of(function: Node) -> str:
    if function.kind == "Lambda":
        return f"lambda at line {function.line}"
    owner = function.cursor.semantic_parent
    is_member = owner.kind.name.startswith(("STRUCT", "CLASS", "UNION"))
    return f"{owner.spelling}::{function.name}" if is_member else function.name


def owner_of(node: Node) -> Node | None:
    return next(node.ancestors("Function", "Lambda"), None)


def _resolved(function: Node) -> list[Node | None]:
    """What the points-to analysis finds: the targets of pointers, overriders, and destructors."""
    _, frames = solved(function) or (None, [])
    return [callee.node for frame in frames for _, callee in frame.calls]
