"""`await` and `gather`: calls become forks, and then the procedure waits for them all."""

from __future__ import annotations

import ast
from collections import Counter

from . import arrays, calls, lists, sequences
from .body import Body
from .code import Block
from .shapes import admit, parts, pointers, rebuilt
from .source import Refusal
from .values import NONE, ZERO, Array, Generator, List, Pending, Scalar, Tuple, Value, describe


def gather(body: Body, items: list[Value]) -> Pending:
    """Each item is a call, or a collection of them."""
    found: list[Value] = []
    for index, item in enumerate(items):
        if isinstance(item, Tuple):
            found += gather(body, list(item.items)).arguments
        else:
            found.append(item if isinstance(item, Pending) else _listed(body, item, index))
    views = Counter(_view(array) for item in found for array in _arrays(item))

    def marked(value: Value) -> Value:
        if isinstance(value, Array):
            return lists.shared(value) if views[_view(value)] > 1 else value
        return rebuilt(value, map(marked, parts(value)))

    return Pending(None, tuple(map(marked, found)))


def _listed(body: Body, item: Value, index: int) -> Value:
    if isinstance(item, Generator):
        return sequences.as_list(body, item, role=f"calls {index}")
    if not isinstance(item, List):
        raise _not_a_call(item)
    return item


def _arrays(value: Value) -> list[Array]:
    return [value] if isinstance(value, Array) else [each for part in parts(value) for each in _arrays(part)]


def _view(array: Array) -> tuple[str, ...]:
    return array.pointer.code, *(each.code for each in array.shape)


def _not_a_call(value: Value) -> Refusal:
    return Refusal(
        f"only a call of a procedure can be awaited or gathered, not {describe(value)}; "
        "a procedure is an `async def`, or has `@demac.tp`"
    )


def wait(body: Body, value: Value) -> Value:
    if not isinstance(value, Pending):
        raise _not_a_call(value)
    results = _fork(body, value)
    _join(body)
    return _combined(body, results)


def _join(body: Body) -> None:
    body.code.emit("codir_wait();")
    body.writes += 1


def _fork(body: Body, call: Value) -> Value:
    """Gives the results, which cannot be read before the wait. Those of a `gather` keep its structure."""
    if isinstance(call, List):
        role = f"results {call.holder.number}"
        results = _results(body, lists.length(body, call), role)
        sequences.each(body, call, sequences.Consumer(lambda each: _fork_into(body, each, results, role)))
        return results or NONE
    if not isinstance(call, Pending):
        raise _not_a_call(call)
    if not call.callee:
        return Pending(None, tuple(_fork(body, each) for each in call.arguments), _starred(call))
    form, codes = calls.prepared(body, call)
    result, names = body.code.variables(form.summary.result or NONE, call.callee.name)
    _emit(body, form, [*codes, *(f"&{name}" for name in names)])
    return result


def _starred(call: Pending) -> tuple[str, ...]:
    return tuple("*" * isinstance(each, List) for each in call.arguments)


def _emit(body: Body, form: calls.Form, codes: list[str]) -> None:
    body.code.emit(f"{form.name}({', '.join([*codes, 'codir_join'])});")
    if form.summary.result is None:
        _join(body)
        body.fail(f"{form.request.definition.name} never returns")


def _combined(body: Body, results: Value) -> Value:
    if not isinstance(results, Pending):
        return results
    values = [_combined(body, each) for each in results.arguments]
    if not any(results.names):
        return Tuple(tuple(values), is_list=True)
    pairs = list(zip(values, results.names, strict=True))
    if len(values) == 1 or any(star and value == NONE for value, star in pairs):
        return values[0] if len(values) == 1 else NONE
    return sequences.as_list(body, *(value if star else Tuple((value,)) for value, star in pairs), role="all")


def _results(body: Body, capacity: Scalar, role: str) -> List | None:
    """The list for the results of many calls, unless they have been found to have none."""
    has_none = body.unit.holder((body.node, role)).root.item == NONE
    return None if has_none else lists.create(body, capacity, role)


def _fork_into(body: Body, call: Value, results: List | None, role: str) -> None:
    if not isinstance(call, Pending):
        raise _not_a_call(call)
    if not call.callee:
        raise Refusal("a `gather` cannot be repeated inside another; put it in a procedure of its own")
    form, codes = calls.prepared(body, call)
    if (result := form.summary.result) is not None:
        holder = body.unit.holder((body.node, role))
        if admit(holder, result) != result and not body.unit.is_learning:
            raise Refusal(
                "the list of these results also gets numbers of another type; copy it with `list(...)`"
            )
    if results:
        place = lists.length(body, results).code  # it has room for all, and must not move under the calls
        body.code.emit(f"{results.pointer.code}->length = {place} + 1;")
        codes += [f"&{member}" for member in lists.members(body, results, place)]
    _emit(body, form, codes)


def wait_for_each(body: Body, source: Generator) -> Value:
    """`await gather(f(i) for i in ...)`, which forks as it goes.

    Python makes all the calls before any runs. If a callee could tell the difference, they are listed first.
    """
    before, counts, depth = dict(body.variables), (body.reads, body.writes), len(body.loops)
    is_sized = len(source.node.generators) == 1 and not isinstance(source.first, Generator)
    has_none = body.unit.holder((body.node, "results")).root.item == NONE
    forked: list[Value] = []

    def takes(call: Value) -> None:
        forked.append(call)
        body.memory.pin(*(pointer for pointer in pointers(call) if pointer.owners - owners))
        writes = body.writes
        _fork_into(body, lists.one_of_many(body, call, depth), results, "results")
        body.writes = writes

    owners = frozenset(owner for pointer in pointers(*body.live) for owner in pointer.owners)
    with body.code.into(block := Block()):
        length = sequences.sequence(body, source.first).length() if is_sized and not has_none else ZERO
        results = _results(body, arrays.as_length(body, length), "results")
        sequences.each(body, source, sequences.Consumer(takes))
    may_write = any(pointer.writable for pointer in pointers(*forked))
    if (is_sized or has_none) and body.writes == counts[1] and not (may_write and body.reads != counts[0]):
        body.code.block.append(block)
        _join(body)
        return results or NONE
    body.variables = before
    return wait(body, gather(body, [source]))


def only_generator(call: ast.Call) -> ast.expr | None:
    """The one argument of `gather`, if it is a comprehension."""
    only = call.args[0] if len(call.args) == 1 and not call.keywords else None
    only = only.value if isinstance(only, ast.Starred) else only
    return only if isinstance(only, ast.GeneratorExp | ast.ListComp) else None
