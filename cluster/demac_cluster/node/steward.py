"""`Steward`: carries out a node manager's instructions on a machine, and tells it what the guests do."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from itertools import count

from demac_host.diagnosis import Group, groups_of, running_lines
from demac_host.guests import Bytes, Guest, Place, Venue
from demac_runtime.errors import FaultError, OutOfMemoryError
from demac_runtime.faults import Fault, fault_text
from demac_runtime.image import Image

from ..logic import events as e
from ..logic.manager import Manager
from ..logic.sections import SectionCache
from ..messages import CORES, HEAD, HOST, Envelope, Member, Tally
from ..traces import Journal
from ..unpacking import Unpacked
from ..values import Layout
from .lodger import Lodger
from .tallies import Clock

_STACK_OVERFLOW = fault_text(Fault.STACK_OVERFLOW, 0)


class Steward:
    """One member in one job. A failure of the program comes out of any method as its `RunError`."""

    def __init__(
        self,
        member: Member,
        image: Image,
        venue: Venue,
        cache: SectionCache,
        *,
        job: int,
        nodes: int,
        clock: Clock,
        is_traced: bool,
        send: Callable[[Envelope], None],
    ) -> None:
        self.member, self.image, self.venue = member, image, venue
        self.manager = Manager(
            member,
            image.procedures,
            cache,
            most_guests=venue.most_guests,
            seed=job + member.id,
            cores=venue.cores,
        )
        self._job, self._nodes, self._send = job, nodes, send
        self._layouts: dict[str | int, Layout] = {
            **{procedure.name: Layout.of(procedure, image.architecture) for procedure in image.procedures},
            **{site: Layout.of_elements(element, image.architecture) for site, element in image.sent},
        }
        self._lodgers: dict[int, Lodger] = {}
        self._homes: dict[Guest, int] = {}
        self._loans, self._events = count(1), deque[e.Event]()
        self._clock, self._is_traced = clock, is_traced
        self._departed: list[Lodger] = []

    def handle(self, event: e.Event) -> None:
        self._events.append(event)
        self._drain()

    def attend(self, guest: Guest) -> None:
        """Passes on a guest's news, if it is this job's."""
        if (home := self._homes.get(guest)) is None:
            return
        lodger = self._lodgers[home]
        try:
            self._events += lodger.events(guest.check())
        except (OutOfMemoryError, FaultError) as error:
            lacks_room = isinstance(error, OutOfMemoryError) or str(error).startswith(_STACK_OVERFLOW)
            if not (lacks_room and lodger.sealed and self.manager.can_pass_on(home)):
                raise
            self._events.append(e.Refused(home, lodger.sealed.key, str(error)))
        self._drain()
        if guest.quiet and home in self._lodgers:
            self.handle(e.Quiet(home, lodger.is_done))

    def tick(self, now: float) -> None:
        if self._lodgers and self.venue.has_idle_cores(self._job):
            self.handle(e.Spare())
        elif now >= self.manager.deadline:
            self.handle(e.Tick())

    def running(self) -> list[str]:
        """It also brings out what the guests have printed."""
        running = [task for guest in self._homes for task in guest.running()]
        return running_lines(self.image, running, [t for guest in self._homes for t in guest.accelerated()])

    def waiting(self) -> list[Group]:
        return groups_of(self.image, [each for guest in self._homes for each in guest.waiting()])

    def tallies(self, *, finish: bool) -> list[Tally]:
        tallies = []
        for lodger in self._lodgers.values():
            ends = finish and lodger.guest.quiet
            tallies.append(lodger.tally(with_counts=ends))
            if ends:
                lodger.guest.finish()
        return tallies

    def evict(self) -> list[Bytes]:
        """Cancels every guest, and gives the records of all that there have been."""
        for home in list(self._lodgers):
            self._remove(home).guest.cancel()
        departed, self._departed = self._departed, []
        return [lodger.journal.complete(lodger.guest.records()) for lodger in departed]

    def _drain(self) -> None:
        while self._events:
            for instruction in self.manager.handle(self._events.popleft(), time.monotonic()):
                self._perform(instruction)

    def _perform(self, instruction: e.Instruction) -> None:
        match instruction:
            case Envelope():
                self._send(instruction)
            case e.Take():
                self._take(instruction)
            case e.Admit():
                self._admit(instruction)
            case e.Settle(home, loan, results, tally):
                self._lodgers[home].settle(loan, results, tally)
            case e.Apply(post):
                self._lodgers[post.home].apply(post)
            case e.Finish(home, may_end):
                self._finish(self._lodgers[home], may_end=may_end)
            case e.Drop(home) if home in self._lodgers:
                self._remove(home).guest.cancel()

    def _finish(self, lodger: Lodger, *, may_end: bool) -> None:
        results, lodger.sealed = lodger.results(lodger.sealed) if lodger.sealed else None, None
        # The commons stays for good once it is known elsewhere, since a ref may point into its heap.
        ends = may_end and not (lodger.may_be_signalled and (lodger.is_commons or lodger.guest.waiting()))
        tally = lodger.tally(with_counts=True)
        if results is not None and lodger.is_timed:
            tally = replace(tally, cycles=self.venue.cycles(lodger.guest))
        self._events.appendleft(e.Finished(lodger.home, results, tally, ends))
        if ends:
            lodger.guest.finish()
            self._remove(lodger.home)

    def _take(self, order: e.Take) -> None:
        for home in order.homes:
            lodger = self._lodgers[home]
            if taken := lodger.guest.take(order.procedures, order.most):
                loan, parcel = lodger.lend(taken.procedure, taken.frames)
                lodger.journal.taken(loan, taken.addresses)
                self._events.appendleft(e.Took(order.thief, home, loan, parcel))
                return
        self._events.appendleft(e.Took(order.thief))

    def _admit(self, order: e.Admit) -> None:
        home, members = order.home, self.manager.members
        unpacked = Unpacked.of(order.parcel, self._layouts[order.parcel.procedure])
        try:
            if home not in self._lodgers:
                other = HOST if self.member.side == CORES else CORES
                away = other if other in members.sides else None
                place = Place(home, self.member.node, self._nodes, away, len(members.live) > 1)
                guest = self.venue.receive(
                    self.image, place, self._job, unpacked.size if order.sealed else None
                )
                self._lodgers[home] = Lodger(
                    guest, home, self._layouts, self._loans, Journal(home, self._is_traced), self._clock
                )
                self._homes[guest] = home
            timed = self.venue.is_timed and self._nodes == 1 and order.key[0] == HEAD
            self._lodgers[home].admit(order.key, order.parcel, unpacked, sealed=order.sealed, timed=timed)
        except OutOfMemoryError as error:
            if not order.sealed:
                raise
            self._events.appendleft(e.Refused(home, order.key, str(error)))

    def _remove(self, home: int) -> Lodger:
        lodger = self._lodgers.pop(home)
        del self._homes[lodger.guest]
        lodger.journal.ended_at = time.monotonic_ns()
        self._departed += [lodger] * self._is_traced
        return lodger
