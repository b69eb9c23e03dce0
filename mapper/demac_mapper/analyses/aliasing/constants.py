"""The one value that a program seems to give an integer, or a vector's size."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable

from ...meta.nodes import Node
from ...meta.types import BOOL, Integer, Pointer, Type, Vector
from .expressions import Evaluator
from .locations import UNKNOWN, Frame, Location, meet
from .program import Program

_MAX_DEPTH = 60


def _quotient(a: int, b: int) -> int | None:
    return None if b == 0 else abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


_OPERATORS: dict[str, Callable[[int, int], int | None]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _quotient,
    "%": lambda a, b: None if (q := _quotient(a, b)) is None else a - q * b,
    "<<": lambda a, b: a << b if 0 <= b < 64 else None,
    ">>": lambda a, b: a >> b if 0 <= b < 64 else None,
    "&": operator.and_,
    "|": operator.or_,
}


class Constants:
    """It follows what `Memory` noted of each store. What unseen code stores is not noted."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._found: dict[tuple[Node, Frame], int | None] = {}
        self._depth = 0

    def held(self, locations: Iterable[Location], *, of_size: bool = False) -> int | None:
        memory, values = self._program.memory, set()
        for location in locations:
            noted = (memory.sizes if of_size else memory.numbers)[location.block]
            sources = [each for each in noted if meet(each[0], location.path)]
            if location == UNKNOWN or not sources:
                return None
            for path, node, frame in sources:
                values.add(self._of(node, frame) if node is not None and path == location.path else None)
        return values.pop() if len(values) == 1 else None

    def _of(self, node: Node, frame: Frame) -> int | None:
        if (node, frame) not in self._found and self._depth < _MAX_DEPTH:
            self._found[node, frame] = None  # what depends on itself is no constant
            self._depth += 1
            self._found[node, frame] = wrapped(
                wrapped(self._computed(node, frame), node.type), node.converted
            )
            self._depth -= 1
        return self._found.get((node, frame))

    def _computed(self, node: Node, frame: Frame) -> int | None:
        if not isinstance(node.type, Integer):
            return None
        if isinstance(node.value, int):
            return node.value
        if node.kind == "Binary" and node.operator in _OPERATORS:
            left, right = self._of(node.left, frame), self._of(node.right, frame)
            return None if left is None or right is None else _OPERATORS[node.operator](left, right)
        if node.is_a("Cast", "Braces") and node.children:
            return self._of(node.children[-1], frame)
        if node.kind == "Unary" and node.operator == "-":
            operand = self._of(node.operand, frame)
            return None if operand is None else -operand
        if node.kind == "Assignment" and node.operator == "=":
            return self._of(node.right, frame)
        receiver = node.parts.get("receiver")
        if receiver is not None and node.name == "size":
            owner = receiver.type.to if isinstance(receiver.type, Pointer) else receiver.type
            if isinstance(owner, Vector):
                self._program.memory.reader = frame
                return self.held(Evaluator(self._program, frame).value(receiver), of_size=True)
        is_load = node.is_a("Name", "Member", "Call") or node.operator == "*"
        return self.held(frame.accesses.get((node, "R"), ())) if is_load else None


def wrapped(value: int | None, c_type: Type) -> int | None:
    if value is None or not isinstance(c_type, Integer):
        return None
    least, _ = c_type.range
    return int(bool(value)) if c_type == BOOL else (value - least) % (1 << c_type.bits) + least
