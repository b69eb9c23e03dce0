"""`interchange` and `tile`: another order for the iterations of a perfect nest."""

from __future__ import annotations

from collections.abc import Sequence

from demac_runtime.errors import RequestError

from ..analyses import dependence
from ..errors import RefusedError
from ..meta.nodes import Node
from ..meta.texts import indented
from .support.certainty import cannot_fail
from .support.headers import LABEL, Header, header_end, rectangle
from .support.rewriting import (
    Change,
    Rewrite,
    agreed,
    apply,
    attempt,
    indent_of,
    lead_of,
    lines,
    nested,
    one_level,
    render,
    replacing,
    whole_number,
)
from .support.spelling import Names, operand, plus

MAX_TILE = 1 << 24


def interchange(outer: Node, inner: Node) -> Node:
    """Swaps the headers of two loops of a perfect nest. It gives the loop that is now outside."""
    with attempt(outer, "For") as outer:
        depth = _depth(outer, inner)
        apply(outer, agreed(outer, lambda each: _interchanged(rectangle(each, depth + 1))))
    return outer.current()


def tile(loops: Sequence[Node], sizes: Sequence[int] | int) -> Node:
    """Goes through a perfect nest in blocks of `sizes` iterations. It gives the new outermost loop."""
    loops = [loops] if isinstance(loops, Node) else list(loops)
    sizes = list(sizes) if isinstance(sizes, Sequence) else [sizes] * len(loops)
    if not loops or len(sizes) != len(loops):
        raise RequestError(f"tiling takes one size for each loop, not {len(sizes)} for {len(loops)}")
    counts = [whole_number("size", size, MAX_TILE) for size in sizes]
    with attempt(loops[0], "For") as outer:
        if [_depth(outer, each) for each in loops[1:]] != list(range(1, len(loops))):
            raise RefusedError(outer.location, "give the loops of a nest in order, from the outermost")
        apply(outer, agreed(outer, lambda each: _tiled(rectangle(each, len(loops)), counts)))
    return list(outer.current().ancestors("For"))[len(loops) - 1]


def _depth(outer: Node, inner: Node) -> int:
    if not isinstance(inner, Node):
        raise RequestError(f"a transform takes a node, not {inner!r}")
    inner = inner.current()
    if not inner.is_a("Loop") or inner is outer or not outer.contains(inner):
        raise RefusedError(inner.location, "this is not a loop inside the other")
    return sum(map(outer.contains, inner.ancestors("Loop")))


def _guard(headers: Sequence[Header]) -> str:
    """An inner range may need the outer loops to run before it can be evaluated, as `p->n` or `n / m` may."""
    needs = [
        place for place, each in enumerate(headers) if not all(map(cannot_fail, (each.start, each.bound)))
    ]
    return " && ".join(each.enters for each in headers[: max(needs, default=0)] if not each.count)


def _interchanged(headers: list[Header]) -> Rewrite:
    outer, inner = headers[0].loop, headers[-1].loop
    if (obstacle := dependence.obstacle_to_interchange(outer, inner)) is not None:
        raise RefusedError(outer.location, obstacle)
    changes = [*_moved(outer, inner), *_moved(inner, outer)]
    if guard := _guard(headers):
        return Rewrite(tuple(changes), f"if ({guard}) {{", "}", depth=1)
    return Rewrite(tuple(changes))


def _moved(loop: Node, to: Node) -> list[Change]:
    """A loop's header, pragmas and the comment after its brace, in the place of another's."""
    assert loop.file is not None and to.file is not None
    pragmas = "".join(f"{each}\n" for each in loop.pragmas)
    pragmas = "\n" * (bool(pragmas) and not to.file.starts_line(lead_of(to))) + pragmas
    head = indented(f"{pragmas}for", indent_of(to)) + render(loop, span=(loop.start + 3, header_end(loop)))
    changes = [Change(lead_of(to), header_end(to), head)]
    own, other = (LABEL.match(loop.file.data, each.body.start) for each in (loop, to))
    if own and other:
        changes.append(Change(*other.span(1), loop.file.between(*own.span(1))))
    return changes


def _tiled(headers: list[Header], sizes: list[int]) -> Rewrite:
    outer = headers[0].loop
    if len(headers) > 1 and (obstacle := dependence.obstacle_to_tiling([each.loop for each in headers])):
        raise RefusedError(outer.location, obstacle)
    names, level, guard = Names(outer), one_level(outer), _guard(headers)
    heads, changes = [f"if ({guard})"] * bool(guard), []
    for header, size in zip(headers, sizes, strict=True):
        name, reach = names.fresh(f"{header.name}_tile"), size * header.step
        # The last step may pass the counter's own range.
        is_small = header.count is not None and header.low is not None and header.type.signed
        is_small = (
            is_small and abs(header.low or 0) + abs(((header.count or 0) + size) * header.step) < 1 << 31
        )
        kind = "int" if is_small else "long long"
        bound = f"({kind})" * (not getattr(header.bound.converted, "signed", True)) + operand(header.bound)
        test = f"{name} {header.comparison} {bound}"
        heads.append(f"for ({kind} {name} = {header.first}; {test}; {header.stepping(name, size)})")
        end = plus(name, reach - header.is_inclusive * header.step)
        if header.count is None or header.count % size:
            end = f"({end} {header.comparison[0]} {bound} ? {end} : {bound})"
        end = end if header.type.signed or header.type.bits < 32 else f"({header.declaration()})({end})"
        changes += [
            replacing(header.start, name),
            replacing(header.loop.condition, f"{header.name} {header.comparison} {end}"),
        ]
    opening = lines(*(nested(f"{head} {{", level * depth) for depth, head in enumerate(heads)))
    closing = lines(*(level * depth + "}" for depth in reversed(range(len(heads)))))
    return Rewrite(tuple(changes), opening, closing, depth=len(heads))
