"""`Coordinator`: the head's part in one job. It says who the members are, and how the job ends."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from math import inf

from demac_runtime.errors import DeadlockError, RunError, RunTimeoutError, listing
from demac_runtime.image import Procedure

from .. import messages as m
from ..messages import CORES, HEAD, Envelope, Member, station_of
from .events import Event, Placed, Settle, Tick
from .manager import Manager
from .sections import SectionCache
from .waves import Waves

CANCELLED = "cancelled"

_PARTING_SECONDS = 0.5
"""How long a job that has failed waits for what its nodes have to say."""


class _Stage(IntEnum):
    OPENING = 0  # until every first node has its images
    ENROLLING = 1  # until each has the roster, which a pulse of wave 0 shows
    RUNNING = 2
    CLOSING = 3


@dataclass(frozen=True)
class Invitation:
    """A node, and its members with their images. One with no `address` is known to be down."""

    station: int
    address: str
    members: tuple[tuple[Member, str], ...]
    forecasts: tuple[tuple[int, m.Keep], ...] = ()


@dataclass(frozen=True)
class Loss:
    station: int


@dataclass(frozen=True)
class Interruption:
    pass


@dataclass
class Outcome:
    """`results` come with success and `failure` without. `reports` are the stations' last words."""

    results: m.Results | None = None
    failure: m.Fail | None = None
    seconds: float = 0.0
    tallies: list[m.Tally] = field(default_factory=list)
    reports: dict[int, m.Closed] = field(default_factory=dict)
    names: dict[int, str] = field(default_factory=dict)
    lost: list[int] = field(default_factory=list)


class Coordinator:
    """Lends `parcel` to `node` once the first nodes are ready. The job is over when `is_over` is set.

    A node with an FPGA serves one job at a time. Every job asks for those in the same order, one after
    another, so that no two can each hold what the other waits for.
    """

    def __init__(
        self,
        procedures: Sequence[Procedure],
        parcel: m.Parcel,
        first: Sequence[Invitation],
        *,
        node: int = 0,
        timeout: float | None = None,
        is_traced: bool = False,
        seed: int = 0,
    ) -> None:
        self.outcome, self.is_over = Outcome(), False
        self._entry, self._nodes, self._timeout = Placed(0, 0, parcel, node), len(first), timeout
        self._manager = Manager(
            Member(HEAD, "head", -1, False), procedures, SectionCache(0), most_guests=0, seed=seed
        )
        self._may_outlast_done = any(procedure.side or procedure.node for procedure in procedures)
        self._rooted = [p.name for p in procedures if (p.side or p.node) and not p.movable]
        self._lost_before = 0
        self._invited: dict[int, Invitation] = {}
        self._enrolled: list[Invitation] = list(first)
        self._unasked = deque(sorted(first, key=lambda each: (_has_fpga(each), each.members[0][0].name)))
        self._awaited: set[int] = set()
        self._waves, self._out = Waves(), list[Envelope]()
        self._began_at, self._ends_at = inf, inf
        self._flushed_at: int | None = None
        self._stage, self._is_traced = _Stage.OPENING, is_traced
        self.outcome.names = {each.station: each.members[0][0].name for each in first}
        self.outcome.lost = [each.station for each in first if not each.address]

    @property
    def deadline(self) -> float:
        return self._ends_at if self._is_closing else min(self._ends_at, self._waves.deadline)

    @property
    def takes_joiners(self) -> bool:
        return self._stage is _Stage.RUNNING

    @property
    def _is_closing(self) -> bool:
        return self._stage is _Stage.CLOSING

    def handle(self, event: Envelope | Invitation | Loss | Interruption | Tick, now: float) -> list[Envelope]:
        """The first event should be a `Tick`."""
        match event:
            case Envelope() if station_of(event.sender) not in self.outcome.lost:
                self._receive(event, now)
            case Invitation() if self.takes_joiners:
                self._invite(event)
            case Loss(station):
                self._lose(station, now)
            case Interruption():
                self._close(m.Fail(CANCELLED, "the run was cancelled"), "", now)
        self._advance(now)
        out, self._out = self._out, []
        return out

    def _receive(self, envelope: Envelope, now: float) -> None:
        station, message = station_of(envelope.sender), envelope.message
        if isinstance(message, m.Closed):
            self.outcome.reports[station] = message
            self._awaited.discard(station)
        elif self._is_closing:
            return
        match message:
            case m.Ready() | m.Pulse(wave=0) if self._stage < _Stage.RUNNING:
                self._awaited.discard(station)
            case m.Ready():
                self._enrolled.append(self._invited[station])
                self.outcome.names[station] = self._invited[station].members[0][0].name
                self._announce(now)
            case m.Fail():
                self._close(message, "", now)
            case m.Stuck():
                self._waves.begin(now, hurry=False)
            case m.Pulse():
                if self._waves.is_still(envelope.sender, message, len(self._manager.members.lost), now):
                    self._when_still(now)
            case m.Unreachable(peer):
                # Either may be the one that is cut off. The later goes, since the first node has the entry.
                if peer not in self.outcome.lost:
                    self._lose(max(peer, station), now)
            case m.Closed():
                pass
            case _:
                self.outcome.tallies += [message.tally] if isinstance(message, m.Count) else []
                self._manage(envelope, now)

    def _manage(self, event: Event, now: float) -> None:
        for instruction in self._manager.handle(event, now):
            if isinstance(instruction, Envelope):
                self._send(instruction, now)
            elif isinstance(instruction, Settle):
                self.outcome.results, self.outcome.seconds = instruction.results, now - self._began_at
                self.outcome.tallies.insert(0, instruction.tally)
                if self._may_outlast_done or self._flushed_at is not None:
                    self._waves.begin(now, hurry=True)
                else:
                    self._close(None, "", now)

    def _send(self, envelope: Envelope, now: float) -> None:
        if envelope.to != HEAD:
            self._out.append(envelope)
        elif envelope.sender == HEAD and isinstance(envelope.message, m.Probe | m.Roster):
            self._manage(envelope, now)
        else:
            self._receive(envelope, now)

    def _invite(self, invitation: Invitation) -> None:
        self._invited[invitation.station] = invitation
        self._out.append(
            Envelope(HEAD, 2 * invitation.station, m.Open(self._nodes, invitation.members, self._is_traced))
        )
        self._out += [Envelope(HEAD, member, forecast) for member, forecast in invitation.forecasts]

    def _lose(self, station: int, now: float) -> None:
        self._awaited.discard(station)
        if station in self.outcome.lost or station in self.outcome.reports:
            return
        self.outcome.lost.append(station)
        if _Stage.OPENING < self._stage < _Stage.CLOSING and station in self.outcome.names:
            self._announce(now)

    def _announce(self, now: float) -> None:
        members = tuple(member for each in self._enrolled for member, _ in each.members)
        addresses = tuple((each.station, each.address) for each in self._enrolled)
        roster = m.Roster(members, addresses, tuple(s for s in self.outcome.lost if s in self.outcome.names))
        self._waves.restart(now)
        self._out += [
            Envelope(HEAD, each.id, roster) for each in members if station_of(each.id) not in roster.lost
        ]
        self._send(Envelope(HEAD, HEAD, roster), now)
        if len(roster.lost) == len(addresses) and not self.outcome.results:
            names = listing(self.outcome.names.values())
            self._close(m.Fail(RunError.kind, f"every node is lost: {names}"), "", now)

    def _advance(self, now: float) -> None:
        if self._stage is _Stage.OPENING:
            self._gather(now)
        if self._stage is _Stage.ENROLLING and not self._awaited:
            self._stage, self._began_at, self._ends_at = _Stage.RUNNING, now, now + (self._timeout or inf)
            self._lost_before = len(self.outcome.lost)
            self._manage(self._entry, now)
        if not self._is_closing and now >= self._ends_at:
            self._close(m.Fail(RunTimeoutError.kind, ""), "", now)
        while not self._is_closing and now >= self._waves.deadline:
            members = [HEAD, *(member.id for member in self._manager.members.live)]
            self._waves.launch(members)
            probe = m.Probe(self._waves.number, self._waves.number == self._flushed_at)
            for member in members:
                self._send(Envelope(HEAD, member, probe), now)
        self.is_over = self._is_closing and (not self._awaited or now >= self._ends_at)

    def _gather(self, now: float) -> None:
        while self._unasked and not (self._awaited and _has_fpga(self._unasked[0])):
            if (invitation := self._unasked.popleft()).station not in self.outcome.lost:
                self._awaited.add(invitation.station)
                self._invite(invitation)
        if not self._awaited:
            self._stage = _Stage.ENROLLING
            self._announce(now)
            last = {station_of(member.id): member.id for member in self._manager.members.live}
            self._awaited.update(last)
            self._out += [Envelope(HEAD, member, m.Probe(0, flush=False)) for member in last.values()]

    def _when_still(self, now: float) -> None:
        """A guest that has given `done` may be waiting for a loan that never will. That is no deadlock."""
        if self.outcome.results is not None:
            self._close(None, "tallies", now)
        elif (
            self._flushed_at == self._waves.number - 1
        ):  # a flush that changed anything would not be still yet
            self._close(m.Fail(DeadlockError.kind, self._suspicion()), "waiting", now)
        else:
            self._flushed_at = self._waves.number + 1

    def _suspicion(self) -> str:
        """An instance that has given `done` may have left others on its node, of which no loan tells."""
        lost = [
            self.outcome.names[s] for s in self.outcome.lost[self._lost_before :] if s in self.outcome.names
        ]
        if not (lost and self._rooted):
            return ""
        return (
            f"the run cannot go on without the lost node {listing(lost)}, where {listing(self._rooted)} "
            "may have left instances that can run nowhere else: they have a slot or a ref. What remains is a"
        )

    def _close(self, failure: m.Fail | None, wanted: str, now: float) -> None:
        if self._is_closing:
            return
        self._stage, self.outcome.failure = _Stage.CLOSING, failure
        self._awaited = set(self._invited).difference(self.outcome.lost)
        is_patient = failure is None or wanted == "waiting" or (self._is_traced and failure.kind != CANCELLED)
        self._ends_at = inf if is_patient else now + _PARTING_SECONDS
        wanted = wanted or ("running" if failure else "")
        self._out += [Envelope(HEAD, 2 * station, m.Close(wanted)) for station in self._awaited]


def _has_fpga(invitation: Invitation) -> bool:
    return any(member.side == CORES for member, _ in invitation.members)
