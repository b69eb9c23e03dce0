"""`Loans`: the parcels that a member has lent, which it sends elsewhere if their holder fails it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from random import Random

from demac_runtime.errors import OutOfMemoryError, RunError, listing
from demac_runtime.image import Procedure

from ..messages import HEAD, Cancel, Fail, Have, Lend, Parcel, Want, station_of
from .membership import Membership
from .outbox import Outbox
from .sections import SectionCache

MOST_STRIKES = 3


@dataclass
class Loan:
    """`strikes` names the nodes that were lost while they held it. `debtor` is its guest's own lender."""

    home: int
    parcel: Parcel
    procedure: Procedure
    debtor: int
    holder: int = -1
    strikes: list[str] = field(default_factory=list)
    refusers: set[int] = field(default_factory=set)


class Loans:
    def __init__(
        self,
        me: int,
        procedures: Mapping[str, Procedure],
        outbox: Outbox,
        cache: SectionCache,
        random: Random,
    ) -> None:
        self._me, self._procedures = me, procedures
        self._outbox, self._cache, self._random = outbox, cache, random
        self._open: dict[int, Loan] = {}

    def open(self, number: int, home: int, parcel: Parcel, debtor: int) -> Loan:
        self._open[number] = loan = Loan(home, parcel, self._procedures[parcel.procedure], debtor)
        return loan

    def lend(self, number: int, holder: int, *, asked: bool = False) -> None:
        loan = self._open[number]
        loan.holder = holder
        send = self._outbox.send if asked else self._outbox.send_in_order
        send(holder, Lend(number, self._cache.strip(loan.parcel), asked))

    def place(self, number: int, node: int | None, members: Membership) -> None:
        loan = self._open[number]
        if holder := members.place(loan.procedure, node, self._me, number):
            self.lend(number, holder.id)
        else:
            self._move(number, members, members.name_of_node(node or 0))

    def close(self, number: int, holder: int) -> Loan | None:
        """The loan that some results settle, unless they come too late."""
        return self._open.pop(number) if self._is_held(number, holder) else None

    def cancel(self, number: int) -> None:
        if (holder := self._open.pop(number).holder) >= 0:
            self._outbox.send_in_order(holder, Cancel(number))

    def supply(self, holder: int, want: Want) -> None:
        if self._is_held(want.loan, holder):
            sections = {blob.digest: blob.data for blob in self._open[want.loan].parcel.blobs}
            for digest in want.digests:
                self._outbox.send(holder, Have(digest, sections[digest] or b""))

    def refused(self, number: int, holder: int, why: str, members: Membership) -> None:
        if not self._is_held(number, holder):
            return
        loan = self._open[number]
        loan.refusers.add(holder)
        is_bound = loan.procedure.node is not None or not (loan.procedure.movable or self._me == HEAD)
        if is_bound or not self._hand_on(number, members):
            self._fail(f"node `{members.all[holder].name}`: {why}", OutOfMemoryError.kind)

    def recover(self, members: Membership) -> None:
        """Deals with the loans of the members that are lost."""
        for number, loan in list(self._open.items()):
            if loan.holder >= 0 and members.is_lost(loan.holder):
                loan.strikes.append(members.all[loan.holder].name)
                self._move(number, members, loan.strikes[-1])

    def _is_held(self, number: int, holder: int) -> bool:
        return number in self._open and self._open[number].holder == holder

    def _move(self, number: int, members: Membership, lost: str) -> None:
        """The head's loan is a whole run, which can always begin again."""
        loan = self._open[number]
        procedure, loan.holder = loan.procedure, -1
        who = f"procedure `{procedure.name}` ({procedure.location})"
        if not procedure.movable and self._me != HEAD:
            self._fail(f"node `{lost}` is lost, and {who} can run nowhere else: it has a slot or a ref")
        elif len(loan.strikes) >= MOST_STRIKES:
            self._fail(
                f"{who} was running on each of the lost nodes {listing(loan.strikes)}. "
                f"It{self._callees(procedure)} seems to kill them, so it is not tried again"
            )
        elif not self._hand_on(number, members):
            self._fail(
                f"node `{lost}` is lost, and no node is left to run {who}{self._callees(procedure)}".rstrip(
                    ","
                )
            )

    def _hand_on(self, number: int, members: Membership) -> bool:
        """If the parcel kills nodes, it should not kill those that keep count of that."""
        loan = self._open[number]
        able = members.substitutes(loan.procedure, loan.parcel.count, loan.refusers)
        for spared in ({station_of(self._me), station_of(loan.debtor)}, {station_of(self._me)}, set()):
            if choices := [member for member in able if station_of(member.id) not in spared]:
                self.lend(number, self._random.choice(choices).id)
                return True
        return False

    def _callees(self, procedure: Procedure) -> str:
        reached = [procedure.name]
        for name in reached:
            reached += [callee for callee in self._procedures[name].invokes if callee not in reached]
        return f", or what it invokes ({listing(reached[1:])})," if reached[1:] else ""

    def _fail(self, message: str, kind: str = RunError.kind) -> None:
        self._outbox.send(HEAD, Fail(kind, message))
