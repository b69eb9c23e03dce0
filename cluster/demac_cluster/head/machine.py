"""`ClusterMachine`: the `Machine` interface over a cluster. One thread talks to the nodes for every job."""

from __future__ import annotations

import atexit
import os
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from math import inf
from queue import SimpleQueue
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from demac_host.guests import Bytes
from demac_host.job import Job
from demac_host.machine import MAX_RUNS, Description, Machine
from demac_runtime.calls import Call
from demac_runtime.errors import Error, RequestError, RunError, ToolError
from demac_runtime.exports import Export
from demac_runtime.image import Image
from demac_runtime.results import Run

from .. import codec
from ..codec import Malformed
from ..communicators import Communicator
from ..frames import Frame, Kind
from .commission import Commission, Compiler
from .contacts import Contact, Contacts, Listed
from .entry import HeadArray

T = TypeVar("T")

_LOOK_SECONDS = 0.1
"""How often the list of nodes is read while there is a job."""


class Fleet(ABC):
    """The nodes of a cluster, however they were started."""

    @abstractmethod
    def nodes(self) -> Sequence[Listed]:
        """As they are now. It must be quick."""

    @abstractmethod
    def revive(self) -> None:
        """Starts again those that have died, where that is the head's business."""

    @abstractmethod
    def close(self) -> None:
        """Stops those that the head has started for itself."""


class ClusterMachine(Machine):
    """Takes over the communicator and the fleet. Its nodes trade among themselves, so it exports nothing."""

    def __init__(
        self,
        description: Description,
        communicator: Communicator,
        fleet: Fleet,
        compiler: Compiler,
        *,
        traced: bool,
    ) -> None:
        self.description, self._is_traced = description, traced
        self._communicator, self._fleet, self._compiler = communicator, fleet, compiler
        self.forecast: Callable[[Call, Mapping[str, Any]], Mapping[str, float]] = lambda call, arguments: {}
        """Gives the most seconds that a run should take on one machine alone, by that one's target."""
        self._forecasts: WeakKeyDictionary[Job, Mapping[str, float]] = WeakKeyDictionary()
        self._contacts = Contacts(communicator)
        self._lock, self._is_closed, self._process = threading.Lock(), False, os.getpid()
        self._queued: list[Commission] = []
        self._active: dict[int, Commission] = {}
        self._called: dict[Commission, list[Contact]] = {}
        self._current: list[Contact] = []
        self._looked_at = 0.0
        self._bell = os.eventfd(0, os.EFD_CLOEXEC | os.EFD_NONBLOCK)
        self._chores: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._threads = [
            threading.Thread(target=work, name=f"demac {name}", daemon=True)
            for name, work in (("head", self._serve), ("head's chores", self._do_chores))
        ]
        for thread in self._threads:
            thread.start()
        atexit.register(self.close)

    def export(self) -> Export | None:
        return None

    def give_back(self, export: Export) -> None:
        """No export is this machine's."""

    def reject(self, export: Export, error: Exception) -> None:
        """No export is this machine's."""

    def close(self) -> None:
        atexit.unregister(self.close)
        with self._lock:
            if self._is_closed or os.getpid() != self._process:
                return
            self._is_closed = True
            commissions = [*self._queued, *self._active.values()]
        for commission in commissions:
            commission.job.future.cancel()
        self._ring()
        self._threads[0].join()  # a future's callback is called on another
        self._fleet.close()

    def _store(self, data: memoryview) -> HeadArray:
        self._check_open()
        return HeadArray(bytes(data))

    def _deliver(self, export: Export, writes: list[tuple[int, bytes]], run: Run) -> None:
        """No export is this machine's."""

    def _job(self, image: Image, entry: str, arguments: Mapping[str, Any], timeout: float | None) -> Job:
        job = super()._job(image, entry, arguments, timeout)
        self._forecasts[job] = self.forecast(job.call, arguments)
        return job

    def _start(self, job: Job) -> None:
        self._check_open()
        self._fleet.revive()
        commission = Commission(
            job,
            self._communicator,
            self._compiler,
            self._background,
            target=self.description.target,
            traced=self._is_traced,
            forecast=self._forecasts.pop(job, {}),
        )
        job.on_cancel(self._ring)
        with self._lock:
            self._check_open()
            self._queued.append(commission)
        self._ring()

    def _check_open(self) -> None:
        if self._is_closed:
            raise RequestError(f"the machine {self.description.target} is closed")

    def _ring(self) -> None:
        with self._lock:
            if self._bell >= 0:
                os.eventfd_write(self._bell, 1)

    def _background(self, work: Callable[[], T]) -> Future[T]:
        future: Future[T] = Future()

        def chore() -> None:
            try:
                future.set_result(work())
            except Exception as error:
                future.set_exception(error)
            self._ring()

        self._chores.put(chore)
        return future

    def _do_chores(self) -> None:
        while chore := self._chores.get():
            chore()

    def _serve(self) -> None:
        try:
            while not (self._is_closed and not self._active):
                self._turn()
        except Exception as error:  # nobody may be left waiting, whatever went wrong
            with self._lock:
                self._is_closed = True
            for commission in [*self._queued, *self._active.values()]:
                self._end(commission, error)
            self._fleet.close()
        finally:
            self._communicator.close()
            self._chores.put(None)
            with self._lock:
                os.close(self._bell)
                self._bell = -1

    def _turn(self) -> None:
        deadline = min([c.deadline() for c in self._active.values()], default=inf)
        seconds = min(deadline - time.monotonic(), _LOOK_SECONDS) if self._active else inf
        arrivals, readable = self._communicator.wait(max(0, seconds), [self._bell])
        if readable:
            os.eventfd_read(self._bell)
        now = time.monotonic()
        for address, data in arrivals:
            self._receive(address, data, now)
        for address in self._communicator.broken():
            self._contacts.fail(address)
        if self._active and now >= self._looked_at + _LOOK_SECONDS:
            self._looked_at, self._current = now, self._contacts.call(self._fleet.nodes(), now)
        self._admit(now)
        for commission in list(self._active.values()):
            called = self._called.get(commission, [])
            if called and all(self._contacts.is_settled(contact, now) for contact in called):
                commission.first = self._called.pop(commission)
            try:
                commission.advance(self._current, now)
            except Error as error:
                self._end(commission, error)
            else:
                if commission.is_over:
                    self._end(commission, None)

    def _admit(self, now: float) -> None:
        with self._lock:
            admitted = self._queued[: MAX_RUNS - len(self._active)]
            del self._queued[: len(admitted)]
            self._active |= {commission.number: commission for commission in admitted}
        if admitted:
            self._current = self._contacts.call(self._fleet.nodes(), now, afresh=True)
            self._called |= dict.fromkeys(admitted, self._current)

    def _receive(self, address: str, data: Bytes, now: float) -> None:
        commission = None
        try:
            frame = Frame.unpack(data)
            commission = self._active.get(frame.job)
            if frame.kind == Kind.CONTROL:
                self._contacts.hear(address, codec.decode(frame.parts[0]).message)
            elif not (commission and commission.receive(frame, now)) and frame.kind != Kind.GONE:
                self._communicator.send(address, frame.gone())
        except (Malformed, MemoryError) as error:
            for each in [commission] if commission else list(self._active.values()):
                self._end(each, RunError(f"the head refused what came from {address}: {error}"))

    def _end(self, commission: Commission, error: Exception | None) -> None:
        """A node hears of a job that ends without a `Close` when it next speaks."""

        def conclude() -> None:
            try:
                if error:
                    raise error
                commission.conclude()
            except Exception as failure:
                commission.job.fail(
                    failure if isinstance(failure, Error) else ToolError(f"the head failed: {failure!r}")
                )

        with self._lock:
            self._active.pop(commission.number, None)
        self._called.pop(commission, None)
        with suppress(RuntimeError):  # the interpreter is ending
            threading.Thread(target=conclude, name="demac run's end", daemon=True).start()
        self._ring()
