"""`FpgaVenue`: keeps one party's image loaded, and gives each of its guests a run's number."""

from __future__ import annotations

import threading
import time
from collections.abc import Collection
from concurrent.futures import Future
from math import inf

from demac_runtime.errors import LinkError, OutOfMemoryError
from demac_runtime.fpga.records import RUNS
from demac_runtime.fpga.registers import Register
from demac_runtime.image import Image

from ..guests import Guest, Place, Venue
from .blocks import GuestBlock
from .guest import FpgaGuest
from .loaded import LoadedImage, Loader
from .runs import RECOUNT_SECONDS
from .schedulers import Scheduler

_SLICE_SECONDS = 0.001
_IDLE_LOOKS = 8
_BUILD_LOOK_SECONDS = 0.05


class FpgaVenue(Venue):
    """It has the device to itself. A cancelled guest keeps its number until its tasks have drained."""

    most_guests, is_exclusive = RUNS - 3, True

    def __init__(self, scheduler: Scheduler, load: Loader, *, is_timed: bool) -> None:
        self.is_timed, self._load = is_timed, load
        self._scheduler, self._device, self.cores = scheduler, scheduler.device, scheduler.device.cores
        self._loaded: LoadedImage | None = None
        self._guests: dict[int, FpgaGuest] = {}
        self._draining: dict[int, FpgaGuest] = {}
        self._takes_mail, self._idle_looks, self._counted_at = True, 0, 0.0
        self._builds: dict[str, Future[None]] = {}
        self._awaits_build = False

    def build_id(self) -> str:
        return f"{self._device.build_id:08x}"

    def is_ready(self, image: Image) -> bool:
        """A simulator is built on another thread, since a node that is silent for long is taken for lost."""
        bridge = self._device.bridge
        if bridge.is_prepared(image):
            return True

        def build(future: Future[None]) -> None:
            try:
                bridge.prepare(image)
                future.set_result(None)
            except Exception as error:
                future.set_exception(error)

        if image.digest not in self._builds:
            self._builds[image.digest] = future = Future[None]()
            threading.Thread(target=build, args=[future], name="demac simulator's build", daemon=True).start()
        is_done = self._builds[image.digest].done()
        self._awaits_build |= not is_done
        return is_done

    def prepare(self, image: Image) -> None:
        """How memory is divided depends on the first guest, so the image is loaded then."""
        if build := self._builds.pop(image.digest, None):
            build.result()
        self._device.fit(image)

    def receive(self, image: Image, place: Place, party: int, room: int | None) -> Guest:
        needed = (room or 0) + GuestBlock.of(self._device.memory).size
        if self._loaded and not self._guests and self._loaded.blocks.free < 2 * needed:
            self.tidy(image)
        if self._loaded is None:
            plan = self._scheduler.plan(image, max(needed, self._device.spare // 4))
            self._loaded = self._load(self._scheduler, image, plan)
            self._device[Register.ENABLE] = 1
        used = {*self._guests, *self._draining}
        if len(used) == RUNS:
            raise OutOfMemoryError(f"the machine has no room for more than {RUNS} runs at once")
        number = self._loaded.free_number(used)
        self._guests[number] = guest = FpgaGuest(self._loaded, place, number, self._part_with)
        self._idle_looks = 0
        return guest

    def descriptors(self, *, mail: bool) -> list[int]:
        self._takes_mail = mail
        return []

    def patience(self) -> float:
        if self._draining or any(not guest.quiet for guest in self._guests.values()):
            return 0
        return _BUILD_LOOK_SECONDS if self._awaits_build else inf

    def poll(self, readable: Collection[int]) -> list[Guest]:
        try:
            return self._poll()
        except LinkError as error:
            self._draining.clear()
            for guest in self._guests.values():
                guest.failure = guest.failure or error
            return list(self._guests.values())

    def _poll(self) -> list[Guest]:
        device, loaded, self._awaits_build = self._device, self._loaded, False
        if self.patience() or loaded is None:
            return []
        working = [guest for guest in self._guests.values() if not guest.quiet]
        device[Register.WATCH] = sum(
            1 << number for number in (*(g.number for g in working), *self._draining)
        )
        device.bridge.wait(_SLICE_SECONDS)
        device.settle()
        for guest in working:
            guest.await_errand()
        active = device[Register.ACTIVE]  # before the faults: a run that was killed must not pass for quiet
        faults = device.take_faults()
        for report in faults:
            if report.run in self._guests:
                self._guests[report.run].fault(report)
        if breakdown := loaded.breakdown(faults):
            for guest in self._guests.values():
                guest.failure = guest.failure or breakdown
            return list(self._guests.values())
        device.settle()
        for number in [number for number in self._draining if not active >> number & 1]:
            self._draining.pop(number).free()
            loaded.forget(number)
        self._idle_looks = (
            0 if 2 * device[Register.WORKING].bit_count() > device.cores else self._idle_looks + 1
        )
        if time.monotonic() >= self._counted_at + RECOUNT_SECONDS:
            self._counted_at = time.monotonic()
            for number in self._guests:
                loaded.counters.update(number)
        return [g for g in working if g.look(active=bool(active >> g.number & 1), mail=self._takes_mail)]

    def has_idle_cores(self, party: int) -> bool:
        return self._idle_looks >= _IDLE_LOOKS

    def cycles(self, guest: Guest) -> int:
        assert isinstance(guest, FpgaGuest)
        return self._device.run_cycles(guest.number)

    def tidy(self, image: Image) -> None:
        loaded, self._loaded = self._loaded, None
        self._draining.clear()
        self._device.stop()
        if loaded:
            self._scheduler.clean_up(loaded.plan)

    def _part_with(self, guest: FpgaGuest, clean: bool) -> None:
        del self._guests[guest.number]
        if clean:
            guest.free()
        else:
            self._device.set_killed(guest.number, True)
            self._draining[guest.number] = guest
