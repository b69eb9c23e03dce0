"""`Export`: an unstarted invoke, packed by type so that any machine can run it, and its way home."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .calls import Span, is_output
from .conversion import convert
from .errors import ArgumentError
from .image import Access, Image, Parameter, Procedure
from .sections import Extent, hull, resolve

Reader = Callable[[int, int], bytes]
"""Reads a number of bytes at an address of the exporting machine."""


@dataclass(frozen=True, eq=False)
class Export:
    """An invoke that left its machine. Run `procedure` with `arguments` anywhere, and hand back the run."""

    image: Image = field(repr=False)
    procedure: Procedure = field(repr=False)
    arguments: Mapping[str, Any]
    places: tuple[tuple[Parameter, int, tuple[Extent, ...]], ...] = field(repr=False)
    """Each pointer, with its value and its sections."""

    def writes(self, outputs: Mapping[str, Any]) -> list[tuple[int, bytes]]:
        """The addresses and bytes that put a run's outputs into the invoke's `out` and `inout` sections."""
        writes = []
        for parameter, address, extents in (place for place in self.places if is_output(place[0])):
            if parameter.name not in outputs:
                raise ArgumentError(f"the results of `{self.procedure.name}` lack `{parameter.name}`")
            size, touched = parameter.type.dtype.itemsize, hull(extents)
            data = convert(outputs[parameter.name], parameter.type, parameter.name).tobytes()
            if len(data) != len(touched) * size:
                raise ArgumentError(
                    f"`{parameter.name}` has {len(data) // size} elements; expected {len(touched)}"
                )
            for first, length in (run for e in extents if e.access is not Access.IN for run in e.runs()):
                start = (first - touched.start) * size
                writes.append((address + first * size, data[start : start + length * size]))
        return writes


def frame_values(image: Image, procedure: Procedure, frame: bytes) -> dict[str, Any]:
    """A frame's parameters: NumPy values, and integers for pointers."""
    width = image.architecture.pointer_size
    return {
        p.name: int.from_bytes(frame[p.offset : p.offset + width], "little")
        if p.pointer
        else np.frombuffer(frame, p.type.dtype, 1, p.offset)[0]
        for p in procedure.parameters
    }


def pack(image: Image, procedure: Procedure, frame: bytes, read: Reader) -> Export:
    """Packs a movable invoke from its frame's first `arguments_end` bytes and the machine's memory."""
    values = frame_values(image, procedure, frame)
    pointers = {p.name: p for p in procedure.parameters if p.pointer}

    def elements(name: str, first: int, count: int) -> np.ndarray:
        dtype = pointers[name].type.dtype
        return np.frombuffer(read(values[name] + first * dtype.itemsize, count * dtype.itemsize), dtype)

    arguments, places = dict(values), []
    for name, parameter in pointers.items():
        extents = resolve(parameter, values.__getitem__, lambda name, index: elements(name, index, 1)[0])
        touched = hull(extents)
        array = np.zeros(len(touched), parameter.type.dtype)
        for first, length in (run for e in extents if e.access is not Access.OUT for run in e.runs()):
            array[first - touched.start : first - touched.start + length] = elements(name, first, length)
        arguments[name] = Span(touched.start, array)
        places.append((parameter, values[name], extents))
    return Export(image, procedure, arguments, tuple(places))


def narrowed(procedure: Procedure, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """An export's arguments for another procedure with the same parameters, whose sections may be smaller."""
    spans = {name: value for name, value in arguments.items() if isinstance(value, Span)}

    def part(name: str, wanted: range) -> np.ndarray:
        first, elements = spans[name].first, spans[name].elements
        if wanted and not first <= wanted.start <= wanted.stop <= first + len(elements):
            raise ArgumentError(
                f"`{procedure.name}` needs the elements {wanted.start} to {wanted.stop - 1} of `{name}`, "
                f"and was given {len(elements)} from {first}"
            )
        return elements[wanted.start - first :][: len(wanted)]

    result = dict(arguments)
    if all(parameter.name in arguments for parameter in procedure.parameters):  # else `prepare` says which
        for parameter in (p for p in procedure.parameters if p.name in spans and p.sections):
            extents = resolve(
                parameter, arguments.__getitem__, lambda name, at: part(name, range(at, at + 1))[0]
            )
            touched = hull(extents)
            result[parameter.name] = Span(touched.start, part(parameter.name, touched))
    return result
