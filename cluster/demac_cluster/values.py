"""Values on their way between machines: `Layout` says how the sender had them, and `cross` converts them."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from demac_host.guests import Bytes
from demac_runtime import image
from demac_runtime.conversion import convert
from demac_runtime.errors import ArgumentError, FaultError
from demac_runtime.image import Architecture, Parameter, Procedure
from demac_runtime.types import Array, Field, Opaque, Scalar, Struct, ValueType

from .codec import Malformed


@dataclass(frozen=True)
class Layout:
    """The start of a frame, as a struct of its values and addresses, and what each pointer points to."""

    architecture: Architecture
    frame: Struct
    elements: tuple[ValueType, ...]

    @staticmethod
    def of(procedure: Procedure, architecture: Architecture) -> Layout:
        def held(parameter: Parameter) -> ValueType:
            return Opaque(_POINTER, architecture.pointer_size) if parameter.pointer else parameter.type

        fields = tuple(Field(p.name, p.offset, held(p)) for p in procedure.parameters)
        frame = Struct(procedure.name, procedure.arguments_end, fields)
        return Layout(architecture, frame, tuple(p.type for p in procedure.parameters))

    @staticmethod
    def of_elements(element: ValueType, architecture: Architecture) -> Layout:
        return Layout(architecture, Struct("", 0, ()), (element,))

    @cached_property
    def text(self) -> str:
        return json.dumps(image.encode((self.architecture, self.frame, self.elements)), separators=(",", ":"))

    @cached_property
    def sizes(self) -> tuple[int, ...]:
        return tuple(element.dtype.itemsize for element in self.elements)

    @cached_property
    def has_handles(self) -> bool:
        return any(leaf.local for each in (self.frame, *self.elements) for leaf in _opaques(each))


_POINTER = "*"


@lru_cache(maxsize=256)
def layout_from(text: str) -> Layout:
    try:
        return Layout(*image.decode(json.loads(text)))
    except (ValueError, KeyError, TypeError) as error:
        raise Malformed(f"a layout makes no sense: {error!r}") from None


def _opaques(value_type: ValueType) -> Iterator[Opaque]:
    if isinstance(value_type, Array):
        yield from _opaques(value_type.element)
    elif isinstance(value_type, Struct):
        for field in value_type.fields:
            yield from _opaques(field.type)
    elif isinstance(value_type, Opaque):
        yield value_type


def _elements(data: Bytes, value_type: ValueType) -> np.ndarray:
    if len(data) % value_type.dtype.itemsize:
        raise Malformed(f"{len(data)} bytes are no whole number of `{value_type.name}`")
    return np.frombuffer(data, value_type.dtype)


def with_slots(data: Bytes, value_type: ValueType, change: Callable[[int], int]) -> Bytes:
    """The values, with each slot that is not null changed."""
    opaques = [leaf for leaf in _opaques(value_type) if leaf.local]
    for leaf in opaques:
        if not leaf.handle:
            raise FaultError(
                f"a value of `{leaf.name}` cannot go to another node: it holds a pointer, or a slot or a ref "
                "in a union or beside a bit-field"
            )
    if not any(leaf.handle == "slot" for leaf in opaques):
        return data

    def visit(values: np.ndarray, kind: ValueType) -> None:
        if isinstance(kind, Array):
            visit(values, kind.element)
        elif isinstance(kind, Struct):
            for field in kind.fields:
                visit(values[field.name], field.type)
        elif isinstance(kind, Opaque) and kind.handle == "slot":
            words = values.view(f"<u{kind.size}")
            changed = [word and change(word) for word in words.ravel().tolist()]
            words[...] = np.array(changed, words.dtype).reshape(words.shape)

    copy = bytearray(data)
    visit(_elements(copy, value_type), value_type)
    return copy


def cross(data: Bytes, source: ValueType, target: ValueType, name: str) -> Bytes:
    """Another architecture's values in this one's layout. One that does not fit is a fault."""
    if isinstance(source, Scalar) and isinstance(target, Scalar) and source.code == target.code:
        return data
    given = _elements(data, source)
    result = bytearray(len(given) * target.dtype.itemsize)
    try:
        _copy(given, source, _elements(result, target), target, name)
    except ArgumentError as error:
        raise FaultError(f"a value cannot cross to this machine: {error}") from None
    return result


def _copy(given: np.ndarray, source: ValueType, result: np.ndarray, target: ValueType, name: str) -> None:
    match source, target:
        case Scalar(), Scalar():
            values = given.reshape(()) if given.size == 1 else given  # so that a message names no element
            result[...] = convert(values, target, name)
        case Array(element, length), Array(own, own_length) if length == own_length:
            _copy(given, element, result, own, name)
        case Struct(fields=fields), Struct(fields=own) if [f.name for f in fields] == [f.name for f in own]:
            for theirs, ours in zip(fields, own, strict=True):
                path = f"{name}.{ours.name}" if name else ours.name
                _copy(given[ours.name], theirs.type, result[ours.name], ours.type, path)
        case Opaque(name="*"), Opaque(size=size):  # only whether it is null
            result.view(f"<u{size}")[...] = given.view(f"<u{given.itemsize}") != 0
        case Opaque(handle="slot"), Opaque(handle="slot", size=size):
            result.view(f"<u{size}")[...] = given.view(f"<u{given.itemsize}")
        case Opaque(size=size), Opaque(size=own_size) if (
            size == own_size and "long double" not in target.name
        ):
            result[...] = given
        case _:
            raise ArgumentError(
                f"`{name}` has the type `{target.name}`, which the two machines lay out differently"
            )
