"""`normalise`: a loop that counts from 0, by 1."""

from __future__ import annotations

from dataclasses import replace

from ..errors import RefusedError
from ..meta.nodes import Node
from .support.headers import has_pragma, header_of
from .support.rewriting import Rewrite, agreed, apply, attempt, lines, replacing
from .support.spelling import Names
from .support.touches import is_steady, targets


def normalise(loop: Node) -> Node:
    """Gives a counted loop a new counter, from which its body first works out the old one."""
    with attempt(loop, "For") as loop:
        if (plan := agreed(loop, _normalised)) is not None:
            rewrite, first_statement = plan
            apply(loop, rewrite)
            if first_statement:
                loop.instrument("begin", first_statement)
    return loop.current()


def _normalised(loop: Node) -> tuple[Rewrite, str] | None:
    header = header_of(loop)
    if header.low == 0 and header.step == 1:
        return None
    if has_pragma(loop, "omp"):
        raise RefusedError(loop.location, "its OpenMP pragma is about the counter that it has")
    if any(
        each.name == header.name for d in loop.body.children if d.kind == "Declare" for each in d.children
    ):
        raise RefusedError(loop.location, f"its body declares another `{header.name}`")
    names, before = Names(loop), []
    if not is_steady(header.start, loop.body, loop.step):
        saved = names.fresh(f"{header.name}_first")
        before.append(f"const {header.declaration(saved)} = {header.start.text};")
        header = replace(header, saved=saved)
    step = names.fresh(f"{header.name}_step")
    value = header.after(step if abs(header.step) == 1 or header.count else f"(long long){step}")
    value = f"({header.declaration()})({value})" if "(long long)" in value else value
    is_used = header.counter in targets([loop.body]) or not header.declares
    init = f"{header.trips_type()} {step} = 0"
    after = ""
    if header.is_live:
        before.append(f"{header.trips_type()} {step};")
        init, after = f"{step} = 0", f"{header.name} = {value};"
    changes = (
        replacing(loop.init, init + ";" * header.declares),
        replacing(loop.condition, f"{step} < {header.trips()}"),
        replacing(loop.step, f"{step}++"),
    )
    target = f"const {header.declaration(header.name)}" if header.declares else header.name
    return Rewrite(changes, lines(*before), after), f"{target} = {value};" * is_used
