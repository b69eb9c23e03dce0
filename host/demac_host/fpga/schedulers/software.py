"""The scheduler in the firmware, which the driver reaches through memory. codir_worker.h has its C side."""

import struct
from collections.abc import Iterable
from enum import IntEnum

from demac_runtime.fpga.addresses import CODE_BITS, GLOBAL, scratchpad
from demac_runtime.fpga.registers import Register
from demac_runtime.image import Image

from ..device import Device, FaultReport
from ..plan import Plan
from .base import Scheduler

WORKER_BYTES = 112
"""What a `codir_worker` may take, from the top of the stack."""
SETTINGS = struct.Struct("<9I")
PROCEDURE = struct.Struct("<3I")

FLAGGED, SHARED, BUSY, COUNT_OFFSET = 1 << 31, 1 << 30, 1 << 29, 1 << 28
"""The parts of a slot's state."""


class Worker(IntEnum):
    """The offsets of the members of a `codir_worker` that the driver reads."""

    RUNNING = 16
    FRESH = 20
    FRESH_GLOBAL = 24


class SoftwareScheduler(Scheduler):
    """The cores boot into the one run that they are given, and only a reset stops it.

    If core 0 is `dedicated`, it schedules for the others, and runs no task itself.
    """

    most_runs, can_export, member_bytes = 1, False, 20

    def __init__(self, device: Device, *, dedicated: bool) -> None:
        super().__init__(device)
        self._dedicated = dedicated

    def plan(self, image: Image, first_run: int) -> Plan:
        table = PROCEDURE.size * len(image.procedures)
        return Plan.make(self.device, image, first_run, table=table, reserved=WORKER_BYTES)

    def load(self, image: Image, plan: Plan) -> bytes:
        rows = sorted((image.tasks[p.task], p.done_offset, p.arguments_end) for p in image.procedures)
        self.device.write(plan.table.start, b"".join(PROCEDURE.pack(*row) for row in rows))
        return SETTINGS.pack(
            GLOBAL + plan.blocks.start,  # where the first run's block goes
            self._dedicated,
            plan.cell,
            plan.cells.start - plan.stack_top,
            plan.cells.stop - plan.stack_top,
            plan.frames.start,
            plan.frames.stop,
            len(rows),
            GLOBAL + plan.table.start,
        )

    def launch(self, code: int, block: int, run: int) -> None:
        self.device[Register.ENABLE] = 1

    def running(self, plan: Plan, run: int) -> list[int]:
        return [code for core in range(self.device.cores) if (code := self._code(plan, core))]

    def blame(self, plan: Plan, report: FaultReport) -> int | None:
        return self._code(plan, report.core)

    def used_cells(self, plan: Plan, core: int) -> Iterable[int]:
        return range(plan.cells.start, self._read(plan, core, Worker.FRESH) - scratchpad(core), plan.cell)

    def used_frames(self, plan: Plan) -> int:
        return self._read(plan, 0, Worker.FRESH_GLOBAL) - plan.frames.start

    def missing(self, state: int) -> int:
        if state & BUSY:
            return 0
        return max(0, state % BUSY - COUNT_OFFSET) if state & (FLAGGED | SHARED) else state

    def clean_up(self, plan: Plan) -> None:
        """The firmware clears each frame's header when it first gives it out."""

    def _code(self, plan: Plan, core: int) -> int:
        """That of a core's task, or 0 if it has none. The low bit is a flag."""
        return self._read(plan, core, Worker.RUNNING) % (1 << CODE_BITS) & ~1

    def _read(self, plan: Plan, core: int, member: Worker) -> int:
        return self.device.word(scratchpad(core) + plan.stack_top + member)
