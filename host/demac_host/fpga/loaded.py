"""`LoadedImage`: an image in the machine, from one reset to the next."""

from collections.abc import Callable, Collection

from demac_runtime.errors import FaultError, Location, OutOfMemoryError, RunError
from demac_runtime.fpga.addresses import GLOBAL
from demac_runtime.fpga.records import POOL_STOP, RUNS, Op
from demac_runtime.fpga.registers import Register
from demac_runtime.image import Image, Procedure

from ..spans import Spans
from .blocks import machine_block
from .bridge import SharedBuffer
from .counters import Counters
from .device import FaultReport
from .inspection import live_frames
from .plan import Plan
from .schedulers import Scheduler
from .units import Units

# How many tasks that cannot leave a thief looks behind, in each queue.
_LOOK_BEHIND = 8


class LoadedImage:
    """Loads an image into a stopped machine. The first launch enables it.

    The driver stops the machine whenever its last run ends. That takes back the frames and the heap that
    failed runs leave behind. Until then no later run may be blamed for those frames, so a failed run's
    number is `untidy`, and not used again until its frames are listed as `abandoned`.
    """

    def __init__(self, scheduler: Scheduler, image: Image, plan: Plan) -> None:
        self.scheduler, self.image, self.plan = scheduler, image, plan
        self.device = device = scheduler.device
        device.fit(image)
        self.blocks = Spans(plan.blocks, SharedBuffer.LINE)
        self.untidy: set[int] = set()
        self.abandoned: set[int] = set()
        self._turn = self._victim = 0
        self.offsets = {name.removeprefix("codir_"): address - GLOBAL for name, address in image.symbols}
        self._tasks = {address - GLOBAL: index for index, address in enumerate(image.tasks)}
        self._takers = {
            address - GLOBAL: image.procedure(accelerator.name).task
            for address, accelerator in zip(image.takers, image.accelerators, strict=False)
        }
        self.units = Units(device, image, self.offsets.get("overlaps"))
        self.counters = Counters(device, self.units)

        start = bytearray(image.code[: self.offsets["globals"]].ljust(self.offsets["globals"], b"\0"))
        block = machine_block(device, plan) + scheduler.load(image, plan)
        start[self.offsets["machine"] : self.offsets["machine"] + len(block)] = block
        if (table := self.offsets.get("queues")) is not None:
            start[table : table + len(self.units.table)] = self.units.table
        device.load(bytes(start[: self.offsets["writable"]]))
        device.write(self.offsets["writable"], bytes(start[self.offsets["writable"] :]))
        self.reset_globals()
        for register, value in (
            (Register.WRITABLE, self.offsets["writable"]),
            (Register.STACK_TOP, plan.stack_top),
            (Register.DONE, (1 << RUNS) - 1),
        ):
            device[register] = value

    def reset_globals(self) -> None:
        start, end = self.offsets["globals"], self.offsets["end"]
        self.device.write(start, self.image.code[start:], end - start)

    def free_number(self, used: Collection[int]) -> int:
        """A number for a new run."""
        free = set(range(RUNS)).difference(used)
        if free <= self.untidy:
            self.abandoned.update(frame.address for frame in live_frames(self, self.untidy))
            self.untidy.clear()
        return min(free - self.untidy)

    def forget(self, number: int) -> None:
        """Frees the number of a killed run that has no task left."""
        self.untidy.add(number)
        self.counters.take(number, 0)
        self.device.set_killed(number, False)

    def breakdown(self, faults: list[FaultReport]) -> RunError | None:
        """What has put an end to every run, if anything has."""
        status = self.device.status()
        if status["bus_error"]:  # the likely cause of any fault
            return FaultError("global memory answered with a bus error")
        if status["pool_overflow"]:
            return OutOfMemoryError(
                f"memory exhausted: more tasks are queued than the {len(self.plan.pool) // 8} places "
                f"available. {self.device.bridge.memory_advice}"
            )
        if any(report.shielded for report in faults):
            return FaultError("another run on this machine failed while it held a lock of the C library")
        return None

    def steal(self, claim: Callable[[int], bool], again: bool = False) -> bool:
        """Steals old tasks until one is claimed, and resumes the others. `again` keeps to one queue."""
        device, found = self.device, False
        offering = device[Register.OFFERING]
        self._turn += not again
        cores = (POOL_STOP, *((self._turn + step) % device.cores for step in range(device.cores)))
        for core in (self._victim,) if again else cores:
            unclaimed: list[int] = []
            while offering >> core & 1 and not found and len(unclaimed) < (1 if again else _LOOK_BEHIND):
                task = device.request(Op.STEAL, core)
                if task is None:
                    break
                found, self._victim = claim(task), core
                unclaimed += [] if found else [task]
            for task in unclaimed:
                device.enqueue(Op.RESUME, task)
        return found

    def task_at(self, code: int) -> int | None:
        """The index of the task whose code is at an offset, unless it is the firmware's.

        The task that takes a call back from an accelerator counts as its procedure's start.
        """
        return self._tasks.get(code, self._takers.get(code))

    def started_by(self, code: int) -> Procedure | None:
        """The procedure whose start task is at an offset."""
        task = self._tasks.get(code)
        return next((procedure for procedure in self.image.procedures if procedure.task == task), None)

    def line_at(self, code: int) -> Location | None:
        return self.image.line_at(GLOBAL + code)
