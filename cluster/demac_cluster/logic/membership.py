"""`Membership`: who is in a job, and where an invoke may run."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from demac_runtime.image import Procedure

from ..messages import CORES, HEAD, Member, Roster, station_of


class Membership:
    """One state of a roster."""

    def __init__(self, roster: Roster) -> None:
        self.roster, self.lost = roster, frozenset(roster.lost)
        self.all = {member.id: member for member in roster.members}
        self.live = [member for member in roster.members if station_of(member.id) not in self.lost]
        self.sides = {member.side for member in self.live}

    def is_lost(self, member: int) -> bool:
        return station_of(member) in self.lost

    def knows(self, member: int) -> bool:
        return member == HEAD or member in self.all

    def suits(self, procedure: Procedure, member: Member) -> bool:
        """An `on` clause counts only while the cluster has that side."""
        return procedure.side not in self.sides or procedure.side == member.side

    def name_of_node(self, node: int) -> str:
        return next(member.name for member in self.all.values() if member.node == node)

    def place(self, procedure: Procedure, node: int | None, sender: int, turn: int) -> Member | None:
        """Where an invoke that says where it runs goes. None if that node is lost."""
        if node is None:
            near = [member for member in self.live if station_of(member.id) == station_of(sender)]
        else:
            near = [member for member in self.live if member.node == node and not member.joined]
        if fitting := [member for member in near if member.side == procedure.side]:
            return fitting[0]
        if node is not None:
            return next((member for member in near if member.steals), None)
        far = [member for member in self.live if member.side == procedure.side and procedure.movable]
        return far[turn % len(far)] if far else self.all.get(sender)

    def substitutes(self, procedure: Procedure, count: int, refusers: Collection[int]) -> list[Member]:
        """Who could run a parcel that has to go elsewhere. An FPGA takes only single invokes."""
        able = [m for m in self.live if m.id not in refusers and (count == 1 or m.side != CORES)]
        suited = [m for m in able if self.suits(procedure, m) and (m.steals or procedure.side == m.side)]
        return suited or able


def stealable(procedures: Sequence[Procedure], thief: Member, members: Membership) -> tuple[Procedure, ...]:
    invoked = {name for procedure in procedures for name in procedure.invokes}
    return tuple(p for p in procedures if p.name in invoked and p.stealable and members.suits(p, thief))
