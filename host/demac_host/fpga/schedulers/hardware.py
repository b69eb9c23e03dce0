"""The scheduler in the RTL, which the driver reaches through registers."""

from collections.abc import Iterable
from typing import Any

from demac_runtime.fpga.addresses import GLOBAL
from demac_runtime.fpga.records import ON_CHIP_CELLS, RUNS, SLOT_STATE, TASK, Op
from demac_runtime.fpga.registers import CELLS, STATE, CoreRegister, Register
from demac_runtime.image import Image

from ..device import FaultReport
from ..plan import Plan
from .base import Scheduler

_COUNT_SPAN = 1 << SLOT_STATE.widths["count"]


class HardwareScheduler(Scheduler):
    most_runs, can_export, member_bytes = RUNS, True, 16
    _turn = 0

    def plan(self, image: Image, first_run: int) -> Plan:
        codelets = [[codelet.indexed for codelet in procedure.codelets] for procedure in image.procedures]

        def pool(frames: int, heap: int) -> int:
            """Room for all the tasks that can be queued at once. Each has a frame or a slot to itself."""
            members = heap // self.member_bytes if any(any(each) for each in codelets) else 0
            return 8 * (frames * max(1, *(each.count(False) for each in codelets)) + members + 2 * RUNS)

        return Plan.make(
            self.device, image, first_run, pool=pool, most_cells=ON_CHIP_CELLS, **self._wants(image)
        )

    def _wants(self, image: Image) -> dict[str, Any]:
        """Further options of `Plan.make`."""
        return {}

    def load(self, image: Image, plan: Plan) -> bytes:
        self._turn = 0
        for register, value in (
            (Register.CELL, plan.cell),
            (Register.CELLS_START, plan.cells.start if plan.cells else 0),
            (Register.POOL_START, plan.pool.start),
            (Register.POOL_END, plan.pool.stop),
            (Register.FRAMES_NEXT, plan.frames.start),
            (Register.FRAMES_END, plan.frames.stop - len(plan.frames) % plan.cell),
        ):
            self.device[register] = value
        return b""

    def launch(self, code: int, block: int, run: int) -> None:
        device = self.device
        device[Register.ENABLE] = 1
        # An idle core if there is one, since a busy one may be inside a long codelet.
        working = device[Register.WORKING]
        cores = [(self._turn + step) % device.cores for step in range(device.cores)]
        core = min(cores, key=lambda core: working >> core & 1)
        self._turn += 1
        device.enqueue(Op.LAUNCH, TASK.pack(pointer=GLOBAL + block | core, code=code, run=run))

    def running(self, plan: Plan, run: int) -> list[int]:
        device = self.device
        states = (STATE.unpack(device.of_core(core, CoreRegister.STATE)) for core in range(device.cores))
        busy = [core for core, state in enumerate(states) if state["running"] and state["run"] == run]
        return [device.of_core(core, CoreRegister.TASK_CODE) for core in busy]

    def blame(self, plan: Plan, report: FaultReport) -> int | None:
        return report.task_code

    def used_cells(self, plan: Plan, core: int) -> Iterable[int]:
        cells = CELLS.unpack(self.device.of_core(core, CoreRegister.CELLS))
        unused = 16 * cells["next"] if cells["has_next"] else None
        return (offset for offset in plan.cells if offset < 16 * cells["end"] and offset != unused)

    def used_frames(self, plan: Plan) -> int:
        return self.device[Register.FRAMES_NEXT] - plan.frames.start

    def missing(self, state: int) -> int:
        fields = SLOT_STATE.unpack(state)
        return 0 if fields["busy"] or fields["count"] >= _COUNT_SPAN // 2 else fields["count"]

    def clean_up(self, plan: Plan) -> None:
        self.device.write(plan.frames.start, size=self.used_frames(plan))
