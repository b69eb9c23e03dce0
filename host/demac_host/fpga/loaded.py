"""`LoadedImage`: an image in the machine, from one reset to the next."""

from collections.abc import Callable, Collection, Iterator

from demac_runtime.errors import DeadlockError, FaultError, Location, OutOfMemoryError, RunError
from demac_runtime.fpga.addresses import GLOBAL
from demac_runtime.fpga.records import POOL_STOP, RUNS, Op
from demac_runtime.fpga.registers import Register
from demac_runtime.image import Image, Procedure
from demac_runtime.trace import Trace

from ..diagnosis import Waiting, deadlock_error
from ..spans import Spans
from . import inspection, tracing
from .blocks import machine_block
from .bridge import SharedBuffer
from .counters import Counters
from .device import FaultReport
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
        self._load()

    def _load(self) -> None:
        device, offsets = self.device, self.offsets
        self.start = start = bytearray(self.image.code[: offsets["globals"]].ljust(offsets["globals"], b"\0"))
        for offset, patch in self._patches():
            start[offset : offset + len(patch)] = patch
        device.load(bytes(start[: offsets["writable"]]))
        device.write(offsets["writable"], bytes(start[offsets["writable"] :]))
        self.reset_globals()
        for register, value in (
            (Register.WRITABLE, offsets["writable"]),
            (Register.STACK_TOP, self.plan.stack_top),
            (Register.DONE, (1 << RUNS) - 1),
        ):
            device[register] = value

    def _patches(self) -> list[tuple[int, bytes]]:
        """Sets the scheduler up, and gives what the firmware is told, by offset."""
        block = machine_block(self.device, self.plan) + self.scheduler.load(self.image, self.plan)
        table = [(self.offsets["queues"], self.units.table)] if "queues" in self.offsets else []
        return [(self.offsets["machine"], block), *table]

    def announce(self, run: int, offset: int, size: int) -> None:
        """A run is about to start, whose block lies at an offset and has a head of so many bytes."""

    def running(self, run: int) -> list[int | None]:
        """The tasks of a run that cores are running."""
        return [self.task_at(code) for code in self.scheduler.running(self.plan, run)]

    def accelerated(self, run: int) -> list[int]:
        return self.units.running(run)

    def waiting(self, run: int) -> Iterator[Waiting]:
        """What the instances of a run that has no task left wait for."""
        return inspection.waiting(self, inspection.live_frames(self, [run]))

    def deadlock(self, run: int) -> DeadlockError:
        return deadlock_error(self.image, self.waiting(run))

    def explain(self, report: FaultReport, printed_capacity: int, offset: int) -> RunError:
        return inspection.explain(self, report, printed_capacity, offset)

    def trace(self, target: str, is_wanted: Callable[[], bool]) -> Trace | None:
        """What the trace units have recorded, unless it is no longer wanted. That takes seconds."""
        return tracing.read(self, target, is_wanted)

    def abandon(self, runs: set[int]) -> None:
        self.abandoned.update(frame.address for frame in inspection.live_frames(self, runs))

    def reset_globals(self) -> None:
        start, end = self.offsets["globals"], self.offsets["end"]
        self.device.write(start, self.image.code[start:], end - start)

    def free_number(self, used: Collection[int]) -> int:
        """A number for a new run."""
        free = set(range(RUNS)).difference(used)
        if free <= self.untidy:
            self.abandon(self.untidy)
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


Loader = Callable[[Scheduler, Image, Plan], LoadedImage]
