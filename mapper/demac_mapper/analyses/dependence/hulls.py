"""The least and the greatest value of subscripts, as expressions in the captures."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

from ...plain.tree import Constant, Expression
from .model import Model, Unanalysable
from .space import OUT, Space
from .spelling import Speller, binary, choice, constant, extreme, floor
from .terms import Kind, Poly, Set
from .views import strides_of

MAX_PARTS = 6

Subscript = tuple[Poly, Set]
"""A value, and where it is taken."""


@dataclass(frozen=True)
class Hull:
    """Its ends mean something only where it is `present`. If it is not `tight`, they may not be reached."""

    present: Set
    low: Expression
    high: Expression
    length: Expression
    """At most 0 wherever it is not present."""
    tight: bool = True


def hull(space: Space, subscripts: Sequence[Subscript], unit: int = 1) -> Hull | None:
    """Of the subscripts divided by `unit`. None if there are never any. Raises `Unanalysable`."""
    subscripts = [(value, where) for value, where in subscripts if space.is_possible(where)]
    if not subscripts:
        return None
    if all(value.is_affine for value, _ in subscripts):
        return _affine(space, _points(space, [([value], where) for value, where in subscripts]), unit)
    made = _polynomial(space, subscripts)
    if not made.tight:
        groups: dict[Poly | None, list[Subscript]] = {}
        for value, where in subscripts:
            groups.setdefault(None if value.is_affine else value, []).append((value, where))
        if 1 < len(groups) <= MAX_PARTS:
            made = _joined(space, [_polynomial(space, each) for each in groups.values()])
    if unit == 1:
        return made
    low, high = (floor(each, constant(unit)) for each in (made.low, made.high))
    return _between(space, made.present, low, high, made.tight)


def assumed(model: Model) -> list[Expression]:
    """The conditions under which nothing wraps around that the model takes not to."""
    space, found = model.space, []
    speller, trouble = Speller(space, space.context), space.nothing
    for each in model.assumptions:
        if each.value.is_affine:
            outside = space.positive(-each.value + each.low)
            if each.high is not None:
                outside |= space.positive(each.value - each.high)
            trouble |= space.on_entry(space.informed(each.domain & outside, 0))
        elif (ends := hull(space, [(each.value, each.domain)])) is not None:
            if not (isinstance(ends.low, Constant) and ends.low.value >= each.low):
                found.append(binary(">=", ends.low, constant(each.low)))
            found += [] if each.high is None else [binary("<=", ends.high, constant(each.high))]
    return found if trouble.is_empty() else [speller.condition(trouble.complement()), *found]


def _points(space: Space, tuples: Sequence[tuple[Sequence[Poly], Set]]) -> Set:
    """The limits of a narrow type are left out, since an object need not be as long as they allow."""
    points = reduce(lambda a, b: a | b, (space.points(where, values, 0) for values, where in tuples))
    points = space.on_entry(points.intersect_params(space.on_entry(space.context).params()))
    return points.compute_divs().coalesce()


def _present(points: Set) -> Set:
    return points.project_out(OUT, 0, points.dim(OUT)).coalesce()


def _end(points: Set, place: int, is_high: bool) -> Any:
    made = (points.dim_max if is_high else points.dim_min)(place)
    if made.involves_nan() or not made.domain().is_equal(points.params()):
        raise Unanalysable("it depends on data")
    return made.from_range().coalesce()


def _bounded(points: Set) -> Set:
    if not points.is_bounded():
        raise Unanalysable("it depends on data")
    return points


def _affine(space: Space, points: Set, unit: int) -> Hull:
    present = _present(_bounded(points))
    low, high = (_end(points, 0, side).scale_down_val(space.number(unit)).floor() for side in (False, True))
    length = high.sub(low).add_constant_val(space.number(1)).gist(present).coalesce()
    speller = Speller(space, present)
    spelt = speller.function(length)
    pieces = length.get_pieces()
    # Often the length is not positive anyway when the loops do not run.
    is_total = len(pieces) == 1 and pieces[0][0].plain_is_universe()
    if not is_total or space.is_possible(length.pos_set() - present):
        spelt = _unless_absent(space, present, spelt)
    return Hull(present, speller.function(low), speller.function(high), spelt)


def _polynomial(space: Space, subscripts: Sequence[Subscript]) -> Hull:
    """Writes each as `(a * stride + b) * stride + c`, and bounds the digits from the outside in."""
    digits, strides = [[value] for value, _ in subscripts], list[Poly]()
    while not all(each[0].is_affine for each in digits):
        for stride in strides_of([each[0] for each in digits]):
            parts = [divmod(each[0], stride) for each in digits]
            if all(column.is_affine for _, column in parts):
                break
        else:
            raise Unanalysable("it is not affine")
        digits, strides = (
            [[*part, *each[1:]] for part, each in zip(parts, digits, strict=True)],
            [stride, *strides],
        )
    points = _bounded(
        _points(space, [(each, where) for each, (_, where) in zip(digits, subscripts, strict=True)])
    )
    present = _present(points)
    speller = Speller(space, present)
    is_ordered = all(_is_narrow(space, points, place + 1, stride) for place, stride in enumerate(strides))
    sides = [points.lexmin(), points.lexmax()] if is_ordered else [points, points]
    ends = [[_end(sides[side], place, bool(side)) for place in range(len(strides) + 1)] for side in (0, 1)]
    low, high = (speller.function(each[0]) for each in ends)
    for place, stride in enumerate(strides, 1):
        size = speller.poly(stride)
        if space.is_possible(present & space.positive(-stride)):
            rises = binary(">=", size, constant(0))
            low, high = choice(rises, low, high), choice(rises, high, low)
        low, high = (
            binary("+", binary("*", row, size), speller.function(each[place]))
            for row, each in zip((low, high), ends, strict=True)
        )
    is_tight = is_ordered or all(_is_reached(space, points, each) for each in ends)
    return _between(space, present, low, high, is_tight)


def _is_narrow(space: Space, points: Set, place: int, stride: Poly) -> bool:
    """Whether a digit never spans a whole stride, so that the order of the digits is that of the values."""
    span = _end(points, place, True).sub(_end(points, place, False))
    return not space.is_possible(span.ge_set(space.function(stride)))


def _is_reached(space: Space, points: Set, corner: Sequence[Any]) -> bool:
    where = space.everything
    for number, end in enumerate(corner):
        where &= end.eq_set(space.function(space.coordinate(number)))
    return space.spread(where, len(corner)).is_subset(points)


def _joined(space: Space, parts: Sequence[Hull]) -> Hull:
    present = space.union(part.present for part in parts)

    def end(operator: str, values: Sequence[Expression]) -> Expression:
        made, covered = values[0], parts[0].present
        for part, value in zip(parts[1:], values[1:], strict=True):
            both = extreme(operator, made, value)
            speller = Speller(space, covered | part.present)
            if not covered.is_subset(part.present):
                both = choice(speller.condition(part.present), both, made)
            made = (
                both if part.present.is_subset(covered) else choice(speller.condition(covered), both, value)
            )
            covered = (covered | part.present).coalesce()
        return made

    low, high = end("<", [part.low for part in parts]), end(">", [part.high for part in parts])
    return _between(space, present, low, high, all(part.tight for part in parts))


def _between(space: Space, present: Set, low: Expression, high: Expression, tight: bool) -> Hull:
    length = binary("+", binary("-", high, low), constant(1))
    return Hull(present, low, high, _unless_absent(space, present, length), tight)


def _unless_absent(space: Space, present: Set, length: Expression) -> Expression:
    if not space.is_possible(present.complement()):
        return length
    given = space.for_some(space.context, lambda symbol: symbol.kind is not Kind.PARAMETER)
    return choice(Speller(space, given).condition(present), length, constant(0))
