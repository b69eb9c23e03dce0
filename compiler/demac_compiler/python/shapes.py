"""Shapes: values with blanks. They type the variables where paths meet, parameters, results and list items.

`cells` gives the C type of each blank, `filled` puts C into them, and `contents` gives what goes into each
to store a value.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from .numeric import F32, F64, I64, INT, TRUTH, U64, Type, holding
from .source import Refusal
from .values import (
    NONE,
    STRIDES,
    TRUE,
    Array,
    Clash,
    Generator,
    Holder,
    List,
    Maybe,
    Mixed,
    Number,
    Pending,
    Pointer,
    Range,
    Scalar,
    Sequence,
    Slot,
    Static,
    Tuple,
    Value,
    describe,
    integer,
    options,
    scalar,
    tag_of,
)

Leaf = Scalar | Mixed | Pointer | Slot
_ROW = integer("the length of a row")
"""The first stride in the shape of a contiguous array."""
_SHORT = 8


def parts(value: Value) -> tuple[Value, ...]:
    match value:
        case Array():
            return value.pointer, *value.shape, *value.strides
        case List():
            return (value.pointer,)
        case Tuple(items=items) | Pending(arguments=items):
            return items
        case Range():
            return value.start, value.stop, value.step
        case Maybe():
            return value.bound, value.value
        case Sequence() | Generator():
            raise Refusal("an iterator cannot be stored or passed; loop over it where it is made")
    return ()


def rebuilt(value: Value, new: Iterable[Value]) -> Value:
    """`value` with other parts."""
    items: tuple = tuple(new)
    match value:
        case Array():
            rank = len(value.shape)
            return Array(value.element, items[0], items[1 : 1 + rank], items[1 + rank :])
        case List():
            return replace(value, pointer=items[0])
        case Tuple():
            return Tuple(items, value.is_list)
        case Pending():
            return Pending(value.callee, items, value.names)
        case Range() | Maybe():
            return type(value)(*items)
    return value


def leaves(value: Value) -> Iterator[Leaf]:
    if isinstance(value, Leaf):
        yield value
    for part in parts(value):
        yield from leaves(part)


def pointers(*values: Value) -> list[Pointer]:
    values = tuple(value for value in values if not isinstance(value, Sequence | Generator))
    return [leaf for value in values for leaf in leaves(value) if isinstance(leaf, Pointer)]


def with_pointers(value: Value, change: Callable[[Pointer], Pointer]) -> Value:
    if isinstance(value, Pointer):
        return change(value)
    return rebuilt(value, [with_pointers(part, change) for part in parts(value)])


def has_lists(value: Value) -> bool:
    return isinstance(value, List) or any(map(has_lists, parts(value)))


def is_none(value: Value | None) -> bool:
    return (value.value if isinstance(value, Maybe) else value) == NONE


def is_constant(value: Value) -> bool:
    return all(isinstance(leaf, Scalar) and leaf.constant is not None for leaf in leaves(value))


def blank(value: Value, *, keep_constants: bool = False) -> Value:
    """The shape that holds just this value. An array's constant sizes and strides stay."""
    match value:
        case Scalar():
            return value if keep_constants and value.constant is not None else _blank_scalar(value)
        case Mixed():
            return _blank_number(value.options)
        case Pointer() | Slot():
            return replace(value, code="")
    keep_constants |= isinstance(value, Array | Range)
    return rebuilt(value, [blank(part, keep_constants=keep_constants) for part in parts(value)])


def general(value: Value) -> Value:
    """The shape that holds every value like this one. An array's layout stays, and so does a long table."""
    match value:
        case Scalar() | Mixed():
            return _blank_number([_general_scalar(option) for option in options(value)])
        case Pointer():
            return replace(value, code="", owners=frozenset())
        case Array():
            strides = [each if each.constant == 1 else integer("", STRIDES) for each in value.strides]
            strides = [_ROW, strides[1]] if value.is_contiguous and len(strides) == 2 else strides
            return rebuilt(value, [general(value.pointer), *[integer("")] * len(strides), *strides])
        case Tuple() if len(value.items) > _SHORT and is_constant(value):
            return value
        case Slot():
            return value if value.family else Slot("")
    return rebuilt(value, [general(part) for part in parts(value)])


def _general_scalar(value: Scalar) -> Scalar:
    is_vast = value.type is INT and value.span.high > I64.span.high
    return integer("", U64.span) if is_vast else scalar(value.type, "")


def _blank_scalar(value: Scalar) -> Scalar:
    if value.type is INT:
        if value.constant is not None and not holding(value.span):
            raise Refusal(f"{value.constant} needs more than 64 bits, so it can only be part of a constant")
        return integer("", value.span)
    is_single = value.type.is_float and value.fits(F32)
    return scalar(value.type, "", value.span, F32 if is_single else None)


def _blank_number(choices: Iterable[Scalar]) -> Number:
    each = sorted(map(_blank_scalar, choices), key=tag_of)
    if len(each) == 1:
        return each[0]
    carrier = max((o.held for o in reversed(each)), key=lambda held: sum(o.fits(held) for o in each))
    return Mixed("", tuple(replace(o, held=carrier) if o.fits(carrier) else o for o in each))


def join(a: Value | None, b: Value | None, *, widen: bool = False) -> Value | None:
    """The shape that holds either, where None is an unbound variable. A leaf that both share stays."""
    if a is b:
        return a
    if isinstance(a, Clash) or isinstance(b, Clash):
        return a if isinstance(a, Clash) else b
    if a is None or b is None or isinstance(a, Maybe) or isinstance(b, Maybe):
        present = [each.value if isinstance(each, Maybe) else each for each in (a, b) if each is not None]
        return Maybe(scalar(TRUTH, ""), _join(blank(present[0]), present[-1], widen))
    return _join(a, b, widen)


def _join(a: Value, b: Value, widen: bool) -> Value:
    match a, b:
        case (Scalar() | Mixed()) as x, (Scalar() | Mixed()) as y:
            return _join_numbers(x, y, widen)
        case Pointer() as p, Pointer() as q:
            code = p.code if p.code == q.code else ""
            writable, shared = p.writable and q.writable, p.shared or q.shared
            return Pointer(code, p.target, writable, p.owners | q.owners, shared, max(p.guard, q.guard))
        case Slot() as s, Slot() as t if s == t or not (s.family or t.family):
            return s if s == t else Slot("")
        case Static(), Static() if a == b:
            return a
        case List() as one, List() as other if one.holder.root is not other.holder.root:
            kept, merged = one.holder.root, other.holder.root
            merged.merged, kept.changed = kept, True
            if merged.item is not None:
                admit(kept, merged.item)
    if type(a) is not type(b) or not _alike(a, b):
        first, second = describe(a), describe(b)
        second = "a different one" if first == second else second
        raise Refusal(f"is {first} on one path and {second} on another")
    return rebuilt(a, [_join(x, y, widen) for x, y in zip(parts(a), parts(b), strict=True)])


def admit(holder: Holder, shape: Value) -> Value:
    """Widens what a list or a frame's variable holds, and gives that."""
    root = holder.root
    item = shape if root.item is None else _join(root.item, shape, False)
    root.changed |= item != root.item
    root.item = item
    return item


def _alike(a: Value, b: Value) -> bool:
    match a, b:
        case Array() as x, Array() as y:
            return x.element is y.element and len(x.shape) == len(y.shape)
        case Pending() as f, Pending() as g:
            return (f.callee, f.names, len(f.arguments)) == (g.callee, g.names, len(g.arguments))
    return isinstance(a, Tuple | Range | List) and len(parts(a)) == len(parts(b))


def _join_numbers(a: Number, b: Number, widen: bool) -> Number:
    by_tag = {tag_of(option): option for option in options(a)}
    for new in options(b):
        old = by_tag.setdefault(tag_of(new), new)
        span = old.span.widened(old.span | new.span) if widen else old.span | new.span
        span = span if new.type is INT else span & new.type.span
        held = F32 if old.fits(F32) and new.fits(F32) else F64
        by_tag[tag_of(new)] = Scalar(new.type, "", held if new.type.is_float else old.held, span)
    if _codes(a) != _codes(b) or not all(option.code for option in options(a)):
        return _blank_number(by_tag.values())
    kept = tuple(replace(option, span=by_tag[tag_of(option)].span) for option in options(a))
    return Mixed(a.tag, kept) if isinstance(a, Mixed) else kept[0]


def _codes(value: Number) -> object:
    return getattr(value, "tag", ""), [(tag_of(o), o.code, o.constant is None) for o in options(value)]


def _is_blank(leaf: Leaf) -> bool:
    return not (leaf.tag if isinstance(leaf, Mixed) else leaf.code)


def _storage(value: Mixed) -> list[Type]:
    return list(dict.fromkeys(option.held for option in value.options))


def cells(shape: Value) -> list[str]:
    found = []
    for leaf in filter(_is_blank, leaves(shape)):
        match leaf:
            case Scalar():
                found.append(leaf.held.c)
            case Mixed():
                found += ["uint8_t", *(held.c for held in _storage(leaf))]
            case Pointer():
                found.append(leaf.c)
            case Slot():
                found.append("codir_slot")
    return found


def filled(shape: Value, codes: Iterable[str]) -> Value:
    rest = iter(codes)
    if not isinstance(shape, Leaf):
        value = rebuilt(shape, [filled(part, rest) for part in parts(shape)])
        if isinstance(value, Array) and value.strides[0] == _ROW:
            return replace(value, strides=(value.shape[1], value.strides[1]))
        return value
    if not _is_blank(shape):
        return shape
    if isinstance(shape, Mixed):
        tag, names = next(rest), {held: next(rest) for held in _storage(shape)}
        return Mixed(tag, tuple(replace(option, code=names[option.held]) for option in shape.options))
    return replace(shape, code=next(rest))


def contents(shape: Value, value: Value | None) -> list[str]:
    """`shape` must hold `value`."""
    if value is None or (isinstance(shape, Maybe) and is_none(value)):
        return ["0"] * len(cells(shape))
    if isinstance(shape, Maybe) and not isinstance(value, Maybe):
        value = Maybe(TRUE, value)
    if not isinstance(shape, Leaf):
        return [c for pair in zip(parts(shape), parts(value), strict=True) for c in contents(*pair)]
    if not _is_blank(shape):
        return []
    match shape, value:
        case Scalar() as target, Scalar() as source:
            return [source.c(target.held)]
        case Mixed() as mixed, (Scalar() | Mixed()) as number:
            return _mixed_contents(mixed, number)
    assert isinstance(value, Pointer | Slot)
    return [value.code]


def _mixed_contents(shape: Mixed, value: Number) -> list[str]:
    tag = value.tag if isinstance(value, Mixed) else str(tag_of(value))
    places = {tag_of(option): option.held for option in shape.options}
    found = [tag]
    for held in _storage(shape):
        sources = {tag_of(o): o.c(held) for o in options(value) if places[tag_of(o)] is held}
        if len(sources) == len(options(value)) and len(set(sources.values())) == 1:
            found.append(next(iter(sources.values())))
        else:
            found.append(f"({''.join(f'{tag} == {each} ? {code} : ' for each, code in sources.items())}0)")
    return found
