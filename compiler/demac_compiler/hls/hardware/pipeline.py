"""One schedule as hardware: a token for each iteration, and registers for the values that must wait."""

from __future__ import annotations

from typing import TYPE_CHECKING

from amaranth import Const, Mux, Signal, Value

from ..graph import Node
from ..scheduling import Schedule
from .logic import combine

if TYPE_CHECKING:
    from .datapath import Datapath


class Pipeline:
    """Begins in the cycle after `go`, and pulses `finish` in its last. `_valid[t]` says that an iteration is
    in its cycle t.

    Iterations begin before it is known that they should. When one turns out to be the last, the younger
    tokens are dropped, and the schedule sees to it that they have had no effect yet.
    """

    def __init__(self, datapath: Datapath, schedule: Schedule, go: Value, name: str) -> None:
        self._datapath, self._schedule, self._m, self._name = datapath, schedule, datapath.m, name
        self._valid: list[Signal] = []
        self._firsts: dict[int, Signal] = {}
        self._go = go
        self._taps: dict[Node, list[Value]] = {}
        self._wires: dict[tuple[Node, int], Value] = {}
        for node in schedule.start:
            self._taps[node] = [Signal(node.width, name=f"{name}_{node.op}_{len(self._taps)}")]
        self._ends, self._decided = Const(1), 0
        for node, cycle in sorted(schedule.start.items(), key=lambda item: item[0].serial):
            self._place(node, cycle)
        self.finish = self._move_tokens()

    def _now(self, cycle: int) -> Signal:
        while len(self._valid) <= cycle:
            self._valid.append(Signal(name=f"{self._name}_valid_{len(self._valid)}"))
        return self._valid[cycle]

    def _at(self, node: Node, cycle: int) -> Value:
        """A node's value for the iteration that is in that cycle. A register holds it for an interval."""
        if node.is_wiring:
            if (node, cycle) not in self._wires:
                self._wires[node, cycle] = combine(node, [self._at(arg, cycle) for arg in node.args])
            return self._wires[node, cycle]
        if node not in self._taps:
            return self._datapath.held(node)
        taps, ready, interval = self._taps[node], self._schedule.ready[node], self._schedule.interval
        assert cycle >= ready
        index = -(-(cycle - ready) // interval)
        while len(taps) <= index:
            register = Signal(node.width, name=f"{taps[0].name}_{len(taps)}", reset_less=True)
            # Without an enable, a chain can become a shift-register LUT.
            loads = self._now(ready + (len(taps) - 1) * interval)
            self._m.d.sync += register.eq(taps[-1] if interval == 1 else Mux(loads, taps[-1], register))
            taps.append(register)
        return taps[index]

    def _place(self, node: Node, cycle: int) -> None:
        schedule, now, value = self._schedule, self._now(cycle), None
        args = [self._at(arg, cycle) for arg in node.args]
        if node in schedule.binding:
            value = self._datapath.shared.use(schedule.binding[node], node, now, args)
        elif node.op == "phi":
            assert schedule.loop
            carried = schedule.loop.carried[node]
            value = self._at(carried.next, cycle + schedule.interval)
            if carried.first:
                value = Mux(self._is_first(cycle), self._datapath.held(carried.first), value)
        elif node.op == "decide":
            self._ends, self._decided = ~args[0], cycle
        elif node.pinned:
            self._datapath.act(node, now, args)
        else:
            value = combine(node, args)
        if value is not None:
            self._m.d.comb += self._taps[node][0].eq(value)

    def _is_first(self, cycle: int) -> Signal:
        if cycle not in self._firsts:
            first = self._firsts[cycle] = Signal(name=f"{self._name}_first_{cycle}")
            self._m.d.sync += first.eq(self._go | (first & ~self._now(cycle)))
        return self._firsts[cycle]

    def _move_tokens(self) -> Value:
        m, schedule, decided = self._m, self._schedule, self._decided
        end, lap = schedule.depth - 1, schedule.interval - 1
        self._now(max(end, lap))
        stops = Signal(name=f"{self._name}_stops")
        m.d.comb += stops.eq(self._valid[decided] & self._ends)
        last: dict[int, Value] = {decided: stops}
        for cycle in range(decided + 1, end + 1):
            last[cycle] = Signal(name=f"{self._name}_last_{cycle}") if schedule.loop else self._valid[cycle]
            if schedule.loop:
                m.d.sync += last[cycle].eq(last[cycle - 1])

        for cycle, (valid, following) in enumerate(zip(self._valid, self._valid[1:], strict=False)):
            dropped = stops if cycle < decided and schedule.loop else last[end] if cycle == end else Const(0)
            m.d.sync += following.eq(valid & ~dropped)
        repeats = self._valid[lap] & ~(stops if lap < decided else last.get(lap, Const(0)))
        m.d.sync += self._valid[0].eq(self._go | repeats if schedule.loop else self._go)
        return last[end]
