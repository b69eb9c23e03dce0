"""The operations of one pipeline, and what each must wait for."""

from __future__ import annotations

import heapq
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations

from .dependence import Dependences
from .graph import Node, closure
from .kernel import Kind, Loop, is_guard
from .timing import BUFFER_WRITE_CYCLES, Timing

_IRREVOCABLE = ("store", "trap", "signal", "export")
_CYCLES_TO_HALT = 2


@dataclass(frozen=True)
class Edge:
    """`target`, `distance` iterations later, uses `source`'s result or starts `gap` cycles after it."""

    source: Node
    target: Node
    gap: int | None = None
    distance: int = 0


def sources(nodes: Iterable[Node]) -> list[Node]:
    """What values are made of, behind any wiring."""
    given = list(nodes)
    parts = (arg for wire in closure(given, lambda node: node.is_wiring) for arg in wire.args)
    return [node for node in dict.fromkeys((*given, *parts)) if not node.is_wiring]


class Constraints:
    """`nodes` are in an order that suits list scheduling. Any other operand is in a register already."""

    def __init__(
        self, nodes: list[Node], loop: Loop | None, timing: Timing, dependences: Dependences
    ) -> None:
        self.loop, self.budget = loop, timing.budget
        self.costs = {node: timing.cost(node) for node in nodes}
        self.uses = Counter(cost.resource for cost in self.costs.values() if cost.resource)
        self.edges: dict[Node, list[Edge]] = {node: [] for node in nodes}
        for node in nodes:
            for source in sources(node.args):
                self._add(Edge(source, node))
            if loop and node.op == "phi":
                for source in sources([loop.carried[node].next]):
                    self._add(Edge(source, node, distance=1))
        self._order_memory([node for node in nodes if node.op in ("load", "store")], dependences)
        self._order_effects(nodes)
        self.nodes = self._most_urgent_first(nodes)

    def _add(self, edge: Edge) -> None:
        if edge.source in self.edges:
            self.edges[edge.target].append(edge)

    def _order_memory(self, accesses: list[Node], dependences: Dependences) -> None:
        loop = self.loop

        def across(first: Node, second: Node) -> int | None:
            return dependences.across(first.info, second.info, loop.levels) if loop else None

        def order(first: Node, second: Node, distance: int | None) -> None:
            if distance is None:
                return
            gap = 1
            if second.op == "load":
                gap = 0 if first.info.memory.kind is Kind.LOCAL else BUFFER_WRITE_CYCLES
                distance = max(distance, loop.forwarded.get(second, -1) + 1) if loop else distance
            self._add(Edge(first, second, gap, distance))

        for a, b in combinations(accesses, 2):
            if a.info.memory is b.info.memory and "store" in (a.op, b.op):
                order(a, b, 0 if dependences.within(a.info, b.info) else across(a, b))
                order(b, a, across(b, a))

    def _order_effects(self, nodes: list[Node]) -> None:
        """Checks fail in order, and before a wild access. An iteration acts once it is sure to be one.

        The program's own checks also come before those of the next iteration.
        """
        guard = next(filter(is_guard, reversed(nodes)), None) if self.loop else None
        decision = next((node for node in nodes if node.op == "decide"), None)
        opened = {node.info: node for node in nodes if node.op == "open"}
        check = None
        for node in nodes:
            memory = node.info.memory if node.op in ("load", "store") else None
            if memory in opened:
                self._add(Edge(opened[memory], node, 1))
            is_wild = memory is not None and memory.kind is not Kind.LOCAL and not memory.bounded
            if check and (node.op == "trap" or is_wild):
                self._add(Edge(check, node, _CYCLES_TO_HALT * is_wild))
            if guard and not check and (node.op == "trap" or is_wild):
                self._add(Edge(guard, node, _CYCLES_TO_HALT if is_wild else 1, 1))
            if decision and (node.op in _IRREVOCABLE or (memory and not node.info.guarded)):
                self._add(Edge(decision, node, 1, 1))
            if node.op == "trap" and node.info.fault is None:  # the run goes on, so nothing may be cut short
                for earlier in (n for n in nodes if n.op in ("store", "signal") and n.serial < node.serial):
                    self._add(Edge(earlier, node, 0))
            check = node if node.op == "trap" else check

    def _most_urgent_first(self, nodes: list[Node]) -> list[Node]:
        """A topological order, which starts with the longest way to the end. `nodes` is one already."""
        later: dict[Node, list[Node]] = {node: [] for node in nodes}
        height, waits = dict.fromkeys(nodes, 0.0), Counter[Node]()
        for node in reversed(nodes):
            cost = self.costs[node]
            height[node] = max((height[each] for each in later[node]), default=0) + cost.delay
            height[node] += cost.latency * self.budget
            for edge in (edge for edge in self.edges[node] if not edge.distance):
                later[edge.source].append(node)
                waits[node] += 1
        ready = sorted((-height[node], node.serial, node) for node in nodes if not waits[node])
        order = []
        while ready:
            order.append(heapq.heappop(ready)[2])
            for node in later[order[-1]]:
                waits[node] -= 1
                if not waits[node]:
                    heapq.heappush(ready, (-height[node], node.serial, node))
        return order
