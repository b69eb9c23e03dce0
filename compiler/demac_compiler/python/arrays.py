"""Arrays: their elements, their views, and new ones."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import prod

from . import conversions, mixing
from .body import Body
from .numeric import I32, I64, LENGTHS, Span, Type
from .source import Refusal
from .values import HERE, ONE, STRIDES, ZERO, Array, Guard, Scalar, Value, constant, integer, options, scalar


@dataclass(frozen=True)
class Slice:
    start: Scalar | None = None
    stop: Scalar | None = None
    step: Scalar = ONE

    @property
    def constant(self) -> slice | None:
        ends = (self.start, self.stop, self.step)
        is_known = all(end is None or end.constant is not None for end in ends)
        return slice(*(getattr(end, "constant", None) for end in ends)) if is_known else None


Index = Value | Slice


def position(body: Body, index: Value, length: Scalar, *, is_guarded: bool = False) -> str:
    """C for the place that an index means, which the checking mode finds to be in range."""
    number = mixing.whole(body.code, index, "an index")
    if (
        None not in (number.constant, length.constant)
        and -length.constant <= number.constant < length.constant
    ):
        return str(number.constant % length.constant)
    if is_guarded:
        guarding = "codir_py_guard_offset" if number.span.low >= 0 else "codir_py_guard_index"
        body.code.emit(f"{guarding}({number.c(I64)}, {length.code}, {HERE});")
    function = "codir_py_offset" if number.span.low >= 0 else "codir_py_index"
    return body.code.let("at", "ptrdiff_t", f"{function}({number.c(I64)}, {length.code}, {HERE})")


def bounds(body: Body, part: Slice, length: Scalar) -> tuple[Scalar, Scalar]:
    """A slice's first index and its length."""
    code, step = body.code, part.step
    if step.constant == 0:
        raise Refusal("a slice's step cannot be zero")
    if part == Slice():
        return ZERO, length
    if part.constant and length.constant is not None:
        chosen = range(length.constant)[part.constant]
        return constant(max(chosen.start, 0)), constant(len(chosen))
    backward = "0" if step.span.low >= 0 else "1" if step.span.high < 0 else f"({step.code} < 0)"

    def end(given: Scalar | None, forward: str, back: str) -> Scalar:
        if given is not None:
            text = f"codir_py_clamp({given.c(I64)}, {length.code}, {backward})"
        else:
            text = {"0": forward, "1": back}.get(backward, f"({backward} ? {back} : {forward})")
        return ZERO if text == "0" else code.atom(integer(text, Span(-1, LENGTHS.high)), "end")

    start, stop = end(part.start, "0", f"({length.code} - 1)"), end(part.stop, length.code, "(-1)")
    if step.constant == 1:
        count = (
            stop.code if start is ZERO else f"({stop.code} > {start.code} ? {stop.code} - {start.code} : 0)"
        )
    else:
        count = f"(int32_t)codir_py_count({start.code}, {stop.code}, {step.c(I64)}, {HERE})"
    return start, code.atom(integer(count), "length")


def _offset(terms: list[tuple[str, Scalar]]) -> str:
    texts = (at if by.constant == 1 else f"(ptrdiff_t){at} * {by.code}" for at, by in terms if at != "0")
    return " + ".join(texts) or "0"


def element(array: Array, places: list[str]) -> str:
    return f"{array.pointer.code}[{_offset(list(zip(places, array.strides, strict=True)))}]"


def locate(body: Body, array: Array, indices: list[Index]) -> str | Array:
    """The C for an element, or else a view."""
    if len(indices) > len(array.shape):
        raise Refusal(f"this array has {len(array.shape)} dimension(s), and is given {len(indices)} indices")
    terms, shape, strides, guard = [], [], [], array.pointer.guard
    whole = [Slice()] * (len(array.shape) - len(indices))
    for index, length, stride in zip([*indices, *whole], array.shape, array.strides, strict=True):
        if not isinstance(index, Slice):
            if isinstance(index, Scalar) and index.type.kind == "b":
                raise Refusal("NumPy takes a boolean index as a mask; convert it with `int(...)`")
            terms.append((position(body, index, length, is_guarded=bool(guard)), stride))
            continue
        if array.pointer.guard is Guard.SLICES_TOO and index.stop and index.step.span.low > 0:
            ends = ", ".join(end.c(I64) for end in (index.start or ZERO, index.stop))
            body.code.emit(f"codir_py_guard_slice({ends}, {length.code}, {HERE});")
            guard = Guard.INDICES  # the view's length is now what the program asked for
        start, count = bounds(body, index, length)
        terms.append((start.code, stride))
        shape.append(count)
        strides.append(_scaled(body, stride, index.step))
    if not shape:
        return f"{array.pointer.code}[{_offset(terms)}]"
    pointer = array.pointer
    if (offset := _offset(terms)) != "0":
        pointer = replace(pointer, code=body.code.let("view", pointer.c, f"{pointer.code} + {offset}"))
    pointer = replace(pointer, shared=pointer.shared and tuple(shape) == array.shape, guard=guard)
    return Array(array.element, pointer, tuple(shape), tuple(strides))


def _scaled(body: Body, stride: Scalar, step: Scalar) -> Scalar:
    if step.constant == 1:
        return stride
    product = f"(int32_t)((uint32_t){stride.code} * (uint32_t){step.code})"
    return body.code.atom(integer(product, STRIDES), "stride")


def read(body: Body, array: Array, place: str) -> Scalar:
    body.fetch(array)
    body.reads += array.pointer.writable
    return scalar(array.element, body.code.let("item", array.element.c, place))


def get(body: Body, array: Array, indices: list[Index]) -> Value:
    found = locate(body, array, indices)
    return read(body, array, found) if isinstance(found, str) else found


def prepare_to_write(body: Body, array: Array) -> None:
    if not array.pointer.writable:
        raise Refusal("this array is read-only, as an `In` or a constant; `Out` and `InOut` can be written")
    body.write(array)


def store(body: Body, array: Array, place: str, value: Value) -> None:
    prepare_to_write(body, array)
    number = mixing.apply(body.code, lambda each: conversions.stored(each, array.element), value)
    body.code.emit(f"{place} = {options(number)[0].c(array.element)};")


def as_length(body: Body, value: Value) -> Scalar:
    length = mixing.whole(body.code, value, "a length")
    if length.span <= LENGTHS:
        return length if length.constant is not None else body.code.atom(integer(length.c(I32), length.span))
    return body.code.atom(integer(f"codir_py_length({length.c(I64)}, {HERE})"), "length")


def size(body: Body, shape: tuple[Scalar, ...]) -> Scalar:
    return shape[0] if len(shape) == 1 else as_length(body, mixing.binary(body.code, "*", *shape))


def create(body: Body, of: Type, shape: tuple[Scalar, ...], role: str = "") -> Array:
    """A new array with no contents. `role` tells it from others that the same expression makes."""
    if not 0 < len(shape) <= 2:
        raise Refusal(f"an array has one or two dimensions, not {len(shape)}")
    count, of = size(body, shape), of.strong
    fixed = None if count.constant is None else prod(each.constant for each in shape) * of.bits // 8
    pointer = body.memory.array((body.node, role), body.live, of.c, count.code, fixed)
    return Array(of, pointer, shape, (*shape[1:], ONE))


def visit(body: Body, shape: tuple[Scalar, ...], action: Callable[[list[str]], object]) -> None:
    """Loops over every position of a shape. The action must assign no Python variable."""

    def level(places: list[str]) -> None:
        if len(places) == len(shape):
            action(places)
            return
        counter = body.code.declare("k", "int32_t")
        with body.code.braces(f"for ({counter} = 0; {counter} < {shape[len(places)].code}; {counter}++)"):
            level([*places, counter])

    level([])


def transposed(array: Array) -> Array:
    return replace(array, shape=array.shape[::-1], strides=array.strides[::-1])
