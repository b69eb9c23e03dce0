"""Fair arbitration, and registered trees of it."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

_WIDEST = 6
_GROUP = 4


class RoundRobin(wiring.Component):
    """Grants one of `requests` in the same cycle. `advance` puts that one last in line."""

    def __init__(self, count: int) -> None:
        super().__init__({"requests": In(count), "advance": In(1), "grant": Out(count)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        later = Signal.like(self.requests)
        candidates = Signal.like(self.requests)
        m.d.comb += candidates.eq(Mux((self.requests & later).any(), self.requests & later, self.requests))
        m.d.comb += self.grant.eq(candidates & -candidates)
        with m.If(self.advance & self.requests.any()):
            m.d.sync += later.eq(-self.grant ^ self.grant)
        return m


class Merge(wiring.Component):
    """Merges streams in turn, into a register. Latency is one cycle, and throughput one item a cycle."""

    def __init__(self, shape: Any, count: int) -> None:
        signature = stream.Signature(shape)
        super().__init__({"inputs": In(signature).array(count), "output": Out(signature)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.turn = turn = RoundRobin(len(self.inputs))
        free = Signal()
        m.d.comb += [
            free.eq(~self.output.valid | self.output.ready),
            turn.requests.eq(Cat(source.valid for source in self.inputs)),
            turn.advance.eq(free),
        ]
        for source, granted in zip(self.inputs, turn.grant, strict=True):
            m.d.comb += source.ready.eq(free & granted)

        with m.If(self.output.ready):
            m.d.sync += self.output.valid.eq(0)
        held = Signal(Value.cast(self.output.payload).shape(), reset_less=True)
        m.d.comb += self.output.payload.eq(held)
        with m.If(free & turn.requests.any()):
            chosen = Value.cast(self.inputs[-1].payload)
            for source, granted in zip(self.inputs[:-1], turn.grant[:-1], strict=True):
                chosen = Mux(granted, source.payload, chosen)
            m.d.sync += [self.output.valid.eq(1), held.eq(chosen)]
        return m


def merge(m: Module, name: str, sources: Sequence[Any]) -> Any:
    """Adds a `Merge` of some streams to a module, and gives its output."""
    block = m.submodules[name] = Merge(sources[0].payload.shape(), len(sources))
    for source, port in zip(sources, block.inputs, strict=True):
        m.d.comb += [
            port.valid.eq(source.valid),
            port.payload.eq(source.payload),
            source.ready.eq(port.ready),
        ]
    return block.output


def broadcast(m: Module, name: str, leaves: Sequence[Any], trunks: Sequence[Any]) -> Any:
    """Merges streams into one that never waits. No merge is wider than six, and `trunks` join at the root."""
    if len(leaves) + len(trunks) > _WIDEST:
        groups = [leaves[start : start + _GROUP] for start in range(0, len(leaves), _GROUP)]
        leaves = [merge(m, f"{name}_{index}", group) for index, group in enumerate(groups)]
    root = merge(m, name, [*leaves, *trunks])
    m.d.comb += root.ready.eq(1)
    return root
