"""Pairs cores that have nothing to do with those that have work to spare."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from demac_runtime.fpga.records import CONTROL_STOP, MANAGER_STOP, POOL_STOP

from ..layouts import STOP_BITS
from ..network.arbiter import RoundRobin
from ..selection import encode

VICTIM = wiring.Signature({"offering": Out(1), "thief": In(stream.Signature(STOP_BITS))})
"""Whatever has tasks to give. It answers every `thief` that it takes, and any other is withdrawn."""

TRADER = wiring.Signature({**VICTIM.members, "hungry": Out(1), "low": Out(1), "served": Out(1)})
"""A slice. It is `hungry` when its core is idle, and `low` without a TP. `served` pulses for an answer."""


class Matchmaker(wiring.Component):
    """Names a thief to a victim every other cycle, both in turn, so that thieves do not search.

    The `pool` goes first, and also serves slices that are only low, which hides the latency of its memory. A
    thief is named again only once it has been served. `host` is a victim's stop, and its thief is the host.
    On a `linked` board, the node `manager` has such a port too.
    """

    def __init__(self, cores: int, *, linked: bool = False) -> None:
        self._linked = linked
        outsiders = dict.fromkeys(("host", "manager")[: 1 + linked], In(stream.Signature(STOP_BITS)))
        super().__init__({"traders": In(TRADER).array(cores), "pool": In(VICTIM), **outsiders})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        cores = len(self.traders)
        m.submodules.thieves = thieves = RoundRobin(cores)
        m.submodules.victims = victims = RoundRobin(cores)

        def of_traders(name: str) -> Any:
            return Cat(getattr(trader, name) for trader in self.traders)

        givers = [*self.traders, self.pool]
        free = Cat(giver.thief.ready for giver in givers)
        promised, thief, victim = Signal(cores), Signal(cores), Signal(cores + 1)
        proposing, for_host, from_pool = Signal(), Signal(), Signal()
        low = of_traders("low") & ~promised
        waiting = Mux(from_pool, low, of_traders("hungry") & ~promised)
        accepted = (victim & free).any()
        asks, named, for_manager = self.host.valid, self.host.payload, Signal()
        if self._linked:
            asks, named = asks | self.manager.valid, Mux(self.host.valid, named, self.manager.payload)
            m.d.comb += self.manager.ready.eq(for_host & for_manager & accepted)
            with m.If(~proposing):
                m.d.sync += for_manager.eq(~self.host.valid)
        m.d.comb += [
            # A thief goes to the back of the line only with a deal. Or it might be refused for ever.
            thieves.requests.eq(Mux(proposing, thief, waiting)),
            thieves.advance.eq(accepted & ~for_host),
            victims.requests.eq(of_traders("offering")),
            self.host.ready.eq(for_host & ~for_manager & accepted),
        ]
        m.d.sync += [
            from_pool.eq(self.pool.offering & free[-1] & low.any()),
            promised.eq(promised & ~of_traders("served") | Mux(accepted & ~for_host, thief, 0)),
            proposing.eq(0),
            victim.eq(0),
        ]
        with m.If(~proposing):
            m.d.sync += [for_host.eq(asks), thief.eq(thieves.grant)]
            with m.If(asks):
                stops = [*range(cores), POOL_STOP]
                m.d.sync += [proposing.eq(1), victim.eq(Cat(named == stop for stop in stops))]
            with m.Elif(waiting.any() & (from_pool | victims.requests.any())):
                m.d.sync += [proposing.eq(1), victim.eq(Mux(from_pool, 1 << cores, victims.grant))]
                m.d.comb += victims.advance.eq(~from_pool)

        stop = Signal(STOP_BITS)
        m.d.comb += stop.eq(Mux(for_host, Mux(for_manager, MANAGER_STOP, CONTROL_STOP), encode(thief)))
        for giver, chosen in zip(givers, victim, strict=True):
            m.d.comb += [giver.thief.valid.eq(chosen), giver.thief.payload.eq(stop)]
        return m
