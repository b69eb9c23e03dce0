"""Reading the cores' trace units, and making a `Trace` of their records."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from demac_runtime.errors import ToolError
from demac_runtime.fpga.addresses import CODE_BITS, GLOBAL
from demac_runtime.fpga.records import DUMP, END_FLAGS, MEMORY_STOP, TRACE_RECORD, Mark, Op
from demac_runtime.fpga.registers import TRACE, CoreRegister
from demac_runtime.trace import RECORD, Kind, Trace

from .device import Device

if TYPE_CHECKING:
    from .loaded import LoadedImage

RECORD_BYTES = sum(TRACE_RECORD.widths.values()) // 8
_TIME_RANGE = 1 << TRACE_RECORD.widths["time"]
_FLAG_BITS = sum(END_FLAGS.widths.values())
_Row = tuple[int, int, int, int, int, int]
# A dump of so many records is over in a fraction of a second, even in the simulator.
MOST_AT_ONCE = 1 << 13
_MOST_POLLS = 2_000_000


def read(loaded: LoadedImage, target: str, is_wanted: Callable[[], bool]) -> Trace | None:
    """The records pass through memory that the run's block left free, in turns."""
    device, counts = loaded.device, recorded(loaded.device)
    room = min(MOST_AT_ONCE, loaded.blocks.free // RECORD_BYTES) // device.cores
    places = [loaded.blocks.end + core * room * RECORD_BYTES for core in range(device.cores)]
    kept = [bytearray() for _ in counts]
    for taken in range(0, max(counts), room):
        shares = [min(room, max(0, count - taken)) for count in counts]
        for core, share in enumerate(shares):
            dump(device, core, places[core], share)
        for core in range(device.cores):
            await_dump(device, core)
        device.request(Op.FLUSH, MEMORY_STOP)
        if not is_wanted():
            return None
        for own, place, share in zip(kept, places, shares, strict=True):
            own += device.view(place, share * RECORD_BYTES)
    rows = [row for core, own in enumerate(kept) for row in decode(loaded, core, np.frombuffer(own, "<u8"))]
    about = {"cores": device.cores, "clock_hz": device.bridge.clock_hz}
    return Trace.of(loaded.image, np.array(rows, RECORD), target=target, **about)


def recorded(device: Device) -> list[int]:
    return [_state(device, core)["recorded"] for core in range(device.cores)]


def dump(device: Device, core: int, offset: int, count: int) -> None:
    """Has a core start to store its next records."""
    device.request(Op.DUMP, MEMORY_STOP, GLOBAL + offset, DUMP.pack(count=count, core=core))


def await_dump(device: Device, core: int) -> None:
    if all(_state(device, core)["dumping"] for _ in range(_MOST_POLLS)):
        raise ToolError(f"the machine does not answer: core {core} is still writing its trace")


def _state(device: Device, core: int) -> dict[str, int]:
    return TRACE.unpack(device.of_core(core, CoreRegister.TRACE))


def timed(words: np.ndarray) -> Iterator[tuple[int, int, int]]:
    """Each record's cycle, mark and word."""
    time = 0
    for word, mark, low_time in zip(*(column.tolist() for column in _columns(words)), strict=True):
        time += (low_time - time) % _TIME_RANGE
        yield time, mark, word


def decode(loaded: LoadedImage, core: int, words: np.ndarray, board: int = 0) -> list[_Row]:
    """One core's records, in cycles. The firmware's own tasks are left out.

    An address has its board above its 32 bits. That is another than the core's own after a CODE that is no
    code, but the complement of a board's number.
    """
    device, starts = loaded.device, {procedure.task for procedure in loaded.image.procedures}
    rows: list[_Row] = []
    time = begun = pointer = 0
    core, there = board * device.cores + core, board
    running = None  # the row of the task's start, which gets its frame from the task's end
    for time, mark, word in timed(words):
        address, there = there << 32 | word, board
        if mark == Mark.BEGIN:
            begun, pointer = time - device.scheduled, address  # see `Probe`
        elif mark == Mark.CODE and word >> 31:
            there = ~word % (1 << 32)
        elif mark == Mark.CODE:
            # The software scheduler keeps a flag in the low bit.
            if (task := loaded.task_at(word % (1 << CODE_BITS) & ~1)) is not None:
                running = len(rows)
                rows.append(
                    (begun, pointer, pointer, task, core, Kind.START if task in starts else Kind.FIRING)
                )
        elif running is not None or mark in (Mark.TICK, Mark.MOVE_FROM, Mark.MOVE_TO):
            rows.append((time, address, 0, 0, core, Kind[Mark(mark).name]))
            if mark == Mark.END and running is not None:
                rows[running] = (*rows[running][:2], address >> _FLAG_BITS << _FLAG_BITS, *rows[running][3:])
                running = None
    if len(words) == device.trace_depth:
        rows.append((time, 0, 0, 0, core, Kind.CAPPED))
    return rows


def _columns(words: np.ndarray) -> Iterator[np.ndarray]:
    for width in TRACE_RECORD.widths.values():
        words, column = np.divmod(words, np.uint64(1 << width))
        yield column
