"""One trace of all the boards and links of an array, on board 0's clock."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from demac_runtime.errors import ToolError
from demac_runtime.fpga.addresses import GLOBAL
from demac_runtime.fpga.array_registers import ArrayRegister
from demac_runtime.fpga.packets import LINK_WORD_BITS, PASSAGE
from demac_runtime.fpga.records import Mark
from demac_runtime.fpga.registers import TRACE, Register
from demac_runtime.trace import RECORD, TRANSFER, Trace

from ..fpga import tracing
from .device import ArrayDevice
from .spreading import Copy

if TYPE_CHECKING:
    from ..fpga.loaded import LoadedImage

_WRAP = 1 << 32
_SAMPLES, _MOST_POLLS = 3, 1 << 16
_LINK_TRACE, _SENT = ArrayRegister.LINK_TRACE.value.offset, ArrayRegister.LETTER_SENT_AT.value.offset


class Clocks:
    """Maps each board's cycles since it was enabled to board 0's, by a line through two comparisons."""

    def __init__(self, device: ArrayDevice) -> None:
        self._device = device
        self._pairs: list[list[tuple[float, float]]] = [[] for _ in range(device.boards)]

    def compare(self) -> None:
        """Board 0 reads another's clock halfway through the quickest of a few round trips."""
        device, clock = self._device, Register.CYCLES_LOW.value.offset
        if not device.joined:
            return
        starts = [
            at for (at,) in device.post.get(range(device.boards), ArrayRegister.ENABLED_AT.value.offset)
        ]
        for board in range(1, device.boards):
            trips = []
            for _ in range(_SAMPLES):
                ((theirs,),) = device.post.get([board], clock)
                sent, received = device.bridge.read_many([_SENT, _SENT + 4])
                trip = (received - sent) % _WRAP
                trips.append((trip, (theirs - starts[board]) % _WRAP, (sent - starts[0]) % _WRAP + trip / 2))
            self._pairs[board].append(min(trips)[1:])

    def ours(self, board: int, cycles: np.ndarray) -> np.ndarray:
        if not board:
            return cycles
        (x0, y0), *_, (x1, y1) = self._pairs[board]
        return np.maximum(0, np.round(y0 + (cycles - x0) * (y1 - y0) / (x1 - x0)))


def read(
    device: ArrayDevice,
    parts: Sequence[LoadedImage],
    clocks: Clocks,
    target: str,
    is_wanted: Callable[[], bool],
) -> Trace | None:
    """The recording has ended. Gives None once the trace is no longer wanted."""
    clocks.compare()
    if (kept := _gather(device, parts, is_wanted)) is None:
        return None
    rows = []
    for board, (part, units) in enumerate(zip(parts, kept, strict=True)):
        found = [row for core, own in enumerate(units[:-1]) for row in tracing.decode(part, core, own, board)]
        rows.append(own := np.array(found, RECORD))
        own["time"] = clocks.ours(board, own["time"].astype(np.int64))
    cores, hertz = device.cores * device.boards, device.bridge.clock_hz
    trace = Trace.of(parts[0].image, np.concatenate(rows), target=target, cores=cores, clock_hz=hertz)
    topology = device.topology
    ends = [(board, *each) for board in range(device.boards) for each in topology.neighbours(board).items()]
    numbers = {(board, topology.ports.index(port)): number for number, (board, port, _) in enumerate(ends)}
    transfers: list[tuple[int, int, int, float, float]] = []
    for board, units in enumerate(kept):
        transfers += _transfers(device, board, units[-1], clocks, numbers)
    scale, last = 1e9 / hertz, trace.duration
    timed = (
        (*rest, (start - trace.origin) * scale, (end - trace.origin) * scale)
        for *rest, start, end in transfers
    )
    return replace(
        trace,
        tracks=tuple(f"board {core // device.cores} core {core % device.cores}" for core in range(cores)),
        boards=device.boards,
        links=tuple((board, str(port), there.board) for board, port, there in ends),
        transfers=np.array(
            sorted((row for row in timed if 0 <= row[3] <= last), key=lambda row: row[3]), TRANSFER
        ),
        capped=trace.capped or any(len(units[-1]) == device.trace_depth for units in kept),
    )


def _transfers(
    device: ArrayDevice, board: int, words: np.ndarray, clocks: Clocks, numbers: dict[tuple[int, int], int]
) -> list[tuple[int, int, int, float, float]]:
    """A packet is recorded as its link gets it, which sends it when those before it have gone."""
    passages = [
        (time, PASSAGE.unpack(word)) for time, mark, word in tracing.timed(words) if mark != Mark.TICK
    ]
    starts = clocks.ours(board, np.array([time for time, _ in passages], np.int64)).tolist()
    free: dict[int, float] = {}
    rows = []
    for given, (_, passage) in zip(starts, passages, strict=True):
        link = numbers[board, passage["port"]]
        start = max(given, free.get(link, 0))
        free[link] = start + (passage["words"] + 1) * LINK_WORD_BITS // device.wiring.lanes
        rows.append((link, passage["kind"], 4 * passage["words"], start, free[link]))
    return rows


def _gather(
    device: ArrayDevice, parts: Sequence[LoadedImage], is_wanted: Callable[[], bool]
) -> list[list[np.ndarray]] | None:
    """By board, the records of each core and then of the links. All boards send theirs to board 0 at once."""
    boards, blocks, size = range(len(parts)), parts[0].blocks, tracing.RECORD_BYTES
    links = (TRACE.unpack(word)["recorded"] for (word,) in device.post.get(boards, _LINK_TRACE))
    counts = [[*tracing.recorded(part.device), count] for part, count in zip(parts, links, strict=True)]
    room = min(tracing.MOST_AT_ONCE, blocks.free // size) // len(parts)
    kept = [[bytearray() for _ in units] for units in counts]
    places = [blocks.end + board * room * size for board in boards]
    for unit in range(device.cores + 1):
        for taken in range(0, max(units[unit] for units in counts), room):
            if not is_wanted():
                return None
            shares = [min(room, max(0, units[unit] - taken)) for units in counts]
            _dump(device, parts, unit, places, shares)
            device.copy([Copy(n, places[n], 0, places[n], shares[n] * size) for n in boards[1:]])
            device.settle()
            for board in boards:
                kept[board][unit] += device.view(places[board], shares[board] * size)
    return [[np.frombuffer(own, "<u8") for own in units] for units in kept]


def _dump(
    device: ArrayDevice, parts: Sequence[LoadedImage], unit: int, places: list[int], shares: list[int]
) -> None:
    busy = [board for board, share in enumerate(shares) if share]
    if unit < device.cores:
        for board in busy:
            tracing.dump(parts[board].device, unit, places[board], shares[board])
        for board in busy:
            tracing.await_dump(parts[board].device, unit)
        return
    for board in busy:
        device.post.set(board, ArrayRegister.ORDER_HERE.value.offset, GLOBAL + places[board])
        device.post.set(board, _LINK_TRACE, shares[board])
    for _ in range(_MOST_POLLS):
        if not any(TRACE.unpack(word)["dumping"] for (word,) in device.post.get(busy, _LINK_TRACE)):
            return
    raise ToolError("the machine does not answer: a board is still writing the trace of its links")
