"""The instructions that touch memory, signal or fail."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import gcd

from demac_runtime.accelerators import MAX_SIGNALS
from demac_runtime.errors import Location
from demac_runtime.faults import Fault

from ...emission.calls import Site
from ..graph import Graph, Level, Node
from ..kernel import Access, Body, Carried, Kind, Loop, Memory, Origin
from ..llvm.model import Instruction, Value
from ..llvm.module import Module
from ..polynomials import Expansion
from ..refusal import Refusal
from .objects import SECTION, SPACING, Objects

_IGNORED = (
    *("llvm.lifetime", "llvm.assume", "llvm.experimental.noalias", "llvm.prefetch", "llvm.sideeffect"),
    *("llvm.stacksave", "llvm.stackrestore", "llvm.donothing", "llvm.invariant"),
)
_FAILURES: dict[str, Fault | None] = {
    **dict.fromkeys(("abort", "llvm.trap", "llvm.ubsantrap"), Fault.ABORT),
    "exit": Fault.EXIT,
    "codir_hls_done_twice": Fault.DONE_TWICE,
    "codir_hls_done_never": None,
    "__ubsan_handle_divrem_overflow_minimal_abort": Fault.DIVISION,
}
_MOST_UNROLLED_BYTES = 64


@dataclass(frozen=True)
class Place:
    """Where effects go: at the end of a body, in a loop of the source, under a condition."""

    body: Body
    level: Level | None
    when: Node


@dataclass(frozen=True)
class Pointer:
    """A pointer of the IR, with its `address`. The `tag` says which object it is in, where that is needed."""

    value: Value
    address: Node
    tag: Node | None
    origin: Origin | None


class Effects:
    """`sections` has the start, span, run and stride of each memory that has been opened."""

    def __init__(self, graph: Graph, module: Module, objects: Objects) -> None:
        self._graph, self._module, self._objects = graph, module, objects
        self._touched: set[Memory] = set()
        self._signals = 0
        self.sections: dict[Memory, list[Node]] = {}

    def add(self, place: Place, op: str, *args: Node, info: object, width: int = 1) -> Node:
        made = self._graph.pin(op, width, place.level, place.when, *args, info=info)
        place.body.append(made)
        return made

    def load(self, place: Place, pointer: Pointer, length: int, alignment: int) -> Node:
        loaded = None
        for chosen, access in self._ways(place, pointer, length, alignment):
            where = replace(place, when=self._graph("and", place.when, chosen))
            made = self.add(where, "load", pointer.address, info=access, width=8 * length)
            loaded = self._graph.select(chosen, made, loaded) if loaded else made
        return loaded or self._graph.const(8 * length, 0)

    def store(self, place: Place, pointer: Pointer, data: Node, alignment: int) -> None:
        g, length = self._graph, (data.width + 7) // 8
        for chosen, access in self._ways(place, pointer, length, alignment):
            where = replace(place, when=g("and", place.when, chosen))
            self.add(where, "store", pointer.address, g.resize(data, 8 * length), info=access)

    def call(self, place: Place, each: Instruction, args: list[Node]) -> bool:
        """Whether the call was one of those that are made for their effect."""
        name, g = each.callee, self._graph
        if name == SECTION:
            self._declare(place, self._objects.alone(each.operands[1]), args[:4])
        elif name == "codir_hls_signal":
            # A second signal of `done`, the first argument, has been made a fault.
            if place.level and (args[0].op, args[0].info) != ("argument", 0):
                raise Refusal(g.at, "a signal inside a loop", "Only `done` can be signalled there")
            if self._signals == MAX_SIGNALS:
                raise Refusal(g.at, f"more than {MAX_SIGNALS} signals")
            self.add(place, "signal", args[0], info=self._signals)
            self._signals += 1
        elif name in _FAILURES:
            self.trap(place, Site(_FAILURES[name], g.at), *args[: name == "exit"])
        else:
            return name.startswith(_IGNORED)
        return True

    def trap(self, place: Place, site: Site, detail: Node | None = None) -> None:
        if place.when is not self._graph.false:
            self.add(place, "trap", detail or self._graph.const(32, 0), info=site)

    def failed_assertion(self, place: Place, text: Value, at: Location | None) -> None:
        written = self._module.variable(text.name).contents if text.kind == "global" else None
        words = written.data.partition(b"\0")[0].decode(errors="replace") if written else "..."
        self.trap(place, Site(Fault.ASSERTION, at, assertion=words))

    def open_global(self, place: Place, memory: Memory | None, address: Node, size: int) -> None:
        span = self._graph.const(32, size)
        self._declare(place, memory if size else None, [address, span, span, span])

    def _declare(self, place: Place, memory: Memory | None, section: list[Node]) -> None:
        """A section whose bounds are read from itself comes too late. Several are taken as their hull."""
        g = self._graph
        if memory is None or memory.kind is Kind.LOCAL:
            return
        earlier = self.sections.pop(memory, None)
        place.body[:] = [item for item in place.body if isinstance(item, Loop) or item.info is not memory]
        if memory in self._touched or place.when is not g.true or place.level:
            self._touched.add(memory)
            return
        if earlier:
            (a, a_span, *_), (b, b_span, *_) = earlier, section
            a_end, b_end = g("add", a, a_span), g("add", b, b_span)
            start = g.select(g("ult", a, b), a, b)
            span = g("sub", g.select(g("ult", a_end, b_end), b_end, a_end), start)
            section = [start, span, span, span]
        self.sections[memory] = section
        self.add(place, "open", *section, info=memory)

    def _ways(
        self, place: Place, pointer: Pointer, length: int, alignment: int
    ) -> Iterator[tuple[Node, Access]]:
        """An access to each memory that a pointer may be in, and the condition that it is there."""
        g, memories = self._graph, self._objects.memories_of(pointer.value)
        if not memories:
            self.trap(place, Site(Fault.BAD_ADDRESS, g.at), pointer.address)
        rest = g.true
        for memory in memories:
            if memory is memories[-1]:
                inside = g.true
            elif memory.kind is Kind.LOCAL:
                inside = g("eq", g("and", pointer.address, -SPACING), memory.base)
            else:
                assert pointer.tag
                inside = g.any(*(g("eq", pointer.tag, number) for number in self._objects.tags_of(memory)))
            self._touched.add(memory)
            access = Access(memory, length, gcd(alignment, length), place.level, origin=pointer.origin)
            yield g("and", rest, inside), access
            rest = g("and", rest, g.invert(inside))

    def copy(self, place: Place, each: Instruction, to: Pointer, source: Pointer | Node, count: Node) -> None:
        """`memset`, `memcpy` or `memmove`. A short one loads all and then stores all. Others loop."""
        g, count = self._graph, self._graph.resize(count, 32)
        step = gcd(
            4, *each.alignments[1 : 2 + isinstance(source, Pointer)], *Expansion()(count).terms.values()
        )

        def moved(pointer: Pointer, offset: Node) -> Pointer:
            return replace(pointer, address=g("add", pointer.address, offset))

        def move(where: Place, offsets: list[Node]) -> None:
            pieces = [
                self.load(where, moved(source, offset), step, step)
                if isinstance(source, Pointer)
                else g.concat(*[source] * step)
                for offset in offsets
            ]
            for offset, piece in zip(offsets, pieces, strict=True):
                self.store(where, moved(to, offset), piece, step)

        if count.constant is not None and count.constant <= _MOST_UNROLLED_BYTES:
            move(place, [g.const(32, offset) for offset in range(0, count.constant, step)])
            return
        verb = "copies" if isinstance(source, Pointer) else "fills"
        level = g.level(place.level, g.at, f"it {verb} {step} byte{'s' * (step > 1)} in an iteration")
        inside = Place([], level, g.true)
        done = offset = g.pin("phi", 32, level, info="")
        if "memmove" in each.callee and isinstance(source, Pointer) and self._may_share(to, source):
            backwards = g("sub", g("sub", count, step), done)
            offset = g.select(g("ult", source.address, to.address), backwards, done)
        move(inside, [offset])
        following, guard = g("add", done, step), g("and", place.when, g.invert(g("eq", count, 0)))
        carried, again = {done: Carried(g.const(32, 0), following)}, g.invert(g("eq", following, count))
        place.body.append(Loop((level,), guard, carried, inside.body, again, {}))

    def _may_share(self, a: Pointer, b: Pointer) -> bool:
        return not set(self._objects.memories_of(a.value)).isdisjoint(self._objects.memories_of(b.value))
