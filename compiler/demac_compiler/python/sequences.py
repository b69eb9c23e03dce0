"""Going through ranges, arrays, lists, tuples and generator expressions."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from . import arithmetic, arrays, conversions, lists, mixing, syntax
from .body import CAPTURED, Body
from .numeric import I64, LENGTHS, TRUTH, U32, U64, Span, holding
from .source import Refusal
from .values import (
    FALSE,
    HERE,
    NONE,
    TRUE,
    ZERO,
    Array,
    Generator,
    List,
    Number,
    Range,
    Scalar,
    Sequence,
    Static,
    Tuple,
    Value,
    constant,
    describe,
    integer,
    scalar,
)

_UNROLLED = 8
BACKWARD = arrays.Slice(step=constant(-1))


@dataclass(frozen=True)
class Consumer:
    """What `takes` each item. It assigns the `carried` variables, and may stop before the end."""

    takes: Callable[[Value], object]
    carried: tuple[str, ...] = ()
    goes_on: Callable[[], Scalar] = lambda: TRUE


def truth(body: Body, value: Value) -> Scalar:
    match value:
        case Tuple() | List() | Range():
            return arithmetic.compare("!=", sequence(body, value).length(), ZERO)
        case Static(subject=None | str() as subject):
            return constant(bool(subject))
        case Array():
            raise Refusal("an array is neither true nor false; test its `len`, or use `any` or `all`")
    return mixing.single(mixing.apply(body.code, conversions.truth, value))


def sequence(body: Body, value: Value) -> Sequence:
    match value:
        case Sequence():
            return value
        case Range():
            return _of_range(body, value)
        case Array():
            return Sequence(lambda: value.shape[0], lambda at: _row(body, value, at), (value,))
        case List():
            return Sequence(
                lambda: lists.length(body, value), lambda at: lists.read(body, value, at.code), (value,), True
            )
        case Tuple():
            count = constant(len(value.items))
            return Sequence(lambda: count, lambda at: lists.pick(body, value, at.code), (value,))
        case Generator():
            raise Refusal("a generator cannot be used here; make it a list, or write it as a loop")
    raise Refusal(f"{describe(value)} has no items")


def _row(body: Body, array: Array, at: Scalar) -> Value:
    if len(array.shape) == 1:
        return arrays.read(body, array, arrays.element(array, [at.code]))
    return arrays.get(body, array, [at])


def _values_of(numbers: Range) -> Span:
    start, stop, step = numbers.start.span, numbers.stop.span, numbers.step.span
    rising, falling = (start.low, max(stop.high - 1, start.low)), (min(stop.low + 1, start.high), start.high)
    return Span(*rising) if step.low >= 0 else Span(*falling) if step.high <= 0 else start | stop


def _of_range(body: Body, numbers: Range) -> Sequence:
    start, stop, step, span = numbers.start, numbers.stop, numbers.step, _values_of(numbers)
    if None not in (start.constant, stop.constant, step.constant):
        count = constant(max(0, -((start.constant - stop.constant) // step.constant)))
    else:
        counts = Span(0, min(span.high - span.low + 1, I64.span.high))
        call = f"codir_py_count({start.c(I64)}, {stop.c(I64)}, {step.c(I64)}, {HERE})"
        count = body.code.atom(integer(f"({(holding(counts) or I64).c}){call}", counts), "count")

    def item(at: Scalar) -> Value:
        held = holding(span) or I64
        word = U32 if held.bits == 32 else U64
        return body.code.atom(integer(f"({held.c})({start.c(word)} + {at.c(word)} * {step.c(word)})", span))

    return Sequence(lambda: count, item)


def loop(
    body: Body, key: object, source: Value, consumer: Consumer, otherwise: Callable[[], object] = lambda: None
) -> None:
    """One C loop, which `break` and `continue` can leave."""
    if isinstance(source, Range) and source.step.constant == 1:
        first, stop, span = source.start, source.stop, _values_of(source)
        items = Sequence(lambda: stop, lambda at: at)
    else:
        first, items = ZERO, sequence(body, source)
        stop = integer("", LENGTHS) if items.may_grow else items.length()
        span = Span(0, max(stop.span.high - 1, 0))
    held = holding(first.span | stop.span) or I64
    counter = body.code.let("k", held.c, first.c(held))

    def test() -> Scalar:
        if stop.constant is not None and first.constant is not None and first.constant >= stop.constant:
            return FALSE
        more, wanted = (
            f"{counter} < {(items.length() if items.may_grow else stop).c(held)}",
            consumer.goes_on(),
        )
        return scalar(TRUTH, f"({more})" if wanted.constant else f"({more} && {wanted.code})")

    def turn() -> None:
        consumer.takes(items.item(replace(integer(counter, span), held=held)))

    before = list(body.held)
    body.held += items.holds
    try:
        body.repeat(key, consumer.carried, test, turn, counter, otherwise)
    finally:
        body.held = before


def each(body: Body, source: Value, consumer: Consumer) -> None:
    """Hands a consumer every item."""
    if isinstance(source, Tuple) and len(source.items) <= _UNROLLED:
        for item in source.items:
            body.when(consumer.goes_on(), lambda item=item: consumer.takes(item))  # type: ignore[misc]
    elif isinstance(source, Generator):
        _generate(body, source, consumer)
    else:
        loop(body, None, source, consumer)


def _generate(body: Body, source: Generator, consumer: Consumer) -> None:
    node = source.node
    own = syntax.mentioned(clause.target for clause in node.generators)
    carried = (*consumer.carried, *syntax.assigned([node]))
    outer = {name: body.variables.pop(name) for name in own if name in body.variables}
    if any(isinstance(part, ast.Lambda) for part in ast.walk(node)):
        raise Refusal("a lambda inside a comprehension is not supported")
    declared, before = dict(body.declared), list(body.held)
    body.held += outer.values()
    # An inner function that is called meanwhile still sees the variables that the comprehension hides.
    hidden = {CAPTURED + name: value for name, value in outer.items() if not body.definition.parent}
    own |= hidden.keys() - body.variables.keys()
    body.variables = hidden | body.variables
    body.declared = {name: of for name, of in declared.items() if name not in own}

    def level(index: int) -> None:
        if index == len(node.generators):
            consumer.takes(body.code.settled(body.evaluate(node.elt)))
            return
        clause = node.generators[index]
        if clause.is_async:
            raise Refusal("`async for` is not supported; `await` inside a plain `for` is")

        def filtered(conditions: list[ast.expr]) -> None:
            if conditions:
                body.when(body.test(conditions[0]), lambda: filtered(conditions[1:]))
            else:
                level(index + 1)

        def takes(item: Value) -> None:
            body.assign(clause.target, item)
            filtered(clause.ifs)

        items = body.evaluate(clause.iter) if index else source.first
        loop(body, clause, items, Consumer(takes, carried, consumer.goes_on))

    try:
        level(0)
    finally:
        body.declared, body.held = declared, before
    body.variables = {name: value for name, value in body.variables.items() if name not in own} | outer


def fold(
    body: Body,
    source: Value,
    first: Value | None,
    step: Callable[[Value, Value], Value],
    goes_on: Callable[[Value], Scalar] = lambda _: TRUE,
) -> Value:
    """Combines the items in order. With no `first` value, there must be an item."""
    depth = sum(name.startswith("has begun ") for name in body.variables)
    name, started = f"fold {depth}", f"has begun {depth}"

    def so_far() -> Value:
        return getattr(body.variables[name], "value", body.variables[name])

    def takes(item: Value) -> None:
        def combined() -> Value:
            return step(so_far(), item) if name in body.variables else item

        result = body.choose(truth(body, body.variables[started]), combined, lambda: item)
        body.variables |= {name: body.code.settled(result, "total"), started: TRUE}

    body.variables[started] = constant(first is not None)
    if first is not None:
        body.variables[name] = body.code.settled(first)
    carried = (name,) if first is not None else (name, started)
    each(body, source, Consumer(takes, carried, lambda: TRUE if first is None else goes_on(so_far())))
    if name not in body.variables:
        body.fail("ValueError: the sequence is empty")
    if (begun := truth(body, body.variables.pop(started))).constant is None:
        body.code.fail_if(f"!{begun.code}", "ValueError: the sequence is empty")
    result = so_far()
    del body.variables[name]
    return result


def extend(body: Body, items: List, source: Value) -> Value:
    if isinstance(source, List):  # which may be the same list
        count = lists.length(body, source)
        source = replace(sequence(body, source), length=lambda: count, may_grow=False)
    each(body, source, Consumer(lambda item: lists.append(body, items, item)))
    return NONE


def as_list(body: Body, *sources: Value, role: str = "") -> List:
    known = sum(len(source.items) for source in sources if isinstance(source, Tuple))
    items = lists.create(body, constant(known), role)
    body.held.append(items)
    for source in sources:
        extend(body, items, source)
    body.held.remove(items)
    return items


def unpacked(body: Body, value: Value, count: int) -> Iterable[Value]:
    """The items of something that must have so many."""
    if isinstance(value, Number):
        raise Refusal(f"{describe(value)} cannot be unpacked")
    items = sequence(body, as_list(body, value, role="unpacked") if isinstance(value, Generator) else value)
    if (length := items.length()).constant not in (None, count):
        raise Refusal(f"{length.constant} values cannot be unpacked into {count}")
    if length.constant is None:
        body.code.fail_if(f"{length.code} != {count}", f"ValueError: expected {count} values to unpack")
    return [items.item(constant(index)) for index in range(count)]


def search(body: Body, source: Value, is_wanted: Callable[[Value], Scalar]) -> Scalar:
    """Whether any item is wanted. It stops at the first."""

    def goes_on(found: Value) -> Scalar:
        return arithmetic.negation(truth(body, found))

    return truth(body, fold(body, source, FALSE, lambda _, item: is_wanted(item), goes_on))


def flat(body: Body, array: Array) -> Sequence:
    """An array's elements, row after row."""
    if len(array.shape) == 1:
        return sequence(body, array)
    count, columns = arrays.size(body, array.shape), array.shape[1].code

    def item(at: Scalar) -> Value:
        places = (
            ["0", at.code]
            if array.is_contiguous
            else [f"({at.code} / {columns})", f"({at.code} % {columns})"]
        )
        return arrays.read(body, array, arrays.element(array, places))

    return Sequence(lambda: count, item, (array,))


def sliced(body: Body, source: Value, part: arrays.Slice) -> Sequence:
    items = sequence(body, source)
    start, count = arrays.bounds(body, part, arrays.as_length(body, items.length()))

    def item(at: Scalar) -> Value:
        return items.item(
            body.code.atom(integer(f"(int32_t)({start.code} + {at.code} * {part.step.c(I64)})"))
        )

    return Sequence(lambda: count, item, items.holds)
