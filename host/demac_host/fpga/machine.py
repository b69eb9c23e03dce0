"""`FpgaMachine`: the `Machine` interface over the driver, which has a thread to itself."""

import atexit
import queue
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from copy import copy
from functools import partial
from typing import Any, TypeVar

from demac_runtime.errors import Error, LinkError, RequestError, TargetError, ToolError
from demac_runtime.exports import Export
from demac_runtime.image import Architecture, Image
from demac_runtime.provision import Provision
from demac_runtime.results import Run
from demac_runtime.topology import Topology

from ..array.device import ArrayDevice
from ..array.lending import is_placed
from ..array.loaded import ArrayImage, ArrayScheduler
from ..guests import Venue
from ..job import Job
from ..machine import Description, Machine
from .bridge import Bridge
from .device import Device
from .driver import Driver
from .loaded import LoadedImage, Loader
from .runs import FpgaRun
from .schedulers import scheduler_of
from .store import Stored
from .venue import FpgaVenue

T = TypeVar("T")

# How long the driver goes without looking at its orders and at timeouts.
_SLICE_SECONDS = 0.004


class FpgaMachine(Machine):
    """Takes over a bridge, and closes it in the end. `build_id`, if given, is what the machine must have.

    `dedicated` has the software scheduler keep a core for itself. With `times_guests`, a cluster of this
    machine alone gives its runs' cycles. `accelerators` is a board's key of that name, or a simulator's
    provision. With a `topology`, the bridge leads to board 0 of such an array.
    """

    def __init__(
        self,
        bridge: Bridge,
        *,
        target: str,
        memory: int,
        build_id: int | None = None,
        dedicated: bool = False,
        times_guests: bool = False,
        accelerators: str | Provision = "auto",
        topology: Topology | None = None,
    ) -> None:
        try:
            if topology:
                device: Device = ArrayDevice(bridge, topology, memory=memory, build_id=build_id)
            else:
                device = Device(bridge, memory=memory, build_id=build_id)
            scheduler = ArrayScheduler(device) if topology else scheduler_of(device, dedicated=dedicated)
        except BaseException:
            bridge.close()
            raise
        self._scheduler, self._times_guests = scheduler, times_guests
        self._driver = Driver(
            scheduler,
            ArrayImage if topology else LoadedImage,
            target=target,
            is_open=lambda: not self._closed,
        )
        architecture = Architecture.fpga(
            floating=device.floating, scheduled=device.scheduled, linked=bool(topology)
        )
        watch = "trace" if device.trace_depth and not device.scheduled else ""
        if isinstance(accelerators, str):
            accelerators = Provision.of_board(accelerators, bridge.board, device.queues)
        self.description = Description(
            target,
            architecture,
            device.cores * device.boards,
            memory,
            self._driver.build_id,
            watch,
            accelerators,
        )
        # Not a SimpleQueue, whose timed `get` can block for good in Python 3.10.
        self._orders: queue.Queue[Callable[[], None] | None] = queue.Queue()
        self._lock, self._closed = threading.Lock(), False
        self._failure: Error | None = None
        self._thread = threading.Thread(target=self._serve, name=f"demac {target}", daemon=True)
        self._thread.start()
        atexit.register(self.close)

    def export(self) -> Export | None:
        return self._ask(self._driver.export)

    def prepare(self, image: Image) -> None:
        self._driver.device.bridge.prepare(image)

    def venue(self) -> Venue:
        if not self._scheduler.can_export or self._driver.device.trace_depth:
            raise TargetError("a cluster's node needs the hardware scheduler, and no trace unit")
        load: Loader = partial(ArrayImage, in_cluster=True) if self._driver.device.boards > 1 else LoadedImage
        return FpgaVenue(self._scheduler, load, is_timed=self._times_guests)

    def give_back(self, export: Export) -> None:
        self._settle(export, lambda exporter: exporter.give_back(export))

    def reject(self, export: Export, error: Exception) -> None:
        self._settle(export, lambda exporter: exporter.fail(error))

    def close(self) -> None:
        atexit.unregister(self.close)
        self._order(None)
        if threading.current_thread() is not self._thread:
            self._thread.join()

    def _job(self, image: Image, entry: str, arguments: Mapping[str, Any], timeout: float | None) -> Job:
        """A simulator is built on the caller's thread, so that other runs go on meanwhile."""
        job = super()._job(image, entry, arguments, timeout)
        if self._closed:
            raise self._refusal()
        provision = self.description.provision
        if image.architecture.is_linked and is_placed(image):
            provision = Provision(
                provision.policy, obstacle="`boards` and procedures that say where they run"
            )
        for warning in provision.check(image, job.call.procedure):
            job.warn(warning)
        self.prepare(image)
        return job

    def _store(self, data: memoryview) -> Stored:
        if self._closed:
            raise self._refusal()
        return Stored(bytes(data), self._driver.device, self._ask)

    def _start(self, job: Job) -> None:
        if not self._order(lambda: self._driver.waiting.append(job)):
            raise self._refusal()

    def _refusal(self) -> Error:
        return copy(self._failure) or RequestError(f"the machine {self.description.target} is closed")

    def _deliver(self, export: Export, writes: list[tuple[int, bytes]], run: Run) -> None:
        self._settle(export, lambda exporter: exporter.deliver(export, writes, run))

    def _settle(self, export: Export, action: Callable[[FpgaRun], None]) -> None:
        def order() -> None:
            if exporter := self._driver.exporter(export):
                action(exporter)

        self._order(order)

    def _order(self, action: Callable[[], None] | None) -> bool:
        """Queues work for the driver's thread, unless the machine is closed. None closes it."""
        with self._lock:
            if self._closed:
                return False
            self._closed = action is None
            self._orders.put(action)
            return True

    def _ask(self, question: Callable[[], T | None]) -> T | None:
        if threading.current_thread() is self._thread:
            return None  # from a future's callback, in the middle of the driver's own work
        answer: Future[T | None] = Future()

        def order() -> None:
            result = None
            try:
                result = question()
            finally:
                answer.set_result(result)

        return answer.result() if self._order(order) else None

    def _serve(self) -> None:
        driver, failure = self._driver, None
        try:
            while self._take_turn():
                pass
            with suppress(LinkError):  # board 0 has stopped by then
                driver.device.stop()
            driver.store.rescue()
        except Exception as error:  # nobody may be left waiting, whatever went wrong
            failure = error if isinstance(error, Error) else ToolError(f"the driver failed: {error!r}")
            self._failure = failure
            driver.abandon()
            self._order(None)
            while not self._orders.empty():
                if order := self._orders.get():
                    order()
        finally:
            for job in driver.jobs():
                if failure:
                    job.fail(failure)
                job.future.cancel()
            driver.device.bridge.close()

    def _take_turn(self) -> bool:
        """False on closing."""
        driver = self._driver
        try:
            if not self._obey_orders():
                return False
            driver.admit()
            if driver.runs:
                driver.device.bridge.wait(_SLICE_SECONDS)
                driver.poll()
        except LinkError as error:
            driver.sever(error)
        return True

    def _obey_orders(self) -> bool:
        """Carries out what is queued, and waits for more if there is nothing to do. False on closing."""
        driver = self._driver
        patience: float | None = 0
        if not driver.runs and not driver.waiting:
            patience = None
        elif driver.runs and driver.only_waits_for_exports():
            patience = _SLICE_SECONDS
        # Orders that arrive meanwhile wait a turn, so that a stream of them cannot stop the polling.
        for _ in range(max(1, self._orders.qsize())):
            try:
                order = self._orders.get(timeout=patience)
            except queue.Empty:
                break
            if order is None:
                return False
            order()
        return True
