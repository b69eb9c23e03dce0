"""`Unpacked`: where a parcel's sections go in the memory of the guest that runs it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from demac_host.guests import Bytes, Region, Write
from demac_runtime.image import Access, Procedure
from demac_runtime.sections import Extent, hull

from .codec import Malformed
from .messages import Parcel
from .parcels import ACCESSES, EXTENT, Incoming, Output, region_of, write_of
from .values import Layout, layout_from

_ALIGNMENT = 64
"""A pointer keeps its remainder by this."""


class _Argument(NamedTuple):
    """A pointer of one invoke, with its sections and their blobs.

    `pointer` and `span` are the sender's addresses, times `scale`: how much larger an element is here. If the
    sender gives no address, there is no scale.
    """

    number: int
    sections: tuple[tuple[Extent, int], ...]
    scale: float | None
    pointer: int
    span: range

    @property
    def is_read_only(self) -> bool:
        return all(extent.access is Access.IN for extent, _ in self.sections)


def _arguments(parcel: Parcel, layout: Layout) -> dict[int, list[_Argument]]:
    if len(parcel.extents) % EXTENT.size:
        raise Malformed("a parcel's table of sections is cut short")
    sections: dict[tuple[int, int, int], list[tuple[Extent, int]]] = {}
    for invoke, number, access, *shape, blob, address in EXTENT.iter_unpack(parcel.extents):
        sections.setdefault((invoke, number, address), []).append((Extent(ACCESSES[access], *shape), blob))
    source = layout if parcel.layout == layout.text else layout_from(parcel.layout)
    arguments: dict[int, list[_Argument]] = {}
    for (invoke, number, address), own in sections.items():
        size, theirs = layout.sizes[number] or 1, source.sizes[number] or 1
        pointer = address if size == theirs else address // theirs * size
        touched = hull(tuple(extent for extent, _ in own))
        span = range(pointer + touched.start * size, pointer + touched.stop * size)
        scale = size / theirs if address else None
        arguments.setdefault(invoke, []).append(_Argument(number, tuple(own), scale, pointer, span))
    return arguments


def _blocks(arguments: list[_Argument]) -> Iterator[list[_Argument]]:
    """Pointers into the same memory keep their distances, so that a write through one shows through all."""
    blocks: list[list[_Argument]] = []
    stop = 0
    for each in sorted(arguments, key=lambda each: (each.scale or 0, each.span.start)):
        if blocks and each.scale and each.scale == blocks[-1][0].scale and each.span.start < stop:
            blocks[-1].append(each)
            stop = max(stop, each.span.stop)
        else:
            blocks.append([each])
            stop = each.span.stop
    for block in blocks:
        yield from ([each] for each in block) if all(each.is_read_only for each in block) else [block]


@dataclass(frozen=True)
class Unpacked:
    """Where a parcel's sections go in `size` bytes of a guest's memory. Addresses count from their start."""

    size: int
    inputs: list[tuple[Region, int, int]]
    """Each with its parameter and its blob."""
    outputs: list[Output]
    pointers: dict[tuple[int, int], int]

    @staticmethod
    def of(parcel: Parcel, layout: Layout) -> Unpacked:
        """Invokes that only read the same sections share them."""
        size, inputs, pointers = _ALIGNMENT, [], {}
        outputs: dict[tuple[int, int], list[Output]] = {}
        shared: dict[tuple[tuple[Extent, int], ...], int] = {}
        for invoke, arguments in _arguments(parcel, layout).items():
            for block in _blocks(arguments):
                key = block[0].sections if len(block) == 1 and block[0].is_read_only else ()
                if key in shared:
                    pointers[invoke, block[0].number] = shared[key]
                    continue
                start, stop = block[0].span.start, max(each.span.stop for each in block)
                shift = size - start + start % _ALIGNMENT
                size = shift + stop + -stop % _ALIGNMENT
                for each in block:
                    pointers[invoke, each.number] = pointer = shift + each.pointer
                    for extent, blob in each.sections:
                        region = region_of(extent, pointer, layout.sizes[each.number])
                        inputs += [(region, each.number, blob)] * (blob >= 0)
                        if extent.access is not Access.IN:
                            outputs.setdefault((invoke, each.number), []).append(Output(each.number, region))
                if key:
                    shared[key] = pointer
        return Unpacked(size, inputs, [each for key in sorted(outputs) for each in outputs[key]], pointers)

    def contents(self, parcel: Parcel, incoming: Incoming) -> list[Write]:
        return [
            write_of(region, incoming.elements(parcel.blobs[blob].data or b"", number))
            for region, number, blob in self.inputs
        ]

    def frames(self, data: Bytes, procedure: Procedure, width: int, base: int, done: int) -> list[bytearray]:
        step = procedure.arguments_end
        frames = [bytearray(data[at : at + step]) for at in range(0, len(data), step)]
        pointers = [(number, p.offset) for number, p in enumerate(procedure.parameters) if p.pointer]
        for invoke, frame in enumerate(frames):
            frame[procedure.done_offset : procedure.done_offset + width] = done.to_bytes(width, "little")
            for number, offset in pointers:
                if any(frame[offset : offset + width]):
                    address = (base + self.pointers.get((invoke, number), 0)) % 256**width
                    frame[offset : offset + width] = address.to_bytes(width, "little")
        return frames
