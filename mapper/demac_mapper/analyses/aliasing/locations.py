"""Names for memory: a block is all that one declaration or allocation makes, in one calling context."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...meta.nodes import Node
from ...meta.types import Array, Record, Type, convert, innermost, is_number

MAX_PATH = 8


@dataclass(eq=False)
class Frame:
    """A function, a lambda or a member's initialiser, as the calls in `context` reach it.

    A lambda's `outer` is the frame that made it. The frame of the globals' initialisers has no `node`.
    """

    node: Node | None
    context: tuple[object, ...] = ()
    outer: Frame | None = None
    accesses: dict[tuple[Node, str], set[Location]] = field(default_factory=dict, repr=False)
    """What each expression reads (`R`) and writes (`W`)."""
    calls: dict[tuple[Node, Frame], None] = field(default_factory=dict, repr=False)


@dataclass(frozen=True, eq=False)
class Block:
    """`kind` is `variable`, `malloc`, `function` or another word for a reader. `type` is a declared one."""

    kind: str
    node: Node | None = None
    frame: Frame | None = None
    type: Type | None = None
    is_plain: bool = False
    """Whether it is declared to hold only numbers."""


@dataclass(frozen=True)
class Step:
    """A member of the record `owner`. A `family` is a record's name and those of its bases."""

    name: str
    owner: str = ""
    family: frozenset[str] = field(default=frozenset(), compare=False)
    is_shared: bool = field(default=False, compare=False)
    type: Type = field(default=Type(), compare=False)


ELEMENTS = Step("a vector's elements")
ANYWHERE = Step("any part")

Path = tuple[Step, ...]


class Location(NamedTuple):
    """Part of a block. An array's elements are one location, and `inside` means perhaps not the first."""

    block: Block
    path: Path = ()
    inside: bool = False

    def at(self, step: Step) -> Location:
        if self.block in (UNKNOWN.block, NULL.block) or ANYWHERE in self.path[-1:]:
            return self
        if step.owner and self.path and self.path[-1].owner:
            held = innermost(self.path[-1].type)
            if not isinstance(held, Record) or family(held.raw).isdisjoint(step.family):
                return self.blurred()
        return Location(self.block, (*self.path, step if len(self.path) < MAX_PATH else ANYWHERE))

    def blurred(self) -> Location:
        """Anywhere in the same allocation."""
        path = self.allocation
        return self if path == self.path else Location(self.block, (*path, ANYWHERE), True)

    def moved(self) -> Location:
        """After arithmetic, which leads from a member that is no array to its neighbours."""
        if self.path and self.path[-1].owner and not isinstance(self.path[-1].type, Array):
            return self.blurred()
        return self if self.block in (UNKNOWN.block, NULL.block) else Location(self.block, self.path, True)

    @property
    def allocation(self) -> Path:
        path = self.path
        while path and path[-1] is not ELEMENTS:
            path = path[:-1]
        return path


UNKNOWN = Location(Block("what code that cannot be seen may reach"))
NULL = Location(Block("null"))


def at(locations: Iterable[Location], step: Step) -> set[Location]:
    return {each.at(step) for each in locations}


def meet(a: Path, b: Path, *, deep: bool = False) -> bool:
    """Whether two parts of one block may share a byte. With `deep`, a vector includes its elements."""
    for x, y in zip(a, b, strict=False):
        if x is ANYWHERE or y is ANYWHERE:
            return True
        if x != y:
            return x.is_shared or y.is_shared or not (x.owner in y.family or y.owner in x.family)
    return deep or ELEMENTS not in (*a[len(b) :], *b[len(a) :])


def bases(raw: Any) -> list[Any]:
    """Of one of libclang's record types."""
    return [each.type.get_canonical() for each in raw.get_bases()]


def family(raw: Any) -> frozenset[str]:
    return frozenset({raw.get_declaration().type.spelling}).union(*map(family, bases(raw)))


def step_of(member: Any) -> Step:
    """For one of libclang's fields."""
    owner = member.semantic_parent
    is_shared = owner.kind.name == "UNION_DECL"
    raw = owner.type.get_canonical()
    return Step(member.spelling, owner.type.spelling, family(raw), is_shared, convert(member.type))


def fields(raw: Any) -> Iterator[Any]:
    """A record's, after its bases'."""
    for base in bases(raw):
        yield from fields(base)
    yield from raw.get_fields()


def is_numbers(c_type: Type) -> bool:
    """Whether a value of the type surely holds no pointer."""
    c_type = innermost(c_type)
    if isinstance(c_type, Record):
        is_hidden = c_type.spelling.startswith("(lambda") or c_type.size < 0
        return not is_hidden and all(is_numbers(convert(each.type)) for each in fields(c_type.raw))
    return is_number(c_type)
