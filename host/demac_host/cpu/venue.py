"""`CpuVenue`: gives each guest a child process, and shares out the workers."""

from __future__ import annotations

import time
from collections.abc import Collection
from contextlib import suppress
from math import inf

from demac_runtime.errors import OutOfMemoryError, RunError
from demac_runtime.image import Image
from demac_runtime.targets import CpuTarget

from ..guests import Guest, Place, Venue
from .child import ChildLost
from .guest import CpuGuest
from .pool import Pool

_LOOK_SECONDS = 0.004
"""How often the workers are counted, where there are several."""

_WATCH_SECONDS = 0.1
"""How often memory is checked."""

_READY_CHILDREN = 3


class CpuVenue(Venue):
    """A new guest waits until its party has fewer at work than there are workers. One that wakes does not."""

    most_guests, is_exclusive = 64, False

    def __init__(self, target: CpuTarget, pool: Pool) -> None:
        self._target, self._pool, self.cores = target, pool, target.workers
        self._parties: dict[CpuGuest, int] = {}
        self._idle_looks: dict[int, int] = {}
        self._looked_at = self._watched_at = 0.0
        self._was_active: list[CpuGuest] = []
        self._last_image: Image | None = None

    def prepare(self, image: Image) -> None:
        with suppress(OSError, ChildLost):  # the first guest will say why
            self._pool.stock(image, _READY_CHILDREN)

    def receive(self, image: Image, place: Place, party: int, room: int | None) -> Guest:
        try:
            child = self._pool.take(image)
        except OSError as error:
            raise OutOfMemoryError(f"cannot start a process for the program: {error}") from None
        try:
            guest = CpuGuest(image, child, place, room, self._part_with)
        except RunError:
            child.close()
            raise
        self._parties[guest], self._last_image = party, image
        return guest

    def descriptors(self, *, mail: bool) -> list[int]:
        self._share()
        events = [guest.child.events.fileno() for guest in self._parties]
        return events + [guest.child.mail.fileno() for guest in self._was_active if mail]

    def patience(self) -> float:
        if all(guest.quiet for guest in self._parties):
            return inf
        return _LOOK_SECONDS if self._target.workers > 1 else _WATCH_SECONDS

    def poll(self, readable: Collection[int]) -> list[Guest]:
        now = time.monotonic()
        if self._target.workers > 1 and now >= self._looked_at + _LOOK_SECONDS:
            self._looked_at = now
            self._count_workers()
        if now >= self._watched_at + _WATCH_SECONDS:
            self._watched_at = now
            self._stock_up()
            for guest in self._parties:
                guest.memory_limit = None if guest.quiet else self._target.memory
        return [
            guest
            for guest in self._parties
            if guest.memory_limit
            or guest.child.events.fileno() in readable
            or guest.child.mail.fileno() in readable
        ]

    def has_idle_cores(self, party: int) -> bool:
        return self._idle_looks.get(party, 0) >= 2

    def tidy(self, image: Image) -> None:
        if image.watch:  # their records are full of this party's
            self._pool.discard(image)

    def _part_with(self, guest: CpuGuest, reusable: bool) -> None:
        del self._parties[guest]
        self._pool.retire(guest.child, reusable=reusable)

    def _stock_up(self) -> None:
        """Keeps a child ready while the guests are at work, so that none has to wait for one."""
        image, self._last_image = self._last_image, None
        if image and self._parties:
            with suppress(OSError, ChildLost):
                self._pool.stock(image, 1)

    def _count_workers(self) -> None:
        busy: dict[int, int] = {}
        for guest, party in self._parties.items():
            if not guest.quiet:
                guest.busy_cores = len(guest.running())
                busy[party] = busy.get(party, 0) + guest.busy_cores
        workers, looks = self._target.workers, self._idle_looks
        self._idle_looks = {party: looks.get(party, 0) + 1 for party in busy if busy[party] < workers}
        self._was_active = []

    def _share(self) -> None:
        """Each guest at work gets an equal share, and whatever the others were last seen to leave."""
        active, workers = [guest for guest in self._parties if not guest.quiet], self._target.workers
        if active == self._was_active:
            return
        self._was_active = active
        working = [guest for guest in active if guest.workers]
        for guest in active:
            party = self._parties[guest]
            if not guest.workers and sum(self._parties[other] == party for other in working) < workers:
                working.append(guest)
                self._idle_looks.pop(party, None)
        for guest in working:
            others = sum(max(1, other.busy_cores) for other in working if other is not guest)
            if guest.workers != (share := max(-(-workers // len(working)), workers - others)):
                guest.workers = share
                with suppress(ChildLost):  # its events say why
                    guest.child.share(share)
