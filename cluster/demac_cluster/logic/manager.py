"""`Manager`: the node manager of one member in one job."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random

from demac_runtime.errors import FaultError
from demac_runtime.image import Procedure

from .. import messages as m
from ..messages import CORES, HEAD, Envelope, Member
from . import events as e
from .events import Event, Instruction, Key
from .loans import Loans
from .membership import Membership, stealable
from .outbox import Outbox
from .sections import Arrivals, SectionCache
from .thief import Thief
from .thrift import Thrift

_LARGEST_PARCEL = 256
_MOST_REMEMBERED = 8


@dataclass
class _Stay:
    """A guest. `loans` says of each of its own whether it is movable.

    A `sealed` guest holds one movable parcel and all that follows from it here. So it can be cancelled alone,
    and what it counts and prints goes back with its results. All other parcels share the member's *commons*,
    which sends that to the head: it cannot tell whose it is.
    """

    sealed: bool
    procedure: str = ""
    parcels: set[Key] = field(default_factory=set)
    loans: dict[int, bool] = field(default_factory=dict)
    quiet: bool = False
    done: bool = False
    has_answered: bool = False


class Manager:
    """Events go in through `handle`, and a `Tick` is due at `deadline`.

    A `Take` or a `Finish` must be answered before any other event. The head has a manager too, which lends
    the entry from its home 0 and takes no guests.
    """

    def __init__(
        self,
        me: Member,
        procedures: Sequence[Procedure],
        cache: SectionCache,
        *,
        most_guests: int,
        seed: int,
        cores: int = 1,
    ) -> None:
        self._me, self._most_guests, self._most_at_work = me, most_guests, 2 * cores
        self._procedures = {procedure.name: procedure for procedure in procedures}
        self._has_commons = me.side != CORES or any(p.side or p.node for p in procedures)
        self._out: list[Instruction] = []
        self.members = Membership(m.Roster((), (), ()))
        self.outbox = Outbox(me.id, self._out.append, lambda member: self.members.is_lost(member))
        random = Random(seed)
        self._loans = Loans(me.id, self._procedures, self.outbox, cache, random)
        self._arrivals, self._thief = Arrivals(cache), Thief(me.id, random)
        self._thrift = Thrift()
        self._stays: dict[int, _Stay] = {0: _Stay(sealed=False, quiet=True)} if me.id == HEAD else {}
        self._homes: dict[Key, int] = {}
        self._queued: dict[Key, m.Parcel] = {}
        self._turned_away: deque[int] = deque(maxlen=_MOST_REMEMBERED)
        self._early: list[Envelope] = []
        self._wanted: dict[str, tuple[Procedure, ...]] = {}
        self._serial, self._commons = 0, -1
        self._has_spare_cores = self._has_said_stuck = False
        self._lost_before: frozenset[int] | None = None

    @property
    def deadline(self) -> float:
        return self._thief.deadline

    def can_pass_on(self, home: int) -> bool:
        """Whether a CPU could run what this FPGA's guest has no room for."""
        stay, members = self._stays[home], self.members
        if self._me.side != CORES or not stay.sealed or next(iter(stay.parcels))[0] == HEAD:
            return False
        procedure = self._procedures[stay.procedure]
        return procedure.node is None and any(
            member.side == m.HOST and member.steals and members.suits(procedure, member)
            for member in members.live
        )

    def handle(self, event: Event, now: float) -> list[Instruction]:
        if isinstance(event, Envelope):
            self._receive(event, now)
        else:
            self._observe(event)
        if self._arrivals:
            for key, lend in self._arrivals.whole():
                if key[0] == HEAD:
                    self._thrift.begin(now)
                if lend.asked or key[0] == HEAD or not self._procedures[lend.parcel.procedure].movable:
                    self._admit(key, lend.parcel)
                else:
                    self._queued[key] = lend.parcel
            for lender, want in self._arrivals.wants():
                self.outbox.send(lender, want)
        while self._queued and self._has_room():
            self._admit(*self._queued.popitem())
        self._steal(now)
        out = self._out[:]
        self._out.clear()
        return out

    def _receive(self, envelope: Envelope, now: float) -> None:
        sender, members = envelope.sender, self.members
        if isinstance(envelope.message, m.Keep) and sender == HEAD:  # it comes before the roster
            self._thrift.expect(envelope.message)
            return
        if members.is_lost(sender):
            return
        if not members.knows(sender):  # its roster came before ours
            self._early.append(envelope)
            return
        self.outbox.note(envelope)
        match envelope.message:
            case m.Steal(most):
                busy = tuple(home for home, stay in self._stays.items() if not stay.quiet)
                if busy and not self._thrift.keeps(now) and (wanted := self._wanted_by(members.all[sender])):
                    self._out.append(e.Take(sender, busy, wanted, min(most, _LARGEST_PARCEL)))
                else:
                    self._turn_away(sender)
            case m.Plenty():
                self._thief.tip_off(sender, now)
            case m.Nothing():
                self._has_spare_cores = False
                self._thief.answered(sender, len(members.live), now, gave=False)
            case m.Lend(loan, _, asked) as lend:
                if asked:
                    self._thief.answered(sender, len(members.live), now, gave=True)
                self._arrivals.add((sender, loan), lend)
            case m.Want() as want:
                self._loans.supply(sender, want)
            case m.Have(digest, data):
                self._arrivals.supply(digest, data)
            case m.Refuse(loan, why):
                self._loans.refused(loan, sender, why, members)
            case m.Return(number, results, tally):
                if settled := self._loans.close(number, sender):
                    stay = self._stays[settled.home]
                    del stay.loans[number]
                    stay.quiet = self._me.id == HEAD
                    self._out.append(e.Settle(settled.home, number, results, tally))
            case m.Cancel(loan):
                self._orphan((sender, loan))
            case m.Post() as post:
                self._apply(post)
            case m.Sync():
                self.outbox.send(sender, m.Synced())
            case m.Synced():
                self.outbox.synced(sender)
            case m.Roster() as roster:
                self._enrol(roster, now)
            case m.Probe(wave, flush):
                for home in list(self._stays) if flush else ():
                    self._review(home, flush=True)
                idle = not self._out and not self.outbox and all(stay.quiet for stay in self._stays.values())
                self.outbox.send(HEAD, m.Pulse(wave, idle, *self.outbox.totals(), len(members.lost)))

    def _observe(self, event: Event) -> None:
        match event:
            case e.Spare():
                self._has_spare_cores = True
            case e.Took(thief, _, _, None):
                self._turn_away(thief)
            case e.Took(thief, home, loan, m.Parcel() as parcel):
                self._open_loan(home, loan, parcel)
                self._loans.lend(loan, thief, asked=True)
                self._tip_off()
            case e.Placed(home, loan, parcel, node):
                self._open_loan(home, loan, parcel)
                self._loans.place(loan, node, self.members)
            case e.Posted(post):
                self.outbox.send_in_order(m.member_of(post.home), post)
            case e.Quiet(home, done):
                self._stays[home].quiet, self._stays[home].done = True, done
                self._review(home)
            case e.Answered(home, key, results, tally):
                self._count(tally)
                self._answer(home, key, results, m.Tally())
            case e.Finished(home, results, tally, ended):
                stay = self._stays[home]
                if results is not None:
                    self._answer(home, next(iter(stay.parcels)), results, tally)
                    stay.sealed = False
                else:
                    self._count(tally)
                if ended:
                    del self._stays[home]
            case e.Refused(home, key, why):
                stay = self._stays[home]
                stay.parcels.remove(key)
                del self._homes[key]
                self.outbox.send(key[0], m.Refuse(key[1], why))
                if not (stay.parcels or stay.has_answered):
                    self._drop(home)

    def _wanted_by(self, thief: Member) -> tuple[Procedure, ...]:
        if thief.side not in self._wanted:
            self._wanted[thief.side] = stealable(list(self._procedures.values()), thief, self.members)
        return self._wanted[thief.side]

    def _turn_away(self, thief: int) -> None:
        self.outbox.send(thief, m.Nothing())
        if thief not in self._turned_away:
            self._turned_away.append(thief)

    def _tip_off(self) -> None:
        """New work then spreads as fast as messages do, however long the thieves' pauses have grown."""
        if self._turned_away:
            self.outbox.send(self._turned_away.pop(), m.Plenty())

    def _steal(self, now: float) -> None:
        stays, me = self._stays.values(), self._me
        is_hungry = self._has_spare_cores or all(stay.quiet for stay in stays)
        can_steal = me.steals and len(self.members.live) > 1 and len(stays) < self._most_guests
        if not (is_hungry and can_steal and not (self._arrivals or self._queued) and self._wanted_by(me)):
            self._thief.rest()
        elif (victim := self._thief.choose(self.members.live, now)) is not None:
            self.outbox.send(victim, m.Steal(1 if me.side == CORES else _LARGEST_PARCEL))

    def _has_room(self) -> bool:
        """For a queued parcel. The newest goes first, so that a pinned recursion keeps few guests waiting.

        Only if every guest that there can be is waiting does it go to the commons: they may wait for it.
        """
        sealed = [stay for stay in self._stays.values() if stay.sealed]
        at_work = sum(not stay.quiet for stay in sealed)
        return at_work < self._most_at_work if len(sealed) < self._most_guests else not at_work

    def _admit(self, key: Key, parcel: m.Parcel) -> None:
        count = sum(stay.sealed for stay in self._stays.values())
        sealed = key[0] == HEAD or (self._procedures[parcel.procedure].movable and count < self._most_guests)
        if not sealed and not self._has_commons:
            self.outbox.send(key[0], m.Refuse(key[1], f"the machine already holds {count} runs"))
            return
        home = self._commons
        if sealed or home not in self._stays:
            self._serial += 1
            home = self._me.id << 32 | self._serial
            self._stays[home] = _Stay(sealed, parcel.procedure)
            self._commons = self._commons if sealed else home
        self._stays[home].parcels.add(key)
        self._homes[key] = home
        self._stays[home].quiet = self._has_spare_cores = False
        self._out.append(e.Admit(home, key, parcel, sealed))
        self._tip_off()

    def _open_loan(self, home: int, number: int, parcel: m.Parcel) -> None:
        stay = self._stays[home]
        debtor = next(iter(stay.parcels), (HEAD, 0))[0]
        stay.loans[number] = self._loans.open(number, home, parcel, debtor).procedure.movable

    def _answer(self, home: int, key: Key, results: m.Results, tally: m.Tally) -> None:
        stay = self._stays[home]
        if key in stay.parcels:  # or else it is an orphan
            stay.parcels.remove(key)
            del self._homes[key]
            stay.has_answered = True
            self.outbox.send_in_order(key[0], m.Return(key[1], results, tally))

    def _count(self, tally: m.Tally) -> None:
        if tally != m.Tally():
            self.outbox.send(HEAD, m.Count(tally))

    def _apply(self, post: m.Post) -> None:
        if post.home in self._stays:
            self._stays[post.home].quiet = False
            self._out.append(e.Apply(post))
        elif self.members.lost == self._lost_before:  # after a loss it may be an orphan's, or for one
            cause = f"a signal or SEND reached node `{self._me.name}` after its instance had ended"
            self.outbox.send(HEAD, m.Fail(FaultError.kind, f"slot overrun: {cause}"))

    def _review(self, home: int, *, flush: bool = False) -> None:
        """Decides about a guest that may be quiet."""
        stay = self._stays[home]
        if not stay.quiet or (flush and not stay.sealed):
            return
        awaits_results = stay.sealed and any(stay.loans.values()) and not flush
        is_over = stay.done if stay.sealed else not (stay.parcels or stay.loans)
        if is_over and not awaits_results:
            self._out.append(e.Finish(home, may_end=not stay.loans))
        elif not awaits_results and not self._has_said_stuck:
            self._has_said_stuck = True
            self.outbox.send(HEAD, m.Stuck())

    def _orphan(self, key: Key) -> None:
        """The commons goes on if it holds, or has yet to count, anything else."""
        self._arrivals.discard(key)
        self._queued.pop(key, None)
        if (home := self._homes.pop(key, None)) is not None:
            stay = self._stays[home]
            stay.parcels.remove(key)
            if not (stay.parcels or stay.has_answered):
                self._drop(home)

    def _drop(self, home: int) -> None:
        for number in self._stays.pop(home).loans:
            self._loans.cancel(number)
        self._out.append(e.Drop(home))

    def _enrol(self, roster: m.Roster, now: float) -> None:
        self.members, self._wanted = Membership(roster), {}
        if self._lost_before is None:
            self._lost_before = self.members.lost
        for key in (*self._arrivals, *self._queued, *self._homes):
            if self.members.is_lost(key[0]):
                self._orphan(key)
        self._loans.recover(self.members)
        for member in (m.member_at(station, side) for station in roster.lost for side in (m.HOST, CORES)):
            self._thief.forget(member)
            self.outbox.synced(member)
        early, self._early = self._early, []
        for envelope in early:
            self._receive(envelope, now)
