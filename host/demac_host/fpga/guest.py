"""`FpgaGuest`: a node's guest, as one of the FPGA machine's runs."""

from __future__ import annotations

import struct
import time
from collections import deque
from collections.abc import Callable, Sequence

import numpy as np

from demac_runtime.errors import FaultError, OutOfMemoryError, RunError, size_text
from demac_runtime.fpga.addresses import GLOBAL, HOST_SLOT
from demac_runtime.fpga.records import TASK, Op
from demac_runtime.fpga.registers import Register
from demac_runtime.image import Procedure
from demac_runtime.results import AcceleratorStats
from demac_runtime.trace import RECORD, Kind

from ..diagnosis import Waiting
from ..guests import Act, Bytes, Guest, Place, Region, Start, Taken, Write
from ..mail import Letter, Mailbag
from .blocks import FAR_SLOTS, GuestBlock, errand
from .device import FaultReport
from .loaded import LoadedImage

_COUNT = struct.Struct("<I")


class FpgaGuest(Guest):
    """The venue calls `look` after every slice of time, and `on_end` gives it the run's number back."""

    done, far_slots, far_stride, most_returned = HOST_SLOT, FAR_SLOTS, 1, 1

    def __init__(
        self, loaded: LoadedImage, place: Place, number: int, on_end: Callable[[FpgaGuest, bool], None]
    ) -> None:
        self.image, self.number, self._on_end = loaded.image, number, on_end
        self.failure: RunError | None = None
        self._loaded, self._device, self._block = loaded, loaded.device, GuestBlock.of(loaded.device.memory)
        self._held: set[int] = set()
        self._offset = self._take(self._block.size)
        self._block.write(self._device, self._offset, place)
        loaded.announce(number, self._offset, self._block.WRITTEN)
        self._device[Register.DONE] = 1 << number
        self._errands: deque[Sequence[Act]] = deque()
        self._errand: int | None = None
        self._bag = Mailbag()
        self._mail_read = self._mail_freed = self._printed_size = self._departed = 0
        self._spells: list[list[int]] = []
        self._task, self._appetite, self._has_ended = 0, 1, False

    def reserve(self, size: int, contents: Sequence[Write]) -> int:
        offset, block = self._take(size), bytearray(size)
        for (address, length, rows, stride), data in contents:
            for row in range(rows):
                at = address + row * stride
                block[at : at + length] = data[row * length : (row + 1) * length]
        self._device.write(offset, bytes(block))
        return GLOBAL + offset

    def release(self, address: int) -> None:
        self._held.remove(address - GLOBAL)
        self._loaded.blocks.give(address - GLOBAL)

    def deliver(self, acts: Sequence[Act], far_slots: int) -> None:
        self._task = next((act.procedure.task for act in acts if isinstance(act, Start)), self._task)
        self._errands.append(acts)
        if self.quiet:
            self._spells.append([time.monotonic_ns(), 0, self._task])
        self.quiet = False
        self._send_errand()

    def read(self, regions: Sequence[Region]) -> list[Bytes]:
        device = self._device
        if any(region.size * region.rows > device.memory for region in regions):
            raise FaultError(f"its sections hold more than the machine's {size_text(device.memory)}")
        device.settle()
        return [
            b"".join([device.read(address + row * stride, size) for row in range(rows)])
            for address, size, rows, stride in regions
        ]

    def take(self, procedures: Sequence[Procedure], most: int) -> Taken | None:
        found: list[tuple[Procedure, bytes, int]] = []

        def claim(task: int) -> bool:
            fields = TASK.unpack(task)
            procedure = self._loaded.started_by(fields["code"])
            if fields["run"] != self.number or procedure is None or procedure not in procedures:
                return False
            self._device.settle()
            frame = self._device.read(fields["pointer"], procedure.arguments_end)
            done = slice(procedure.done_offset, procedure.done_offset + 4)
            if _COUNT.unpack(frame[done])[0] == HOST_SLOT:  # it is all that is left of the guest
                return False
            if found and (procedure, frame[done]) != (found[0][0], found[0][1][done]):
                return False
            found.append((procedure, frame, fields["pointer"]))
            return True

        # The queues cannot be counted, so each batch that is filled doubles the next.
        while (
            not self.quiet
            and len(found) < min(most, self._appetite)
            and self._loaded.steal(claim, bool(found))
        ):
            pass
        self._appetite = 2 * len(found) if len(found) == self._appetite else 1
        for _, _, pointer in found:
            code = self._loaded.offsets["forget"]
            self._device.enqueue(Op.RESUME, TASK.pack(pointer=pointer, code=code, run=self.number))
        self._departed += len(found)
        return Taken(found[0][0], [item[1] for item in found], [item[2] for item in found]) if found else None

    def await_errand(self) -> None:
        """Notes that the cores have taken the last errand, and sends the next. It comes before `look`."""
        if self._errand is not None and self._device.word(GLOBAL + self._errand):
            self.release(GLOBAL + self._errand)
            self._errand = None
            try:
                self._send_errand()
            except RunError as error:
                self.failure = error

    def look(self, *, active: bool, mail: bool) -> bool:
        """Whether there is news. The machine has settled since it showed whether the run is `active`."""
        if not active and self._errand is None:
            self.quiet, self.returned = True, self._device[Register.DONE] >> self.number & 1
            self._spells[-1][1] = time.monotonic_ns()
        if mail or self.quiet:
            self._collect_mail()
        return bool(self.quiet or self.failure or self._bag.letters)

    def fault(self, report: FaultReport) -> None:
        self._device.settle()
        self.failure = self.failure or self._loaded.explain(
            report, self._block.printed_capacity, self._offset
        )

    def check(self) -> list[Letter]:
        if self.failure:
            raise self.failure
        self._collect_mail()
        return self._bag.empty()

    def running(self) -> list[int | None]:
        return self._loaded.running(self.number)

    def accelerated(self) -> list[int]:
        return self._loaded.accelerated(self.number)

    def waiting(self) -> list[Waiting]:
        return list(self._loaded.waiting(self.number))

    def printed(self) -> bytes:
        self._device.settle()
        text = self._block.printed(self._device, self._offset)
        start, self._printed_size = self._printed_size, len(text)
        return text[start:]

    def count(self) -> tuple[int, int, tuple[AcceleratorStats, ...]]:
        stats, departed, self._departed = self._loaded.counters.take(self.number, 0), self._departed, 0
        return stats.tps - departed, stats.codelets, stats.accelerators or ()

    def finish(self) -> None:
        self._end(clean=True)

    def cancel(self) -> None:
        self._end(clean=False)

    def free(self) -> None:
        """Gives back its memory, once it has no task left."""
        for offset in list(self._held):
            self.release(GLOBAL + offset)

    def records(self) -> np.ndarray:
        """The trace units need the machine to themselves, so this has one task for each spell of work."""
        ended = time.monotonic_ns()
        rows = [
            (at, 0, 0, task, 0, kind)
            for start, end, task in self._spells
            for at, kind in ((start, Kind.START), (end or ended, Kind.END))
        ]
        return np.array(rows, RECORD)

    def _end(self, *, clean: bool) -> None:
        if not self._has_ended:
            self._has_ended = True
            if self._spells and not self._spells[-1][1]:
                self._spells[-1][1] = time.monotonic_ns()
            self._on_end(self, clean)

    def _take(self, size: int) -> int:
        blocks = self._loaded.blocks
        if (offset := blocks.take(size)) is None:
            raise OutOfMemoryError(
                f"memory exhausted: what comes from other nodes needs {size_text(size)}, and "
                f"{size_text(blocks.free)} are available. {self._device.bridge.memory_advice}"
            )
        self._held.add(offset)
        return offset

    def _send_errand(self) -> None:
        if self._errand is not None or not self._errands:
            return
        acts = [act for batch in self._errands for act in batch]
        self._errands.clear()
        self._errand = self._take(len(errand(acts, self.image, self._offset, 0)))
        self._device.write(self._errand, errand(acts, self.image, self._offset, self._errand))
        self._loaded.scheduler.launch(self._loaded.offsets["run_errand"], self._errand, self.number)

    def _collect_mail(self) -> None:
        device, block = self._device, self._block
        written = _COUNT.unpack(device.view(self._offset + block.WRITTEN, 4))[0]
        if written == self._mail_read:
            return
        device.settle()
        while count := (written - self._mail_read) % (1 << 32):
            at = self._mail_read % block.ring
            piece = min(count, block.ring - at)
            self._bag.feed(device.view(self._offset + block.RING + at, piece))
            self._mail_read = (self._mail_read + piece) % (1 << 32)
        # Each write of the host's empties the cores' caches, so room is given back only when it is needed.
        if (self._mail_read - self._mail_freed) % (1 << 32) >= block.ring // 2:
            self._mail_freed = self._mail_read
            device.write(self._offset + block.READ, _COUNT.pack(self._mail_read))
