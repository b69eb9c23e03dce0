"""Pairs cores that have nothing to do with cores that have work to spare."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..network.arbiter import RoundRobin


class Matchmaker(wiring.Component):
    """Names a `victim` to one of the `hungry` cores each cycle, both in turn. Latency is two cycles.

    It only advises. A thief that comes too late gets nothing, and is hungry again.
    """

    def __init__(self, cores: int) -> None:
        super().__init__({"hungry": In(cores), "offering": In(cores), "thief": Out(cores), "victim": Out(4)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        cores = len(self.hungry)
        m.submodules.thieves = thieves = RoundRobin(cores)
        m.submodules.victims = victims = RoundRobin(cores)
        matched, chosen = Signal(), Signal(cores)
        m.d.sync += [
            # Those just named have not had the time to show it.
            thieves.requests.eq(self.hungry & ~self.thief & ~(thieves.grant & matched.replicate(cores))),
            victims.requests.eq(self.offering),
            self.thief.eq(thieves.grant & matched.replicate(cores)),
            chosen.eq(victims.grant),
        ]
        having_bit = [sum(1 << core for core in range(cores) if core >> bit & 1) for bit in range(4)]
        m.d.comb += [
            matched.eq(thieves.requests.any() & victims.requests.any()),
            thieves.advance.eq(matched),
            victims.advance.eq(matched),
            self.victim.eq(Cat((chosen & mask).any() for mask in having_bit)),
        ]
        return m
