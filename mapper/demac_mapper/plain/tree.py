"""The tree of plain C. It has no references, classes, templates, macros or `goto`.

Expressions have C's meaning. Each conversion between numbers is a `Cast`, except inside a compound `Assign`.
`p->x` is `Field(Deref(p))`. An array is not converted to a pointer, so a base or an argument can be either.
Nodes compare by identity, and `same` compares expressions by shape.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields, replace
from typing import Any, TypeVar

from ..meta.nodes import Node
from ..meta.types import Type


class Unsupported(Exception):
    """Code that plain C cannot say. `reason` follows "it", as in "it calls `printf`"."""

    def __init__(self, node: Node, reason: str) -> None:
        super().__init__(f"{reason} (line {node.line})")
        self.node, self.reason = node, reason


@dataclass(frozen=True, eq=False)
class Capture:
    """Something from outside a region: a variable, or a member found from one, such as `image->width`.

    A `std::vector` is a pointer to its elements, and its size is another capture. Two captures never name
    the same storage, unless both are `exposed`.
    """

    text: str | None
    """An expression for it at the region, in the user's language. None if that place cannot name it."""
    node: Node
    """An expression in the source that denotes it, perhaps inside a function that the region calls."""
    declaration: Node | None
    """The variable that it is found from. None is `this`."""
    path: tuple[str, ...] = ()
    """The members that lead from there. `*` follows a pointer, and `size()` is a vector's."""
    exposed: bool = False
    """Whether a pointer or a reference may reach its own storage."""
    indirect: bool = False
    """Whether it is found through a pointer or a reference, so that it may be any object of its type."""
    live: bool = True
    """Whether the value that the region leaves in it may be read."""
    container: bool = False
    """Whether it points to a vector's elements. Another vector's, or another row's, never overlap them."""
    fresh: bool = False
    """Whether it was made for the region, so that nothing else reaches it."""
    extent: str | None = None
    """An expression like `text` for the number of elements that it points to, if that is known."""
    pointers: tuple[str, ...] = ()
    """What must not be null before `text` is evaluated."""
    region: Node | None = None
    """The statement that it was captured for."""


@dataclass(eq=False)
class Variable:
    """A local, a parameter, a constant table, or with a `capture` something from outside."""

    name: str
    type: Type
    origin: Node | None = field(default=None, repr=False)
    capture: Capture | None = field(default=None, repr=False)


@dataclass(frozen=True, eq=False)
class Tree:
    origin: Node | None = field(default=None, kw_only=True, repr=False)


@dataclass(frozen=True, eq=False)
class Expression(Tree):
    type: Type


@dataclass(frozen=True, eq=False)
class Constant(Expression):
    """A pointer's is null. `name` is a macro's or a constant's, and `spelling` a literal as written."""

    value: int | float
    name: str = ""
    spelling: str = ""


@dataclass(frozen=True, eq=False)
class String(Expression):
    literal: str


@dataclass(frozen=True, eq=False)
class Use(Expression):
    variable: Variable


@dataclass(frozen=True, eq=False)
class Element(Expression):
    base: Expression
    index: Expression


@dataclass(frozen=True, eq=False)
class Field(Expression):
    base: Expression
    name: str


@dataclass(frozen=True, eq=False)
class Deref(Expression):
    pointer: Expression


@dataclass(frozen=True, eq=False)
class Address(Expression):
    """If its type points to const, nothing is written through it."""

    place: Expression


@dataclass(frozen=True, eq=False)
class Temporary(Expression):
    """The address of a nameless copy of a value."""

    value: Expression


@dataclass(frozen=True, eq=False)
class Unary(Expression):
    """`-`, `+`, `!` or `~`."""

    operator: str
    operand: Expression


@dataclass(frozen=True, eq=False)
class Binary(Expression):
    """`&&`, `||` and `,` too."""

    operator: str
    left: Expression
    right: Expression


@dataclass(frozen=True, eq=False)
class Assign(Expression):
    """`=`, `+=` and so on."""

    operator: str
    target: Expression
    value: Expression


@dataclass(frozen=True, eq=False)
class Step(Expression):
    """`++` or `--`."""

    operator: str
    target: Expression
    is_prefix: bool


@dataclass(frozen=True, eq=False)
class Conditional(Expression):
    condition: Expression
    left: Expression
    right: Expression


@dataclass(frozen=True, eq=False)
class Cast(Expression):
    """C would make an `implicit` one unasked."""

    operand: Expression
    implicit: bool = False


@dataclass(frozen=True, eq=False)
class Braces(Expression):
    """A struct's or an array's value. What it leaves out is zero."""

    items: tuple[Expression, ...]


@dataclass(frozen=True, eq=False)
class Call(Expression):
    """A name is the C library's: one of `library.EFFECTS`, or else a function of its arguments' values."""

    callee: Function | str
    arguments: tuple[Expression, ...]


@dataclass(frozen=True, eq=False)
class Statement(Tree):
    comments: tuple[str, ...] = field(default=(), kw_only=True, repr=False)


@dataclass(frozen=True, eq=False)
class Declare(Statement):
    variable: Variable
    value: Expression | None = None


@dataclass(frozen=True, eq=False)
class Evaluate(Statement):
    expression: Expression


@dataclass(frozen=True, eq=False)
class Block(Statement):
    statements: tuple[Statement, ...]


@dataclass(frozen=True, eq=False)
class If(Statement):
    condition: Expression
    body: Block
    otherwise: Block | None = None


@dataclass(frozen=True, eq=False)
class Loop(Statement):
    """Any loop. A `do` has `tests_last`. A `while` that ends by stepping its counter has that `step`."""

    init: tuple[Statement, ...]
    condition: Expression | None
    step: Expression | None
    body: Block
    tests_last: bool = False
    pragmas: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Switch(Statement):
    """Every `Case` is directly in the body."""

    value: Expression
    body: Block


@dataclass(frozen=True, eq=False)
class Case(Statement):
    """A label alone. `default` has no value."""

    value: Expression | None


@dataclass(frozen=True, eq=False)
class Break(Statement):
    pass


@dataclass(frozen=True, eq=False)
class Continue(Statement):
    pass


@dataclass(frozen=True, eq=False)
class Return(Statement):
    value: Expression | None = None


@dataclass(eq=False)
class Function:
    """It may call itself, and use the region's captures directly."""

    name: str
    result: Type
    parameters: tuple[Variable, ...]
    body: Block = field(repr=False)
    origin: Node | None = field(default=None, repr=False)


@dataclass(frozen=True, eq=False)
class Region:
    """A statement with all that it needs. `facts` are conditions on the captures that hold when it starts.

    The `length` of an array type that is no constant is an `Expression`, in variables and expressions alike.
    """

    body: Statement
    captures: tuple[Variable, ...]
    functions: tuple[Function, ...] = ()
    tables: tuple[Declare, ...] = ()
    facts: tuple[Expression, ...] = ()


T = TypeVar("T", bound=Tree)


def _parts(tree: Tree) -> Iterator[tuple[str, Any]]:
    return ((each.name, getattr(tree, each.name)) for each in fields(tree) if not each.kw_only)


def children(tree: Tree) -> Iterator[Tree]:
    for _, part in _parts(tree):
        yield from (item for item in (part if isinstance(part, tuple) else (part,)) if isinstance(item, Tree))


def walk(tree: Tree) -> Iterator[Tree]:
    """A tree and all below it, without going into the functions that it calls."""
    stack = [tree]
    while stack:
        yield (tree := stack.pop())
        stack.extend(reversed(list(children(tree))))


def reach(tree: Tree) -> Iterator[Tree]:
    """`walk`, and then the same for each function that it reaches."""
    bodies = [tree]
    for body in bodies:
        for each in walk(body):
            yield each
            if (
                isinstance(each, Call)
                and isinstance(each.callee, Function)
                and each.callee.body not in bodies
            ):
                bodies.append(each.callee.body)


def rewrite(tree: T, change: Callable[[Any], Any]) -> T:
    """A copy in which each node, from the leaves up, is what `change` gives for it, unless that is None."""

    def changed(part: Any) -> Any:
        if isinstance(part, tuple):
            return tuple(map(changed, part))
        return rewrite(part, change) if isinstance(part, Tree) else part

    made = replace(tree, **{name: changed(part) for name, part in _parts(tree)})
    return change(made) or made


def same(a: Any, b: Any) -> bool:
    if isinstance(a, tuple) and isinstance(b, tuple):
        return len(a) == len(b) and all(map(same, a, b))
    if isinstance(a, Constant) and isinstance(b, Constant):
        return a.type == b.type and repr(a.value) == repr(b.value)
    if isinstance(a, Tree) and type(a) is type(b):
        return all(same(x, y) for (_, x), (_, y) in zip(_parts(a), _parts(b), strict=True))
    return a == b


def bare(expression: Expression) -> Expression:
    """Without implicit conversions."""
    while isinstance(expression, Cast) and expression.implicit:
        expression = expression.operand
    return expression


def use(variable: Variable) -> Use:
    return Use(variable.type, variable)
