"""Joins accesses to neighbouring bytes into one, so that an unrolled loop gets a wide port on banked RAM."""

from dataclasses import replace

from demac_runtime.fpga.records import LINE_BYTES

from .dependence import Dependences
from .graph import Node, Substitution
from .induction import Induction
from .kernel import (
    Access,
    Body,
    Kernel,
    Kind,
    Loop,
    Memory,
    effects,
    is_guard,
    power_above,
    rewritten,
    runs,
    walk,
)

_MOST_BANKS = 32
_WIDEST_HOLE = 8


def widen(kernel: Kernel) -> Body:
    """Also settles each memory's grain and width. Only what pipelines need makes one wider."""
    return _Widening(kernel).body


def _is_nest(loop: Loop) -> bool:
    """Whether all of it could be one pipeline."""
    return len(loop.inner) <= 1 and all(map(_is_nest, loop.inner))


class _Widening:
    def __init__(self, kernel: Kernel) -> None:
        self._graph, self._new = kernel.graph, Substitution(kernel.graph)
        induction = Induction(kernel.body)
        self._dependences = Dependences(induction)
        self._accesses: dict[Node, Access] = {
            node: replace(node.info, formula=induction.formula(node.args[1]))
            for node in effects(kernel.body, "load", "store")
        }
        for memory in kernel.memories:
            own = [access for access in self._accesses.values() if access.memory is memory]
            memory.grain = min([4, *(access.alignment for access in own)])
            least = memory.grain if memory.kind is not Kind.BUFFER else 8
            memory.width = power_above(max([least, *(access.length for access in own)]))
        for loop in (item for item in walk(kernel.body) if isinstance(item, Loop) and _is_nest(item)):
            straight = (part for part in runs(loop.body) if isinstance(part, list))
            for group in (group for run in straight for group in self._groups(run, is_hot=True)):
                memory = group[0].info.memory
                memory.width = max(memory.width, power_above(self._extent(group)[1]))
        self.body = rewritten(kernel.body, self._new, self._change)

    def _extent(self, group: list[Node]) -> tuple[int, int]:
        """Where a group starts, from its first member's address, and its length."""
        starts = [self._offset(node, group[0]) for node in group]
        return min(starts), max(s + n.info.length for s, n in zip(starts, group, strict=True)) - min(starts)

    def _offset(self, node: Node, origin: Node) -> int:
        return (self._accesses[node].formula - self._accesses[origin].formula).offset

    def _groups(self, run: list[Node], *, is_hot: bool) -> list[list[Node]]:
        """A group is in the order of the run. Loads move up to its first, and stores down to its last."""
        alike: dict[object, list[list[Node]]] = {}
        for node in (node for node in run if node in self._accesses):
            access = self._accesses[node]
            key = (node.op, access.memory, node.args[0], access.formula.shape)
            batches = alike.setdefault(key, [[]])
            if batches[-1] and self._is_blocked(batches[-1], node, run):
                batches.append([])
            batches[-1].append(node)
        return [
            sorted(group, key=lambda node: node.serial)
            for batches in alike.values()
            for batch in batches
            for group in self._neighbours(batch, self._widest(batch[0].info.memory, is_hot))
        ]

    @staticmethod
    def _widest(memory: Memory, is_hot: bool) -> int:
        return min(LINE_BYTES, _MOST_BANKS * memory.grain) if is_hot else memory.width

    def _is_blocked(self, batch: list[Node], node: Node, run: list[Node]) -> bool:
        """Whether something from the batch's start up to a new member forbids the move."""
        is_load, access = node.op == "load", self._accesses[node]
        # Earlier stores are known to get as far as the batch's last.
        passed = run[run.index(batch[0 if is_load else -1]) + 1 : run.index(node) + 1]
        rivals = [
            self._accesses[other]
            for other in passed
            if other in self._accesses
            and other.info.memory is access.memory
            and "store" in (node.op, other.op)
        ]
        moved = [access] if is_load else [self._accesses[each] for each in batch]
        meets = any(self._dependences.within(one, other) for other in rivals for one in moved)
        return meets or (is_load and any(map(is_guard, passed)))

    def _neighbours(self, batch: list[Node], widest: int) -> list[list[Node]]:
        groups: list[list[Node]] = []
        start = end = 0
        for node in sorted(batch, key=lambda node: self._offset(node, batch[0])):
            at = self._offset(node, batch[0])
            if not groups or at - end > _WIDEST_HOLE or at + node.info.length - start > widest:
                groups.append([])
                start = end = at
            groups[-1].append(node)
            end = max(end, at + node.info.length)
        return groups

    def _change(self, run: list[Node], loop: Loop | None) -> list[Node]:
        groups = self._groups(run, is_hot=loop is not None and _is_nest(loop))
        joined = {node: group for group in groups if len(group) > 1 for node in group}
        result = []
        for node in run:
            if node not in joined:
                result.append(self._new.effect(node))
            elif node is joined[node][0 if node.op == "load" else -1]:
                result.append(self._join(joined[node], node))
        return result

    def _join(self, group: list[Node], anchor: Node) -> Node:
        g, new = self._graph, self._new
        start, length = self._extent(group)
        places = {node: self._offset(node, group[0]) - start for node in group}
        when, address = new(anchor.args[0]), g("add", new(anchor.args[1]), -places[anchor])
        access = replace(anchor.info, length=length, alignment=min(node.info.alignment for node in group))
        ends = [min(group, key=places.__getitem__), max(group, key=lambda n: places[n] + n.info.length)]
        if len({node.at and node.at.line for node in (anchor, *ends)}) > 1:
            access = replace(access, ends=tuple((places[node], node.at) for node in ends))
        if anchor.op == "load":
            g.at = anchor.at
            wide = g.pin("load", 8 * length, anchor.level, when, address, info=access)
            new.replaced.update({node: g.bits(wide, 8 * place, node.width) for node, place in places.items()})
            return wide
        pieces, holes, end = [], 0, 0
        for node in sorted(group, key=places.__getitem__):
            if gap := places[node] - end:
                pieces.append(g.const(8 * gap, 0))
                holes |= (1 << gap) - 1 << end
            pieces.append(new(node.args[2]))
            end = places[node] + node.info.length
        g.at = anchor.at
        return g.pin(
            "store", 1, anchor.level, when, address, g.concat(*pieces), info=replace(access, holes=holes)
        )
