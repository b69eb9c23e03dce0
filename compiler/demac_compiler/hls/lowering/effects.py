"""The instructions that touch memory, signal or fail."""

from dataclasses import dataclass
from math import gcd

from demac_runtime.accelerators import MAX_SIGNALS
from demac_runtime.errors import Location
from demac_runtime.faults import Fault

from ...emission.calls import Site
from ..graph import Graph, Level, Node
from ..kernel import Access, Body, Carried, Kind, Loop, Memory
from ..llvm.model import Instruction, Value
from ..llvm.module import Module
from ..polynomials import Expansion
from ..refusal import Refusal
from .objects import SECTION, Objects, contents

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
_REFUSED = {
    "codir_hls_expect": ("an `EXPECT`", ""),
    "codir_hls_ref": ("a `REF`", ""),
    "codir_hls_send": ("a `SEND`", ""),
    "codir_hls_invoke": ("an invoke", "It can only end by passing `done` on to another accelerator"),
    **dict.fromkeys(("puts", "putchar", "fwrite", "fputc", "fputs"), ("a call that prints", "")),
}
_MOST_UNROLLED_BYTES = 64


@dataclass(frozen=True)
class Place:
    """Where effects go: at the end of a body, in a loop of the source, under a condition."""

    body: Body
    level: Level | None
    when: Node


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

    def load(self, place: Place, pointer: Value, address: Node, length: int, alignment: int) -> Node:
        return self._access(place, "load", pointer, [address], length, alignment)

    def store(self, place: Place, pointer: Value, address: Node, data: Node, alignment: int) -> None:
        length = (data.width + 7) // 8
        self._access(
            place, "store", pointer, [address, self._graph.resize(data, 8 * length)], length, alignment
        )

    def call(self, place: Place, each: Instruction, args: list[Node]) -> bool:
        """Whether the call was one of those that are made for their effect."""
        name, g = each.callee, self._graph
        if name in _REFUSED:
            raise Refusal(g.at, *_REFUSED[name])
        if name == SECTION:
            self._declare(place, self._objects.alone(each.operands[1]), args[:4])
        elif name == "codir_hls_signal":
            if place.level or self._signals == MAX_SIGNALS:
                cause = "a signal inside a loop" if place.level else f"more than {MAX_SIGNALS} signals"
                raise Refusal(g.at, cause)
            self.add(place, "signal", args[0], info=self._signals)
            self._signals += 1
        elif name.startswith(("llvm.memset", "llvm.memcpy", "llvm.memmove")):
            self._copy(place, each, *args[:3])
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
        words = contents(written, at).partition(b"\0")[0].decode(errors="replace") if written else "..."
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
        if memory in self._touched or place.when is not g.true or place.level:
            place.body[:] = [item for item in place.body if isinstance(item, Loop) or item.info is not memory]
            self._touched.add(memory)
            return
        if earlier:
            place.body[:] = [item for item in place.body if isinstance(item, Loop) or item.info is not memory]
            (a, a_span, *_), (b, b_span, *_) = earlier, section
            a_end, b_end = g("add", a, a_span), g("add", b, b_span)
            start = g.select(g("ult", a, b), a, b)
            span = g("sub", g.select(g("ult", a_end, b_end), b_end, a_end), start)
            section = [start, span, span, span]
        self.sections[memory] = section
        self.add(place, "open", *section, info=memory)

    def _access(
        self, place: Place, op: str, pointer: Value, args: list[Node], length: int, alignment: int
    ) -> Node:
        memory = self._objects.memory(pointer)
        if memory is None:
            self.trap(place, Site(Fault.BAD_ADDRESS, self._graph.at), args[0])
            return self._graph.const(8 * length, 0)
        self._touched.add(memory)
        access = Access(memory, length, gcd(alignment, length), place.level)
        return self.add(place, op, *args, info=access, width=8 * length)

    def _copy(self, place: Place, each: Instruction, to: Node, source: Node, count: Node) -> None:
        """`memset`, `memcpy` or `memmove`. A short one loads all and then stores all. Others loop."""
        g, sets = self._graph, each.callee.startswith("llvm.memset")
        count = g.resize(count, 32)
        step = gcd(4, *each.alignments[1 : 3 - sets], *Expansion()(count).terms.values())

        def move(where: Place, offsets: list[Node]) -> None:
            pieces = [
                g.concat(*[source] * step)
                if sets
                else self.load(where, each.operands[2], g("add", source, offset), step, step)
                for offset in offsets
            ]
            for offset, piece in zip(offsets, pieces, strict=True):
                self.store(where, each.operands[1], g("add", to, offset), piece, step)

        if count.constant is not None and count.constant <= _MOST_UNROLLED_BYTES:
            move(place, [g.const(32, offset) for offset in range(0, count.constant, step)])
            return
        level = g.level(place.level, g.at)
        inside = Place([], level, g.true)
        done = offset = g.pin("phi", 32, level, info="")
        if "memmove" in each.callee and len({self._objects.memory(v) for v in each.operands[1:3]}) == 1:
            offset = g.select(g("ult", source, to), g("sub", g("sub", count, step), done), done)
        move(inside, [offset])
        following, guard = g("add", done, step), g("and", place.when, g.invert(g("eq", count, 0)))
        carried, again = {done: Carried(g.const(32, 0), following)}, g.invert(g("eq", following, count))
        place.body.append(Loop((level,), guard, carried, inside.body, again, {}))
