"""The blocks of global memory that the driver shares with the firmware. firmware.h has their C side."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from demac_runtime.calls import Call
from demac_runtime.fpga.addresses import GLOBAL, HOST_SLOT
from demac_runtime.image import Image

from ..guests import Act, Bytes, Place, Signal, Start, Write
from .device import Device
from .plan import Plan, whole_lines

FAR_SLOTS = 0x1000_0000
"""No memory is here. The firmware takes these addresses for the slots of other nodes."""

_PRINTED_SHARE = 256

MACHINE = struct.Struct("<4I")
RUN = struct.Struct("<10I")
_DELIVERY = struct.Struct("<4I")
_PIECE = _ERRAND = struct.Struct("<3I")
_ACT = struct.Struct("<3Ii")
_OFFICE = struct.Struct("<Q5I")


def machine_block(device: Device, plan: Plan) -> bytes:
    """The part of `struct machine` that both schedulers use."""
    picoseconds = 10**12 // device.bridge.clock_hz
    return MACHINE.pack(device.cores, picoseconds, GLOBAL + plan.heap.start, GLOBAL + plan.heap.stop)


@dataclass(frozen=True)
class RunBlock:
    """A `struct run` with the entry's frame, then the call's buffers, then room for what it prints.

    `starts` has the offset of each of these in the block, and the block's size. The entry starts on `board`.
    """

    call: Call
    starts: tuple[int, ...]
    board: int = 0

    @staticmethod
    def of(call: Call, memory: int, boards: int = 1) -> RunBlock:
        printed = memory // _PRINTED_SHARE
        sizes = (
            RUN.size + call.procedure.arguments_end,
            *(buffer.own_size for buffer in call.buffers),
            printed,
        )
        return RunBlock(
            call,
            tuple(accumulate(map(whole_lines, sizes), initial=0)),
            call.node(boards) or 0 if boards > 1 else 0,
        )

    @property
    def size(self) -> int:
        return self.starts[-1]

    @property
    def printed_capacity(self) -> int:
        return self.starts[-1] - self.starts[-2]

    def write(self, device: Device, offset: int) -> None:
        procedure = self.call.procedure
        _, *buffers, printed, _ = (offset + start for start in self.starts)
        places = (
            each.storage.offset if each.storage else at
            for each, at in zip(self.call.buffers, buffers, strict=True)
        )
        frame = bytearray(self.call.frame([GLOBAL + place for place in places]))
        struct.pack_into("<I", frame, procedure.done_offset, HOST_SLOT)
        struct.pack_into("<I", frame, 0, self.board)
        start = self.call.image.tasks[procedure.task]
        head = RUN.pack(
            start, procedure.arguments_end, GLOBAL + printed, self.printed_capacity, 0, 0, 0, 0, 0, 0
        )
        device.write(offset, head + frame)
        for buffer, at in zip(self.call.buffers, buffers, strict=True):
            device.write(at, buffer.data or b"", buffer.own_size)

    def outputs(self, device: Device, offset: int) -> dict[str, Any]:
        return {
            buffer.parameter.name: buffer.output(device.view(offset + start, buffer.own_size))
            for buffer, start in zip(self.call.buffers, self.starts[1:], strict=False)
            if buffer.shape is not None
        }

    def printed(self, device: Device, offset: int) -> bytes:
        return _printed(device, offset, self.starts[-2], self.printed_capacity)

    @staticmethod
    def assertion(device: Device, offset: int) -> tuple[int, int, int]:
        """The addresses of a failed assertion's text and file name, and its line."""
        text, file, line = RUN.unpack(device.view(offset, RUN.size))[6:9]
        return text, file, line


@dataclass(frozen=True)
class GuestBlock:
    """A `struct run` with no entry, then a `struct post_office` with its ring, then room for its text."""

    OFFICE, WRITTEN, READ, RING = 64, 132, 192, 256

    ring: int
    printed_capacity: int

    @staticmethod
    def of(memory: int) -> GuestBlock:
        return GuestBlock(
            1 << max(8, min(16, memory.bit_length() - 11)), whole_lines(memory // _PRINTED_SHARE)
        )

    @property
    def size(self) -> int:
        return self.RING + self.ring + self.printed_capacity

    def write(self, device: Device, offset: int, place: Place) -> None:
        printed, office = (GLOBAL + offset + start for start in (self.RING + self.ring, self.OFFICE))
        head = RUN.pack(0, 0, printed, self.printed_capacity, 0, 0, 0, 0, 0, office)
        device.write(
            offset, head.ljust(self.OFFICE, b"\0") + _OFFICE.pack(*place.words, self.ring), self.RING
        )

    def printed(self, device: Device, offset: int) -> bytes:
        return _printed(device, offset, self.RING + self.ring, self.printed_capacity)


def _printed(device: Device, offset: int, start: int, capacity: int) -> bytes:
    size = RUN.unpack(device.view(offset, RUN.size))[5]
    return bytes(device.view(offset + start, min(size, capacity)))


def errand(acts: Sequence[Act], image: Image, run: int, offset: int) -> bytes:
    """A `struct errand` for `offset`, with its data, for the run whose block lies at `run`."""
    rows: list[tuple[int, int, Bytes, int]] = []
    for act in acts:
        if isinstance(act, Write):
            (address, size, count, stride), data = act
            rows += [(0, address + k * stride, data[k * size : (k + 1) * size], size) for k in range(count)]
        elif isinstance(act, Start):
            rows.append((3, image.tasks[act.procedure.task], act.frame, len(act.frame)))
        else:
            rows.append((1 if isinstance(act, Signal) else 2, act.slot, b"", act[1]))
    table, contents = bytearray(_ERRAND.pack(0, len(rows), GLOBAL + run)), bytearray()
    start = GLOBAL + offset + _ERRAND.size + _ACT.size * len(rows)
    for kind, to, piece, size in rows:
        contents += bytes((to - len(contents)) % 4)  # aligned alike, so that it is copied by words
        table += _ACT.pack(kind, to % (1 << 32), start + len(contents), size)
        contents += piece
    return bytes(table + contents)


def delivery(writes: list[tuple[int, bytes]], frame: int, done: int, offset: int) -> bytes:
    """A `struct delivery` for `offset`, with its data. Its first word is set once it is taken."""
    data, pieces = bytearray(), bytearray()
    start = GLOBAL + offset + _DELIVERY.size + _PIECE.size * len(writes)
    for address, piece in writes:
        data += bytes((address - len(data)) % 4)  # aligned alike, so that it is copied by words
        pieces += _PIECE.pack(address, start + len(data), len(piece))
        data += piece
    return _DELIVERY.pack(0, len(writes), frame, done) + pieces + data
