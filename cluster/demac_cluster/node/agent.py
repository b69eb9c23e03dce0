"""`Agent`: a node. One thread answers the communicator and drives the machines, for any number of jobs."""

from __future__ import annotations

import logging
import os
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from math import inf

from demac_host.guests import Bytes, Venue
from demac_host.machine import Machine
from demac_runtime import __version__
from demac_runtime.errors import TargetError
from demac_runtime.targets import CpuTarget, Target, parse_target

from .. import codec, frames
from .. import messages as m
from ..codec import Malformed
from ..communicators import Communicator
from ..frames import Frame, Kind
from ..logic.sections import SectionCache
from ..messages import CORES, HEAD, HOST
from .session import Session

Opener = Callable[[Target], Machine]

_REMEMBERED_JOBS = 4096
_log = logging.getLogger("demac")


class Agent:
    """`targets` are the node's machines: a CPU, an FPGA, or one of each. `cache` is in bytes."""

    def __init__(self, name: str, targets: Sequence[str], open_target: Opener, cache: int) -> None:
        self._name, self._cache, self._born_at = name, SectionCache(cache), time.monotonic()
        self._venues: dict[str, Venue] = {}
        self._equipment: list[m.Equipment] = []
        self._sessions: dict[tuple[int, int], Session] = {}
        self._ended: deque[tuple[int, int]] = deque(maxlen=_REMEMBERED_JOBS)
        self._jobs_ended = self._refused = 0
        self._is_stopping = False
        with ExitStack() as machines:
            for target in map(parse_target, targets):
                self._equip(open_target(target), machines, listed=True)
            if HOST not in self._venues:
                self._equip(open_target(CpuTarget(workers=1)), machines, listed=False)
            self._machines = machines.pop_all()

    def serve(self, communicator: Communicator, stop: int | None = None) -> None:
        """Until it is told to stop, or the file `stop` becomes readable."""
        try:
            while not self._is_stopping:
                self._turn(communicator, stop)
        finally:
            for session in self._sessions.values():
                session.abandon("the node is stopping")
            self._machines.close()

    def _equip(self, machine: Machine, machines: ExitStack, *, listed: bool) -> None:
        machines.callback(machine.close)
        about = machine.description
        side = CORES if about.architecture.is_fpga else HOST
        if side in self._venues:
            raise TargetError(
                f"a node has at most one CPU and one FPGA, so it cannot also have {about.target}"
            )
        self._venues[side] = machine.venue()
        self._equipment.append(
            m.Equipment(
                side,
                about.target,
                about.architecture.value,
                about.cores,
                listed,
                about.build_id or "",
                about.provision,
            )
        )

    def _turn(self, communicator: Communicator, stop: int | None) -> None:
        sessions, venues = self._sessions.values(), self._venues.values()
        takes_mail = not any(session.is_congested for session in sessions)
        watched = [file for venue in venues for file in venue.descriptors(mail=takes_mail)]
        deadline = min((session.deadline() for session in sessions), default=inf)
        seconds = min(deadline - time.monotonic(), *(venue.patience() for venue in venues))
        arrivals, readable = communicator.wait(max(0, seconds), watched if stop is None else [*watched, stop])
        self._is_stopping |= stop in readable

        # Guests come first: their files' numbers mean nothing once a message has ended one.
        news = [guest for venue in venues for guest in venue.poll(readable)]
        now = time.monotonic()
        for session in sessions if news else ():
            session.work(news, now)
        for address, data in arrivals:
            try:
                self._receive(communicator, address, data, now)
            except Malformed as error:
                self._refused += 1
                _log.warning("refused a frame: %s", error)
                communicator.send(address, frames.control(m.Refusal(str(error))))
        for key, session in list(self._sessions.items()):
            if not session.is_seated and session.stewards and self._has_room(session):
                session.seat()
            session.work([], now)
            session.flush(time.monotonic())
            if session.is_over:
                del self._sessions[key]
                self._ended.append(key)
                self._jobs_ended += 1
        for address in communicator.broken():
            communicator.forget(address)

    def _has_room(self, session: Session) -> bool:
        if not all(steward.venue.is_ready(steward.image) for steward in session.stewards.values()):
            return False
        if not any(steward.venue.is_exclusive for steward in session.stewards.values()):
            return True
        return not any(other.is_seated and other.stewards for other in self._sessions.values())

    def _receive(self, communicator: Communicator, address: str, data: Bytes, now: float) -> None:
        frame = Frame.unpack(data)
        key = frame.job, frame.target
        if frame.kind == Kind.CONTROL:
            self._answer(communicator, address, codec.decode(frame.parts[0]).message)
        elif frame.kind == Kind.GONE:
            if frame.source == HEAD and key in self._sessions:
                self._sessions[key].abandon("the head has given it up, or this node")
        else:
            opens = frame.kind == Kind.DATA and frame.source == HEAD != frame.target and frame.ack == 0
            if opens and key not in self._sessions and key not in self._ended:
                self._sessions[key] = Session(frame, address, communicator, self._venues, self._cache)
            if key in self._sessions:
                self._sessions[key].receive(frame, now)
            elif frame.source == HEAD and frame.kind == Kind.DATA:
                communicator.send(address, frame.gone())

    def _answer(self, communicator: Communicator, address: str, message: m.Message) -> None:
        if isinstance(message, m.Refusal):
            _log.warning("a peer refused a frame: %s", message.why)
            return
        if not isinstance(message, m.Hello | m.Stop):
            raise Malformed(f"`{type(message).__name__}` belongs in a job")
        self._is_stopping |= isinstance(message, m.Stop)
        jobs = sum(bool(session.stewards) for session in self._sessions.values())
        counts = (int(time.monotonic() - self._born_at), jobs, self._jobs_ended, self._refused)
        identity = self._name, os.getpid(), __version__
        about = m.About(*identity, tuple(self._equipment), time.monotonic_ns(), *counts, takes_forecasts=True)
        communicator.send(address, frames.control(about))
