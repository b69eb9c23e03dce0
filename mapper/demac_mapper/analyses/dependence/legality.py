"""Whether loops may be reordered. Each function gives None if so, or else the reason as a phrase."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise, takewhile

from ...meta.nodes import Node
from ...meta.types import Integer, Real
from ...plain import tree
from ...plain.effects import changed, named, owner
from ...plain.lowering import lower
from ...plain.tree import Unsupported
from . import relations
from .loops import model_of
from .model import FAILURES, Access, Level, Memory, Model, Reach, Unanalysable, reason_for
from .overlap import overlaps_in
from .reductions import reduction_in
from .terms import Poly
from .verdicts import early_exit
from .views import views


def obstacle_to_interchange(outer: Node, inner: Node) -> str | None:
    """The two, and any loops between them, must be a perfect nest."""
    outer, inner = outer.current(), inner.current()
    if outer is inner or not outer.contains(inner):
        return "the second loop is not inside the first"
    count = sum(outer.contains(each) for each in inner.ancestors("Loop")) + 1
    swapped = [count - 1, *range(1, count - 1), 0]
    return _in_nest(outer, count, _before("b", "a", swapped))


def obstacle_to_tiling(loops: Sequence[Node]) -> str | None:
    """The loops of a perfect nest, from the outside in."""
    loops = [each.current() for each in loops]
    if not loops or any(next(inner.ancestors("Loop"), None) is not outer for outer, inner in pairwise(loops)):
        return "each loop must be directly inside the one before it"
    return _in_nest(loops[0], len(loops), " or ".join(f"b{n} < a{n}" for n in range(len(loops))))


def obstacle_to_jamming(loop: Node) -> str | None:
    """Iterations go in lockstep through its statements and inner loops, each with its own locals."""

    def own(access: Access) -> list[Level]:
        return list(takewhile(lambda level: not level.is_called, access.levels))

    def order(source: Access, sink: Access) -> str:
        shared = range(1, sum(a is b for a, b in zip(own(source), own(sink), strict=False)))
        return f"a0 < b0 and ({_before('b', 'a', shared, or_equal=sink.statement < source.statement)})"

    def check(model: Model) -> str | None:
        exempt = {_counter(model.outermost), *(m for m in model.written if _is_common_counter(model, m))}
        for memory, accesses in model.written.items():
            if memory.is_array and all(each.levels for each in accesses):
                model.space.begin_task()
                view = next(views(model, memory, accesses))
                if not view.requires and relations.is_plainly_free(model.space, view):
                    exempt.add(memory)
        return _reversed(
            model, exempt, lambda access: [Poly.of(each.iteration) for each in own(access)], order
        )

    return _for_instances(loop.current(), check)


def obstacle_to_keeping(loop: Node, place: Node) -> str | None:
    """Whether a place is the same storage throughout a loop, which nothing spelt otherwise touches."""
    loop, place = loop.current(), place.current()
    return _for_instances(loop, lambda model: _keeping(model, place))


def _for_instances(loop: Node, check: Callable[[Model], str | None]) -> str | None:
    if not loop.is_a("Loop"):
        return "it is not a loop"
    if not loop.instances:
        return "it is in a template that is never used"
    try:
        return next(filter(None, (check(model_of(lower(e), may_assume=False)) for e in loop.instances)), None)
    except Unsupported as refusal:
        return f"it {refusal}"
    except FAILURES as failure:
        return reason_for(failure)


def _before(first: str, second: str, places: Sequence[int], *, or_equal: bool = False) -> str:
    """That one time is lexicographically less than another."""
    text = "true" if or_equal else "false"
    for place in reversed(places):
        text = f"{first}{place} < {second}{place} or ({first}{place} = {second}{place} and ({text}))"
    return text


def _counter(level: Level) -> Memory:
    if (reason := early_exit(level.loop) or level.why) or level.counted is None:
        line = level.loop.origin.line if level.loop.origin else 0
        raise Unanalysable(reason if level.iteration.depth == 1 else f"in the loop at line {line}, {reason}")
    return Memory(level.counted.counter)


def _in_nest(outer: Node, count: int, backwards: str) -> str | None:
    def check(model: Model) -> str | None:
        levels = [model.outermost]
        while len(levels) < count:
            body: tree.Statement = levels[-1].loop.body
            while isinstance(body, tree.Block) and len(body.statements) == 1:
                body = body.statements[0]
            if not isinstance(body, tree.Loop):
                return "the loops are not a perfect nest"
            levels.append(next(each for each in model.levels if each.loop is body))
        exempt = set(map(_counter, levels))
        for level in levels:
            assert level.counted is not None
            counter = level.counted.counter
            if not level.loop.init or (counter.capture and counter.capture.live):
                return f"the counter `{counter.name}` is used outside the loops"
        for memory, accesses in model.written.items():
            if memory not in exempt and any(len(each.levels) < count for each in accesses):
                return f"a loop's header uses `{memory.name}`, which the loops change"
            capture = memory.variable.capture
            is_dead = memory.reach is Reach.OWN and capture is not None and not capture.live
            if is_dead and memory not in exempt:
                view = next(views(model, memory, accesses))
                exempt |= {memory} if relations.exposed_read(model.space, view, count) is None else set()
        time = [level.value * (1 if level.counted and level.counted.step > 0 else -1) for level in levels]
        order = f"({_before('a', 'b', range(count))}) and ({backwards})"
        return _reversed(model, exempt, lambda _: time, lambda *_: order)

    return _for_instances(outer, check)


def _is_common_counter(model: Model, memory: Memory) -> bool:
    """Whether it only counts inner loops that run alike for every iteration, which then share it."""
    levels = [each for each in model.levels if each.counted and Memory(each.counted.counter) == memory]
    outermost = model.outermost.iteration
    for level in levels:
        bases = (level.value.bases | level.bound.bases) - {each.iteration for each in model.levels[1:]}
        if level.is_called or early_exit(level.loop) or any(s.depth or s is outermost for s in bases):
            return False
    headers = {
        part for level in levels for s in (*level.loop.init, level.loop.step) if s for part in tree.walk(s)
    }
    targets = (e for e in tree.reach(model.region.body) if isinstance(e, tree.Assign | tree.Step))
    is_only_counted = all(
        e in headers for e in targets if getattr(e.target, "variable", None) is memory.variable
    )
    reads = [each for each in model.accesses[memory] if not each.is_write]
    return bool(levels) and is_only_counted and all(each.assigned > 0 for each in reads)


def _reversed(
    model: Model,
    exempt: set[Memory],
    time: Callable[[Access], Sequence[Poly]],
    order: Callable[[Access, Access], str],
) -> str | None:
    for memory, accesses in model.written.items():
        inside = [each for each in accesses if each.levels]
        if memory in exempt or not inside or _commutes(model, memory):
            continue
        found = None
        model.space.begin_task()
        for view in takewhile(lambda each: not each.requires, views(model, memory, inside)):
            found = next(relations.meetings(model.space, view, time, order), None)
            if found is None:
                break
        if found is not None:
            first, second = ("write" if each.is_write else "read" for each in (found.source, found.sink))
            return (
                f"a {second} of `{memory.name}` (line {found.sink.line}) could then come before "
                f"a {first} that it depends on (line {found.source.line})"
            )
    return next(map(str, overlaps_in(model)), None)


def _commutes(model: Model, memory: Memory) -> bool:
    """Whether any order of a reduction's updates gives the same result, statement by statement too."""
    reduction = reduction_in(model, memory)
    are_integers = all(isinstance(each.type, Integer) for each in model.accesses[memory])
    return reduction is not None and are_integers and reduction.operator in ("+", "*", "&", "|", "^")


def _spelling(node: Node) -> object:
    names = tuple((each.target.start, each.target.file) for each in node.walk("Name") if each.target)
    return re.sub(r"\s+", "", node.text), node.kind, names


def _keeping(model: Model, place: Node) -> str | None:
    space, loop, name, spelling = model.space, model.region.body, f"`{place.text}`", _spelling(place)
    assert loop.origin is not None
    for each in place.walk("Name"):
        if (
            each.target
            and each.target.file is loop.origin.file
            and loop.origin.start <= each.target.start < loop.origin.end
        ):
            return f"`{each.name}` is declared in the loop"
    nodes = {each for each in loop.origin.walk(place.kind) if _spelling(each) == spelling}
    own = [access for accesses in model.accesses.values() for access in accesses if access.node in nodes]
    if not own:
        return f"the loop does not read or write {name} itself"
    made = next(e for e in tree.reach(loop) if e.origin is own[0].node and isinstance(e, tree.Expression))
    moving = changed(loop) - {owner(tree.bare(made))}
    if variable := next((each for each in named(made) if each in moving), None):
        return f"{name} is not the same element throughout, as the loop changes `{variable.name}`"
    spot = own[0].spot
    parts = (*spot.indices, spot.byte, spot.row)
    is_alike = all(e.spot.guard is None and replace(e.spot, trusted=spot.trusted) == spot for e in own)
    if not is_alike or any(part and part.depth for part in parts):
        return f"{name} may not be the same element throughout the loop"
    memory = spot.memory
    others = [each for each in model.accesses[memory] if each not in own]
    # It is loaded before the loop and stored after it, whenever the loop itself touches it.
    kept = replace(
        own[0], domain=space.union(space.for_some(e.domain, lambda s: s.depth) for e in own), is_write=True
    )
    for other in others:
        options = takewhile(lambda each: not each.requires, views(model, memory, [kept, other]))
        if all(_meet(model, view.touches) for view in options):
            return f"`{other.node.text if other.node else memory.name}` (line {other.line}) may be {name} too"
    for overlap in overlaps_in(model, with_reads=memory):
        sides = (overlap.a, overlap.b)
        may_steer = any(
            not isinstance(access.type, Real) for each in sides for access in model.accesses[each]
        )
        if memory in sides or may_steer:
            return str(overlap)
    return None


def _meet(model: Model, touches: Sequence[relations.Touch]) -> bool:
    space = model.space
    kept, other = (space.points(each.allowed & space.context, each.subscripts) for each in touches)
    return not kept.is_disjoint(other)
