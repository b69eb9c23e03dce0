"""`CpuMachine`: gives each run a child process, and shares out the workers among the runs."""

from __future__ import annotations

import threading
import weakref
from collections import deque
from collections.abc import Sequence

from demac_runtime.errors import RequestError, TargetError, ToolError
from demac_runtime.exports import Export
from demac_runtime.image import Architecture
from demac_runtime.results import Run
from demac_runtime.targets import CpuTarget

from ..guests import Venue
from ..job import Job
from ..machine import MAX_RUNS, Description, Machine
from .child import Surroundings
from .execution import Execution
from .pool import Pool
from .store import Stored
from .venue import CpuVenue


class CpuMachine(Machine):
    """Host threads. Creating one starts nothing, and an idle one has no thread in this process.

    A target with `emulate` needs an `emulator`: the command that runs the executable which follows it.
    """

    def __init__(
        self, target: CpuTarget, emulator: Sequence[str] = (), *, surroundings: Surroundings | None = None
    ) -> None:
        if target.emulate and not emulator:
            raise TargetError(f"`{target}` needs an emulator, which `demac.connect` provides")
        self.description = Description(
            str(target), Architecture.cpu(target.emulate), target.workers, target.memory, watch=target.watch
        )
        self._target = target
        self._pool = Pool(target, emulator, surroundings)
        self._close_pool = weakref.finalize(self, self._pool.close)
        self._lock = threading.Lock()
        self._waiting: deque[Job] = deque()
        self._executions: list[Execution] = []
        self._closed = False

    def export(self) -> Export | None:
        if self._target.watch:  # what ran elsewhere would not be seen
            return None
        exports = (execution.export() for execution in self._snapshot() if not execution.stalled)
        return next((export for export in exports if export), None)

    def venue(self) -> Venue:
        if self._target.watch == "check":
            raise TargetError("the checking mode follows one whole program, so it cannot be a cluster's node")
        return CpuVenue(self._target, self._pool)

    def give_back(self, export: Export) -> None:
        if execution := self._home(export):
            execution.settle(export, None)

    def reject(self, export: Export, error: Exception) -> None:
        if execution := self._home(export):
            execution.reject(export, error)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            waiting, self._waiting = self._waiting, deque()
            executions = list(self._executions)
        for job in (*waiting, *(execution.job for execution in executions)):
            job.future.cancel()
        self._close_pool()
        for execution in executions:
            execution.wait()

    def _store(self, data: memoryview) -> Stored:
        return self._pool.store.put(data)

    def _start(self, job: Job) -> None:
        self._queue(job)
        self._schedule()

    def _attend(self, job: Job) -> None:
        self._queue(job)
        if execution := self._schedule(job):
            execution.run()

    def _queue(self, job: Job) -> None:
        with self._lock:
            if self._closed:
                raise RequestError(f"the machine {self._target} is closed")
            self._waiting.append(job)

    def _deliver(self, export: Export, writes: list[tuple[int, bytes]], run: Run) -> None:
        if execution := self._home(export):
            execution.settle(export, (writes, run))

    def _snapshot(self) -> list[Execution]:
        with self._lock:
            return list(self._executions)

    def _home(self, export: Export) -> Execution | None:
        return next((execution for execution in self._snapshot() if execution.has(export)), None)

    def _schedule(self, own: Job | None = None) -> Execution | None:
        """Gives free places to waiting jobs, and every run that can use workers an equal share of them.

        Each new run gets a thread, except that of the caller's `own` job, which is returned.
        """
        refused, lent = [], None
        with self._lock:
            self._executions = [execution for execution in self._executions if not execution.over]
            active = [execution for execution in self._executions if not execution.stalled]
            admitted: list[Execution] = []
            while self._waiting and len(active) + len(admitted) < MAX_RUNS:
                job = self._waiting.popleft()
                if not job.future.cancelled():
                    admitted.append(Execution(job, self._target, self._pool, self._schedule))
            active += admitted
            for place, execution in enumerate(active):
                each, spare = divmod(
                    1 if self._target.watch == "check" else self._target.workers, len(active)
                )
                execution.share(max(1, each + (place < spare)))
            for execution in admitted:
                try:
                    if execution.job is own:
                        lent = execution
                    else:
                        threading.Thread(target=execution.run, name="demac-cpu-run", daemon=True).start()
                except RuntimeError as error:
                    refused.append((execution.job, ToolError(f"cannot start a thread for the run: {error}")))
                else:
                    self._executions.append(execution)
        for job, failure in refused:
            job.fail(failure)
        return lent
