"""`Session`: a node's station in one job, from the head's `Open` until the head has its last words."""

from __future__ import annotations

import logging
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache
from math import inf

from demac_host.diagnosis import Group
from demac_host.guests import Guest, Venue
from demac_runtime.errors import Error, OutOfMemoryError, RunError
from demac_runtime.image import Image
from demac_runtime.targets import physical_memory

from .. import codec
from .. import messages as m
from ..codec import Malformed
from ..communicators import Communicator
from ..frames import Frame
from ..logic.links import Links
from ..logic.sections import SectionCache
from ..messages import HEAD, Envelope, station_of
from .steward import Steward
from .tallies import Account, Clock

_BEAT_SECONDS = 0.4
"""A send is how a node learns that the head has gone."""

_CONNECT_SECONDS = 1.0
"""How long the answer to the first probe, after which the job starts, waits for connections to peers."""

_MOST_BACKLOG, _MOST_HELD = 64 << 20, 1024
_MOST_EARLY = 4096

_log = logging.getLogger("demac")
_image_from = lru_cache(maxsize=8)(Image.from_json)


class _Guard:
    """Whatever goes wrong inside it fails one job, and no other."""

    def __init__(self, fail: Callable[[str, str], None]) -> None:
        self._fail = fail

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> bool:
        if not isinstance(error, Exception):
            return False
        if isinstance(error, Error):
            self._fail(error.kind, str(error))
        elif isinstance(error, MemoryError):
            self._fail(OutOfMemoryError.kind, "out of memory for the sections that travel")
        elif isinstance(error, Malformed):
            self._fail(RunError.kind, f"refused a message: {error}")
        else:
            _log.error("internal error", exc_info=error)
            self._fail(RunError.kind, f"internal error: {error!r}. This is a bug in demac")
        return True


class Session:
    """`head` is the communicator's address for it. `is_over` once the agent may forget the job."""

    def __init__(
        self,
        first: Frame,
        head: str,
        communicator: Communicator,
        venues: Mapping[str, Venue],
        cache: SectionCache,
    ) -> None:
        self.job, self.station, self.is_over = first.job, first.target, False
        self.stewards: dict[int, Steward] = {}
        self.is_seated = False
        self._communicator, self._venues, self._cache = communicator, venues, cache
        self._links = Links(self.job, self.station, physical_memory())
        self._addresses, self._lost, self._reported = {HEAD: head}, set[int](), set[int]()
        self._early: deque[Frame] = deque(maxlen=_MOST_EARLY)
        self._local: deque[Envelope] = deque()
        self._beat_at, self._name, self._clock = 0.0, "", Clock()
        self._has_failed = self._is_closed = False
        self._roll_call: Envelope | None = None
        self._connect_until, self._guard = 0.0, _Guard(self._fail)

    @property
    def is_congested(self) -> bool:
        """Whether the guests' mail should wait."""
        held = sum(len(steward.manager.outbox) for steward in self.stewards.values())
        return self._links.backlog > _MOST_BACKLOG or held > _MOST_HELD

    def deadline(self) -> float:
        if self._connect_until:
            return time.monotonic() + 0.002
        stewards = () if self._has_failed else self.stewards.values()
        return min(self._links.deadline(), self._beat_at, *(steward.manager.deadline for steward in stewards))

    def receive(self, frame: Frame, now: float) -> None:
        if frame.source in self._lost:
            return
        if frame.source not in self._addresses:  # its roster came before ours
            self._early.append(frame)
            return
        with self._guard:
            for data in self._links.receive(frame, now):
                envelope = codec.decode(data)
                if station_of(envelope.sender) != frame.source or station_of(envelope.to) != self.station:
                    raise Malformed("a message is not between the stations of its frame")
                with self._guard:
                    self._deliver(envelope, now)

    def seat(self) -> None:
        """The node's machines are free for this job."""
        self.is_seated = True
        with self._guard:
            for steward in self.stewards.values():
                steward.venue.prepare(steward.image)
            self._tell_head(m.Ready())

    def work(self, news: list[Guest], now: float) -> None:
        with self._guard:
            for steward in () if self._has_failed else self.stewards.values():
                for guest in news:
                    steward.attend(guest)
                steward.tick(now)
            if self._connect_until and (now >= self._connect_until or not self._communicator.is_connecting()):
                self._connect_until = 0
                self._local += filter(None, [self._roll_call])
            while self._local:
                self._deliver(self._local.popleft(), now)

    def flush(self, now: float) -> None:
        links, patience = self._links, self._communicator.patience
        if now >= self._beat_at:
            self._beat_at = now + _BEAT_SECONDS if patience != inf else inf
            links.beat(HEAD)
            for peer in set(links.silent(patience)) - self._reported:
                self._reported.add(peer)
                if peer == HEAD:
                    self.abandon("the head does not answer")
                self._tell_head(m.Unreachable(peer))
        for peer, data in links.flush(now):
            with self._guard:
                if not self._communicator.send(self._addresses[peer], data) and peer == HEAD:
                    self.abandon("the head has gone")
        self.is_over |= self._is_closed and links.is_drained(HEAD)

    def abandon(self, why: str) -> None:
        if not (self._is_closed or self.is_over):
            _log.info("job %x: stopped, because %s", self.job, why)
        self._vacate()
        self.is_over = True

    def _deliver(self, envelope: Envelope, now: float) -> None:
        message = envelope.message
        self._clock.witness(envelope.clock)
        if isinstance(message, m.Open):
            self._open(message)
        elif isinstance(message, m.Close):
            self._close(message.wanted)
        elif self._roll_call is None and isinstance(message, m.Probe) and message.wave == 0:
            self._roll_call, self._connect_until = envelope, now + _CONNECT_SECONDS
        elif not (self._has_failed or self._is_closed):
            if isinstance(message, m.Roster):
                self._enrol(message)
            if envelope.to not in self.stewards:
                raise Malformed(f"this station has no member {envelope.to}")
            self.stewards[envelope.to].handle(envelope)
            for _ in range(len(self._early) if isinstance(message, m.Roster) else 0):
                self.receive(self._early.popleft(), now)

    def _open(self, message: m.Open) -> None:
        for member, text in message.members:
            self._name = member.name
            self.stewards[member.id] = Steward(
                member,
                _image_from(text),
                self._venues[member.side],
                self._cache,
                job=self.job,
                nodes=message.nodes,
                clock=self._clock,
                is_traced=message.is_traced,
                send=self._send,
            )
        _log.info("job %x: opened", self.job)

    def _enrol(self, roster: m.Roster) -> None:
        for station, address in roster.addresses:
            if station not in (*self._addresses, self.station, *roster.lost):
                self._addresses[station] = address
                self._communicator.expect(address, peers=len(roster.addresses))
        for station in set(roster.lost) - self._lost:
            _log.info("job %x: station %d is lost", self.job, station)
            self._lost.add(station)
            self._links.drop(station)

    def _close(self, wanted: str) -> None:
        account, running, waiting = Account(), list[str](), list[Group]()
        with self._guard:
            for steward in self.stewards.values() if wanted else ():
                running += steward.running()
                waiting += steward.waiting() if wanted == "waiting" else ()
                for tally in steward.tallies(finish=wanted == "tallies"):
                    account.add(tally)
        traces = tuple(
            (member, data) for member, steward in self.stewards.items() for data in steward.evict()
        )
        build_id = "".join(steward.venue.build_id() for steward in self.stewards.values())
        self._vacate()
        for peer in self._addresses.keys() - {HEAD}:
            self._links.drop(peer)
            self._lost.add(peer)
        sent = self._links.bytes_sent
        self._tell_head(m.Closed(account.withdraw(), tuple(running), tuple(waiting), sent, traces, build_id))
        self._is_closed = True
        _log.info("job %x: closed, having sent %d bytes", self.job, self._links.bytes_sent)

    def _vacate(self) -> None:
        stewards, self.stewards = self.stewards, {}
        for steward in stewards.values() if self.is_seated else ():
            with suppress(Error):  # a machine that has broken down fails the next job too, which says why
                steward.evict()
                steward.venue.tidy(steward.image)

    def _send(self, envelope: Envelope) -> None:
        station = station_of(envelope.to)
        if station == self.station:
            self._local.append(envelope)
        elif station in self._addresses:
            stamped = Envelope(envelope.sender, envelope.to, envelope.message, self._clock.time)
            self._links.send(station, codec.encode(stamped))
        else:
            raise RunError("a `SEND` was given a ref that no `REF` has made")

    def _tell_head(self, message: m.Message) -> None:
        self._send(Envelope(2 * self.station, HEAD, message))

    def _fail(self, kind: str, message: str) -> None:
        if not self._has_failed:
            self._has_failed = True
            _log.info("job %x: failed: %s", self.job, message)
            self._tell_head(m.Fail(kind, f"{message} (on node `{self._name}`)"))
