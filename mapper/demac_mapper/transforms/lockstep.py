"""`lanes` and `ndrange`: iterations of a parallel loop side by side, and copies of it."""

from __future__ import annotations

import re

from ..analyses import dependence
from ..analyses.dependence.results import Reduction, Verdict
from ..errors import RefusedError
from ..meta.nodes import Node
from ..meta.texts import dedented
from ..meta.types import Integer, Pointer, innermost, is_number, size_of
from ..plain.lowering import lower
from .jamming import Jam
from .support.captures import own_variable, parallel_verdict
from .support.headers import Header, has_pragma, header_end, steady_header
from .support.rewriting import (
    Change,
    Rewrite,
    agreed,
    apply,
    attempt,
    indent_of,
    lines,
    render,
    replacing,
    require_editable,
    require_repeatable,
    whole_number,
)
from .support.spelling import Names, declarator, times

MAX_LANES = 256
MAX_COPIES = 1024
MAX_PRIVATE_BYTES = 4096

_COPIES = re.compile(rb" ?/\* copies: (\d+) \*/")


def lanes(loop: Node, count: int) -> Node:
    """Runs `count` consecutive iterations of a parallel loop in lockstep. It gives the widened loop.

    Inner loops whose bounds are the same for all lanes are shared. A second loop runs what is left over.
    """
    whole_number("count", count, MAX_LANES)
    with attempt(loop, "For") as loop:
        if count > 1:
            apply(loop, agreed(loop, lambda instance: _widened(instance, count)))
    return loop.current()


_lanes = lanes


def ndrange(loop: Node, *, copies: int = 1, lanes: int = 1) -> Node:
    """Gives a parallel loop its `lanes`, and notes in a comment how many `copies` are to share its range."""
    whole_number("copies", copies, MAX_COPIES)
    with attempt(loop, "For") as loop:
        if copies > 1:
            agreed(loop, lambda instance: bool(parallel_verdict(instance, reorder_floats=False)))
        loop = _lanes(loop, lanes)
        note = f" /* copies: {copies} */" * (copies > 1)
        if earlier := _note(loop):
            loop.project.splice(loop, earlier.start(), earlier.end(), note)
        elif note:
            loop.project.splice(loop, header_end(loop), header_end(loop), note)
    return loop.current()


def copies_of(loop: Node) -> int:
    """What `ndrange` has noted, or else 1."""
    found = _note(loop.current()) if loop.kind == "For" else None
    return int(found[1]) if found else 1


def _note(loop: Node) -> re.Match[bytes] | None:
    return (
        _COPIES.search(loop.file.data, header_end(loop), loop.body.start) if loop.file and loop.step else None
    )


def _widened(loop: Node, count: int) -> Rewrite:
    header = steady_header(loop)
    if has_pragma(loop, "omp") or any(has_pragma(each, "omp") for each in loop.walk("Loop")):
        raise RefusedError(loop.location, "it has an OpenMP pragma; give it lanes first")
    if header.count is not None and header.count < count:
        raise RefusedError(loop.location, f"it has {header.count} iterations, too few for {count} lanes")
    require_repeatable(loop)
    require_editable(loop.body)
    if closure := next(loop.walk("Lambda"), None):
        raise RefusedError(closure.location, "a lambda cannot be repeated for each lane")
    verdict, region, names = parallel_verdict(loop, reorder_floats=True), lower(loop), Names(loop)
    privates = [own_variable(each.variable, region, loop, each.is_array) for each in verdict.privates]
    privates = [each for each in privates if each is not header.counter]
    if large := next((each for each in privates if (size_of(each.type) or 0) > MAX_PRIVATE_BYTES), None):
        raise RefusedError(loop.location, f"`{large.name}` is too large for each lane to have its own")
    jam = Jam(header, count, privates, names)
    _check_order(jam, verdict)
    changes = [*jam.changes(), replacing(loop.step, header.stepping(header.name, count))]
    before = [
        f"{declarator(each, name, mutable=True)}{' = 0' * is_number(each.type)};"
        for each in privates
        for name in jam.names.get(each, [])[:-1]
    ]
    if header.count is not None and header.count % count == 0:
        return Rewrite(tuple(changes), lines(*before))
    if header.count is not None and header.low is not None:
        rest = str(header.low + header.count // count * count * header.step)
    else:
        rest = names.fresh(f"{header.name}_rest")
        before.append(f"const {header.declaration(rest)} = {_rest(header, count)};")
    changes.append(replacing(loop.condition, f"{header.name} {header.comparison[0]} {rest}"))
    return Rewrite(tuple(changes), lines(*before), _remainder(header, rest))


def _rest(header: Header, count: int) -> str:
    """The counter's value after the last full set of lanes. If the loop is empty, it is outside the range."""
    whole = times(f"{header.trips()} / {count}", count)
    return f"({header.declaration()})({header.after(whole)})"


def _remainder(header: Header, rest: str) -> str:
    loop = header.loop
    # A counter that is read afterwards must keep its start if the loop is empty.
    changes = [replacing(loop.init, "") if header.is_live else replacing(header.start, rest)]
    if note := _note(loop):
        changes.append(Change(note.start(), note.end(), ""))
    return dedented(render(loop, changes), indent_of(loop))


def _check_order(jam: Jam, verdict: Verdict) -> None:
    """Lanes that take turns inside a shared loop add to a reduction in another order."""
    loop = jam.header.loop
    for reduction in verdict.reductions:
        if _commutes(reduction) or not jam.shared:
            continue
        region = lower(loop)
        if not reduction.is_array and jam.is_in_order(own_variable(reduction.variable, region, loop)):
            continue
        if (obstacle := dependence.obstacle_to_jamming(loop)) is not None or not reduction.is_array:
            name = reduction.variable.name
            raise RefusedError(loop.location, obstacle or f"lanes would accumulate `{name}` in another order")


def _commutes(reduction: Reduction) -> bool:
    c_type = reduction.variable.type
    c_type = innermost(c_type.to if isinstance(c_type, Pointer) else c_type)
    is_free = reduction.operator not in ("&&", "||") and not reduction.companions
    return isinstance(c_type, Integer) and reduction.exact and is_free
