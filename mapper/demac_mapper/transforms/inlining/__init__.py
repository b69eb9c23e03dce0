"""`inline`: a function's body in the place of a call."""

from __future__ import annotations

from ...errors import RefusedError
from ...meta.nodes import Node
from ..support.rewriting import agreed, apply, attempt
from ..support.spelling import Names
from .callees import callee_of, free_names, uncapture
from .expansion import Expansion
from .hoisting import hoisted, statement_of

MAX_CALLS = 500


def inline(where: Node) -> Node:
    """Inlines one call, and gives the function that held it, or every call of a function, and gives that.

    The function itself stays. If it is `static` and no longer used, it is marked `inline`, for no warning.
    """
    with attempt(where, "Call", "Function") as where:
        if where.kind == "Call":
            holder = where.function
            if holder is None:
                raise RefusedError(where.location, "this call is not in a function")
            callee = callee_of(where.instances[0] if where.instances else where)
            _inline(where)
        else:
            holder = callee = where.definition or where
            _inline_all(callee)
        _excuse(callee)
    return holder.current()


def _inline_all(function: Node) -> None:
    if not _calls(function):
        raise RefusedError(function.location, f"nothing calls `{function.name}`")
    for _ in range(MAX_CALLS):
        if not (calls := _calls(function.current())):
            return
        _inline(calls[0])
    raise RefusedError(function.location, f"`{function.name}` has more than {MAX_CALLS} calls")


def _calls(function: Node) -> list[Node]:
    """As they are written, in source order."""

    def is_to_function(call: Node) -> bool:
        callee = call.definition if call.pointer is None else None
        return (
            callee is not None
            and callee.file is function.file
            and function.start <= callee.start < function.end
        )

    calls = function.project.query("call:Call").nodes()
    return [call for call in calls if any(map(is_to_function, call.instances))]


def _inline(call: Node) -> None:
    project, holder = call.project, call.function
    if holder is None:
        raise RefusedError(call.location, "this call is not in a function")
    if renames := agreed(call, lambda each: uncapture(each, callee_of(each))):
        for change in renames:
            project.splice(holder, change.start, change.end, change.text)
        project.commit()
        call, holder = call.current(), holder.current()
    wanted = {key for each in call.instances for key in free_names(callee_of(each))}
    known = wanted | {key for each in holder.instances for key in free_names(each)}
    rewrite = agreed(call, lambda each: hoisted(Expansion(each, callee_of(each), Names(each))))
    apply(statement_of(call), rewrite)
    project.commit()
    found = {key: name for each in holder.current().instances for key, name in free_names(each).items()}
    if stray := next((name for key, name in found.items() if key not in known), None):
        raise RefusedError(call.location, f"`{stray}` would mean something else there")


def _excuse(callee: Node) -> None:
    project = callee.project
    if callee.parent is None or not callee.editable:
        return
    function = callee.current()
    head = function.text[: function.body.start - function.start].split()
    is_named = project.query("use:Name | Call", lambda use: use.target and use.target.key == function.key)
    if (
        head[0] == "static"
        and "inline" not in head
        and not is_named
        and not any(function.ancestors("Record"))
    ):
        project.splice(function, function.start + len("static"), function.start + len("static"), " inline")
