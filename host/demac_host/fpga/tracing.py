"""Reading the cores' trace units, and making a `Trace` of their records."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from demac_runtime.errors import ToolError
from demac_runtime.fpga.addresses import CODE_BITS, GLOBAL
from demac_runtime.fpga.records import DUMP, END_FLAGS, MEMORY_STOP, TRACE_RECORD, Mark, Op
from demac_runtime.fpga.registers import TRACE, CoreRegister
from demac_runtime.trace import RECORD, Kind, Trace

from ..job import Job
from .device import Device
from .loaded import LoadedImage

_RECORD_BYTES = sum(TRACE_RECORD.widths.values()) // 8
_TIME_RANGE = 1 << TRACE_RECORD.widths["time"]
_FLAG_BITS = sum(END_FLAGS.widths.values())
_Row = tuple[int, int, int, int, int, int]
# A dump of so many records is over in a fraction of a second, even in the simulator.
_MOST_AT_ONCE = 1 << 13
_MOST_POLLS = 2_000_000


@dataclass(frozen=True)
class TraceReader:
    """Reading takes seconds in the simulator, so it gives up if the machine no longer `is_open`."""

    target: str
    is_open: Callable[[], bool]

    def read(self, loaded: LoadedImage, job: Job, run: int) -> Trace | None:
        """The trace of a machine's one run, if it has trace units. The run is killed, and over for good."""
        device = loaded.device
        if not device.trace_depth:
            return None
        device.set_killed(run, True)  # which ends the recording
        kept = [bytearray() for _ in range(device.cores)]
        for pieces in _dump(loaded):
            if job.future.cancelled() or not self.is_open():
                job.future.cancel()
                return None
            for own, piece in zip(kept, pieces, strict=True):
                own += piece
        rows = [
            row for core, own in enumerate(kept) for row in _decode(loaded, core, np.frombuffer(own, "<u8"))
        ]
        about = {"cores": device.cores, "clock_hz": device.bridge.clock_hz}
        return Trace.of(loaded.image, np.array(rows, RECORD), target=self.target, **about)


def _dump(loaded: LoadedImage) -> Iterator[list[memoryview]]:
    """The next records of each core, in turns. They pass through memory that the run's block left free."""
    device = loaded.device
    counts = [_state(device, core)["recorded"] for core in range(device.cores)]
    room = min(_MOST_AT_ONCE, loaded.blocks.free // _RECORD_BYTES) // device.cores
    places = [loaded.blocks.end + core * room * _RECORD_BYTES for core in range(device.cores)]
    for taken in range(0, max(counts), room):
        shares = [min(room, max(0, count - taken)) for count in counts]
        for core, share in enumerate(shares):
            device.request(Op.DUMP, MEMORY_STOP, GLOBAL + places[core], DUMP.pack(count=share, core=core))
        _await_dumps(device)
        yield [device.view(place, share * _RECORD_BYTES) for place, share in zip(places, shares, strict=True)]


def _state(device: Device, core: int) -> dict[str, int]:
    return TRACE.unpack(device.of_core(core, CoreRegister.TRACE))


def _await_dumps(device: Device) -> None:
    for core in range(device.cores):
        if all(_state(device, core)["dumping"] for _ in range(_MOST_POLLS)):
            raise ToolError(f"the machine does not answer: core {core} is still writing its trace")
    device.request(Op.FLUSH, MEMORY_STOP)


def _decode(loaded: LoadedImage, core: int, words: np.ndarray) -> list[_Row]:
    """One core's records, in cycles. The firmware's own tasks are left out."""
    device, starts = loaded.device, {procedure.task for procedure in loaded.image.procedures}
    rows: list[_Row] = []
    time = begun = pointer = 0
    running = None  # the row of the task's start, which gets its frame from the task's end
    for word, mark, low_time in zip(*(column.tolist() for column in _columns(words)), strict=True):
        time += (low_time - time) % _TIME_RANGE
        if mark == Mark.BEGIN:
            begun, pointer = time - device.scheduled, word  # see `Probe`
        elif mark == Mark.CODE:
            # The software scheduler keeps a flag in the low bit.
            if (task := loaded.task_at(word % (1 << CODE_BITS) & ~1)) is not None:
                running = len(rows)
                rows.append(
                    (begun, pointer, pointer, task, core, Kind.START if task in starts else Kind.FIRING)
                )
        elif running is not None or mark in (Mark.TICK, Mark.MOVE_FROM, Mark.MOVE_TO):
            rows.append((time, word, 0, 0, core, Kind[Mark(mark).name]))
            if mark == Mark.END and running is not None:
                rows[running] = (*rows[running][:2], word >> _FLAG_BITS << _FLAG_BITS, *rows[running][3:])
                running = None
    if len(words) == device.trace_depth:
        rows.append((time, 0, 0, 0, core, Kind.CAPPED))
    return rows


def _columns(words: np.ndarray) -> Iterator[np.ndarray]:
    for width in TRACE_RECORD.widths.values():
        words, column = np.divmod(words, np.uint64(1 << width))
        yield column
