"""Fair arbitration, and registered trees of it."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ..layouts import flow
from ..selection import encode, pick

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
        above = _above_lowest(candidates)
        m.d.comb += self.grant.eq(candidates & ~above)
        with m.If(self.advance & self.requests.any()):
            m.d.sync += later.eq(above)
        return m


def _above_lowest(bits: Value) -> Value:
    """All positions above the lowest set bit. Negation would do, but a carry chain is slow to enter."""
    spread = (bits << 1)[: len(bits)]
    for step in range((len(bits) - 1).bit_length()):
        spread = (spread | spread << (1 << step))[: len(bits)]
    return spread


class Merge(wiring.Component):
    """Merges streams in turn, into a register. Latency is one cycle, and throughput one item a cycle.

    `coming` is the item that the register takes at the next edge. If the last input is an `express` one, it
    has every other turn, and its `ready` does not wait for the others' `valid`.
    """

    def __init__(self, shape: Any, count: int, *, express: bool = False) -> None:
        self._express = express
        signature = stream.Signature(shape)
        super().__init__(
            {"inputs": In(signature).array(count), "output": Out(signature), "coming": Out(flow(shape))}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        ordinary = self.inputs[: len(self.inputs) - self._express]
        m.submodules.turn = turn = RoundRobin(len(ordinary))
        free, passes = Signal(), Signal()
        m.d.comb += [
            free.eq(~self.output.valid | self.output.ready),
            turn.requests.eq(Cat(source.valid for source in ordinary)),
            turn.advance.eq(free & ~passes),
            self.coming.valid.eq(free & (passes | turn.requests.any())),
            self.coming.payload.eq(pick(encode(turn.grant), [source.payload for source in ordinary])),
        ]
        for source, granted in zip(ordinary, turn.grant, strict=True):
            m.d.comb += source.ready.eq(turn.advance & granted)
        if self._express:
            express, yields = self.inputs[-1], Signal()
            m.d.comb += [express.ready.eq(free & ~yields), passes.eq(express.valid & ~yields)]
            with m.If(passes):
                m.d.comb += self.coming.payload.eq(express.payload)
            with m.If(free):
                m.d.sync += yields.eq(passes & turn.requests.any())

        with m.If(self.output.ready):
            m.d.sync += self.output.valid.eq(0)
        held = Signal(Value.cast(self.output.payload).shape(), reset_less=True)
        m.d.comb += self.output.payload.eq(held)
        with m.If(self.coming.valid):
            m.d.sync += [self.output.valid.eq(1), held.eq(self.coming.payload)]
        return m


def merge(m: Module, name: str, sources: Sequence[Any], *, express: bool = False) -> Merge:
    """Adds a `Merge` of some streams to a module."""
    block = m.submodules[name] = Merge(sources[0].payload.shape(), len(sources), express=express)
    for source, port in zip(sources, block.inputs, strict=True):
        m.d.comb += [
            port.valid.eq(source.valid),
            port.payload.eq(source.payload),
            source.ready.eq(port.ready),
        ]
    return block


def gather(
    m: Module, name: str, leaves: Sequence[Any], trunks: Sequence[Any] = (), *, express: bool = False
) -> Merge:
    """Merges streams in a tree, and gives its root, which `trunks` join."""
    if len(leaves) > _GROUP:
        groups = [leaves[start : start + _GROUP] for start in range(0, len(leaves), _GROUP)]
        leaves = [merge(m, f"{name}_{index}", group).output for index, group in enumerate(groups)]
    return merge(m, name, [*leaves, *trunks], express=express)


def broadcast(
    m: Module, name: str, leaves: Sequence[Any], trunks: Sequence[Any], *, express: bool = False
) -> Merge:
    """Gathers streams into one that never waits."""
    root = gather(m, name, leaves, trunks, express=express)
    m.d.comb += root.output.ready.eq(1)
    return root
