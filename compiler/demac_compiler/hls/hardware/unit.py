"""A whole accelerator: the datapath and memories of each stage, behind the machine's interface."""

from typing import Any

from amaranth import Cat, Const, Module, Signal, Value
from amaranth.lib import wiring

from demac_hdl.accelerators.buffer import SectionBuffer
from demac_hdl.accelerators.channel import Channel
from demac_hdl.accelerators.exchange import Exchange
from demac_hdl.accelerators.interface import ACCELERATOR, Geometry
from demac_hdl.accelerators.local import LocalRam
from demac_hdl.accelerators.stores import StoreQueue
from demac_hdl.selection import pick
from demac_runtime.accelerators import MAX_SIGNALS

from ...emission.calls import Site
from ..kernel import Kind, Memory
from ..linking import Linking
from ..planning import Design
from ..timing import Resource, geometry
from .datapath import Datapath

CHANNEL_BYTES = 2048
_PORT_CYCLES = 3


def shape_of(memory: Memory, design: Design) -> Geometry:
    """A memory whose loads have all turned out to be needless still gets a reader."""
    readers = design.resources.get(Resource("load", memory=memory), int(memory.kind is not Kind.QUEUE))
    return geometry(memory, readers)


def blocks_of(design: Design) -> dict[Memory, Any]:
    blocks: dict[Memory, Any] = {}
    for memory in design.kernel.memories:
        shape = shape_of(memory, design)
        if memory.kind is Kind.LOCAL:
            blocks[memory] = LocalRam(shape, memory.contents)
        elif memory.kind is Kind.BUFFER:
            blocks[memory] = SectionBuffer(shape, fits=memory.fits, bounded=memory.bounded)
        else:
            blocks[memory] = StoreQueue(shape)
    return blocks


class Unit(wiring.Component):
    """An ACCELERATOR. The first check that fails stops every stage.

    Once it has been elaborated, `sites` are the checks, by their numbers.
    """

    def __init__(self, designs: list[Design], linking: Linking) -> None:
        self._designs, self._linking = designs, linking
        self.sites: list[Site] = []
        super().__init__(ACCELERATOR)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        blocks = [blocks_of(design) for design in self._designs]
        ended = [Signal(name=f"ended_{rank}", init=1) for rank in range(len(blocks))]
        words: dict[int, Signal] = {}
        halt, used = Signal(), Signal()
        stages = [self._stage(m, rank, blocks[rank], words, ended, halt) for rank in range(len(blocks))]
        quiet = self._connect_memory(m, blocks, ended)
        for index, word in words.items():
            with m.If(self.argument.valid & (self.argument.payload.index == index)):
                m.d.sync += word.eq(self.argument.payload.word)
        m.d.sync += [used.eq(used | self.start), self.stalled.eq(Cat(stall for _, stall, _ in stages).any())]
        m.d.comb += [self.idle.eq(Cat(ended).all() & quiet), self.finished.eq(self.idle & used)]
        self._report(m, stages, halt)
        return m

    def _stage(
        self,
        outer: Module,
        rank: int,
        blocks: dict[Memory, Any],
        words: dict[int, Signal],
        ended: list[Signal],
        halt: Value,
    ) -> tuple[Datapath, Value, Value]:
        """Gives the datapath, whether it stalls, and whether it moves."""
        m = outer.submodules[f"stage_{rank}"] = Module()
        engines = [block for memory, block in blocks.items() if memory.kind is not Kind.LOCAL]
        stall, advance, start = Cat(engine.stall for engine in engines).any(), Signal(), Signal()
        m.d.comb += advance.eq(~stall)
        for number, block in enumerate(blocks.values()):
            m.submodules[f"memory_{number}"] = block
            m.d.comb += block.advance.eq(advance)
        datapath = Datapath(
            m, self._designs[rank], blocks, words=words, start=start, advance=advance, halt=halt
        )

        drained = Signal(range(_PORT_CYCLES))
        with m.FSM():
            with m.State("idle"), m.If(self.start):
                m.d.sync += ended[rank].eq(0)
                m.next = "waiting"
            with m.State("waiting"), m.If(Cat(ended[a] for a, b in self._linking.waits if b == rank).all()):
                m.d.comb += start.eq(1)
                m.next = "running"
            with m.State("running"), m.If(halt | (datapath.finish & advance)):
                m.d.sync += drained.eq(0)
                m.next = "draining"
            with m.State("draining"), m.If(advance):
                m.d.sync += drained.eq(drained + 1)
                with m.If(drained == _PORT_CYCLES - 1):
                    m.next = "closing"
            with m.State("closing"):
                m.d.comb += [engine.close.eq(1) for engine in engines]
                with m.If(Cat(engine.closed for engine in engines).all()):
                    m.d.sync += ended[rank].eq(1)
                    m.next = "idle"
        return datapath, stall, advance

    def _connect_memory(self, m: Module, blocks: list[dict[Memory, Any]], ended: list[Signal]) -> Value:
        """Gives whether every block is at rest."""
        engines = {
            memory: block
            for each in blocks
            for memory, block in each.items()
            if memory.kind is not Kind.LOCAL
        }
        ports = {memory: engine.memory for memory, engine in engines.items()}
        for number, link in enumerate(self._linking.channels):
            channel = m.submodules[f"channel_{number}"] = Channel(CHANNEL_BYTES)
            written, reader = engines[link.written].memory.access, engines[link.read]
            wiring.connect(m, reader.memory, channel.consumer)
            ports[link.read] = channel.memory
            m.d.comb += [
                channel.written.valid.eq(written.valid & written.ready),
                channel.written.payload.eq(written.payload),
                channel.ended.eq(ended[link.producer]),
                channel.open.valid.eq(reader.open.valid),
                channel.open.payload.eq(reader.open.payload),
                channel.clear.eq(self.start),
            ]
        m.submodules.exchange = exchange = Exchange(len(ports))
        for port, joint in zip(ports.values(), exchange.ports, strict=True):
            wiring.connect(m, port, joint)
        wiring.connect(m, exchange.memory, wiring.flipped(self.memory))
        quiet = Signal()
        m.d.sync += quiet.eq(
            Cat(exchange.empty, *(engine.closed for engine in engines.values())).all() & Cat(ended).all()
        )
        return quiet

    def _report(self, m: Module, stages: list[tuple[Datapath, Value, Value]], halt: Signal) -> None:
        traps = [
            (site, fails & advance, detail)
            for path, _, advance in stages
            for site, fails, detail in path.traps
        ]
        self.sites = list(dict.fromkeys(site for site, _, _ in traps))
        site, detail = Signal(range(len(self.sites) + 1)), Signal(32, reset_less=True)
        with m.If(self.start):
            m.d.sync += [halt.eq(0), site.eq(0)]
        with m.Elif(~halt):
            m.d.sync += halt.eq(Cat(fails for _, fails, _ in traps).any())
            for each, fails, value in reversed(traps):
                with m.If(fails):
                    m.d.sync += [site.eq(self.sites.index(each) + 1), detail.eq(value)]
        signals = [path.signals[rank] for path, _, _ in stages for rank in sorted(path.signals)]
        outcome = Cat(*(wanted for wanted, _ in signals), Const(0, MAX_SIGNALS - len(signals)), site)
        m.d.sync += self.result.eq(pick(self.select, [outcome, detail, *(slot for _, slot in signals)]))
