"""Lists, and the items of tuples. A list's items are structs with a member for each blank of their shape."""

from __future__ import annotations

from dataclasses import replace

from . import arrays, mixing
from .body import Body
from .shapes import admit, cells, contents, filled, general, is_constant, parts, pointers, rebuilt
from .source import Refusal
from .values import HERE, ZERO, Array, List, Pending, Scalar, Tuple, Value, integer


def item_type(body: Body, item: Value | None) -> str:
    return body.unit.struct([] if item is None else cells(item))


def create(body: Body, capacity: Scalar = ZERO, role: str = "") -> List:
    holder = body.unit.holder((body.node, role))
    pointer = body.memory.list((body.node, role), body.live, item_type(body, holder.root.item), capacity.code)
    return List(holder, pointer, len(body.loops))


def length(body: Body, items: List) -> Scalar:
    return body.code.atom(integer(f"{items.pointer.code}->length"), "length")


def members(body: Body, items: List, place: str) -> list[str]:
    shape = items.holder.root.item
    item = f"(({item_type(body, shape)} *){items.pointer.code}->items)[{place}]"
    return [f"{item}.m{index}" for index in range(0 if shape is None else len(cells(shape)))]


def read(body: Body, items: List, place: str) -> Value:
    shape = items.holder.root.item
    if shape is None:
        body.fail("IndexError: the list is empty")
    loads = zip(cells(shape), members(body, items, place), strict=True)
    return filled(shape, [body.code.let("item", c_type, member) for c_type, member in loads])


def accept(body: Body, items: List, value: Value) -> Value:
    """Lets a list hold such a value, and gives the shape of its items."""
    body.memory.pin(value)
    if not isinstance(value, Pending) and pointers(value):
        body.write(value)
        body.fetch(value)
    try:
        return admit(items.holder, general(value))
    except Refusal as refusal:
        raise Refusal(f"a list's items must be alike, and here an item {refusal}") from None


def write(body: Body, items: List, place: str, value: Value) -> None:
    codes = contents(accept(body, items, value), value)
    body.code.emit(*(f"{m} = {code};" for m, code in zip(members(body, items, place), codes, strict=True)))


def append(body: Body, items: List, value: Value) -> None:
    value = body.code.settled(one_of_many(body, value, items.depth))
    size = f"sizeof({item_type(body, accept(body, items, value))})"
    place = body.code.let("at", "int32_t", f"codir_py_append({items.pointer.code}, {size}, {HERE})")
    write(body, items, place, value)


def pop(body: Body, items: List, index: Value) -> Value:
    count = length(body, items)
    body.code.fail_if(f"{count.code} == 0", "IndexError: pop from an empty list")
    value = read(body, items, place := arrays.position(body, index, count))
    size = f"sizeof({item_type(body, items.holder.root.item)})"
    body.code.emit(f"codir_py_remove({items.pointer.code}, {place}, {size});")
    return value


def one_of_many(body: Body, value: Value, depth: int) -> Value:
    """A call that the loops from `depth` inward repeat. An array is shared unless each of them moves it."""

    def marked(part: Value) -> Value:
        if not isinstance(part, Array):
            return rebuilt(part, map(marked, parts(part)))
        inputs = body.code.inputs(part.pointer.code)
        moves = all(inputs & loop.varying for loop in body.loops[depth:]) and len(body.loops) > depth
        return part if moves else shared(part)

    return marked(value) if isinstance(value, Pending) else value


def shared(array: Array) -> Array:
    return replace(array, pointer=replace(array.pointer, shared=array.pointer.writable))


def pick(body: Body, items: Tuple, place: str) -> Value:
    """An item of a tuple, from tables if they are all constants."""
    if not items.items:
        body.fail("IndexError: the tuple is empty")
    if place.isdecimal():
        return items.items[int(place)]
    try:
        shape = mixing.common(list(items.items))
    except Refusal as refusal:
        raise Refusal(f"the items here must be alike, and one {refusal}") from None
    if not is_constant(items):
        cases = [(f"({place} == {index})", item) for index, item in enumerate(items.items)]
        return body.code.settled(mixing.select(cases), "item")
    columns = zip(
        cells(shape), zip(*(contents(shape, item) for item in items.items), strict=True), strict=True
    )
    loads = (
        body.code.let("item", each, f"{body.unit.table(each, [*column])}[{place}]")
        for each, column in columns
    )
    return filled(shape, loads)
