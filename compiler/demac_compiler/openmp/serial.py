"""Constructs that one thread carries out in place, and `critical`."""

from __future__ import annotations

from dataclasses import replace

from .constructs import WORKSHARING, Construct
from .copies import private_copies
from .reach import awaits_first
from .regions import with_defaults
from .scope import Binding, Mode, Scope
from .sharing import changes_of, used_in

CRITICAL = "codir_omp_critical_"
_NO_TEAM = "a team's work is shared only in functions that are called by name, outside `critical` and `final`"


def in_place(scope: Scope, construct: Construct) -> str:
    """Its variables still get their copies, and what asks for its thread is still told the truth."""
    function, data = scope.function, with_defaults(scope, construct)
    uses = used_in(function, construct.body, construct.inner)
    unchanged = [
        variable
        for variable in data.firstprivate
        if variable.is_automatic
        and not variable.leaks
        and changes_of(function, variable).isdisjoint(uses.get(variable, ()))
    ]
    copied = tuple(
        variable
        for variable in data.firstprivate
        if variable not in unchanged or variable in data.lastprivate
    )
    copies = private_copies(scope, replace(data, firstprivate=copied), keeps_last=True)
    inner = copies.scope.bound(
        {variable: Binding(scope.text(variable)) for variable in unchanged if variable not in copied}
    )
    if construct.kind == "parallel":
        own = {*data.private, *data.firstprivate, *data.reduced}
        inner = inner.bound(
            {variable: Binding(scope.text(variable), True) for variable in uses if variable not in own}
        )
    text = f"{copies.opening} {inner.within(construct)} {copies.last} {copies.closing}"
    if construct.kind == "parallel" and scope.reach.needs_a_team(function, construct):
        return _as_thread(scope, "codir_omp_begin_alone(&{})", text)
    if construct.kind == "target" and scope.is_asked(construct) and scope.mode is Mode.SERIAL:
        return _as_thread(scope, "codir_omp_begin_target(&{})", text)
    if construct.named("final") and scope.is_asked(construct) and scope.mode is Mode.SERIAL:
        return _as_thread(
            scope, "codir_omp_begin_final(&{}, " + f"!!{scope.value(construct, 'final', '0')})", text
        )
    if construct.kind == "master":
        return (
            f"if (!codir_omp_number()) {{ {text} }}"
            if scope.reach.is_contextual(function, construct)
            else text
        )
    return alone(scope, construct) + text if construct.kind in WORKSHARING else text


def alone(scope: Scope, construct: Construct) -> str:
    """Code that cannot wait cannot share work, so it checks that there is nobody to share with."""
    is_needed = scope.mode is Mode.SERIAL and scope.reach.is_contextual(scope.function, construct)
    return f'codir_require(codir_omp_is_alone(), "{_NO_TEAM}");' if is_needed else ""


def _as_thread(scope: Scope, begin: str, text: str) -> str:
    state = scope.fresh("alone")
    return (
        f"codir_omp_inline {state}; {begin.replace('{}', state, 1)}; {text} codir_omp_end_inline(&{state});"
    )


def critical(scope: Scope, construct: Construct) -> str:
    lock = f"&{CRITICAL}{construct.directive.label}"
    body = scope.serial().within(construct)
    waits = scope.mode is Mode.INSIDE and awaits_first(scope.function, construct)
    first = scope.procedure.await_children() if waits else ""
    return f"{first} codir_omp_begin_critical({lock}); {body} codir_omp_end_critical({lock});"
