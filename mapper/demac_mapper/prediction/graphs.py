"""ParaGraph: Clang's syntax tree of some code and all that it calls, with eight kinds of edge."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from ..meta.nodes import Node
from ..meta.types import Array, Integer, Pointer, Real, Record, Type
from .operations import OPERATIONS, Classifier, in_subscript

EDGES = ("Child", "NextToken", "NextSib", "Ref", "ForExec", "ForNext", "ConTrue", "ConFalse")

# Weights are stored by these positions, so each list only grows at its end, with the model's version.
KINDS = (
    *(
        "other",
        "Function",
        "Parameter",
        "Variable",
        "Block",
        "For",
        "While",
        "If",
        "Declare",
        "Evaluate",
        "Return",
    ),
    *(
        "Literal",
        "Name",
        "Member",
        "Index",
        "Call",
        "Unary",
        "Step",
        "Binary",
        "Assignment",
        "Conditional",
        "Cast",
    ),
)
TYPES = ("other", "narrow", "int", "wide", "float", "double", "pointer", "record")
OPCODES = ("", "+", "-", "*", "/", "%", "<<", "&", "<", "==", "&&", "=")
FEATURES = len(KINDS) + len(TYPES) + len(OPCODES) + len(OPERATIONS) + 3

_ALIKE = {
    **dict.fromkeys(("Do", "RangeFor"), "While"),
    **{"Switch": "If", "++": "+", "--": "-", ">>": "<<", "!=": "==", "||": "&&", "!": "&&"},
    **dict.fromkeys("|^~", "&"),
    **dict.fromkeys((">", "<=", ">="), "<"),
}


@dataclass(frozen=True, eq=False)
class ParaGraph:
    """`edges` has a row of sources and one of targets for each of `EDGES`.

    A `Child` edge's weight is its target's, which depends on the run: see `counting`.
    """

    nodes: tuple[Node, ...] = field(repr=False)
    features: np.ndarray = field(repr=False)
    operations: np.ndarray = field(repr=False)
    """Each node's place in `OPERATIONS`."""
    edges: tuple[np.ndarray, ...] = field(repr=False)

    def pairs(self, kind: str) -> list[tuple[Node, Node]]:
        return [(self.nodes[a], self.nodes[b]) for a, b in self.edges[EDGES.index(kind)].T]


def paragraph(root: Node) -> ParaGraph:
    """Of a function or a statement."""
    roots, nodes = [root], list[Node]()
    for each in roots:
        nodes += each.walk()
        callees = (call.definition for call in each.walk("Call"))
        roots += dict.fromkeys(c for c in callees if c and c.kind == "Function" and c not in roots)
    nodes = list(dict.fromkeys(nodes))
    # What is declared outside has a node too, for the references to it.
    outside = (name.target for name in nodes if name.kind == "Name")
    nodes = list(
        dict.fromkeys([*nodes, *(each for each in outside if each and each.is_a("Variable", "Parameter"))])
    )
    places = {node: place for place, node in enumerate(nodes)}
    found: dict[str, list[tuple[int, int]]] = {kind: [] for kind in EDGES}
    for kind, source, target in (edge for each in roots for edge in _edges(each)):
        if source in places and target in places:
            found[kind].append((places[source], places[target]))
    operations = list(map(Classifier().operation, nodes))
    return ParaGraph(
        tuple(nodes),
        np.array(
            [_features(node, operation) for node, operation in zip(nodes, operations, strict=True)],
            np.float32,
        ),
        np.array([OPERATIONS.index(each) for each in operations]),
        tuple(np.array(found[kind], np.int64).reshape(-1, 2).T for kind in EDGES),
    )


def _edges(root: Node) -> Iterator[tuple[str, Node | None, Node | None]]:
    yield from (("NextToken", *pair) for pair in pairwise(node for node in root.walk() if not node.children))
    for node in root.walk():
        yield from (("Child", node, child) for child in node.children)
        yield from (("NextSib", *pair) for pair in pairwise(node.children))
        if node.is_a("Name", "Call"):
            yield "Ref", node, node.definition if node.kind == "Call" else node.target
        elif node.is_a("For", "While", "Do"):
            step = node.parts.get("step")
            yield from (
                ("ForExec", node.parts.get("init"), node.condition),
                ("ForExec", node.condition, node.body),
            )
            yield from (("ForNext", node.body, step or node.condition), ("ForNext", step, node.condition))
        elif node.kind == "If":
            yield from (("ConTrue", node.condition, node.body), ("ConFalse", node.condition, node.otherwise))


def _features(node: Node, operation: str) -> list[float]:
    opcode = node.operator[:-1] or "=" if node.kind == "Assignment" else node.operator
    has_type = node.is_a("Expression", "Variable", "Parameter")
    value = node.value if node.kind == "Literal" else None
    size = min(math.log2(1 + abs(value)) / 16, 2) if value is not None and math.isfinite(value) else 0
    return [
        *_one_of(KINDS, _ALIKE.get(node.kind, node.kind)),
        *_one_of(TYPES, _type(node.type) if has_type else ""),
        *_one_of(OPCODES, _ALIKE.get(opcode, opcode)),
        *_one_of(OPERATIONS, operation),
        size,
        in_subscript(node),
        has_type and isinstance(node.type, Real) != isinstance(node.converted, Real),
    ]


def _one_of(names: tuple[str, ...], name: str) -> list[float]:
    place = names.index(name) if name in names else 0
    return [float(each == place) for each in range(len(names))]


def _type(c_type: Type) -> str:
    if isinstance(c_type, Integer):
        return "narrow" if c_type.bits < 32 else "int" if c_type.bits == 32 else "wide"
    if isinstance(c_type, Real):
        return "float" if c_type.bits == 32 else "double"
    return (
        "pointer" if isinstance(c_type, Pointer | Array) else "record" if isinstance(c_type, Record) else ""
    )
