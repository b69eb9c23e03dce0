"""What a region touches through each of its pointers and arrays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import islpy as isl

from ...meta.types import Array, Pointer
from ...plain.tree import Expression, Region, Variable
from .. import aliasing
from . import relations
from .hulls import Subscript, assumed, extent_of, hull
from .loops import model_of
from .model import FAILURES, Access, Memory, Model, Reach, Unanalysable, reason_for
from .overlap import every_pair, overlaps_in
from .results import Extent, Section
from .space import OUT, Space
from .spelling import constant
from .terms import ONE, ZERO, Kind, Poly, Set
from .views import View, declared, splits

_NOTHING = Extent(constant(0), constant(0))


def sections(region: Region) -> dict[Variable, Section]:
    """For each capture that is a pointer or an array."""
    arrays = [each for each in region.captures if isinstance(each.type, Pointer | Array)]
    try:
        model, requires = _modelled(region)
    except FAILURES as failure:
        return dict.fromkeys(arrays, Section("inout", None, why=reason_for(failure)))
    made = {}
    for variable in arrays:
        own = Memory(variable, Reach.OWN if isinstance(variable.type, Array) else Reach.POINTEE)
        rows, beyond = Memory(variable, Reach.ROWS), Memory(variable, Reach.BEYOND)
        outer, inner = _part(model, own), _part(model, rows)
        is_table = isinstance(getattr(variable.type, "to", getattr(variable.type, "of", None)), Pointer)
        within = inner.extent if is_table and beyond not in model.accesses else None
        access = outer.access
        if rows in model.written or beyond in model.written:
            access = inner.access if access == "in" and within else "inout"
        certain = outer.certain and inner.certain
        made[variable] = Section(access, outer.extent, within, outer.why or inner.why, certain, requires)
    return made


def overlaps(region: Region) -> tuple[tuple[Variable, Variable], ...]:
    """The pairs of captures whose memory may overlap, where at least one is written."""
    try:
        pairs = [each.pair for each in overlaps_in(model_of(region, may_assume=False))]
    except FAILURES:
        pairs = list(every_pair(region))
    return tuple(dict.fromkeys(pairs))


def _modelled(region: Region) -> tuple[Model, tuple[Expression, ...]]:
    try:
        model = model_of(region, may_assume=True)
        return model, tuple(assumed(model))
    except FAILURES:
        return model_of(region, may_assume=False), ()


@dataclass(frozen=True)
class _Part:
    access: str
    extent: Extent | None
    why: str = ""
    certain: bool = True


def _part(model: Model, memory: Memory) -> _Part:
    accesses, space = model.accesses.get(memory), model.space
    if not accesses:
        return _Part("in", _NOTHING)
    access = "inout" if memory in model.written else "in"
    shape = model.shapes[memory]
    whole = shape.lengths[0].constant if shape.lengths[0] else None
    space.begin_task()
    try:
        view = next(declared(model, memory, relations.distinct(accesses)))
        extent, certain = _extent(model, memory, view)
    except FAILURES as failure:
        if whole is not None:
            return _Part(access, Extent(constant(0), constant(whole)))
        return _Part(access, None, _why(accesses, failure))
    if not certain and memory.variable in model.tested and memory.reach is not Reach.OWN:
        return _Part(access, None, "it may be null")
    try:
        is_out = access == "inout" and certain and _is_filled(model, memory, accesses)
    except FAILURES:
        is_out = False
    return _Part("out" if is_out else access, extent, certain=certain or whole is not None)


def _why(accesses: Sequence[Access], failure: Exception) -> str:
    reason = reason_for(failure)
    suspects = [each for each in accesses if not all(i.is_known and i.is_affine for i in each.spot.indices)]
    if not isinstance(failure, Unanalysable):
        return reason
    if suspects:
        return f"its subscript at line {suspects[0].line} {reason.removeprefix('it ')}"
    return f"how far the loop around line {accesses[0].line} runs {reason.removeprefix('it ')}"


def _extent(model: Model, memory: Memory, view: View) -> tuple[Extent, bool]:
    space, shape = model.space, model.shapes[memory]
    ratio, rest = divmod(shape.strides[0], view.unit) if view.unit else (ONE, ZERO)
    if rest or ratio.constant is None:
        raise Unanalysable("it leaves its row")
    size = shape.lengths[0]
    if memory.reach is Reach.POINTEE and (text := aliasing.extent(memory.variable)) and text.isdecimal():
        size = Poly.of(int(text))
    sure: list[Subscript] = []
    unsure: list[Subscript] = []
    for touch in view.touches:
        index = touch.subscripts[view.first]
        if index.is_known and all(each.kind is not Kind.UNKNOWN for each in space.inside(touch.domain)):
            sure.append((index, touch.domain))
            continue
        where = touch.allowed
        if size is not None and index.is_affine:
            where &= space.positive(size * ratio - index)
            where &= space.nonnegative(index) if memory.reach is Reach.OWN else space.everything
        unsure.append((index, where))
    found = hull(space, sure + unsure)
    if found is None:
        return _NOTHING, True
    certain = found.tight and (not unsure or _is_within(space, view, sure, unsure))
    if not certain and memory.reach is Reach.OWN and not all(index.is_affine for index, _ in sure + unsure):
        raise Unanalysable("it is not affine")
    return extent_of(space, found, ratio.constant), certain


def _is_within(space: Space, view: View, sure: Sequence[Subscript], unsure: Sequence[Subscript]) -> bool:
    """Whether what may be touched is touched whatever the data, or lies between elements that are."""
    if not all(index.is_affine for index, _ in (*sure, *unsure)):
        polynomials = {index for index, _ in (*sure, *unsure)}
        return all(index.is_known for index in polynomials) and all(
            _is_data_free(space, space.union(where for other, where in (*sure, *unsure) if other == index))
            for index in polynomials
        )
    reached = space.union(
        space.placed(touch.domain, [touch.subscripts[view.first]]) for touch in view.touches
    )
    reached = space.spread(space.on_entry(relations.whatever_the_data(space, reached, 0)), 1)
    rising = isl.Map.lex_le(reached.get_space())
    between = reached.apply(rising) & reached.apply(rising.reverse())
    return all(space.points(where & space.context, [index], 0).is_subset(between) for index, where in unsure)


def _is_data_free(space: Space, where: Set) -> bool:
    return where.is_subset(relations.whatever_the_data(space, where, 0))


def _is_filled(model: Model, memory: Memory, accesses: Sequence[Access]) -> bool:
    """Whether every byte of the extent is surely written before any is read."""
    space = model.space
    view = next(declared(model, memory, accesses))
    if view.unit != model.shapes[memory].strides[0] or view.first:
        return False
    if not all(touch.subscripts[0].is_affine for touch in view.touches):
        found = next((each for each in splits(space, view) if not each.requires), None)
        if found is None:
            return False
        view = found
    if relations.exposed_read(space, view, 0) is not None:
        return False
    writes, count = [touch for touch in view.touches if touch.access.is_write], len(view.lengths) + 1
    sure = relations.whatever_the_data(space, relations.surely_written(space, writes, 0), 0)
    points = space.spread(space.nothing, count)
    for touch in writes:
        points |= space.on_entry(space.points(touch.allowed & space.context, touch.subscripts))
    rows = points.project_out(OUT, 1, count - 1)
    rising = isl.Map.lex_le(rows.get_space())
    box = space.everything
    for number, length in enumerate(view.lengths, 1):
        index = space.coordinate(number)
        if number <= view.floating:
            least = points.dim_min(number).from_range()
            past = space.function(index - length)
            box &= least.le_set(space.function(index)) & past.lt_set(least)
        else:
            box &= space.below(index, length)
    between = (rows.apply(rising) & rows.apply(rising.reverse())).add_dims(OUT, count - 1)
    return (between & space.spread(box, count)).is_subset(space.spread(sure, count))
