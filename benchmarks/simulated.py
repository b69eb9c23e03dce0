"""A discrete-event simulation of a cluster. The state machines are real; machines and wires are models.

The program is a binary tree whose leaves each take a fixed time, and whose answer is their numbers' sum.
"""

from __future__ import annotations

import heapq
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from math import inf
from struct import Struct

from demac_cluster import codec
from demac_cluster import messages as m
from demac_cluster.logic import events as e
from demac_cluster.logic.coordinator import Coordinator, Interruption, Invitation, Loss, Outcome
from demac_cluster.logic.manager import Manager
from demac_cluster.logic.sections import SectionCache
from demac_cluster.messages import HEAD, Envelope, Member, station_of
from demac_runtime.errors import Location
from demac_runtime.image import Procedure

RANGE, SUM = Struct("<2q"), Struct("<q")
TREE = Procedure("tree", "tree", Location("tree.c", 1), 0, None, (), 0, 0, 0, (), True, False, ("tree",))


@dataclass(frozen=True)
class Ethernet:
    """Gigabit Ethernet. `handling` is what an agent spends on each message that it sends or receives."""

    latency: float = 100e-6
    handling: float = 150e-6
    bytes_per_second: float = 117e6


@dataclass
class Join:
    """Adds up `missing` results for its `parent`, or else for the borrowed parcel `key`."""

    missing: int
    parent: Join | None
    key: e.Key = (0, 0)
    total: int = 0


@dataclass
class Guest:
    sealed: bool
    tasks: deque[tuple[int, int, Join]] = field(default_factory=deque)
    answer: int | None = None
    tps: Counter[int] = field(default_factory=Counter)
    is_quiet: bool = False

    def tally(self) -> m.Tally:
        tps, self.tps = self.tps, Counter()
        return m.Tally(tuple(tps.items()))


def parcel_of(first: int, end: int, procedure: str = TREE.name) -> m.Parcel:
    return m.Parcel(procedure, "", 1, RANGE.pack(first, end), b"", ())


def results_of(total: int) -> m.Results:
    return m.Results("", (SUM.pack(total),))


class Node:
    """One worker, which runs the newest task of the oldest guest, and gives thieves the oldest."""

    def __init__(self, world: World, member: Member) -> None:
        self.world, self.member, self.is_alive = world, member, True
        self.manager = Manager(
            member, world.procedures, SectionCache(0), most_guests=64, seed=world.seed + member.id
        )
        self.guests: dict[int, Guest] = {}
        self.loans: dict[int, Join] = {}
        self.numbers, self.events = count(1), deque[e.Event]()
        self._running: Guest | None = None
        self._alarm = inf

    def receive(self, envelope: Envelope) -> None:
        if not self.is_alive:
            return
        if isinstance(envelope.message, m.Open):
            self.world.send(Envelope(self.member.id, HEAD, m.Ready()))
        elif isinstance(envelope.message, m.Close):
            tps = sum(
                (guest.tps for guest in self.guests.values() if envelope.message.wanted), Counter[int]()
            )
            self.world.send(Envelope(self.member.id, HEAD, m.Closed(m.Tally(tuple(tps.items())))))
            self.is_alive = False
        else:
            self.events.append(envelope)
            self._work()

    def start_leaf(self, home: int, number: int, join: Join) -> None:
        self._running = guest = self.guests[home]
        guest.tps[station_of(self.member.id)] += 1
        self.world.at(
            self.world.now + self.world.leaf_seconds, partial(self._end_leaf, home, guest, number, join)
        )

    def _end_leaf(self, home: int, guest: Guest, number: int, join: Join) -> None:
        if self.is_alive and self._running is guest:
            self._running = None
            self._add(home, number, join)
            self._work()

    def _add(self, home: int, value: int, join: Join) -> None:
        while True:
            join.total, join.missing = join.total + value, join.missing - 1
            if join.missing:
                return
            if join.parent is None:
                break
            value, join = join.total, join.parent
        if self.guests[home].sealed:
            self.guests[home].answer = join.total
        else:
            self.events.append(e.Answered(home, join.key, results_of(join.total), m.Tally()))

    def _work(self) -> None:
        while self._step():
            pass
        if self.manager.deadline < self._alarm:
            self._alarm = self.manager.deadline
            self.world.at(self._alarm, partial(self._ring, self._alarm))

    def _ring(self, alarm: float) -> None:
        if self.is_alive and alarm == self._alarm:
            self._alarm = inf
            self.events.append(e.Tick())
            self._work()

    def _step(self) -> bool:
        if self.events:
            for instruction in self.manager.handle(self.events.popleft(), self.world.now):
                self._perform(instruction)
            return True
        for home, guest in self.guests.items():
            if guest.tasks and not self._running:
                first, end, join = guest.tasks.pop()
                while end - first > 1:
                    guest.tps[station_of(self.member.id)] += 1
                    join, middle = Join(2, join), (first + end) // 2
                    guest.tasks.append((middle, end, join))
                    end = middle
                self.start_leaf(home, first, join)
                return True
            if not (guest.tasks or guest.is_quiet or guest is self._running):
                guest.is_quiet = True
                self.events.append(e.Quiet(home, guest.answer is not None))
                return True
        return False

    def _perform(self, instruction: e.Instruction) -> None:
        match instruction:
            case Envelope():
                self.world.send(instruction)
            case e.Take(thief, homes):
                took = e.Took(thief)
                if home := next((home for home in homes if self._can_spare(self.guests[home])), None):
                    first, end, join = self.guests[home].tasks.popleft()
                    took = e.Took(thief, home, next(self.numbers), parcel_of(first, end))
                    self.loans[took.loan] = join
                self.events.appendleft(took)
            case e.Admit(home, key, parcel, sealed):
                guest = self.guests.setdefault(home, Guest(sealed))
                guest.tasks.append((*RANGE.unpack(parcel.frames), Join(1, None, key)))
                guest.is_quiet = False
            case e.Settle(home, loan, results, tally):
                self.guests[home].tps.update(dict(tally.tps))
                self.guests[home].is_quiet = False
                self._add(home, SUM.unpack(results.pieces[0])[0], self.loans.pop(loan))
            case e.Finish(home, may_end):
                guest = self.guests.pop(home) if may_end else self.guests[home]
                answer = results_of(guest.answer or 0) if guest.sealed else None
                guest.sealed = False
                self.events.appendleft(e.Finished(home, answer, guest.tally(), may_end))
            case e.Drop(home):
                if self.guests.pop(home) is self._running:
                    self._running = None

    @staticmethod
    def _can_spare(guest: Guest) -> bool:
        """A borrowed parcel's own invoke stays."""
        return bool(guest.tasks) and guest.tasks[0][2].parent is not None


class World:
    """`run` gives the job's outcome, whose `seconds` are simulated."""

    procedures: tuple[Procedure, ...] = (TREE,)
    node_kind = Node

    def __init__(self, nodes: int, leaves: int, leaf_seconds: float, *, seed: int = 0) -> None:
        self.leaf_seconds, self.seed, self.now, self.wires = leaf_seconds, seed, 0.0, Ethernet()
        self.nodes: dict[int, Node] = {}
        self._agenda: list[tuple[float, int, Callable[[], None]]] = []
        self._order, self._alarm = count(), inf
        self._busy_until: dict[int, float] = {}
        self._sizes: dict[int, tuple[m.Message, int]] = {}
        first = [self.invitation(node) for node in range(nodes)]
        self.coordinator = Coordinator(self.procedures, parcel_of(0, leaves), first, seed=seed)

    def invitation(self, node: int, *, joined: bool = False) -> Invitation:
        station = len(self.nodes) + 1
        member = Member(2 * station, f"node{station - 1}", node, joined=joined)
        self.nodes[station] = self.node_kind(self, member)
        return Invitation(station, f"tcp://10.0.{station >> 8}.{station & 255}:40000", ((member, ""),))

    def at(self, time: float, action: Callable[[], None]) -> None:
        heapq.heappush(self._agenda, (max(time, self.now), next(self._order), action))

    def run(self, most_seconds: float = 3600) -> Outcome:
        self.tell_head(e.Tick())
        while not self.coordinator.is_over:
            if not self._agenda or self.now > most_seconds:
                raise TimeoutError("the simulated job hangs")
            self.now, _, action = heapq.heappop(self._agenda)
            action()
        return self.coordinator.outcome

    def tell_head(self, event: Envelope | Invitation | Loss | Interruption | e.Tick) -> None:
        for envelope in self.coordinator.handle(event, self.now):
            self.send(envelope)
        if self.now >= self._alarm or self.coordinator.deadline < self._alarm:
            self._alarm = self.coordinator.deadline
            if self._alarm != inf:
                self.at(self._alarm, partial(self.tell_head, e.Tick()))

    def send(self, envelope: Envelope) -> None:
        seconds = self.wires.handling + self._size(envelope) / self.wires.bytes_per_second
        left_at = self._occupy(envelope.sender, seconds)
        self.at(
            left_at + self.wires.latency,
            lambda: self.at(self._occupy(envelope.to, seconds), partial(self.deliver, envelope)),
        )

    def deliver(self, envelope: Envelope) -> None:
        if envelope.to == HEAD:
            self.tell_head(envelope)
        else:
            self.nodes[station_of(envelope.to)].receive(envelope)

    def _occupy(self, member: int, seconds: float) -> float:
        """An agent does one thing at a time. Gives when it has done this one."""
        self._busy_until[member] = max(self.now, self._busy_until.get(member, 0)) + seconds
        return self._busy_until[member]

    def _size(self, envelope: Envelope) -> int:
        """With a frame's header, CURVE, TCP, IP and Ethernet. The head sends one roster many times."""
        last = self._sizes.get(envelope.sender)
        if last is None or last[0] is not envelope.message:
            last = self._sizes[envelope.sender] = (
                envelope.message,
                160 + sum(map(len, codec.encode(envelope))),
            )
        return last[1]
