"""Recognising a stencil: reads of an array at fixed distances from where a nest of two loops is."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product as combinations

from ...analyses import dependence
from ...analyses.dependence.results import Section
from ...errors import RefusedError
from ...meta.nodes import Node
from ...meta.types import Array, Pointer, Vector, holds_pointers
from ...plain import uses
from ...plain.lowering import lower
from ..support.captures import array_named, mentions, require_apart
from ..support.certainty import cannot_fail, loops_before
from ..support.headers import Header, exits, rectangle, try_header
from ..support.spelling import operand, users_text
from ..support.touches import is_steady
from .polynomials import Polynomial, added, polynomial, product, split

MAX_SIDE = 32


@dataclass(frozen=True)
class Tap:
    """One read in the source. Its distances from the centre may use the counters of the `loops` around it."""

    node: Node
    down: Polynomial
    across: Polynomial
    loops: tuple[Header, ...]
    is_sure: bool

    @cached_property
    def offsets(self) -> set[tuple[int, int]]:
        ranges = [
            [(each.name, (each.low or 0) + n * each.step) for n in range(each.count or 0)]
            for each in self.loops
        ]
        return {(_value(self.down, dict(at)), _value(self.across, dict(at))) for at in combinations(*ranges)}


@dataclass(frozen=True)
class Stencil:
    """`a[y + down][x + across]`, or with a `pitch`, `a[(y + down) * pitch + x + across]`.

    `base` is what every subscript, or every pair of them, adds besides.
    """

    rows: Header
    columns: Header
    array: Node
    taps: tuple[Tap, ...]
    pitch: Polynomial | None
    base: tuple[Polynomial, ...]
    limits: tuple[tuple[str, str], ...] | None = None
    """If some reads are under conditions, the first value and the count that are safe for each subscript."""

    @property
    def top(self) -> int:
        return min(down for down, _ in self.offsets)

    @property
    def left(self) -> int:
        return min(across for _, across in self.offsets)

    @property
    def height(self) -> int:
        return max(down for down, _ in self.offsets) - self.top + 1

    @property
    def breadth(self) -> int:
        return max(across for _, across in self.offsets) - self.left + 1

    @cached_property
    def offsets(self) -> set[tuple[int, int]]:
        return {offset for tap in self.taps for offset in tap.offsets}


def stencil_of(loop: Node, array_name: str) -> Stencil:
    rows, columns = rectangle(loop, 2)
    if rows.step != 1 or columns.step != 1:
        raise RefusedError(loop.location, "the loops over rows and columns must both step by 1")
    region = lower(loop)
    array = array_named(array_name, region, loop)
    found = mentions(array, region, loop)
    section = dependence.sections(region)[array]
    if section.access != "in":
        raise RefusedError(loop.location, f"it writes `{array.name}`")
    require_apart(array, region, loop)
    matcher = _Matcher(rows, columns)
    taps = tuple(map(matcher.tap, found))
    made = Stencil(rows, columns, found[0], taps, matcher.pitch, matcher.base or ())
    if len(made.offsets) < 2:
        raise RefusedError(loop.location, f"it reads each element of `{array.name}` only once already")
    if max(made.height, made.breadth) > MAX_SIDE:
        raise RefusedError(loop.location, f"its window has more than {MAX_SIDE} rows or columns")
    sure = {offset for tap in taps if tap.is_sure for offset in tap.offsets}
    doubtful = next((tap.node for tap in taps if not sure.issuperset(tap.offsets)), None)
    return made if doubtful is None else replace(made, limits=_limits(made, section, doubtful))


def _limits(stencil: Stencil, section: Section, doubtful: Node) -> tuple[tuple[str, str], ...]:
    c_type, name = stencil.array.type, operand(stencil.array)
    if isinstance(c_type, Array) and c_type.length:
        rows = "0", str(c_type.length)
    elif section.extent is not None and section.certain and not section.requires:
        rows = users_text(section.extent.first, doubtful), users_text(section.extent.length, doubtful)
    else:
        reason = f"`{doubtful.text}` is read only under a condition, so it may not exist"
        raise RefusedError(doubtful.location, reason)
    return (rows,) if stencil.pitch is not None else (rows, ("0", f"sizeof {name}[0] / sizeof {name}[0][0]"))


class _Matcher:
    def __init__(self, rows: Header, columns: Header) -> None:
        self.rows, self.columns = rows, columns
        self.pitch: Polynomial | None = None
        self.base: tuple[Polynomial, ...] | None = None

    def tap(self, mention: Node) -> Tap:
        access = mention
        subscripts: list[Node] = []
        while (parent := access.parent) is not None and parent.kind == "Index" and parent.base is access:
            if len(subscripts) == 2 or (subscripts and not isinstance(access.type, Array)):
                break
            access = parent
            subscripts.append(parent.index)

        def refusal(reason: str) -> RefusedError:
            return RefusedError(access.location, f"`{access.text}` is not part of a stencil: {reason}")

        is_value = subscripts and not isinstance(access.type, Array | Pointer | Vector)
        is_addressed = uses.whole(access).parent.operator == "&" and uses.whole(access).parent.kind == "Unary"  # type: ignore[union-attr]
        if not is_value or holds_pointers(access.type) or access.type.volatile or is_addressed:
            raise refusal("it is not the value of one element")
        body = self.columns.loop.body
        if not body.contains(access):
            raise refusal("it is in a loop's header")
        around = (
            try_header(each)
            for each in access.ancestors("For")
            if body.contains(each) and each.body.contains(access)
        )
        small = [each for each in around if each is not None and each.count and each.count <= MAX_SIDE]
        counters = {each.counter: each for each in (self.rows, self.columns, *small)}
        if len({each.name for each in counters.values()}) != len(counters):
            raise refusal("two of the counters around it have the same name")

        def atom(node: Node) -> str | None:
            if node.kind == "Name" and node.target in counters:
                return node.name if counters[node.target].loop.body.contains(node) else None
            return (
                operand(node)
                if node.editable and is_steady(node, self.rows.loop) and cannot_fail(node)
                else None
            )

        sums = [polynomial(each, atom) for each in subscripts]
        if None in sums:
            raise refusal("a subscript is not a sum of counters and of values that stay the same")
        parts = self._parts([each for each in sums if each is not None], {each.name for each in small})
        if parts is None:
            raise refusal(
                f"it is not at a fixed distance from row `{self.rows.name}` and column `{self.columns.name}`"
            )
        used = tuple(each for each in small if any((each.name,) in part for part in parts))
        made = loops_before(access, body)
        is_sure = made is not None and all(
            any(each is h.loop for h in small) and not exits(each.body) for each in made
        )
        return Tap(access, *parts, used, is_sure)

    def _parts(self, sums: list[Polynomial], small: set[str]) -> tuple[Polynomial, Polynomial] | None:
        y, x = self.rows.name, self.columns.name
        near = {(), *((name,) for name in small)}
        pitch = None
        if len(sums) == 2:
            rests = [added(sums[0], {(y,): 1}, -1), added(sums[1], {(x,): 1}, -1)]
            down, across = ({term: count for term, count in rest.items() if term in near} for rest in rests)
            base: tuple[Polynomial, ...] = (added(rests[0], down, -1), added(rests[1], across, -1))
        else:
            pitch, rest = split(added(sums[0], {(x,): 1}, -1), y)
            if not pitch:
                return None
            down = _quotient(rest, pitch, near)
            rest = added(rest, product(down, pitch), -1)
            across = {term: count for term, count in rest.items() if term in near}
            base = (added(rest, across, -1),)
        factors = {factor for part in (*base, pitch or {}) for term in part for factor in term}
        if self.base is None:
            self.base, self.pitch = base, pitch
        return (
            (down, across)
            if (base, pitch) == (self.base, self.pitch) and not factors & {y, x, *small}
            else None
        )


def _quotient(rest: Polynomial, pitch: Polynomial, near: set[tuple[str, ...]]) -> Polynomial:
    """The nearest number of rows. Any choice is right, since what is left over counts as columns."""
    leading = max(pitch, key=lambda term: (len(term), term))
    rows = {term: round(rest.get(tuple(sorted(term + leading)), 0) / pitch[leading]) for term in near}
    return {term: count for term, count in sorted(rows.items()) if count}


def _value(distance: Polynomial, counters: dict[str, int]) -> int:
    return sum(count * (counters[term[0]] if term else 1) for term, count in distance.items())
