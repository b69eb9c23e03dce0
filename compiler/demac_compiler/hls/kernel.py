"""A kernel: loops and effects in order, each with the condition under which it happens. It has no branches.

An effect's first operand is that condition. The others are:

| effect   | operands                                       | `info`   |
|----------|------------------------------------------------|----------|
| `load`   | the address                                    | `Access` |
| `store`  | the address, the data                          | `Access` |
| `open`   | a section's start, span, run and stride        | `Memory` |
| `trap`   | the detail of the fault                        | `Site`   |
| `signal` | the slot                                       | its rank |
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import Enum

from demac_runtime.errors import Location
from demac_runtime.faults import Fault

from .graph import Graph, Level, Node, Substitution
from .naming import joined
from .polynomials import Polynomial


class Kind(Enum):
    LOCAL = "local"  # a local or constant array
    BUFFER = "buffer"  # the machine's memory, read and perhaps written through block RAM
    QUEUE = "queue"  # the machine's memory, only written


@dataclass(eq=False)
class Memory:
    """Objects that share ports. No other memory of the kernel has any of their bytes that are written.

    A local one has `size` bytes from the made-up address `base`. Another is `bounded` if all of it is one
    section, whose `span` may be a constant. `grain`, `width` and `size` are as in a `Geometry`.
    """

    names: tuple[str, ...]
    kind: Kind
    at: Location | None
    written: bool
    size: int = 0
    base: int = 0
    contents: bytes = b""
    bounded: bool = False
    span: int | None = None
    fits: bool = False
    grain: int = 4
    width: int = 4

    @property
    def title(self) -> str:
        names = dict.fromkeys(f"`{name}`" if name.isidentifier() else name for name in self.names)
        return joined(list(names))


@dataclass(frozen=True)
class Origin:
    """A pointer that chooses among objects. Its `rivals`, by name, never choose the same at the same time."""

    name: str
    value: Node
    rivals: frozenset[str]


@dataclass(frozen=True, eq=False)
class Access:
    """`length` bytes at `formula`, in the source's loop `level`. A store leaves out the bytes in `holes`.

    A load is `guarded` if it does no harm in an iteration that should never have begun. One that is joined
    from accesses on several lines has the offset and the place of its first and its last in `ends`.
    """

    memory: Memory
    length: int
    alignment: int
    level: Level | None
    formula: Polynomial = field(default_factory=Polynomial)
    guarded: bool = False
    holes: int = 0
    origin: Origin | None = None
    ends: tuple[tuple[int, Location | None], ...] = ()


@dataclass(frozen=True)
class Carried:
    """A `phi` is `first` in the first iteration, and then the last one's `next`. It may start as anything."""

    first: Node | None
    next: Node


@dataclass(frozen=True, eq=False)
class Loop:
    """Runs if `guard`, and repeats while `again`. It is several of the source's `levels` if it is flattened.

    `results` gives each `after` node the value that it has from the last iteration. `forwarded` has the loads
    that do not depend on the stores of so many earlier iterations, or of their own.
    """

    levels: tuple[Level, ...]
    guard: Node
    carried: dict[Node, Carried]
    body: list[Node | Loop]
    again: Node
    results: dict[Node, Node]
    forwarded: dict[Node, int] = field(default_factory=dict)

    @property
    def inner(self) -> list[Loop]:
        return [item for item in self.body if isinstance(item, Loop)]


Body = list[Node | Loop]


@dataclass(frozen=True)
class Kernel:
    """`globals` are those whose addresses follow the frame's words as arguments, with their sizes.

    `homes` has the memory of each parameter or global that it accesses, and `declared` the one of those that
    each of its sections is of, by number.
    """

    graph: Graph
    body: Body
    memories: list[Memory]
    globals: dict[str, int]
    homes: dict[str, Memory]
    written: frozenset[str]
    declared: dict[int, str]


def power_above(size: int) -> int:
    """The least power of two that holds a size, as a memory's must be."""
    return 1 << (size - 1).bit_length()


def walk(body: Body) -> Iterator[Node | Loop]:
    for item in body:
        yield item
        if isinstance(item, Loop):
            yield from walk(item.body)


def effects(body: Body, *ops: str) -> list[Node]:
    return [item for item in walk(body) if isinstance(item, Node) and item.op in ops]


def is_guard(node: Node) -> bool:
    """Whether it is a check of the program's own, perhaps to keep a later access from going wrong."""
    return node.op == "trap" and node.info.fault in (Fault.ASSERTION, Fault.ABORT, Fault.EXIT)


def runs(body: Body) -> Iterator[list[Node] | Loop]:
    """The loops of a body, and the straight runs before, between and after them."""
    run: list[Node] = []
    for item in body:
        if isinstance(item, Loop):
            yield from (run, item)
            run = []
        else:
            run.append(item)
    yield run


def rewritten(
    body: Body,
    new: Substitution,
    change: Callable[[list[Node], Loop | None], list[Node]],
    loop: Loop | None = None,
) -> Body:
    """A body in which `change` has made over each straight run, and has told `new` of its loads."""
    result: Body = []
    for part in runs(body):
        if isinstance(part, list):
            result += change(part, loop)
            continue
        inner = rewritten(part.body, new, change, part)
        carried = {phi: Carried(c.first and new(c.first), new(c.next)) for phi, c in part.carried.items()}
        results = {after: new(value) for after, value in part.results.items()}
        result.append(Loop(part.levels, new(part.guard), carried, inner, new(part.again), results))
    return result
