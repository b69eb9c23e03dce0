"""Coordinates for the elements of an object, in which its accesses are affine. This is delinearisation."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import gcd

from .model import Access, Memory, Model, Shape
from .space import OUT, WITHIN_ACCESS, Space
from .terms import ONE, ZERO, Kind, Poly, Set, Symbol

MAX_STRIDES = 4


@dataclass(frozen=True)
class Touch:
    """An access in some coordinates. `allowed` is the part of `domain` in which C defines it."""

    access: Access
    subscripts: tuple[Poly, ...]
    domain: Set
    allowed: Set


@dataclass(frozen=True)
class View:
    """Two touches share a byte just when their subscripts are equal, if the captures meet what it `requires`.

    After a table's row, the first subscript counts `unit` bytes. `lengths` are for those after it. If it is
    `floating`, these need not start from 0, and only span no more than their length.
    """

    touches: tuple[Touch, ...]
    unit: Poly
    lengths: tuple[Poly, ...]
    requires: tuple[Set, ...] = ()
    floating: int = 0
    """How many of `lengths` come from splitting one subscript."""

    @property
    def first(self) -> int:
        """The place of the first subscript."""
        return int(self.touches[0].access.spot.row is not None)


def views(model: Model, memory: Memory, accesses: Sequence[Access]) -> Iterator[View]:
    """Each is sound. Those that require nothing come first."""
    later = []
    for view in declared(model, memory, accesses):
        for each in _variants(model.space, view):
            if each.requires:
                later.append(each)
            else:
                yield each
    yield from later


def declared(model: Model, memory: Memory, accesses: Sequence[Access]) -> Iterator[View]:
    """By the dimensions of the object's type. The first requires nothing, and may have to be flat."""
    space, shape = model.space, model.shapes[memory]
    leaf = shape.strides[-1]
    has_bytes = any(access.spot.byte or access.size != leaf for access in accesses)
    lengths = (*(length or ONE for length in shape.lengths[1:]), *[leaf] * has_bytes)
    touches = tuple(_touch(space, access, has_bytes) for access in accesses)
    first = int(accesses[0].spot.row is not None)
    strays = []
    for touch in touches:
        for index, length in zip(touch.subscripts[first + 1 :], lengths, strict=True):
            if index and (index, length) not in touch.access.spot.trusted:
                strays.append(touch.allowed - space.below(index, length))
    strays = [stray for stray in strays if space.is_possible(stray)]
    if not strays:
        yield View(touches, shape.strides[0], lengths)
        return
    yield _flat(touches, shape, first, has_bytes)
    if has_bytes and any(each.spot.byte.depth == 1 for each in accesses):
        return  # the outermost loop goes through the object as if it had another type
    trouble = space.union(space.on_entry(space.informed(stray)) for stray in strays)
    if (needed := _avoiding(space, trouble, touches)) is not None:
        yield View(touches, shape.strides[0], lengths, (needed,))


def _touch(space: Space, access: Access, has_bytes: bool) -> Touch:
    spot, domain = access.spot, access.domain
    subscripts = spot.indices if spot.row is None else (spot.row, *spot.indices)
    if has_bytes:
        each = Poly.of(space.symbol(Kind.COUNTER, WITHIN_ACCESS, "byte"))
        subscripts, domain = (*subscripts, spot.byte + each), domain & space.below(each, access.size)
    allowed = domain
    for index, length in spot.trusted:
        if index.is_affine and index.constant is None:
            allowed &= space.below(index, length)
    return Touch(access, subscripts, domain, allowed)


def _flat(touches: Sequence[Touch], shape: Shape, first: int, has_bytes: bool) -> View:
    unit = ONE if has_bytes else shape.strides[-1]
    strides = [divmod(stride, unit)[0] for stride in shape.strides] + [ONE] * has_bytes

    def flat(touch: Touch) -> Touch:
        parts = zip(touch.subscripts[first:], strides, strict=True)
        return replace(touch, subscripts=(*touch.subscripts[:first], sum((a * b for a, b in parts), ZERO)))

    return View(tuple(map(flat, touches)), unit, ())


def _variants(space: Space, view: View) -> Iterator[View]:
    is_affine = all(touch.subscripts[view.first].is_affine for touch in view.touches)
    if is_affine:
        yield view
    yield from splits(space, view)
    if not is_affine:
        yield view


def splits(space: Space, view: View) -> Iterator[View]:
    """The ways to read the first subscript as `row * stride + column`, and its row likewise."""
    place = view.first
    for stride in strides_of([touch.subscripts[place] for touch in view.touches]):
        made = _split(space, view, stride)
        if made is None:
            continue
        if all(touch.subscripts[place].is_affine for touch in made.touches):
            yield made
        yield from splits(space, made)


def strides_of(indices: Sequence[Poly]) -> list[Poly]:
    """What multiplies a varying symbol, the likeliest for the innermost dimension first."""
    contents: dict[Poly, int] = {}
    for index in indices:
        factors: dict[Symbol, Poly] = {}
        for monomial, factor in index.terms:
            varying = [symbol for symbol in monomial if symbol.depth]
            if len(varying) == 1:
                fixed = Poly(((tuple(symbol for symbol in monomial if not symbol.depth), factor),))
                factors[varying[0]] = factors.get(varying[0], ZERO) + fixed
        for stride in (each for each in factors.values() if each.degree):
            content = gcd(*(factor for _, factor in stride.terms)) * (1 if stride.terms[-1][1] > 0 else -1)
            primitive = divmod(stride, Poly.of(content))[0]
            contents[primitive] = gcd(contents.get(primitive, 0), content)
    found = [stride * scale for stride, content in contents.items() for scale in dict.fromkeys((content, 1))]
    if not found:
        products = (monomial for index in indices for monomial, _ in index.terms if len(monomial) > 1)
        found = [Poly.of(s) for s in dict.fromkeys(s for m in products for s in m) if not s.depth]
    return sorted(found, key=lambda stride: (stride.degree, len(stride.terms)))[:MAX_STRIDES]


def _split(space: Space, view: View, stride: Poly) -> View | None:
    """Equal sums have equal rows and columns if no two columns are a whole stride apart."""
    place = view.first
    parts = [divmod(touch.subscripts[place], stride) for touch in view.touches]
    if not all(column.is_affine for _, column in parts):
        return None
    touches: list[Touch] = []
    columns, trouble = None, space.nothing
    for touch, (row, column) in zip(view.touches, parts, strict=True):
        options = []
        for shift in (0, 1, -1) if touches else (0,):
            own = space.points(touch.allowed, [column + stride * shift])
            both = own if columns is None else (columns | own).coalesce()
            wide = _too_wide(space, both, stride)
            options.append((shift, both, wide))
            if wide.is_subset(trouble):
                options = options[-1:]
                break
        tolerable = (o for o in options if o[2].is_subset(trouble) or _avoiding(space, o[2], view.touches))
        if (chosen := next(tolerable, None)) is None:
            return None
        shift, columns, trouble = chosen
        digits = (row - shift, column + stride * shift)
        touches.append(
            replace(touch, subscripts=(*touch.subscripts[:place], *digits, *touch.subscripts[place + 1 :]))
        )
    requires = () if trouble.is_empty() else (_avoiding(space, trouble, view.touches),)
    lengths = (stride, *view.lengths)
    return View(tuple(touches), view.unit * stride, lengths, view.requires + requires, view.floating + 1)


def _too_wide(space: Space, columns: Set, stride: Poly) -> Set:
    gap = space.coordinate(0) - space.coordinate(1)
    wide = columns.flat_product(columns) & space.spread(space.nonnegative(gap - stride), 2)
    return space.on_entry(space.informed(wide.project_out(OUT, 0, 2) & space.context))


def _avoiding(space: Space, trouble: Set, touches: Sequence[Touch]) -> Set | None:
    """A condition on the captures that rules some trouble out, unless it would also stop an access."""
    runs = [space.on_entry(space.informed(touch.allowed & space.context)) for touch in touches]
    # A condition that only the shortest of loops meet is of no use.
    late = [
        t.allowed & space.nonnegative(Poly.of(t.access.levels[0].iteration) - 2)
        for t in touches
        if t.access.levels
    ]
    needed = (*runs, *(space.on_entry(space.informed(each & space.context)) for each in late[:1]))
    if any(each.is_subset(trouble) and not each.is_empty() for each in needed):
        return None
    return trouble.complement().gist(space.union(runs)).coalesce()
