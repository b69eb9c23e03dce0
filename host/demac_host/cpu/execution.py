"""`Execution`: one job in one child process, watched by its caller or a thread of its own."""

from __future__ import annotations

import threading
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from demac_runtime.errors import (
    ArgumentError,
    DeadlockError,
    Error,
    FaultError,
    OutOfMemoryError,
    RunError,
    ToolError,
)
from demac_runtime.exports import Export, pack
from demac_runtime.faults import Fault
from demac_runtime.image import TALLIES
from demac_runtime.results import KernelStats, Run, Stats
from demac_runtime.targets import CpuTarget
from demac_runtime.trace import RECORD, Kind, Trace

from ..diagnosis import deadlock_error, fault_error, task_text, timeout_error
from ..job import Job
from . import failures, findings
from .arena import Arena
from .child import BadAddress, Child, ChildLost, Event
from .pool import Pool
from .protocol import EventKind, Request

_WATCH_SECONDS = 0.02
"""How often a run's memory is checked. A program can fill some tens of megabytes in this time."""

_BRIEF_SECONDS = 100e-6
"""A run that is over by then is not worth sleeping for."""


@dataclass(frozen=True)
class _Success:
    outputs: dict[str, Any]
    stats: Stats
    trace: Trace | None = None


class Execution:
    """`on_change` is called, with no lock held, when `stalled` or `over` has changed."""

    def __init__(self, job: Job, target: CpuTarget, pool: Pool, on_change: Callable[[], object]) -> None:
        self.job = job
        self.stalled = False
        """Nothing is left of the run but its exports, so it needs no worker."""
        self.over = False
        """The child is gone or back in the pool."""
        self._thread = 0
        self._unfinished = threading.Lock()
        self._unfinished.acquire()
        self._image = job.call.image
        self._target, self._pool, self._on_change = target, pool, on_change
        # A conversation with the child may be long, so what must never wait for one has a lock of its own.
        self._talking = threading.Lock()
        self._exports: dict[Export, int] = {}
        self._control = threading.Lock()
        self._child: Child | None = None
        self._running = False
        self._workers = 1
        self._rejection: Exception | None = None
        # A future that outlives its run should not keep the run's arguments.
        weak_self = weakref.ref(self)
        job.on_cancel(lambda: execution.kill() if (execution := weak_self()) else None)

    def run(self) -> None:
        """Sees the job to its end. No signal's handler may raise meanwhile."""
        self._thread = threading.get_ident()
        try:
            self._run()
        finally:
            self._unfinished.release()

    def wait(self) -> None:
        """Until `run` has returned, unless this is its own thread, as in a future's callback."""
        if self._thread != threading.get_ident():
            with self._unfinished:
                pass

    def share(self, workers: int) -> None:
        with self._control, suppress(ChildLost):
            changed, self._workers = workers != self._workers, workers
            if changed and self._running and self._child:
                self._child.share(workers)

    def kill(self) -> None:
        with self._control:
            if self._child:
                self._child.kill()

    def export(self) -> Export | None:
        with self._talking, suppress(ChildLost):
            child = self._child
            taken = child.export() if child and self._running else None
            if child and taken:
                return self._pack(child, *taken)
        return None

    def settle(self, export: Export, results: tuple[list[tuple[int, bytes]], Run] | None) -> None:
        """Completes an export with its writes and its run, or else queues it again."""
        with self._talking, suppress(ChildLost):
            frame = self._exports.pop(export, None)
            if frame is None or not self._child:
                return
            self.stalled = False
            if results:
                writes, run = results
                self.job.absorb(run)
                self._child.accept(frame, export.procedure, writes)
            else:
                self._child.give_back(frame)
        self._on_change()

    def reject(self, export: Export, error: Exception) -> None:
        with self._talking:
            if self._exports.pop(export, None) is not None and self._child:
                self._abort(self._child, error)

    def has(self, export: Export) -> bool:
        return export in self._exports

    def _abort(self, child: Child, error: Exception) -> None:
        self._rejection = self._rejection or error
        with suppress(ChildLost):
            child.status(in_a_hurry=True)  # for what it has printed
        child.kill()

    def _pack(self, child: Child, frame: int, task: int) -> Export | None:
        procedure, _ = self._image.task(task)
        try:
            export = pack(self._image, procedure, child.read(frame, procedure.arguments_end), child.read)
        except BadAddress as error:
            note = "a section that it declares is not in the program's memory"
            self._abort(child, fault_error(self._image, Fault.BAD_ADDRESS, error.args[0], task, note=note))
        except (Error, MemoryError, ValueError) as error:
            if self.job.elsewhere and isinstance(error, ArgumentError):
                child.give_back(frame)  # a loop that never starts can have a section of negative length
                return None
            self._abort(child, FaultError(f"{task_text(self._image, task)} cannot be exported: {error}"))
        except BaseException:
            with suppress(ChildLost):
                child.give_back(frame)
            raise
        else:
            self._exports[export] = frame
            return export
        return None

    def _run(self) -> None:
        try:
            outcome, printed = self._use_child()
        except Exception as error:  # whatever it is, the future must hear of it
            outcome, printed = error, b""
        self.over = True
        self._on_change()
        if isinstance(outcome, _Success):
            self.job.finish(outcome.outputs, printed, outcome.stats, str(self._target), trace=outcome.trace)
        else:
            if self._target.watch == "check" and isinstance(outcome, FaultError | DeadlockError):
                outcome.args = (f"{outcome}\n  The target {self._target} replays this schedule",)
            self.job.fail(outcome, printed)

    def _use_child(self) -> tuple[_Success | Exception, bytes]:
        try:
            child = self._pool.take(self._image, reads_input=self._is_main)
        except OSError as error:
            raise ToolError(f"cannot start the program's process: {error}") from None
        outcome: _Success | Exception
        try:
            outcome = self._execute(child)
        except (MemoryError, OSError) as error:
            outcome = OutOfMemoryError(f"the system has no room for the run's arguments: {error}")
        except Exception as error:
            outcome = error
        return self._release(child, outcome)

    def _execute(self, child: Child) -> _Success:
        with self._control:
            self._child = child
        self._check_cancelled()
        arena = Arena.fill(self.job.call, child)
        with self._control:
            self.job.begin()
            if self.job.elsewhere:
                child.tell(Request.OFFLOAD)
            child.start(self.job.call.procedure, arena.frame(), self._workers)
            self._running = True
        begun, event = time.perf_counter(), self._watch(child)
        ended, outputs = time.perf_counter(), arena.outputs()
        if event.kind is EventKind.FAULT:
            _, status, _, tps, codelets = event.words
            seconds, outputs["return"] = ended - begun, status
        else:
            tps, codelets, nanoseconds, *_ = event.words
            seconds = nanoseconds / 1e9
        kernels = self._kernels(outputs.pop(TALLIES)) if TALLIES in outputs else None
        return _Success(outputs, Stats(tps, codelets, seconds, kernels=kernels))

    def _kernels(self, tallies: np.ndarray) -> tuple[KernelStats, ...]:
        """The glue numbers them in the order in which it invokes them."""
        rows = zip(
            self.job.call.procedure.invokes, tallies[::2].tolist(), tallies[1::2].tolist(), strict=False
        )
        return tuple(KernelStats(name, calls, nanoseconds / 1e9) for name, calls, nanoseconds in rows)

    def _send_away(self, child: Child) -> None:
        """Host code has invoked a kernel and given up its worker, which it now gets back."""
        assert self.job.elsewhere
        export = self.export()
        with self._talking:
            child.status()  # what the kernel prints follows what the host has printed
        child.share(1)  # host code that has only started the kernel goes on meanwhile
        if export:
            run = self.job.elsewhere.run(self.job, export)
            if run and run.printed:
                child.printed.write(run.printed.encode(), child.printed.size())
            try:
                self.settle(export, (export.writes(run.outputs), replace(run, printed="")) if run else None)
            except ArgumentError as error:
                raise FaultError(
                    f"the results of `{export.procedure.name}` cannot come back: {error}"
                ) from None
        self._check_cancelled()
        self._check_limits(child)

    def _traced(self, child: Child, outcome: _Success | Exception, ended: int) -> _Success | Exception:
        """The outcome, with the trace that a process has left. Its running tasks `ended` at that time."""
        kept = np.frombuffer(child.records.read(child.records.size()), RECORD)
        records = np.append(kept, np.array([(ended, 0, 0, 0, 0, Kind.TICK)], RECORD))
        trace = Trace.of(self._image, records, target=str(self._target), cores=self._target.workers)
        if isinstance(outcome, RunError):
            outcome.trace = trace
        return replace(outcome, trace=trace) if isinstance(outcome, _Success) else outcome

    def _watch(self, child: Child) -> Event:
        """Returns the event of a finished run, or raises the run's error."""
        child.linger(_BRIEF_SECONDS)
        while True:
            left = self.job.deadline - time.monotonic()
            event = child.next_event(max(0, min(left, _WATCH_SECONDS)))
            if event is None or event.kind is EventKind.STALLED:
                self._check_cancelled()  # Ctrl-C can break into `cancel` before it has killed the child
                self._check_limits(child)
                if event and not self.job.elsewhere:
                    self._check_stalled(child)
            elif event.kind is EventKind.FINISHED or self._is_exit_of_main(event):
                return event
            elif event.kind is EventKind.BENCHED:
                self._send_away(child)
            elif event.kind is EventKind.REFUSED:
                raise FaultError("".join(event.texts))
            elif event.kind is EventKind.DEADLOCK:
                with self._talking:
                    raise deadlock_error(self._image, failures.waiting(self._image, child))
            elif event.kind is EventKind.FINDING:
                raise findings.explain(self._image, event)
            else:
                raise failures.reported(self._image, event)

    @property
    def _is_main(self) -> bool:
        return self.job.call.procedure.origin == "main"

    def _is_exit_of_main(self, event: Event) -> bool:
        return self._is_main and event.kind is EventKind.FAULT and event.words[0] == Fault.EXIT

    def _check_cancelled(self) -> None:
        if self.job.interrupted:
            self.job.future.cancel()
        if self.job.future.cancelled():
            raise RunError("the run was cancelled")

    def _check_stalled(self, child: Child) -> None:
        # If the child is lost, the next event says why.
        with self._talking, suppress(ChildLost):
            self.stalled = child.status().stalled
        self._on_change()

    def _check_limits(self, child: Child) -> None:
        if time.monotonic() >= self.job.deadline:
            running = self._last_running(child)
            if self.job.elsewhere and not running:  # between two kernels
                running = (self.job.call.procedure.task,)
            raise timeout_error(self._image, self.job.timeout or 0, running, len(self._exports))
        failures.check_memory(self._image, child, self._target.memory, lambda: self._last_running(child))

    def _last_running(self, child: Child) -> tuple[int, ...]:
        """What a run that is about to be stopped is doing, if that can be learnt quickly."""
        if self._talking.acquire(timeout=0.25):
            try:
                with suppress(ChildLost):
                    return child.status(in_a_hurry=True).running
            finally:
                self._talking.release()
        return ()

    def _release(self, child: Child, outcome: _Success | Exception) -> tuple[_Success | Exception, bytes]:
        """Pools or ends the child. Returns the run's final outcome and what it printed."""
        ended = time.monotonic_ns()
        if isinstance(outcome, Exception):
            child.kill()  # which also ends any conversation
        with self._talking, self._control:
            self._child, self._running = None, False
            self._exports.clear()
        reusable = (
            isinstance(outcome, _Success)
            and not self.job.future.cancelled()
            and not self.job.call.procedure.uses_globals
            and not self._target.watch
            and self._pool.would_keep(child)
        )
        status = 0 if reusable else child.close()
        printed = child.take_printed()
        child.clear()
        if reusable:
            self._pool.put(child)
        if isinstance(outcome, ChildLost):
            outcome = failures.ended(status)
        if self._target.watch == "trace" and not self.job.future.cancelled():
            outcome = self._traced(child, outcome, ended)
        return self._rejection or outcome, printed
