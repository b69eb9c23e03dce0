"""What a region does, as the polyhedral model has it: loops, and accesses to memory under conditions."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum

import islpy as isl

from ...meta.nodes import Node
from ...meta.types import Array, Pointer, Type
from ...plain.counting import Counted
from ...plain.tree import Loop, Region, Tree, Variable
from .space import Space
from .terms import ZERO, Poly, Set, Symbol


class Unanalysable(Exception):
    """Its text is a reason for the user."""


TOO_COMPLEX = "it is too complex to analyse"
FAILURES = (Unanalysable, isl.Error, RecursionError)


def reason_for(failure: Exception) -> str:
    return str(failure) if isinstance(failure, Unanalysable) else TOO_COMPLEX


class Reach(Enum):
    OWN = "a variable's own storage"
    POINTEE = "what a captured pointer points to at first"
    ROWS = "what the pointers in a table point to"
    BEYOND = "whatever else the pointers in a capture lead to"


@dataclass(frozen=True)
class Memory:
    """One object. A local is a new one in each chain of `calls`, and each iteration of `depth` loops."""

    variable: Variable
    reach: Reach = Reach.OWN
    calls: tuple[Tree, ...] = ()
    depth: int = 0

    @property
    def name(self) -> str:
        capture = self.variable.capture
        text = capture.text if capture and capture.path and not capture.container else None
        return text or self.variable.name

    @property
    def is_pointer(self) -> bool:
        """Whether it is where a pointer is kept."""
        return self.reach is Reach.OWN and isinstance(self.variable.type, Pointer)

    @property
    def is_array(self) -> bool:
        return self.reach is not Reach.OWN or isinstance(self.variable.type, Array)


@dataclass(frozen=True)
class Shape:
    """For each dimension, the bytes between its elements, and their number if that is known."""

    strides: tuple[Poly, ...]
    lengths: tuple[Poly | None, ...]
    leaf: Type


@dataclass(frozen=True)
class Spot:
    """An address, with an index for each dimension of its memory's shape. It applies if `guard` holds.

    `trusted` are subscripts that C requires to be below a length, each with that length.
    """

    memory: Memory
    indices: tuple[Poly, ...]
    byte: Poly = ZERO
    row: Poly | None = None
    trusted: tuple[tuple[Poly, Poly], ...] = ()
    guard: Set = field(default=None, hash=False)


@dataclass(frozen=True)
class Update:
    """The part that an access plays in what looks like a reduction. A companion has its `leader`."""

    operator: str
    type: Type
    exact: bool = True
    companions: frozenset[Variable] = frozenset()
    leader: Variable | None = None


@dataclass(eq=False)
class Level:
    """A loop in one chain of calls. If it surely counts, it has `counted`, and its counter has `value`."""

    loop: Loop
    iteration: Symbol
    is_called: bool
    domain: Set = None
    counted: Counted | None = None
    value: Poly = ZERO
    bound: Poly = ZERO
    why: str = ""


@dataclass(eq=False)
class Access:
    """It touches `size` bytes exactly when `domain` holds for the true values of the unknown symbols."""

    spot: Spot
    size: Poly
    type: Type
    is_write: bool
    domain: Set
    levels: tuple[Level, ...]
    node: Node | None
    order: int
    statement: int
    """Counts the region's own simple statements and conditions. A call is part of its statement."""
    update: Update | None = None
    assigned: int = -1
    """A scalar has surely been assigned in the current iteration of so many loops."""

    @property
    def line(self) -> int:
        return self.node.line if self.node else 0


@dataclass(frozen=True)
class Assumption:
    """That a value stays from `low` to `high`, and so does not wrap around."""

    value: Poly
    domain: Set
    low: int
    high: int | None


@dataclass
class Model:
    """It has no accesses to locals that are declared in a loop, since these carry nothing out of it."""

    region: Region
    space: Space
    accesses: dict[Memory, list[Access]] = field(default_factory=dict)
    shapes: dict[Memory, Shape] = field(default_factory=dict)
    levels: list[Level] = field(default_factory=list)
    assumptions: list[Assumption] = field(default_factory=list)
    tested: set[Variable] = field(default_factory=set)
    """Pointers that it compares with null."""

    @property
    def written(self) -> dict[Memory, list[Access]]:
        return {m: each for m, each in self.accesses.items() if any(access.is_write for access in each)}

    @property
    def outermost(self) -> Level:
        return next(level for level in self.levels if level.loop is self.region.body)
