"""`ArrayImage`: an image on all the boards of an array."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator
from typing import Any

from demac_runtime.errors import DeadlockError, RunError
from demac_runtime.fpga.addresses import GLOBAL
from demac_runtime.fpga.array_registers import ArrayRegister
from demac_runtime.fpga.registers import Register
from demac_runtime.image import Image
from demac_runtime.trace import Trace

from ..diagnosis import Waiting, deadlock_of, groups_of, task_text
from ..fpga.device import FaultReport
from ..fpga.loaded import LoadedImage
from ..fpga.plan import Plan, whole_lines
from ..fpga.schedulers import Scheduler
from ..fpga.schedulers.hardware import HardwareScheduler
from ..guests import Place
from . import lending, tracing
from .counters import ArrayCounters
from .device import ArrayDevice
from .spreading import Copy, rounds

BOARD = struct.Struct("<Q8I")
SMALL_LOAN, _LARGEST_SLAB, _SLABS_SHARE = 128, 1 << 15, 256
_CLEARED_FIRST = 1024
"""More than an order has under way, so that a copy to just above its own source spreads these zeros."""


class ArrayScheduler(HardwareScheduler):
    """A plan's `table` has the lendable tasks, and then each core's slab for small loans."""

    device: ArrayDevice

    @property
    def slab(self) -> int:
        share = self.device.memory // _SLABS_SHARE // self.device.cores
        return min(_LARGEST_SLAB, share - share % SMALL_LOAN)

    def _wants(self, image: Image) -> dict[str, Any]:
        """Large loans are on the heap. A thief can do without them, and a placed invoke cannot."""
        table = whole_lines(lending.bitmap_size(image)) + self.slab * self.device.cores
        places = any(each.node and any(p.sections for p in each.parameters) for each in image.procedures)
        return {"table": table, "shares": (2, 5) if places else (6, 1)}

    def clean_up(self, plan: Plan) -> None:
        """The others' memory can be written only once they are enabled again."""
        super().clean_up(plan)
        device = self.device
        for other in device.others if device.wiring.is_sound and device.has_shared else ():
            device.litter[other.number] = range(plan.frames.start, other[Register.FRAMES_NEXT])


class _BoardImage(LoadedImage):
    """Another board's part, for counting and explaining. The array loads it."""

    def _load(self) -> None:
        self.scheduler.load(self.image, self.plan)
        self.device[Register.STACK_TOP] = self.plan.stack_top


class ArrayImage(LoadedImage):
    """Board 0 has every run's arguments, globals and text. The others are loaded only if work can reach them.

    They get the code and constants from their neighbours.
    `in_cluster` makes the array one node, so that `node(...)` does not mean a board.
    """

    device: ArrayDevice
    scheduler: ArrayScheduler

    def __init__(self, scheduler: Scheduler, image: Image, plan: Plan, *, in_cluster: bool = False) -> None:
        self._lendable = lending.lendable(image, in_cluster=in_cluster)
        self._in_cluster = in_cluster
        self._is_tagged = lending.is_placed(image) and not in_cluster
        self._others: list[LoadedImage] = []
        super().__init__(scheduler, image, plan)
        self.counters = ArrayCounters(self.device, self.parts, self.offsets["repeats"])
        self.clocks = tracing.Clocks(self.device)

    @property
    def parts(self) -> list[LoadedImage]:
        """One for each board that has the image."""
        return [self, *self._others]

    def announce(self, run: int, offset: int, size: int) -> None:
        head, post = self.device.view(offset, size + -size % 4).cast("I").tolist(), self.device.post
        for number in range(1, len(self.parts)):
            post.write(number, GLOBAL + offset, head)
            post.write(number, GLOBAL + self.offsets["runs"] + 4 * run, [GLOBAL + offset])
        self.counters.begin(run)  # which waits for those
        if self.device.trace_depth:
            self.clocks.compare()

    def running(self, run: int) -> list[int | None]:
        return [task for part in self.parts for task in LoadedImage.running(part, run)]

    def accelerated(self, run: int) -> list[int]:
        return [task for part in self.parts for task in LoadedImage.accelerated(part, run)]

    def waiting(self, run: int) -> Iterator[Waiting]:
        return (each for part in self.parts for each in LoadedImage.waiting(part, run))

    def deadlock(self, run: int) -> DeadlockError:
        parts = enumerate(LoadedImage.waiting(part, run) for part in self.parts)
        return deadlock_of(
            (group for n, each in parts for group in groups_of(self.image, each, str(n))), "board"
        )

    def explain(self, report: FaultReport, printed_capacity: int, offset: int) -> RunError:
        part = self.parts[report.board]
        part.device.settle()
        error = LoadedImage.explain(part, report, printed_capacity, offset)
        blamed = part.device.word(GLOBAL + self.offsets["board"] + BOARD.size + 4 * report.core)
        text = str(error)
        if blamed and report.task_code is not None and self.task_at(report.task_code) is None:
            subject = task_text(self.image, blamed - 1)
            text = text.replace("the runtime", subject).replace("the run needs", f"{subject} needs")
        return type(error)(f"on board {report.board}: {text}" if report.board else text)

    def abandon(self, runs: set[int]) -> None:
        for part in self.parts:
            LoadedImage.abandon(part, runs)

    def trace(self, target: str, is_wanted: Callable[[], bool]) -> Trace | None:
        return tracing.read(self.device, self.parts, self.clocks, target, is_wanted)

    def _load(self) -> None:
        device, plan = self.device, self.plan
        places = any(procedure.node for procedure in self.image.procedures) and self._is_tagged
        device.has_shared = bool(self._lendable or places)
        super()._load()
        if not device.has_shared:
            return
        self._others = [_BoardImage(HardwareScheduler(other), self.image, plan) for other in device.others]
        bitmap = lending.bitmap(self.image, self._lendable)
        device.write(plan.table.start, bitmap)
        device.join()
        self._clear_litter()
        writable, end = self.offsets["writable"], self.offsets["globals"]
        constants = bytes(self.start[:writable])
        start, device.known = writable if device.known == constants else 0, b""
        for copies in rounds(device.topology, start, end):
            device.copy(copies)
        device.known = constants
        for number, part in enumerate(self.parts):
            if number:
                for offset, data in (*self._about(number), (plan.table.start, bitmap)):
                    device.post.write(number, GLOBAL + offset, memoryview(data).cast("I").tolist())
            part.device[Register.WRITABLE] = writable
            device.post.set(number, ArrayRegister.LENDABLE.value.offset, GLOBAL + plan.table.start)
        device.open_up(steals=bool(self._lendable))

    def _patches(self) -> list[tuple[int, bytes]]:
        patches = [*super()._patches(), *self._about(0)]
        if self._is_tagged and "queues" in self.offsets:  # a unit would take any slot for its own board's
            patches.append((self.offsets["queues"], b"\xff" * len(self.units.table)))
        return patches

    def _about(self, number: int) -> list[tuple[int, bytes]]:
        """A board's `struct board` and `codir_tagging`."""
        boards, slab = self.device.boards, self.scheduler.slab
        place = Place(number + 1, number, boards, None, shares=self.device.has_shared)
        place = Place(0, 0, 0, None, shares=False) if self._in_cluster else place
        board = BOARD.pack(
            *place.words, number, boards, GLOBAL + self.plan.table.stop - slab * self.device.cores, slab
        )
        tagging = (lending.tag(number), lending.tag_mask(boards)) if self._is_tagged else (0, 0)
        return [(self.offsets["board"], board), (self.offsets["tagging"], struct.pack("<2I", *tagging))]

    def _clear_litter(self) -> None:
        device, copies = self.device, []
        for number, litter in device.litter.items():
            device.others[number - 1].write(litter.start, size=min(len(litter), _CLEARED_FIRST))
            copies.append(
                Copy(
                    number, litter.start, number, litter.start + _CLEARED_FIRST, len(litter) - _CLEARED_FIRST
                )
            )
        device.copy(copies)
        device.litter.clear()
