"""`Job`: one run from its submission to its future's result."""

from __future__ import annotations

import time
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import replace
from typing import Any

from demac_runtime.calls import Call
from demac_runtime.errors import AcceleratorWarning, RunError
from demac_runtime.exports import Export
from demac_runtime.results import AcceleratorStats, Run, Stats, combined
from demac_runtime.trace import Trace


class Elsewhere(ABC):
    """Where the kernels of one run of host code go."""

    @abstractmethod
    def run(self, job: Job, export: Export) -> Run | None:
        """Sees a kernel to its end, or gives None for one that should run where it is."""

    @abstractmethod
    def finish(self, run: Run) -> Run:
        """The host's run, with what its kernels did."""


class Job:
    """A call and its future. The future stays pending to the end, so that `cancel` can stop a running job."""

    def __init__(self, call: Call, timeout: float | None) -> None:
        self.call = call
        self.timeout = timeout
        self.deadline = float("inf")
        self.interrupted: list[BaseException] = []
        """What stop signals have raised while the job's caller waits for it."""
        self.elsewhere: Elsewhere | None = None
        self.future: Future[Run] = Future()
        self.future.add_done_callback(_notify_waiters)
        self._absorbed_tps = self._absorbed_codelets = 0
        self._absorbed_text: list[str] = []
        self._absorbed_accelerators: list[AcceleratorStats] = []

    def begin(self) -> None:
        """Starts the clock for the timeout, which does not count loading or waiting for a turn."""
        if self.timeout is not None:
            self.deadline = time.monotonic() + self.timeout

    def on_cancel(self, action: Callable[[], None]) -> None:
        """Has `action` called, on the cancelling thread, when the future is cancelled."""
        self.future.add_done_callback(lambda future: action() if future.cancelled() else None)

    def absorb(self, run: Run) -> None:
        """Counts an exported invoke's run toward this one. The invoke itself was counted here."""
        self._absorbed_tps += run.stats.tps - 1
        self._absorbed_codelets += run.stats.codelets
        self._absorbed_text.append(run.printed)
        self._absorbed_accelerators += run.stats.accelerators or ()

    def warn(self, message: str) -> None:
        """Any thread may warn. Where warnings are errors, this one is the run's."""
        try:
            warnings.warn(message, AcceleratorWarning, stacklevel=1)  # from one place, so each is shown once
        except AcceleratorWarning as error:
            self.fail(error)

    def finish(
        self,
        outputs: dict[str, Any],
        printed: bytes,
        stats: Stats,
        target: str,
        build_id: str | None = None,
        trace: Trace | None = None,
    ) -> None:
        if self._absorbed_text:
            stats = replace(
                stats,
                tps=stats.tps + self._absorbed_tps,
                codelets=stats.codelets + self._absorbed_codelets,
                accelerators=combined([*(stats.accelerators or ()), *self._absorbed_accelerators]) or None,
            )
        for each in stats.accelerators or ():
            if each.overlaps:
                calls, whose = ("call", "its") if each.overlaps == 1 else ("calls", "their")
                self.warn(
                    f"{self.call.image.procedure(each.name).location}: warning: {each.overlaps:,} {calls} of "
                    f"`{each.name}` ran on the cores because {whose} sections overlap"
                )
        run = Run(outputs, self._text(printed), stats, target, build_id, trace=trace)
        with suppress(InvalidStateError):  # cancelled at the last moment
            self.future.set_result(self.elsewhere.finish(run) if self.elsewhere else run)

    def fail(self, error: Exception, printed: bytes = b"") -> None:
        if isinstance(error, RunError):
            error.printed = self._text(printed) + error.printed
        with suppress(InvalidStateError):
            self.future.set_exception(error)

    def _text(self, printed: bytes) -> str:
        return printed.decode(errors="replace") + "".join(self._absorbed_text)


def _notify_waiters(future: Future[Run]) -> None:
    # `wait` and `as_completed` see a cancelled future only after this call, which is an executor's duty.
    if future.cancelled():
        future.set_running_or_notify_cancel()
