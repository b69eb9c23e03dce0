"""Which accesses meet, and which reads a sure write comes before."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import islpy as isl

from .model import Access, Level
from .space import OUT, PARAM, WITHIN_ACCESS, Space
from .terms import Kind, Poly, Set
from .views import Touch, View

FEW = 12


@dataclass(frozen=True)
class Meeting:
    """Two accesses, with an isl map between the times at which they touch the same byte."""

    source: Access
    sink: Access
    times: Set

    @property
    def kind(self) -> str:
        return kind_of(self.source, self.sink)

    @property
    def distance(self) -> int | None:
        """In the first dimension of time, if it is always the same."""
        gaps = self.times.deltas()
        gaps = gaps.project_out(OUT, 1, gaps.dim(OUT) - 1).project_out(PARAM, 0, gaps.dim(PARAM))
        return gaps.sample_point().get_coordinate_val(OUT, 0).to_python() if gaps.is_singleton() else None


def kind_of(source: Access, sink: Access) -> str:
    return "anti" if not source.is_write else "output" if sink.is_write else "flow"


def meetings(
    space: Space,
    view: View,
    time: Callable[[Access], Sequence[Poly]],
    order: Callable[[Access, Access], str],
) -> Iterator[Meeting]:
    """Those with a write, where `order` holds of the source's time `a0, a1...` and the sink's `b0...`."""
    maps = [_touched(space, touch, time(touch.access)) for touch in view.touches]
    pairs = [
        (a, b) for a in zip(view.touches, maps, strict=True) for b in zip(view.touches, maps, strict=True)
    ]
    pairs.sort(key=lambda pair: (not pair[0][0].access.is_write) * 2 + pair[1][0].access.is_write * 3)
    orders: dict[str, Set] = {}
    for (source, first), (sink, second) in pairs:
        if not (source.access.is_write or sink.access.is_write):
            continue
        a, b = (_names(letter, len(time(each.access))) for letter, each in (("a", source), ("b", sink)))
        text = f"{{ [{a}] -> [{b}] : {order(source.access, sink.access)} }}"
        if text not in orders:
            orders[text] = isl.Map.read_from_str(space.isl, text)
        space.step()
        times = first.apply_range(second.reverse()) & orders[text]
        if not times.is_empty():
            yield Meeting(source.access, sink.access, times)


def carried(space: Space, view: View) -> Iterator[Meeting]:
    """From one iteration of the outermost loop to a later one. Flow comes first."""
    return iter(()) if is_plainly_free(space, view) else meetings(space, view, _turn, lambda *_: "a0 < b0")


def is_plainly_free(space: Space, view: View) -> bool:
    """Whether many accesses carry nothing. Those of an unrolled loop merge, and have too many pairs."""
    if len(view.touches) <= FEW:
        return False
    writes = every = None
    for touch in view.touches:
        made = _touched(space, touch, _turn(touch.access))
        every = made if every is None else (every | made).coalesce()
        if touch.access.is_write:
            writes = made if writes is None else (writes | made).coalesce()
    same = isl.Map.read_from_str(space.isl, "{ [a] -> [a] }")
    return writes is None or every is None or writes.apply_range(every.reverse()).is_subset(same)


def _turn(access: Access) -> list[Poly]:
    return [Poly.of(access.levels[0].iteration)]


def _touched(space: Space, touch: Touch, when: Sequence[Poly]) -> Set:
    """A map from times to coordinates."""
    points = space.points(touch.allowed & space.context, [*when, *touch.subscripts])
    return isl.Map.from_range(points).move_dims(isl.dim_type.in_, 0, OUT, 0, len(when))


def distinct(accesses: Sequence[Access]) -> list[Access]:
    """Without those that only repeat another, for questions that do not ask about order in an iteration."""
    found: dict[object, Access] = {}
    for each in accesses:
        spot = each.spot
        key = spot.indices, spot.byte, spot.row, spot.trusted, each.size, each.is_write, id(each.domain)
        found.setdefault(key, each)
    return list(found.values())


def surely_written(space: Space, touches: Sequence[Touch], depth: int) -> Set:
    """The coordinates that writes surely reach, in one iteration of the `depth` loops around them all."""
    parts = []
    inner: dict[Level, list[Touch]] = {}
    for touch in touches:
        if len(touch.access.levels) > depth:
            inner.setdefault(touch.access.levels[depth], []).append(touch)
        else:
            parts.append(_over(space, space.placed(touch.domain, touch.subscripts), WITHIN_ACCESS))
    parts += [_over(space, surely_written(space, each, depth + 1), depth + 1) for each in inner.values()]
    return space.union(parts)


def whatever_the_data(space: Space, written: Set, depth: int) -> Set:
    return space.for_all(written, lambda symbol: symbol.kind is Kind.UNKNOWN and symbol.depth >= depth)


def exposed_read(space: Space, view: View, depth: int) -> Access | None:
    """A read that may see a value from before the current iteration of the outermost `depth` loops."""
    writes = [touch for touch in view.touches if touch.access.is_write]
    for touch in view.touches:
        read = touch.access
        if read.is_write or read.assigned >= depth:
            continue
        left = space.informed(space.placed(touch.allowed & space.context, touch.subscripts))
        for shared in range(len(read.levels), depth - 1, -1):
            around = [each for each in writes if each.access.levels[:shared] == read.levels[:shared]]
            inside = read.levels[shared : shared + 1]
            earlier = [
                e
                for e in around
                if e.access.order < read.order and not (inside and inside[0] in e.access.levels)
            ]
            left -= surely_written(space, earlier, shared)
            if shared > depth and not left.is_empty():
                each_time = whatever_the_data(space, surely_written(space, around, shared), shared)
                left -= space.after(each_time, read.levels[shared - 1].iteration)
            if left.is_empty():
                break
        else:
            return read
    return None


def last_writes_all(space: Space, view: View, level: Level) -> bool:
    """Whether the last iteration of the outermost loop surely writes all that any may."""
    writes = [touch for touch in view.touches if touch.access.is_write]
    assert level.counted is not None
    room = (level.bound - level.value - level.counted.step) * (1 if level.counted.step > 0 else -1)
    last = level.domain - space.positive(room + (len(level.counted.comparison) - 1))
    sure = _over(space, surely_written(space, writes, 1) & last, 1)
    for touch in writes:
        some = space.informed(space.placed(touch.allowed & space.context, touch.subscripts))
        if not space.for_some(some, lambda symbol: symbol.depth).is_subset(sure):
            return False
    return True


def _over(space: Space, written: Set, depth: int) -> Set:
    """What all the iterations of a loop write, from what one does."""
    return space.for_some(whatever_the_data(space, written, depth), lambda symbol: symbol.depth >= depth)


def _names(letter: str, count: int) -> str:
    return ", ".join(f"{letter}{number}" for number in range(count))
