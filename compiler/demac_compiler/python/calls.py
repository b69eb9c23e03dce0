"""Calls of the program's own functions: a helper runs in place, and a procedure is invoked."""

from __future__ import annotations

import ast
import sys
from collections.abc import Iterable
from dataclasses import replace
from types import FunctionType

from . import hints, lists
from .body import CAPTURED, Body
from .markers import Decorated
from .shapes import cells, contents, filled, general, has_lists, leaves, parts, pointers, with_pointers
from .source import Definition, Refusal
from .unit import Form, Request, Unit
from .values import NONE, Array, Pending, Slot, Static, Value

_MOST_ARGUMENTS = 256
Arguments = list[tuple[str, Value]]


def definition_of(unit: Unit, subject: object) -> Definition | None:
    if isinstance(subject, Decorated | FunctionType):
        return unit.definition(subject) if not is_foreign(subject) else None
    return subject if isinstance(subject, Definition) else None


def is_foreign(function: Decorated | FunctionType) -> bool:
    """Whether a function is part of Python, NumPy or demac, whose source is not meant for compiling."""
    package = str(function.__module__).partition(".")[0]
    is_theirs = package in sys.stdlib_module_names or package in ("numpy", "scipy", "demac", "demac_compiler")
    return is_theirs and isinstance(function, FunctionType) and "__demac_lines__" not in function.__globals__


def bound(body: Body, callee: Definition, given: list[Value], named: dict[str, Value]) -> Arguments:
    """Every parameter's value, converted as annotated, and then those that an inner function captures."""
    try:
        found = callee.signature.bind(*given, **named).arguments
    except TypeError as error:
        raise Refusal(f"`{callee.name}` does not take these arguments: {error}") from None
    arguments = []
    for name, kind in hints.parameter_kinds(callee).items():
        value = found[name] if name in found else _default(body, callee, name)
        _check_passable(value)
        if kind is not None and not (value == NONE and callee.signature.parameters[name].default is None):
            value = hints.converted(body, value, kind, f"the parameter `{name}` of `{callee.name}`")
        arguments.append((name, body.code.settled(value, name) if isinstance(value, Array) else value))
    for name in callee.captures:
        captured = body.variables.get(CAPTURED + name) or body.variables.get(name)
        if captured is not None and captured != Slot("done"):
            arguments.append((CAPTURED + name, body.loaded(captured)))
    return arguments


def _default(body: Body, callee: Definition, name: str) -> Value:
    default = callee.signature.parameters[name].default
    if not callee.parent:
        return body.imported(default)
    if any(isinstance(node, ast.Name) and body.key_of(node.id) for node in ast.walk(default)):
        raise callee.error(default, "the default of an inner function's parameter must be a constant")
    return body.evaluate(default)


def _check_passable(value: Value) -> None:
    if isinstance(value, Static) and isinstance(inner := value.subject, Definition) and inner.captures:
        raise Refusal(f"`{inner.name}` uses `{inner.captures[0]}` from around it, so it can only be called")
    if value == Slot("done"):
        raise Refusal("`done` can only be signalled, or passed on as a procedure's `done`")
    for part in parts(value):
        _check_passable(part)


def form_of(body: Body, callee: Definition, arguments: Arguments) -> tuple[Form, list[str]]:
    """The callee's form for these arguments, and their C. What it does to them is noted."""
    shapes = tuple((name, general(value)) for name, value in arguments)
    if sum(len(cells(shape)) for _, shape in shapes) > _MOST_ARGUMENTS:
        raise Refusal(f"a call can pass {_MOST_ARGUMENTS} numbers at most; pass an array")
    form = body.unit.form(Request(callee, shapes, callee.is_procedure))
    for name, value in arguments:
        if name in form.summary.written:
            body.write(value)
        if name in form.summary.fetched:
            body.fetch(value)
        if name in form.summary.pinned:
            body.memory.pin(value)
    pairs = zip(shapes, arguments, strict=True)
    return form, [code for (_, shape), (_, value) in pairs for code in contents(shape, value)]


def call_helper(body: Body, callee: Definition, arguments: Arguments) -> Value:
    code = body.code
    form, codes = form_of(body, callee, [(name, code.settled(value, name)) for name, value in arguments])
    summary = form.summary
    body.reads += any(pointer.writable for _, value in arguments for pointer in pointers(value))
    returned = pointers(*(value for name, value in arguments if name in summary.returned))
    owners = frozenset(owner for pointer in returned for owner in pointer.owners)
    if summary.bequeaths:
        chain = body.memory.reach((body.node, "result"), [*body.live, *(value for _, value in arguments)])
        codes, owners = [*codes, f"&{chain}"], owners | {chain}
        body.memory.pinned |= {chain} if summary.links else set()
    call, types = f"{form.name}({', '.join(codes)})", cells(summary.result or NONE)
    results = []
    if types:
        whole = code.declare(callee.name, types[0] if len(types) == 1 else body.unit.struct(types))
        call = f"{whole} = {call}"
    code.emit(f"{call};")
    if summary.result is None:
        body.fail(f"{callee.name} never returns")
    for index, c_type in enumerate(types):
        results.append(whole if len(types) == 1 else code.let(callee.name, c_type, f"{whole}.m{index}"))
    return with_pointers(filled(summary.result, results), lambda pointer: replace(pointer, owners=owners))


def pending(body: Body, callee: Definition, arguments: Arguments) -> Pending:
    for name, value in arguments:
        if has_lists(value):
            raise Refusal(
                f"`{name.removeprefix(CAPTURED)}` is a list, which cannot go to a procedure; "
                "pass an array, or annotate the parameter as `demac.In[...]`"
            )
        if any(isinstance(leaf, Slot) and leaf.family for leaf in leaves(value)):
            raise Refusal("the slots of an `each` cannot be passed together; choose one with `[...]`")
    values, writes = tuple(body.code.settled(value, name) for name, value in arguments), body.writes
    names = tuple(name for name, _ in arguments)
    form_of(body, callee, list(zip(names, values, strict=True)))
    body.writes = writes  # it has not run yet
    return Pending(callee, values, names)


def prepared(body: Body, call: Pending) -> tuple[Form, list[str]]:
    assert call.callee
    return form_of(body, call.callee, list(zip(call.names, call.arguments, strict=True)))


def invoke(body: Body, call: Pending, done: Value, sliced: Iterable[Value]) -> Value:
    """A codelet's call of a procedure, which signals `done`. Only `sliced` arrays are sections."""
    if not isinstance(done, Slot) or done.family:
        raise Refusal("a codelet's call of a procedure ends with the slot to signal, as in `f(x, done=join)`")
    assert body.frame and call.callee
    for pointer in pointers(call):
        if body.memory.owns(pointer):
            raise Refusal("a codelet's arrays end with its firing; make this one above the first codelet")
        if done.code == "done" and body.frame.owns(pointer):
            raise Refusal("passing `done` on releases the frame, so the callee cannot be given its arrays")
    if done.code != "done":
        values = (lists.shared(v) if isinstance(v, Array) and v not in sliced else v for v in call.arguments)
        call = replace(call, arguments=tuple(values))
    form, codes = prepared(body, call)
    if form.summary.result not in (None, NONE):
        raise Refusal(
            "a codelet cannot receive what a procedure returns; give that an `Out` parameter instead"
        )
    body.code.emit(f"{form.name}({', '.join([*codes, done.code])});")
    body.gives(done)
    return NONE
