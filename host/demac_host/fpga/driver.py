"""`Driver`: admits jobs to a device and sees them through. It is used from one thread."""

from collections import deque
from collections.abc import Callable
from copy import copy

from demac_runtime.errors import ArgumentError, LinkError, OutOfMemoryError
from demac_runtime.exports import Export
from demac_runtime.fpga.records import TASK
from demac_runtime.fpga.registers import Register
from demac_runtime.image import Image

from ..job import Job
from .blocks import RunBlock
from .device import Unwanted
from .loaded import LoadedImage, Loader
from .runs import FpgaRun, TraceReader
from .schedulers import Scheduler
from .store import Store


class Driver:
    """Runs of one image share the machine, if its scheduler can. Another image waits until they have ended.

    So does a run that needs the globals while another has them, or that finds no room for its arrays,
    or that is the first to use one that was put. On a machine with trace units, runs take turns.
    """

    def __init__(
        self, scheduler: Scheduler, load: Loader, *, target: str, is_open: Callable[[], bool]
    ) -> None:
        self.device, self._scheduler, self._target = scheduler.device, scheduler, target
        self._load, self._is_open = load, is_open
        self.waiting: deque[Job] = deque()
        self.runs: dict[int, FpgaRun] = {}
        self._loaded: LoadedImage | None = None
        self._traces = TraceReader(target, is_open)
        self.store = Store(self.device)

    @property
    def build_id(self) -> str:
        return f"{self.device.build_id:08x}"

    def admit(self) -> None:
        """Launches waiting jobs, in order, while there is room."""
        while self.waiting:
            job = self.waiting[0]
            try:
                if not job.future.done() and not self._launch(job):
                    return
            except (OutOfMemoryError, ArgumentError) as error:
                job.fail(error)
            self.waiting.popleft()

    def poll(self) -> None:
        """Deals with faults, with runs that have ended, and with timeouts."""
        device = self.device
        # Read first: a run that ends because it was killed must not pass for one that is over.
        active = device[Register.ACTIVE]
        faults = device.take_faults()
        breakdown = self._loaded.breakdown(faults) if self._loaded else None
        # After a failed bus or pool, the faults are mere consequences.
        for report in faults if not breakdown or any(report.shielded for report in faults) else ():
            if report.run in self.runs:
                self.runs[report.run].fault(report)
        if breakdown:
            for run in self.runs.values():
                run.fail(copy(breakdown))
            self._stop(unclean=True)

        for run in list(self.runs.values()):
            if active >> run.number & 1:
                run.watch()
                continue
            if not run.failed:
                run.conclude(self._target, self.build_id)
            if any(not other.failed for other in self.runs.values() if other is not run):
                run.release()
                del self.runs[run.number]
                self._watch()
            else:
                self._stop(unclean=run.failed)
                break
        if self.runs and all(run.failed for run in self.runs.values()):
            self._stop(unclean=True)

    def only_waits_for_exports(self) -> bool:
        return all(run.exports for run in self.runs.values()) and not self.device[Register.WORKING]

    def export(self) -> Export | None:
        if self._loaded is None or not (self._scheduler.can_export and _can_export(self._loaded.image)):
            return None
        if self.device.trace_depth:  # what ran elsewhere would not be seen
            return None
        found: list[Export | None] = []

        def claim(task: int) -> bool:
            found.append(self.runs[TASK.unpack(task)["run"]].export(task))
            return found[-1] is not None

        return found[-1] if self._loaded.steal(claim) else None

    def exporter(self, export: Export) -> FpgaRun | None:
        """The run that is waiting for an export, if any still is."""
        return next((run for run in self.runs.values() if export in run.exports), None)

    def jobs(self) -> list[Job]:
        return [*(run.job for run in self.runs.values()), *self.waiting]

    def abandon(self) -> None:
        """Forgets a device that no longer works. Every job counts as waiting again."""
        self.waiting, self.runs, self._loaded = deque(self.jobs()), {}, None

    def sever(self, error: LinkError) -> None:
        """Fails every job, now that a link is down. The next one finds out whether it still is."""
        self.device.stop()
        for run in self.runs.values():
            run.sever(error)
        for job in self.waiting:
            job.fail(copy(error))
        self.waiting.clear()
        self._stop(unclean=True)

    def _launch(self, job: Job) -> bool:
        scheduler, call = self._scheduler, job.call
        block = RunBlock.of(call, self.device.memory, self.device.boards)
        arrays = [buffer.storage for buffer in call.buffers if buffer.storage]
        if self._loaded and any(stored.offset is None for stored in arrays):
            return False
        if self._loaded is None:
            self.store.place(arrays)
            plan = scheduler.plan(call.image, block.size)
            try:
                with self.device.only_while(lambda: not job.future.cancelled() and self._is_open()):
                    self._loaded = self._load(scheduler, call.image, plan)
                    if job.future.cancelled() or not self._is_open():  # a write may have been cut short
                        raise Unwanted
            except Unwanted:
                job.future.cancel()
                self._stop(unclean=False)
                return True
        loaded = self._loaded
        globals_are_taken = any(run.job.call.procedure.uses_globals for run in self.runs.values())
        if (
            loaded.image.digest != call.image.digest
            or len(self.runs) == (1 if self.device.trace_depth else scheduler.most_runs)
            or (call.procedure.uses_globals and globals_are_taken)
            or (offset := loaded.blocks.take(block.size)) is None
        ):
            return False
        if call.procedure.uses_globals and self.runs:
            loaded.reset_globals()

        number = loaded.free_number(self.runs)
        self.runs[number] = FpgaRun(job, loaded, block, offset, number=number, traces=self._traces)
        self._watch()
        return True

    def _watch(self) -> None:
        self.device[Register.WATCH] = sum(1 << number for number in self.runs)

    def _stop(self, *, unclean: bool) -> None:
        loaded, self._loaded = self._loaded, None
        self.runs.clear()
        self.device.stop()
        if loaded and (unclean or loaded.untidy or loaded.abandoned):
            self._scheduler.clean_up(loaded.plan)


def _can_export(image: Image) -> bool:
    return any(image.procedure(name).movable for procedure in image.procedures for name in procedure.invokes)
