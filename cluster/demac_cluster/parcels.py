"""Invokes out of one guest's memory, and their results back into it."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Sequence
from struct import Struct
from typing import Any, NamedTuple

import numpy as np

from demac_host.guests import Bytes, Guest, Region, Write
from demac_runtime.errors import ArgumentError, FaultError
from demac_runtime.image import Access, Procedure
from demac_runtime.sections import Extent, resolve
from demac_runtime.types import ValueType

from .codec import Malformed
from .messages import Blob, Handle, Parcel, Results
from .values import Layout, cross, layout_from, with_slots

EXTENT = Struct("<8qQ")
ACCESSES = tuple(Access)

_LEAST_CACHED = 1 << 14
"""Below this size, a section costs less than the round trip that asks for it."""


class Output(NamedTuple):
    """A section that goes back with `done`."""

    parameter: int
    region: Region


def blob_of(data: Bytes, *, read_only: bool) -> Blob:
    is_cached = read_only and len(data) >= _LEAST_CACHED
    return Blob(hashlib.sha256(data).hexdigest() if is_cached else "", data)


def region_of(extent: Extent, pointer: int, size: int) -> Region:
    address = pointer + extent.first * size
    if extent.rows == 1 or extent.stride == extent.length:
        return Region(address, extent.length * extent.rows * size)
    return Region(address, extent.length * size, extent.rows, extent.stride * size)


class Outgoing:
    """Lists the slots in values that are leaving. `export` makes one valid anywhere."""

    def __init__(self, layout: Layout, export: Callable[[int], Handle]) -> None:
        self._layout, self._export = layout, export
        self._places: dict[Handle, int] = {}

    def __call__(self, data: Bytes, value_type: ValueType) -> Bytes:
        return with_slots(data, value_type, self._place) if self._layout.has_handles else data

    @property
    def slots(self) -> tuple[Handle, ...]:
        return tuple(self._places)

    def _place(self, slot: int) -> int:
        return self._places.setdefault(self._export(slot), len(self._places) + 1)


class Incoming:
    """Converts values that have arrived. `adopt` gives the guest a slot for a handle."""

    def __init__(
        self, text: str, own: Layout, slots: Sequence[Handle], adopt: Callable[[Handle], int]
    ) -> None:
        self._source, self._own = own if text == own.text else layout_from(text), own
        self._slots, self._adopt = slots, adopt
        if len(self._source.elements) != len(own.elements):
            raise FaultError(f"`{own.frame.name}` has other parameters on another machine")

    def frames(self, data: Bytes) -> Bytes:
        return self._convert(data, self._source.frame, self._own.frame, "")

    def elements(self, data: Bytes, parameter: int) -> Bytes:
        fields = self._own.frame.fields
        name = fields[parameter].name if fields else "what was sent"
        return self._convert(data, self._source.elements[parameter], self._own.elements[parameter], name)

    def _convert(self, data: Bytes, source: ValueType, target: ValueType, name: str) -> Bytes:
        if self._source is not self._own:
            data = cross(data, source, target, name)
        return (
            with_slots(data, target, lambda place: self._adopt(self._slots[place - 1]))
            if self._slots
            else data
        )


def pack(
    guest: Guest, procedure: Procedure, layout: Layout, frames: Sequence[bytes], outgoing: Outgoing
) -> tuple[Parcel, list[Output]]:
    """A null pointer has no sections. A section that several of the invokes read is packed once."""
    width, parameters = layout.architecture.pointer_size, procedure.parameters
    pointers = [(number, p) for number, p in enumerate(parameters) if p.pointer]
    numbers, columns = {p.name: number for number, p in enumerate(parameters)}, dict[str, np.ndarray]()
    joined, rows, outputs = b"".join(frames), [], []
    places: dict[tuple[int, Region], int] = {}
    changing: set[int] = set()

    def address(name: str) -> int:
        offset = parameters[numbers[name]].offset
        return int.from_bytes(frames[invoke][offset : offset + width], "little")

    def value(name: str) -> Any:
        if name not in columns:
            columns[name] = np.frombuffer(joined, layout.frame.dtype)[name]
        return columns[name][invoke]

    def load(name: str, index: int) -> Any:
        dtype = parameters[numbers[name]].type.dtype
        return np.frombuffer(
            guest.read([Region(address(name) + index * dtype.itemsize, dtype.itemsize)])[0], dtype
        )[0]

    for invoke in range(len(frames)):
        for number, parameter in pointers:
            pointer = address(parameter.name)
            try:
                extents = resolve(parameter, value, load, may_be_negative=True) if pointer else ()
            except ArgumentError as error:
                raise FaultError(str(error)) from None
            for extent in extents:
                region, blob = region_of(extent, pointer, layout.sizes[number]), -1
                if extent.access is not Access.OUT:
                    blob = places.setdefault((number, region), len(places))
                if extent.access is not Access.IN:
                    outputs.append(Output(number, region))
                    changing.add(blob)
                shape = extent.first, extent.length, extent.rows, extent.stride
                rows.append((invoke, number, ACCESSES.index(extent.access), *shape, blob, pointer))
    contents = guest.read([region for _, region in places])
    blobs = tuple(
        blob_of(
            outgoing(data, layout.elements[number]),
            read_only=place not in changing and not layout.has_handles,
        )
        for ((number, _), place), data in zip(places.items(), contents, strict=True)
    )
    table = b"".join([EXTENT.pack(*row) for row in rows])
    values = outgoing(joined, layout.frame)
    return Parcel(procedure.name, layout.text, len(frames), values, table, blobs, outgoing.slots), outputs


def collect(
    guest: Guest, layout: Layout, outputs: Sequence[Output], base: int, outgoing: Outgoing
) -> Results:
    contents = guest.read([Region(base + region.address, *region[1:]) for _, region in outputs])
    pieces = [
        outgoing(data, layout.elements[each.parameter]) for each, data in zip(outputs, contents, strict=True)
    ]
    return Results(layout.text, tuple(pieces), outgoing.slots)


def writes(results: Results, outputs: Sequence[Output], incoming: Incoming) -> list[Write]:
    if len(results.pieces) != len(outputs):
        raise Malformed("results have other sections than their parcel")
    pairs = zip(outputs, results.pieces, strict=True)
    return [write_of(region, incoming.elements(piece, number)) for (number, region), piece in pairs]


def write_of(region: Region, data: Bytes) -> Write:
    if len(data) != region.size * region.rows:
        raise Malformed(f"a section has {len(data)} bytes where {region.size * region.rows} were expected")
    return Write(region, data)
