"""Values as a graph of bit-vector operations. A pure one has no place of its own, and is never made twice."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Any

from demac_runtime.errors import Location

_COMMUTATIVE = ("add", "mul", "and", "or", "xor", "eq", "fadd", "fmul")
_SHIFTS = ("shl", "lshr", "ashr")
_FOLDS: dict[str, Callable[..., int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "eq": operator.eq,
    "ult": operator.lt,
    "lshr": operator.rshift,
    "zext": operator.pos,
    "trunc": operator.pos,
}


@dataclass(eq=False)
class Level:
    """A loop of the source. `counter` stands for the number of its iteration in address formulas.

    A loop that the source does not show as such has a `note` that says what it is.
    """

    parent: Level | None
    at: Location | None
    note: str = ""
    counter: Node = field(init=False, repr=False)

    @cached_property
    def path(self) -> list[Level]:
        """The loops around it and itself, outermost first."""
        return [*(self.parent.path if self.parent else ()), self]


@dataclass(eq=False, repr=False)
class Node:
    """A value of `width` bits, at most `highest`, or an effect. Its `args` all have lower `serial` numbers.

    It changes from one iteration of `level` to the next, and is fixed in the loops inside that. One that is
    `pinned` is an effect, or stands for a value from elsewhere: `argument`, `phi`, `after` or `counter`.
    """

    serial: int
    op: str
    width: int
    args: tuple[Node, ...]
    info: Any
    highest: int
    level: Level | None
    at: Location | None
    pinned: bool = False

    @property
    def constant(self) -> int | None:
        return self.info if self.op == "const" else None

    @property
    def is_wiring(self) -> bool:
        """Whether it takes no logic, so that each user can have a copy."""
        if self.op in _SHIFTS or (self.op in ("and", "or") and self.width > 1):
            return self.args[1].op == "const"
        return self.op in ("const", "zext", "sext", "trunc", "concat")

    @property
    def signed_bits(self) -> int:
        """How many of its low bits give the rest by sign extension."""
        if self.op == "const":
            number = signed(self.info, self.width)
            return max(number, ~number).bit_length() + 1
        return self.args[0].width if self.op == "sext" else min(self.width, self.highest.bit_length() + 1)

    def __repr__(self) -> str:
        return f"{self.op}{self.serial}" if self.constant is None else str(self.constant)


def signed(number: int, width: int) -> int:
    half = 1 << width - 1
    return (number + half) % (2 * half) - half


def closure(roots: Iterable[Node], inside: Callable[[Node], bool] = lambda _: True) -> list[Node]:
    """The nodes that roots are made of, operands first. The search stops at those that are not `inside`."""
    found: set[Node] = set()
    pending = list(roots)
    while pending:
        node = pending.pop()
        if node not in found and inside(node):
            found.add(node)
            pending += node.args
    return sorted(found, key=lambda node: node.serial)


class Graph:
    """Makes nodes, and simplifies them as it does. New ones are placed `at` a line."""

    def __init__(self) -> None:
        self.at: Location | None = None
        self._known: dict[tuple[Any, ...], Node] = {}
        self._count = 0
        self.true, self.false = self.const(1, 1), self.const(1, 0)

    def pin(self, op: str, width: int, level: Level | None, *args: Node, info: Any = None) -> Node:
        self._count += 1
        return Node(self._count, op, width, args, info, (1 << width) - 1, level, self.at, pinned=True)

    def level(self, parent: Level | None, at: Location | None, note: str = "") -> Level:
        level = Level(parent, at, note)
        level.counter = self.pin("counter", 32, level)
        return level

    def const(self, width: int, number: int) -> Node:
        return self._intern("const", width, (), number % (1 << width))

    def make(self, op: str, width: int, *args: Node) -> Node:
        if op in _COMMUTATIVE:
            args = tuple(sorted(args, key=lambda arg: (arg.op == "const", arg.serial)))
        numbers = [arg.info for arg in args if arg.op == "const"]
        if len(numbers) == len(args) and (result := folded(op, width, args, numbers)) is not None:
            return self.const(width, result)
        simpler = self._select(*args) if op == "select" else self._simplify(op, width, *args)
        return simpler or self._intern(op, width, args, None)

    def __call__(self, op: str, a: Node, b: Node | int) -> Node:
        """An operation on two values of one width."""
        other = self.const(a.width, b) if isinstance(b, int) else b
        return self.make(op, 1 if op in ("eq", "ult", "slt") else a.width, a, other)

    def select(self, condition: Node, yes: Node, no: Node | int) -> Node:
        other = self.const(yes.width, no) if isinstance(no, int) else no
        return self.make("select", yes.width, condition, yes, other)

    def invert(self, a: Node) -> Node:
        return self("xor", a, -1)

    def negate(self, a: Node) -> Node:
        return self("sub", self.const(a.width, 0), a)

    def all(self, *conditions: Node) -> Node:
        return reduce(lambda a, b: self("and", a, b), conditions, self.true)

    def any(self, *conditions: Node) -> Node:
        return reduce(lambda a, b: self("or", a, b), conditions, self.false)

    def resize(self, a: Node, width: int, *, sign: bool = False) -> Node:
        return self.make("trunc" if width < a.width else "sext" if sign else "zext", width, a)

    def bits(self, a: Node, low: int, count: int = 1) -> Node:
        return self.resize(self("lshr", a, low), count)

    def concat(self, *parts: Node) -> Node:
        """The first part is the lowest."""
        return self.make("concat", sum(part.width for part in parts), *parts)

    def _intern(self, op: str, width: int, args: tuple[Node, ...], info: Any) -> Node:
        key = (op, width, args, info)
        if key not in self._known:
            self._count += 1
            level = max((arg.level for arg in args if arg.level), key=lambda l: len(l.path), default=None)  # noqa: E741
            highest = info if op == "const" else min(_highest(op, width, args), (1 << width) - 1)
            self._known[key] = Node(self._count, op, width, args, info, highest, level, self.at)
        return self._known[key]

    def _select(self, condition: Node, yes: Node, no: Node) -> Node | None:
        if condition.op == "const" or yes is no:
            return yes if condition.info else no
        if condition.op == "xor" and condition.args[1] is self.true:
            return self.select(condition.args[0], no, yes)
        if yes.width == 1 and no.op == "const":
            return self("or", self.invert(condition), yes) if no.info else self("and", condition, yes)
        if yes.width == 1 and yes.op == "const":
            return self("or", condition, no) if yes.info else self("and", self.invert(condition), no)
        return None

    def _simplify(self, op: str, width: int, a: Node, *rest: Node) -> Node | None:
        if op in ("zext", "sext", "trunc", "concat") and a.width == width:
            return a
        if op == "trunc" and a.op in ("zext", "sext", "trunc"):
            return self.resize(a.args[0], width, sign=a.op == "sext")
        if len(rest) != 1 or op == "concat":
            return None
        (b,), ones = rest, (1 << a.width) - 1
        if a is b and op in ("and", "or", "sub", "xor", "eq", "ult", "slt"):
            return a if op in ("and", "or") else self.const(width, op == "eq")
        if op in ("and", "or") and b.op == "xor" and b.args[0] is a and b.args[1].constant == ones:
            return self.const(width, -(op == "or"))
        if (number := b.constant) is None:
            return None
        if op == "sub":
            return self("add", a, -number)
        if op in ("add", "xor") and a.op == op and a.args[1].op == "const":
            return self(op, a.args[0], self(op, a.args[1], b))
        if (number == 0 and op in ("add", "or", "xor", *_SHIFTS)) or (op, number) == ("and", ones):
            return a
        if (op, number) in (("and", 0), ("mul", 0), ("or", ones)):
            return b
        if op in ("ult", "eq") and (number > a.highest or (op, number) == ("ult", 0)):
            return self.const(1, op == "ult" and number > 0)
        return self._shifted_sum(a, signed(number, width)) if op == "mul" else None

    def _shifted_sum(self, a: Node, factor: int) -> Node | None:
        """A product by a constant as two additions at most, if that can be."""
        digits = []
        for place in range(a.width):
            if factor & 1:
                digits.append((2 - (factor & 3), place))
                factor -= digits[-1][0]
            factor >>= 1
        if len(digits) > 3:
            return None
        total = self.const(a.width, 0)
        for sign, place in sorted(digits, reverse=True):
            total = self("add" if sign > 0 else "sub", total, self("shl", a, place))
        return total


def folded(op: str, width: int, args: tuple[Node, ...], numbers: list[int]) -> int | None:
    """An integer operation's result, before it is cut to its width, if its operands have these values."""
    if op in _FOLDS:
        return int(_FOLDS[op](*numbers))
    if op == "shl":
        return numbers[0] << min(numbers[1], width)
    if op == "concat":
        return sum(number << sum(arg.width for arg in args[:at]) for at, number in enumerate(numbers))
    first = signed(numbers[0], args[0].width)
    if op == "slt":
        return first < signed(numbers[1], args[1].width)
    return first if op == "sext" else first >> numbers[1] if op == "ashr" else None


def _highest(op: str, width: int, args: tuple[Node, ...]) -> int:
    highs = [arg.highest for arg in args]
    if op in ("add", "mul", "zext", "trunc"):
        return _FOLDS[op](*highs)
    if op in ("or", "xor"):
        return (1 << max(highs).bit_length()) - 1
    if op == "shl":
        return highs[0] << min(highs[1], width)
    if op == "lshr":
        return highs[0] >> (args[1].constant or 0)
    return min(highs) if op == "and" else max(highs[1:]) if op == "select" else 1 << width


class Substitution:
    """Rebuilds pure nodes over those that `replaced` has put in the place of others."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self.replaced: dict[Node, Node] = {}

    def __call__(self, root: Node) -> Node:
        done = self.replaced
        for node in closure([root], lambda each: each not in done and not each.pinned and bool(each.args)):
            args = tuple(done.get(arg, arg) for arg in node.args)
            self._graph.at = node.at
            done[node] = node if args == node.args else self._graph.make(node.op, node.width, *args)
        return done.get(root, root)

    def effect(self, node: Node, condition: Node | None = None) -> Node:
        """A copy of an effect, whose first operand says when it happens. It also needs `condition`."""
        graph = self._graph
        when, *rest = map(self, node.args)
        when = graph("and", when, condition or graph.true)
        graph.at = node.at
        self.replaced[node] = graph.pin(node.op, node.width, node.level, when, *rest, info=node.info)
        return self.replaced[node]
