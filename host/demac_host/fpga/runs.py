"""`FpgaRun`: one run on the FPGA machine, from its launch until the machine has no task of it."""

import time
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass

from demac_runtime.errors import Error, LinkError, OutOfMemoryError, RunError, size_text
from demac_runtime.exports import Export, pack
from demac_runtime.fpga import addresses
from demac_runtime.fpga.addresses import GLOBAL, HOST_SLOT
from demac_runtime.fpga.records import TASK, Op
from demac_runtime.fpga.registers import Register
from demac_runtime.results import Run
from demac_runtime.trace import Trace

from ..diagnosis import timeout_error
from ..job import Job
from .blocks import RUN, RunBlock, delivery
from .device import FaultReport
from .loaded import LoadedImage

# Far sooner than a core's 32-bit counters can wrap.
RECOUNT_SECONDS = 5


@dataclass(frozen=True)
class TraceReader:
    """Reading takes seconds in the simulator, so it gives up if the machine no longer `is_open`."""

    target: str
    is_open: Callable[[], bool]

    def read(self, loaded: LoadedImage, job: Job, run: int) -> Trace | None:
        """The trace of a machine's one run, if it has trace units. The run is killed, and over for good."""
        if not loaded.device.trace_depth:
            return None
        loaded.device.set_killed(run, True)  # which ends the recording
        trace = loaded.trace(self.target, lambda: not job.future.cancelled() and self.is_open())
        if trace is None:
            job.future.cancel()
        return trace


class FpgaRun:
    """A launched job. Once it has `failed` or been cancelled, it stays only until its tasks have drained."""

    def __init__(
        self, job: Job, loaded: LoadedImage, block: RunBlock, offset: int, *, number: int, traces: TraceReader
    ) -> None:
        self.job, self.number, self.failed = job, number, False
        self.exports: dict[Export, tuple[int, int]] = {}  # the stolen task, and its `done`
        self._loaded, self._device, self._block, self._offset = loaded, loaded.device, block, offset
        self._read_trace = lambda: traces.read(loaded, job, number)
        self._deliveries: list[int] = []
        self._counted_at = time.monotonic()

        with self._device.only_while(self._is_wanted):
            block.write(self._device, offset)
        loaded.announce(number, offset, RUN.size)
        self._device[Register.DONE] = 1 << number
        self._device.status()  # a bridge may hold writes back until a read, and loading is not timed
        job.begin()
        self._started_at = time.perf_counter()
        if self._is_wanted():
            loaded.scheduler.launch(loaded.offsets["launch"], offset, number)
        else:
            self.failed = True

    def watch(self) -> None:
        """Keeps an eye on a run that is still active."""
        if self.failed:
            return
        if self.job.future.cancelled():
            self.fail(None)
        elif time.monotonic() >= self.job.deadline and self.job.timeout:
            loaded = self._loaded
            running, accelerated = loaded.running(self.number), loaded.accelerated(self.number)
            self.fail(timeout_error(loaded.image, self.job.timeout, running, len(self.exports), accelerated))
        elif time.monotonic() >= self._counted_at + RECOUNT_SECONDS:
            self._loaded.counters.update(self.number)
            self._counted_at = time.monotonic()

    def fault(self, report: FaultReport) -> None:
        if not self.failed:
            self._device.settle()
            self.fail(self._loaded.explain(report, self._block.printed_capacity, self._offset))

    def fail(self, error: Exception | None) -> None:
        """Kills the run's tasks, and gives its future the error, if there is one."""
        if self.failed:
            return
        self.failed = True
        self._device.set_killed(self.number, True)
        for export in list(self.exports):
            self.give_back(export)
        if error is not None:
            self._device.settle()
            if isinstance(error, RunError):
                error.trace = self._read_trace()
            self.job.fail(error, self._block.printed(self._device, self._offset))

    def sever(self, error: LinkError) -> None:
        """Fails the run without a word to any board but the first."""
        self.job.fail(copy(error), self._block.printed(self._device, self._offset))

    def conclude(self, target: str, build_id: str | None) -> None:
        """Gives the future its result, now that the run has no task left."""
        seconds = time.perf_counter() - self._started_at
        device = self._device
        device.settle()
        if not device[Register.DONE] >> self.number & 1:
            self.fail(self._loaded.deadlock(self.number))
            return
        stats = self._loaded.counters.take(self.number, seconds)
        with device.only_while(self._is_wanted):
            outputs = self._block.outputs(device, self._offset)
            printed = self._block.printed(device, self._offset)
        self.job.finish(outputs, printed, stats, target, build_id, self._read_trace())

    def release(self) -> None:
        """Gives up the run's number and memory, on a machine that goes on with other runs."""
        if self.failed:
            self._device.settle()
            self._loaded.forget(self.number)
        for offset in (self._offset, *self._deliveries):
            self._loaded.blocks.give(offset)

    def export(self, task: int) -> Export | None:
        """Packs a task that the host has stolen, if it is the start of a movable invoke."""
        fields = TASK.unpack(task)
        procedure = self._loaded.started_by(fields["code"])
        if self.failed or procedure is None or not procedure.movable:
            return None
        self._device.settle()
        try:
            frame = self._device.read(fields["pointer"], procedure.arguments_end)
            done = int.from_bytes(frame[procedure.done_offset : procedure.done_offset + 4], "little")
            if done == HOST_SLOT:
                return None  # it is all that is left of the run
            export = pack(self._loaded.image, procedure, frame, self._device.read)
        except (Error, MemoryError):
            return None  # its sections make no sense, so let it fail, or not, at home
        self.exports[export] = task, done
        return export

    def give_back(self, export: Export) -> None:
        self._device.enqueue(Op.RESUME, self.exports.pop(export)[0])

    def deliver(self, export: Export, writes: list[tuple[int, bytes]], run: Run) -> None:
        """Resumes an exported task as one that stores its results and signals its `done`."""
        device, blocks = self._device, self._loaded.blocks
        for offset in [offset for offset in self._deliveries if device.word(GLOBAL + offset)]:
            self._deliveries.remove(offset)
            blocks.give(offset)
        task, done = self.exports[export]
        frame = TASK.unpack(task)["pointer"]
        size = len(delivery(writes, frame, done, 0))
        place = blocks.take(size)
        if place is None:
            self.fail(
                OutOfMemoryError(
                    f"memory exhausted: the results of `{export.procedure.name}` need {size_text(size)}, and "
                    f"{size_text(blocks.free)} are available. {device.bridge.memory_advice}"
                )
            )
            return
        del self.exports[export]
        self._deliveries.append(place)
        self.job.absorb(run)
        device.write(place, delivery(writes, frame, done, place))
        pointer = GLOBAL + place | addresses.owner(frame)
        device.enqueue(
            Op.RESUME, TASK.pack(pointer=pointer, code=self._loaded.offsets["deliver"], run=self.number)
        )

    def _is_wanted(self) -> bool:
        return not self.job.future.cancelled()
