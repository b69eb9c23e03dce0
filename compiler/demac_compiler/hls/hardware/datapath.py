"""A design's steps as hardware: its pipelines, the control that runs them in turn, and what they share."""

from typing import Any

from amaranth import Cat, Const, EnableInserter, Module, Mux, ResetInserter, Signal, Value

from ...emission.calls import Site
from ..graph import Node
from ..kernel import Memory
from ..planning import Design, Repeat, Step, every
from .logic import combine
from .pipeline import Pipeline
from .sharing import Shared


class Datapath:
    """Runs from a pulse on `start` until one on `finish`, in cycles with `advance`, as a part of `outer`.

    `words` holds the arguments. Each of `traps` is a site, when it fails and with what detail, in the
    program's order. `halt` stops everything. At the end, `signals` says whether to signal each slot.
    """

    def __init__(
        self,
        outer: Module,
        design: Design,
        blocks: dict[Memory, Any],
        *,
        words: dict[int, Signal],
        start: Value,
        advance: Value,
        halt: Value,
    ) -> None:
        self.m, self._outer, self._blocks, self._advance = Module(), outer, blocks, advance
        self._words, self._start = words, start
        self.shared = Shared(outer, blocks, advance)
        self.traps: list[tuple[Site, Value, Value]] = []
        self.signals: dict[int, tuple[Signal, Value]] = {}
        self._held: dict[Node, Value] = {}
        self._count = 0
        self._aliases = {
            after: value
            for step in every(design.steps)
            if isinstance(step, Repeat)
            for after, value in step.loop.results.items()
        }
        self.finish = self._sequence(design.steps, start)
        self.shared.connect()
        outer.submodules.datapath = ResetInserter(halt)(EnableInserter(advance)(self.m))

    def held(self, node: Node) -> Value:
        """A value that stays as it is while its users run."""
        if node not in self._held:
            if node in self._aliases:
                self._held[node] = self.held(self._aliases[node])
            elif node.is_wiring:
                self._held[node] = combine(node, [self.held(arg) for arg in node.args])
            elif node.op == "argument":
                word = Signal(32, name=f"argument_{node.info}", reset_less=True)
                self._held[node] = self._words.setdefault(node.info, word)
            else:
                self._held[node] = Signal(node.width, name=f"held_{len(self._held)}", reset_less=True)
        return self._held[node]

    def act(self, node: Node, now: Value, args: list[Value]) -> None:
        """An effect that needs no port."""
        m = self.m
        if node.op == "export":
            with m.If(now):
                m.d.sync += self.held(node.info).eq(args[0])
        elif node.op == "trap":
            self.traps.append((node.info, now & args[0], args[1]))
        elif node.op == "signal":
            wanted, slot = Signal(name=f"signals_{node.info}"), Signal(32, name="slot", reset_less=True)
            is_fixed = node.args[1].op == "argument"
            self.signals[node.info] = wanted, args[1] if is_fixed else slot
            with self._outer.If(self._start):
                self._outer.d.sync += wanted.eq(0)
            with self._outer.Elif(now & self._advance & args[0]):
                self._outer.d.sync += [wanted.eq(1), *[slot.eq(args[1])] * (not is_fixed)]
        elif hasattr(block := self._blocks[node.info], "open"):
            m.d.comb += [block.open.valid.eq(now & self._advance), block.open.payload.eq(Cat(args[1:]))]

    def _sequence(self, steps: list[Step], go: Value) -> Value:
        for step in steps:
            self._count += 1
            name, loop = f"step{self._count}", step.loop
            if isinstance(step, Repeat):
                go = self._repeat(step, go, name)
            elif loop is None or loop.guard.constant:
                go = Pipeline(self, step, go, name).finish
            else:
                testing, guard = self._later(go, f"{name}_testing"), self.held(loop.guard)
                go = Pipeline(self, step, testing & guard, name).finish | (testing & ~guard)
        return go

    def _repeat(self, step: Repeat, go: Value, name: str) -> Value:
        """Takes a cycle to enter, and one after each lap."""
        m, loop = self.m, step.loop
        entering, turning = self._later(go, f"{name}_entering"), Signal(name=f"{name}_turning")
        guard, again = self.held(loop.guard), self.held(loop.again)
        m.d.sync += turning.eq(self._sequence(step.steps, (entering & guard) | (turning & again)))
        for phi, carried in loop.carried.items():
            first = self.held(carried.first) if carried.first else Const(0)
            with m.If(entering | (turning & again)):
                m.d.sync += self.held(phi).eq(Mux(entering, first, self.held(carried.next)))
        return (entering & ~guard) | (turning & ~again)

    def _later(self, pulse: Value, name: str) -> Signal:
        delayed = Signal(name=name)
        self.m.d.sync += delayed.eq(pulse)
        return delayed
