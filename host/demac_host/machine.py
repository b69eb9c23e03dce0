"""`Machine`: the one interface to everything that runs images."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from typing import Any

from demac_runtime import interrupts
from demac_runtime.accelerators import Synthesis
from demac_runtime.calls import prepare
from demac_runtime.errors import ArgumentError, FaultError, RequestError, TargetError
from demac_runtime.exports import Export
from demac_runtime.fitting import Queue
from demac_runtime.image import Architecture, Image
from demac_runtime.provision import Provision
from demac_runtime.resident import Resident, Storage, checked_array
from demac_runtime.results import Run

from .guests import Venue
from .job import Job

MAX_RUNS = 16
"""How many runs a machine executes at once. Further ones wait their turn."""


@dataclass(frozen=True)
class Description:
    """What a machine is. Images are compiled for its `architecture`, its `watch` and its `synthesis`."""

    target: str
    architecture: Architecture
    cores: int
    memory: int
    build_id: str | None = None
    watch: str = ""
    provision: Provision = field(default_factory=Provision)

    @property
    def synthesis(self) -> Synthesis | None:
        return self.provision.synthesis

    @property
    def accelerators(self) -> tuple[Queue, ...]:
        """Those of a board's bitstream. A simulator lists none, since it gets each image's own."""
        return self.provision.queues


class Machine(ABC):
    """Runs several invocations at once, and trades unstarted invokes with other machines.

    Every method may be called from any thread. A run that fails, times out or is cancelled leaves the other
    runs and the machine working. Each run starts with the initial values of the program's globals.
    """

    description: Description

    def submit(
        self, image: Image, entry: str, arguments: Mapping[str, Any], *, timeout: float | None = None
    ) -> Future[Run]:
        """Starts a run. Bad arguments raise at once. Cancelling the future stops it, even in mid-codelet."""
        job = self._job(image, entry, arguments, timeout)
        try:
            with interrupts.deferred():
                self._start(job)
        except BaseException:  # nobody will get the future, so nobody else could stop the run
            job.future.cancel()
            raise
        return job.future

    def run(
        self, image: Image, entry: str, arguments: Mapping[str, Any], *, timeout: float | None = None
    ) -> Run:
        """Sees a run to its end. Ctrl-C stops it."""
        job = self._job(image, entry, arguments, timeout)
        with interrupts.deferred() as job.interrupted:
            try:
                self._attend(job)
                while not job.interrupted and not job.future.done():
                    wait([job.future], interrupts.POLL_SECONDS)
            finally:
                job.future.cancel()
        return job.future.result()

    def put(self, array: Any, dtype: Any = None) -> Resident:
        """Copies an array to the machine, for any number of runs."""
        array = checked_array(array, dtype)
        return Resident(self, self._store(array.reshape(-1).view("u1").data), array.shape, array.dtype)

    def prepare(self, image: Image) -> None:  # noqa: B027 (most machines need nothing)
        """Does now what would hold up the image's first run, such as building a simulator."""

    def venue(self) -> Venue:
        """Hands the machine over to a cluster's node. From then on it may only be closed."""
        raise TargetError(f"{self.description.target} cannot be a cluster's node")

    def _job(self, image: Image, entry: str, arguments: Mapping[str, Any], timeout: float | None) -> Job:
        if image.architecture is not self.description.architecture:
            raise RequestError(
                f"the image is for {image.architecture.value}, and {self.description.target} "
                f"executes {self.description.architecture.value}"
            )
        if image.watch != self.description.watch:
            raise RequestError(
                f"the image was built for other `check` or `trace` keys than {self.description.target}"
            )
        if timeout is not None and not (isinstance(timeout, int | float) and timeout > 0):
            raise RequestError(f"the timeout must be a number of seconds above zero, not {timeout!r}")
        return Job(prepare(image, image.procedure(entry), arguments, self), timeout)

    def _attend(self, job: Job) -> None:
        """Starts a job whose caller only waits, so a machine may use that thread until `interrupted`."""
        self._start(job)

    @abstractmethod
    def export(self) -> Export | None:
        """Takes out a movable invoke from the old end of a queue, if there is one.

        It counts as running until it is accepted or given back, and the machine keeps working meanwhile.
        """

    def accept(self, export: Export, run: Run) -> None:
        """Completes an exported invoke: stores its outputs and signals its `done`.

        What `run` printed and invoked counts toward the exporting run. If that run has ended meanwhile, or
        the export was already settled, nothing happens. An output that does not fit fails the exporting run.
        """
        try:
            writes = export.writes(run.outputs)
        except ArgumentError as error:
            self.reject(
                export, FaultError(f"the results of `{export.procedure.name}` cannot come back: {error}")
            )
        else:
            self._deliver(export, writes, run)

    @abstractmethod
    def give_back(self, export: Export) -> None:
        """Queues an exported invoke here again, as if it had never left."""

    @abstractmethod
    def reject(self, export: Export, error: Exception) -> None:
        """Fails the run that an invoke was exported from, because the invoke failed elsewhere."""

    @abstractmethod
    def close(self) -> None:
        """Cancels every run and frees the machine. Closing twice is harmless."""

    @abstractmethod
    def _store(self, data: memoryview) -> Storage:
        """Keeps a copy of the bytes. Raises `RequestError` if closed."""

    @abstractmethod
    def _start(self, job: Job) -> None:
        """Takes a job, and sees that it is finished, failed or dropped. Raises `RequestError` if closed."""

    @abstractmethod
    def _deliver(self, export: Export, writes: list[tuple[int, bytes]], run: Run) -> None:
        """Makes the writes, signals the export's `done`, and has its job absorb the run."""
