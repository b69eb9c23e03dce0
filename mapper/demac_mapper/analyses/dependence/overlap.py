"""Which differently named memories of a region may be the same."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from ...meta.types import Array, Integer, Pointer, Real, Record, Type, Void, holds_pointers, innermost
from ...plain.effects import changed
from ...plain.tree import Region, Variable
from .. import aliasing
from .model import Access, Memory, Model, Reach

_ANY = "bytes"


@dataclass(frozen=True)
class Overlap:
    """For a table whose rows may overlap, both are its rows."""

    a: Memory
    b: Memory

    @property
    def pair(self) -> tuple[Variable, Variable]:
        return self.a.variable, self.b.variable

    @property
    def is_testable(self) -> bool:
        """The host can compare sections, but not what lies beyond them, nor where a pointer is kept."""
        is_vague = any(each.reach is Reach.BEYOND or each.is_pointer for each in (self.a, self.b))
        return not is_vague and (self.a == self.b or self.a.variable is not self.b.variable)

    def __str__(self) -> str:
        if self.a == self.b:
            return f"the rows of `{self.a.name}` may overlap"
        a, b = (
            f"what the pointers in `{each.name}` lead to" if each.reach is Reach.BEYOND else f"`{each.name}`"
            for each in (self.a, self.b)
        )
        return f"{a} and {b} may overlap"


def overlaps_in(model: Model, *, with_reads: Memory | None = None) -> list[Overlap]:
    """One of each pair is written, or is `with_reads`."""
    captures = model.region.captures
    memories = sorted(
        (m for m in model.accesses if m.variable in captures), key=lambda m: captures.index(m.variable)
    )
    touched = {memory: _classes(model.accesses[memory]) for memory in memories}
    written = {m: _classes([a for a in model.accesses[m] if a.is_write or m == with_reads]) for m in memories}
    found = []
    for memory in memories:
        rows = {access.spot.row for access in model.accesses[memory]}
        is_one_row = len(rows) == 1 and not any(row and row.depth for row in rows)
        if written[memory] and not is_one_row and aliasing.may_overlap(memory.variable, memory.variable):
            found.append(Overlap(memory, memory))
    for a, b in combinations(memories, 2):
        # A program does not change a pointer that it is using, or a row's, by writing characters over it.
        are_bytes_wild = not (a.is_pointer or b.is_pointer)
        are_bytes_wild &= a.variable is not b.variable or Reach.BEYOND in (a.reach, b.reach)
        if not (
            _meet(written[a], touched[b], are_bytes_wild) or _meet(written[b], touched[a], are_bytes_wild)
        ):
            continue
        if a.variable is not b.variable:
            may = aliasing.may_overlap(a.variable, b.variable, own=(a.is_pointer, b.is_pointer))
        else:
            capture = a.variable.capture
            may = Reach.OWN not in (a.reach, b.reach) or bool(capture and capture.exposed)
        if may:
            found.append(Overlap(a, b))
    return found


def every_pair(region: Region) -> Iterator[tuple[Variable, Variable]]:
    """For a region that has no model."""
    assigned = changed(region.body)
    written = [
        v for v in region.captures if v in assigned or isinstance(v.type, Array) or holds_pointers(v.type)
    ]
    for variable in written:
        is_table = isinstance(variable.type, Pointer) and isinstance(variable.type.to, Pointer)
        if is_table and aliasing.may_overlap(variable, variable):
            yield variable, variable
    for a, b in combinations(region.captures, 2):
        if (a in written or b in written) and aliasing.may_overlap(a, b):
            yield a, b


def _classes(accesses: Sequence[Access]) -> set[object]:
    """Two accesses can be to the same object only if they have a class in common, or one is of bytes."""
    found = {each for c_type in {access.type for access in accesses} for each in _of_type(c_type)}
    return found | ({_ANY} if any(map(_is_in_union, accesses)) else set())


def _is_in_union(access: Access) -> bool:
    node = access.node
    while node is not None and node.is_a("Member", "Index") and (node := node.base) is not None:
        c_type = getattr(node.type, "to", node.type)
        if isinstance(c_type, Record) and c_type.is_union:
            return True
    return False


def _of_type(c_type: Type) -> Iterator[object]:
    c_type = innermost(c_type)
    if isinstance(c_type, Record):
        yield from (each for member in c_type.members for each in _of_type(member.type))
    elif isinstance(c_type, Integer):
        yield _ANY if c_type.bits == 8 else c_type.bits
    else:
        yield c_type if isinstance(c_type, Real) else _ANY if isinstance(c_type, Void) else "pointer"


def _meet(a: set[object], b: set[object], are_bytes_wild: bool) -> bool:
    return bool(a and b) and (bool(a & b - {_ANY}) or (are_bytes_wild and _ANY in a | b))
