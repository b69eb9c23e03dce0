"""The design space of one accelerator: sequences of transforms of its kernel, and the steps between them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from math import prod

from .. import transforms
from ..errors import RefusedError
from ..generation.kernel import Kernel
from ..meta.nodes import Node
from ..meta.project import Project
from ..plain import tree
from ..plain.counting import constant, counted, jumps
from ..plain.printing import label

MOST_UNROLLED = 64
"""How many times the innermost statement may be repeated."""

MOST_LANES, _LANES = 32, (2, 3, 4, 6, 8, 9, 12, 16, 24, 32)
_WORTH_A_LOOK = 0.1
LABEL = re.compile(r"\{ /\* ([\w.+-]+:[\d.]+) \*/")


@dataclass(frozen=True)
class Shape:
    """Loops go by their labels. Those in `whole` are unrolled completely, and those in `unrolled` in part."""

    whole: frozenset[str] = frozenset()
    unrolled: tuple[tuple[str, int], ...] = ()
    lanes: tuple[tuple[str, int], ...] = ()
    swapped: tuple[tuple[str, str], ...] = ()
    windows: tuple[tuple[str, str], ...] = ()

    @property
    def steps(self) -> tuple[str, ...]:
        def line(name: str) -> str:
            return name.rpartition(":")[2]

        lines = sorted(map(line, self.whole), key=float)
        return (
            *(f"lines {line(a)} and {line(b)} interchanged" for a, b in self.swapped),
            *(f"a window on `{array}`" for _, array in self.windows),
            *[f"line{'s' * (len(lines) > 1)} {'+'.join(lines)} unrolled"] * bool(lines),
            *(f"line {line(name)} unrolled by {factor}" for name, factor in self.unrolled),
            *(f"{count} lanes at line {line(name)}" for name, count in self.lanes),
        )


class Space:
    """`trips` has each loop's mean iterations for each entry, and `work` its iterations in all."""

    def __init__(self, kernel: Kernel, trips: Mapping[str, float], work: Mapping[str, float]) -> None:
        self._kernel, self._trips, self._work = kernel, trips, work
        loops = [
            each for each in tree.reach(kernel.region.body) if isinstance(each, tree.Loop) and each.origin
        ]
        # What the user has unrolled is left as it is.
        fixed = {label_of(loop) for loop in loops if any("unroll" in each for each in loop.pragmas)}
        loops = [loop for loop in loops if label_of(loop) not in fixed or loop is kernel.region.body]
        self._inside = {label_of(loop): _loops_in(loop) - fixed for loop in loops}
        self._counts = {label_of(loop): count_of(loop) for loop in loops}
        self.top = label_of(kernel.region.body)
        self._counts[self.top] = None
        self._serial = set() if kernel.is_parallel else {self.top}
        self._nests = [
            (label_of(loop), label_of(only))
            for loop in loops
            for only in loop.body.statements
            if len(loop.body.statements) == 1 and only in loops
        ]

    def starts(self) -> Iterator[Shape]:
        """As it is written, and with ever larger nests of constant size unrolled."""
        for most in (1, 4, 16, MOST_UNROLLED):
            yield Shape(frozenset(name for name in self._counts if 0 < self._size(name) <= most))

    def ladders(self, shape: Shape) -> Iterator[list[Shape]]:
        """The steps that can be taken from a shape. Each of a list is larger than the one before."""
        rolled = [name for name in self._inside if name not in shape.whole]
        leaves = [name for name in rolled if shape.whole.issuperset(self._inside[name])]
        busiest = max((self._work.get(name, 0) for name in leaves), default=0)
        leaves = [name for name in leaves if self._work.get(name, 0) >= _WORTH_A_LOOK * busiest]
        factors, lanes = dict(shape.unrolled), dict(shape.lanes)
        for name in leaves:
            if 0 < self._size(name) <= 2 * MOST_UNROLLED and name not in lanes:
                others = tuple(pair for pair in shape.unrolled if pair[0] != name)
                yield [replace(shape, whole=shape.whole | {name}, unrolled=others)]
            more = (factors.get(name, 1) * times for times in (2, 4))
            more = (factor for factor in more if factor <= min(self._trips.get(name, 0) / 2, MOST_UNROLLED))
            yield [replace(shape, unrolled=tuple((factors | {name: factor}).items())) for factor in more]
        holders = [name for name in rolled if not self._inside[name].isdisjoint(leaves)]
        for name in (each for each in lanes or holders if each not in self._serial):
            trips = round(self._trips.get(name, 0))
            counts = range(lanes.get(name, 1) + 1, min(trips, MOST_LANES) + 1)
            # Iterations that are left over run one at a time, unless some may run again.
            may_repeat = name == self.top and self._kernel.is_repeatable
            even = (
                n
                for n in counts
                if trips % n == 0 or (n in _LANES and (may_repeat or trips % n * (n - 1) <= trips / 8))
            )
            yield [replace(shape, lanes=((name, count),)) for count in even]
        for outer, inner in self._nests if not lanes and not shape.swapped else ():
            if inner in (*leaves, *holders) and outer in rolled and not shape.windows:
                yield [replace(shape, swapped=((outer, inner),))]
            for array in self._kernel.arrays if inner in leaves else ():
                if self._kernel.sections[array].access == "in" and (outer, array.name) not in shape.windows:
                    yield [replace(shape, windows=(*shape.windows, (outer, array.name)))]

    def text(self, shape: Shape) -> str:
        """Raises `RefusedError` if a step is not legal."""
        if shape == Shape():
            return self._kernel.text
        project = self._kernel.project()
        for outer, inner in shape.swapped:
            transforms.interchange(_loops(project, outer)[0], _loops(project, inner)[0])
        for name, array in shape.windows:
            transforms.window_buffer(_loops(project, name)[0], array)
        for name, factor in (*((name, None) for name in sorted(shape.whole)), *shape.unrolled):
            for loop in _loops(project, name):
                transforms.unroll(loop, factor)
        for name, count in shape.lanes:
            self._inline(project, name, shape)
            transforms.lanes(_loops(project, name)[0], count)
        return project.text()

    def _inline(self, project: Project, name: str, shape: Shape) -> None:
        """Lanes can share a loop in a function only once that is inlined."""

        def holds_loop(call: Node, depth: int = 0) -> bool:
            callee = call.definition
            if callee is None or callee.kind != "Function" or depth > len(project.functions):
                return False
            own = any(
                not loop.pragmas or _commented(loop) in dict(shape.unrolled) for loop in callee.walk("Loop")
            )
            return own or any(holds_loop(each, depth + 1) for each in callee.walk("Call"))

        for _ in range(MOST_UNROLLED):
            call = next(filter(holds_loop, _loops(project, name)[0].walk("Call")), None)
            if call is None:
                return
            transforms.inline(call)

    def _size(self, name: str) -> int:
        """How often unrolling all of a nest repeats its innermost statements. 0 if it cannot be done."""
        inside = self._inside[name]
        direct = inside.difference(*(self._inside[each] for each in inside))
        sizes = [self._size(each) for each in direct if name not in self._inside[each]]
        return (self._counts[name] or 0) * (sum(sizes) or 1) * bool(prod(sizes)) * (name not in inside)


def _commented(loop: Node) -> str:
    """Of a loop in a kernel's text."""
    found = LABEL.search(loop.text.partition("\n")[0])
    return found[1] if found else ""


def _loops(project: Project, name: str) -> list[Node]:
    found = [loop for loop in project.query("Loop").nodes() if _commented(loop) == name]
    if not found:
        raise RefusedError(project.modules[0].location, f"the loop of {name} is gone")
    return found


def label_of(loop: tree.Tree) -> str:
    assert loop.origin is not None
    return label(loop.origin)


def _loops_in(loop: tree.Loop) -> frozenset[str]:
    inside = (each for each in tree.reach(loop.body) if isinstance(each, tree.Loop))
    return frozenset(label_of(each) for each in inside if each.origin)


def count_of(loop: tree.Loop) -> int | None:
    found = counted(loop)
    if found is None or any(not isinstance(jump, tree.Continue) for jump in jumps(loop)):
        return None
    start, bound = constant(found.start), constant(found.bound)
    if start is None or bound is None:
        return None
    inclusive = (len(found.comparison) == 2) * (1 if found.step > 0 else -1)
    return len(range(start, bound + inclusive, found.step))
