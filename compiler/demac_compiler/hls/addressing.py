"""Sizes each memory, turns addresses into what its ports take, and adds the checks that cannot be proved."""

from dataclasses import replace
from math import gcd

from demac_runtime.faults import NULL_PAGE, Fault
from demac_runtime.fpga.records import LINE_BYTES

from ..emission.calls import Site
from .graph import Node, Substitution
from .induction import Induction
from .kernel import Access, Body, Kernel, Kind, Loop, Memory, effects, power_above, rewritten
from .polynomials import Expansion, Polynomial

LARGEST_WHOLE = 64 * 1024
"""A section of a constant size gets a buffer that holds all of it, if that need be no larger."""

USUAL_BUFFER = 16 * 1024
_SMALLEST_BUFFER, _STREAM_BUFFER = 256, 2048


def address(kernel: Kernel, body: Body, induction: Induction) -> Body:
    addressing = _Addressing(kernel, body, induction)
    result = rewritten(body, addressing.new, addressing.change)
    for memory in kernel.memories:
        own = [node.info for node in effects(result, "load", "store") if node.info.memory is memory]
        _size(memory, _window(own, induction))
    return result


def _window(accesses: list[Access], induction: Induction) -> int | None:
    """If one loop goes forwards through a section, how many bytes each of its iterations spans."""
    loops = {access.level.path[0] for access in accesses if access.level}
    if len(loops) != 1:
        return None
    counter, inside = loops.pop().counter, [access for access in accesses if access.level]
    steady = inside[0].formula - inside[0].formula.having(lambda atom: atom.level is not None)
    step = inside[0].formula.slope(counter)
    if not step.terms or step.offset < 0 or any(atom.level for atom in step.atoms):
        return None
    steady += step * Polynomial.of(counter)
    lows, highs = zip(*((a.formula - steady).bounds(induction.highest) for a in inside), strict=True)
    return max(highs) - min(lows) + max(access.length for access in inside)


def _size(memory: Memory, window: int | None) -> None:
    if memory.kind is Kind.LOCAL:
        memory.size = max(memory.width, power_above(memory.size))
    elif memory.kind is Kind.BUFFER:
        # A section may start anywhere in its first line.
        whole = LARGEST_WHOLE + 1 if memory.span is None else memory.span + LINE_BYTES - 1
        memory.fits = whole <= LARGEST_WHOLE
        memory.size = max(_SMALLEST_BUFFER, power_above(whole)) if memory.fits else USUAL_BUFFER
        if window and memory.bounded and max(_STREAM_BUFFER, 4 * window) < memory.size:
            memory.fits, memory.size = False, max(_STREAM_BUFFER, power_above(2 * window))


class _Addressing:
    def __init__(self, kernel: Kernel, body: Body, induction: Induction) -> None:
        self._graph, self._induction = kernel.graph, induction
        self.new, self._linear = Substitution(kernel.graph), Expansion(linear=True)
        self._extents = {node.info: node.args[1:3] for node in effects(body, "open")}
        for memory in (memory for memory in kernel.memories if memory.kind is Kind.LOCAL):
            self._extents[memory] = (self._graph.const(32, memory.base), self._graph.const(32, memory.size))

    def change(self, run: list[Node], loop: Loop | None) -> list[Node]:
        result = []
        for node in run:
            result += self._checked(node) if node.op in ("load", "store") else [self.new.effect(node)]
        return result

    def _checked(self, node: Node) -> list[Node]:
        g, access, old = self._graph, node.info, node.args[1]
        memory, formula = access.memory, self._induction.formula(old)
        when, absolute, *data = map(self.new, node.args)
        g.at = node.at
        fine, guarded, linear, below = g.true, False, self._linear(absolute), g.true
        if memory in self._extents:
            start, span = map(self.new, self._extents[memory])
            relative = formula - self._induction.formula(self._extents[memory][0])
            low, high = relative.bounds(self._induction.highest)
            offset = linear - self._linear(start)
            if span.constant is None or low < 0 or high + access.length > span.constant:
                is_empty = g("or", g("ult", span, access.length), self._is_null(start))
                room = g.select(is_empty, g.const(32, 0), g("add", span, 1 - access.length))
                fine, guarded, below = g("ult", offset.build(g), room), True, g.bits(offset.build(g), 31)
            if memory.kind is Kind.LOCAL:
                linear = offset
            elif memory.kind is Kind.BUFFER:
                linear = offset + Polynomial.of(g("and", start, LINE_BYTES - 1))
        else:
            fine = g.invert(self._is_null(absolute))
        place = linear.build(g)
        if memory.kind is not Kind.LOCAL and access.alignment > 1:
            fine = g("and", fine, self._is_aligned(formula, place, min(4, access.alignment)))
        checks = self._traps(node, g("and", when, g.invert(fine)), absolute, below)
        if memory.kind is Kind.LOCAL:
            # The banks cannot start an access within a grain.
            aligned = self._is_aligned(relative, place, memory.grain) if memory.grain > 1 else g.true
            if (fails := g("and", when, g.invert(aligned))) is not g.false:
                site = Site(Fault.MISALIGNED, node.at)
                checks.append(g.pin("trap", 1, node.level, fails, absolute, info=site))
            # Known zeros let synthesis drop the rotation between the banks.
            place = g("and", place, -gcd(memory.width, *relative.terms.values()))
        described: Access = replace(access, formula=formula, guarded=guarded or memory.kind is Kind.LOCAL)
        when = when if memory.kind is Kind.LOCAL else g("and", when, fine)
        made = self.new.replaced[node] = g.pin(
            node.op, node.width, node.level, when, place, *data, info=described
        )
        return [*checks, made]

    def _traps(self, node: Node, fails: Node, address: Node, below: Node) -> list[Node]:
        """Of accesses that have been joined, the first is to blame if they start `below` the section."""
        g, access, traps = self._graph, node.info, []
        for (offset, at), side in zip(access.ends or [(0, node.at)], (below, g.invert(below)), strict=False):
            if access.memory.kind is Kind.LOCAL:
                site, detail = Site(Fault.OUTSIDE_ARRAY, at), g.const(32, 0)
            else:
                site = Site(Fault.OUTSIDE_SECTION, at, alignment=min(4, access.alignment))
                detail = g("add", address, offset)
            if (when := g("and", fails, side) if access.ends else fails) is not g.false:
                traps.append(g.pin("trap", 1, node.level, when, detail, info=site))
        return traps

    def _is_null(self, address: Node) -> Node:
        """The machine would notice too, but would not know the line."""
        return self._graph("eq", self._graph("and", address, -NULL_PAGE), 0)

    def _is_aligned(self, formula: Polynomial, place: Node, alignment: int) -> Node:
        """Most often only a parameter decides, and then the test leaves every loop."""
        g = self._graph
        deciding = Polynomial(item for item in formula.terms.items() if item[1] % alignment)
        if all(atom.op == "argument" for atom in deciding.atoms):
            place = deciding.build(g)
        return g("eq", g.resize(place, alignment.bit_length() - 1), 0)
