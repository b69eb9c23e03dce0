"""Turns the accesses through one parameter into its sections.

What is read may be overestimated, as long as it is memory that exists. What is written comes back whole, so
it must be exact, unless nobody else can be writing the elements in between.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from .accesses import Access, Certainty, Root
from .polynomials import ONE, ZERO, Polynomial, extreme


@dataclass(frozen=True)
class Tile:
    first: Polynomial
    length: Polynomial
    rows: Polynomial = ONE
    stride: Polynomial = ZERO
    conditions: tuple[str, ...] = ()
    has_gaps: bool = False

    def spell(self, parameter: str) -> str:
        bounds = [self.first, self.length, *([self.rows, self.stride] if self.rows != ONE else [])]
        test = " && ".join(self.conditions)
        return (
            f"{parameter}[{':'.join(f'({test} ? {bound} : 0)' if test else str(bound) for bound in bounds)}]"
        )


@dataclass(frozen=True)
class Rights:
    """`counters` are those that tell a loop's pieces apart. One that `is_alone` has no siblings at all."""

    indices: Collection[Polynomial]
    counters: Sequence[str] = ()
    is_alone: bool = False


def _tile(access: Access) -> Tile | None:
    if access.index is None or (linear := access.index.linear()) is None:
        return None
    (first, factors), context, steps = linear, access.context, []
    if not factors.keys() <= {name for name, _, _ in context.counters}:
        return None
    sizes = [access.length, *(high - low for _, low, high in context.counters)]
    conditions = [*context.conditions, *(f"{size} > 0" for size in sizes if (size.constant or 0) <= 0)]
    for name, low, high in (counter for counter in context.counters if counter[0] in factors):
        is_down = (factors[name].constant or 0) < 0
        first += factors[name] * (high - ONE if is_down else low)
        steps.append((-factors[name] if is_down else factors[name], high - low))
    tile = Tile(first, access.length, conditions=tuple(dict.fromkeys(conditions)))
    while step := next((step for step in steps if step[0] in (tile.length, ONE)), None):
        steps.remove(step)
        tile = replace(
            tile, length=tile.length * step[1] if step[0] == tile.length else tile.length + step[1] - ONE
        )
    if len(steps) == 1:
        return replace(tile, stride=steps[0][0], rows=steps[0][1])
    for factor, count in steps:
        reach = factor * (count - ONE)
        low, high = extreme("<", reach, ZERO), extreme(">", reach, ZERO)
        tile = replace(tile, first=tile.first + low, length=tile.length + high - low, has_gaps=True)
    return tile


def _exists(access: Access, rights: Rights) -> bool:
    """Whether the elements are surely there, even where the access is not made."""
    certainty = access.context.certainty
    return certainty is Certainty.EXACT or (certainty is Certainty.BY_DATA and access.index in rights.indices)


def _tells_apart(index: Polynomial | None, counters: Sequence[str]) -> bool:
    """Whether pieces have different elements, as at `i * n + j` but not at `i + j`."""
    _, factors = (index and index.linear()) or (ZERO, {})
    sizes = [frozenset((factor, -factor)) for factor in factors.values()]
    return set(counters) <= factors.keys() and len(set(sizes)) == len(sizes)


def clauses(root: Root, rights: Rights) -> list[str]:
    """The sections that are known. Whatever they miss is among the root's doubts afterwards."""
    reads: dict[Tile, None] = {}
    writes: dict[Tile, bool] = {}
    stores = [access for access in root.accesses if access.writes]
    is_own = rights.is_alone or (
        bool(rights.counters)
        and len({(access.index, access.length) for access in stores}) == 1
        and _tells_apart(stores[0].index, rights.counters)
    )
    for access in root.accesses:
        tile = _tile(access) if _exists(access, rights) else None
        is_exact = (
            tile and access.context.certainty is Certainty.EXACT and not (access.partial or tile.has_gaps)
        )
        if tile is None and root.size is not None and (rights.is_alone or not access.writes):
            tile = Tile(ZERO, root.size)
        if tile and not access.writes:
            reads[tile] = None
        elif tile and (is_exact or (is_own and (rights.is_alone or not tile.has_gaps))):
            writes[tile] = bool(is_exact) and writes.get(tile, True)
        elif tile or (root.size == ONE and access.writes):
            root.doubt("it does not always write the same part of {}")
        else:
            act = "writes" if access.writes else "reads"
            root.doubt(
                f"the elements of {{}} that it {act} cannot be worked out beforehand", writes=access.writes
            )
    if root.doubts and root.size is not None and (rights.is_alone or not root.may_be_written):
        writes |= {Tile(ZERO, root.size): False} if root.may_be_written else {}
        reads, root.doubts = {Tile(ZERO, root.size): None}, []
    is_read = bool(reads or root.doubts)
    found = [f"in({tile.spell(root.parameter)})" for tile in _widened([t for t in reads if t not in writes])]
    found += [
        f"{'out' if is_exact and not is_read else 'inout'}({t.spell(root.parameter)})"
        for t, is_exact in writes.items()
    ]
    return found


def _widened(tiles: Sequence[Tile]) -> list[Tile]:
    """Runs that differ only by a small shift, as a stencil's do, become one."""
    result: list[Tile] = []
    for tile in tiles:
        for number, other in enumerate(result):
            shift, more = (tile.first - other.first).constant, (tile.length - other.length).constant
            is_alike = replace(tile, first=other.first, length=other.length) == other
            if is_alike and shift is not None and more is not None and abs(shift) <= 64:
                first = extreme("<", tile.first, other.first)
                end = extreme(">", tile.first + tile.length, other.first + other.length)
                result[number] = replace(other, first=first, length=end - first)
                break
        else:
            result.append(tile)
    return result
