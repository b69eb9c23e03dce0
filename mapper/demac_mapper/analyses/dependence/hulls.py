"""The least and the greatest value of subscripts, in terms of the captures."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import product
from typing import Any

import islpy as isl

from ...plain.tree import Expression
from .model import Model, Unanalysable
from .results import Extent
from .space import DIVISIONS, OUT, PARAM, Space
from .spelling import Speller, binary, choice, constant
from .terms import ZERO, Poly, Set
from .views import strides_of

MAX_PARTS = 12

Subscript = tuple[Poly, Set]
"""A value, and where it is taken."""


@dataclass(frozen=True)
class Hull:
    """Its ends mean something only where it is `present`. If it is not `tight`, they may not be reached."""

    present: Set
    low: Poly
    high: Poly
    tight: bool = True


def hull(space: Space, subscripts: Sequence[Subscript]) -> Hull | None:
    """None if there are never any. Raises `Unanalysable` if they have no bounds."""
    subscripts = [(value, where) for value, where in subscripts if space.is_possible(where)]
    if not subscripts:
        return None
    made = _hull(space, subscripts)
    groups: dict[Poly | None, list[Subscript]] = {}
    for value, where in subscripts:
        groups.setdefault(None if value.is_affine else value, []).append((value, where))
    if made.tight or not 1 < len(groups) <= MAX_PARTS:
        return made
    return _joined(space, [_hull(space, each) for each in groups.values()])


def extent_of(space: Space, found: Hull, unit: int) -> Extent:
    """Of the subscripts divided by `unit`."""
    present, low, high = found.present, found.low, found.high
    if unit > 1:
        scaled = (space.function(end).scale_down_val(space.number(unit)).floor() for end in (low, high))
        low, high = (_named(space, each, present) for each in scaled)
    length = high - low + 1
    if length.degree == 1:
        length = _named(space, space.function(length), present)
    speller = Speller(space, present)
    spelt = speller.poly(length)
    # Often the length is not positive anyway when the loops do not run.
    is_plain = all(symbol.meaning for symbol in length.symbols)
    if space.is_possible((space.positive(length) if is_plain else space.everything) - present):
        spelt = choice(Speller(space, space.on_entry(space.context)).condition(present), spelt, constant(0))
    return Extent(speller.poly(low), spelt)


def assumed(model: Model) -> list[Expression]:
    """The conditions under which nothing wraps around that the model takes not to."""
    space, found, trouble = model.space, [], model.space.nothing
    for each in model.assumptions:
        if each.value.is_affine:
            trouble |= space.on_entry(each.domain & space.outside(each.value, each.low, each.high))
        elif (ends := hull(space, [(each.value, each.domain)])) is not None:
            speller = Speller(space, ends.present)
            if ends.low.constant is None or ends.low.constant < each.low:
                found.append(binary(">=", speller.poly(ends.low), constant(each.low)))
            if each.high is not None:
                found.append(binary("<=", speller.poly(ends.high + 1), constant(each.high + 1)))
    if not space.is_possible(trouble):
        return found
    return [Speller(space, space.on_entry(space.context)).condition(trouble.complement()), *found]


def _named(space: Space, function: Any, present: Set) -> Poly:
    """One of isl's functions of the captures, as a polynomial that equals it where it is present."""
    space.step()
    function = function.gist(present).coalesce()
    pieces = function.get_pieces()
    if len(pieces) == 1:
        only = pieces[0][1]
        if not only.involves_dims(DIVISIONS, 0, only.dim(DIVISIONS)) and only.get_denominator_val().is_one():
            names = (only.get_dim_name(PARAM, place) for place in range(only.dim(PARAM)))
            terms = [
                ((space.symbols[name],), only.get_coefficient_val(PARAM, n)) for n, name in enumerate(names)
            ]
            return Poly.summed((m, int(f.to_str())) for m, f in (*terms, ((), only.get_constant_val())))
    return space.derived(None, frozenset(), 1, lambda: function)


def _points(space: Space, tuples: Sequence[tuple[Sequence[Poly], Set]], is_rough: bool) -> Set:
    """The limits of a narrow type are left out, since an object need not be as long as they allow."""
    points = reduce(isl.Set.union, (space.points(where, values, 0) for values, where in tuples))
    points = space.on_entry(points.intersect_params(space.on_entry(space.context).params()))
    points = (points.remove_divs() if is_rough else points.compute_divs()).coalesce()
    if not points.is_bounded():
        raise Unanalysable("it depends on data")
    return points


def _end(points: Set, place: int, is_high: bool) -> Any:
    return (points.dim_max if is_high else points.dim_min)(place).from_range().coalesce()


def _digits(values: Sequence[Poly]) -> tuple[list[list[Poly]], list[Poly]]:
    """Writes each as `(a * stride + b) * stride + c`, with the same strides."""
    digits, strides = [[value] for value in values], list[Poly]()
    while not all(each[0].is_affine for each in digits):
        for stride in strides_of([each[0] for each in digits]):
            parts = [divmod(each[0], stride) for each in digits]
            if all(column.is_affine for _, column in parts):
                break
        else:
            raise Unanalysable("it is not affine")
        digits = [[*part, *each[1:]] for part, each in zip(parts, digits, strict=True)]
        strides.insert(0, stride)
    return digits, strides


def _hull(space: Space, subscripts: Sequence[Subscript]) -> Hull:
    try:
        return _by_digits(space, subscripts, is_rough=False)
    except isl.Error:
        space.step()
        return replace(_by_digits(space, subscripts, is_rough=True), tight=False)


def _by_digits(space: Space, subscripts: Sequence[Subscript], *, is_rough: bool) -> Hull:
    digits, strides = _digits([value for value, _ in subscripts])
    points = _points(
        space, [(each, where) for each, (_, where) in zip(digits, subscripts, strict=True)], is_rough
    )
    present = points.project_out(OUT, 0, points.dim(OUT)).coalesce()
    is_ordered = all(_is_narrow(space, points, place, stride) for place, stride in enumerate(strides, 1))
    sides = [points.lexmin(), points.lexmax()] if is_ordered and strides else [points, points]
    corners = ends = [[_end(sides[side], n, bool(side)) for n in range(len(strides) + 1)] for side in (0, 1)]
    lows, highs = ([_named(space, end, present) for end in each] for each in ends)
    low, high = lows[0], highs[0]
    for place, stride in enumerate(strides, 1):
        turned = ZERO
        if space.is_possible(present & space.positive(-stride)):
            corners = [list(each) for each in product(*zip(*ends, strict=True))]
            turned = (high - low) * _negative_part(space, stride)
        low, high = low * stride + turned + lows[place], high * stride - turned + highs[place]
    return Hull(present, low, high, is_ordered or all(_is_reached(space, points, each) for each in corners))


def _negative_part(space: Space, value: Poly) -> Poly:
    made = space.function(value).min(space.function(ZERO))
    return space.derived(("negative part", value), frozenset(), 1, lambda: made)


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
    are_alike = all(present.is_subset(part.present) for part in parts)

    def end(combine: Any, values: Sequence[Poly]) -> Poly:
        base = values[0] if are_alike else ZERO
        gaps = (
            space.function(v - base).intersect_domain(p.present) for v, p in zip(values, parts, strict=True)
        )
        return base + _named(space, reduce(combine, gaps), present)

    low = end(isl.PwAff.union_min, [part.low for part in parts])
    high = end(isl.PwAff.union_max, [part.high for part in parts])
    return Hull(present, low, high, all(part.tight for part in parts))
