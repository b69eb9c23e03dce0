"""The graph of one run: a node for each executed instruction, in order, so that every edge leads forward."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .operations import OPERATIONS

KINDS = ("data", "control", "memory")
MEMORY = KINDS.index("memory")

Stack = tuple[tuple[str, int, int], ...]
"""The file, line and column of each call that leads to an instruction, and last its own."""


@dataclass(frozen=True)
class Edges:
    """`weights` are bytes, and `kinds` index `KINDS`."""

    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    kinds: np.ndarray

    def __len__(self) -> int:
        return len(self.sources)

    def __getitem__(self, chosen: Any) -> Edges:
        return Edges(self.sources[chosen], self.targets[chosen], self.weights[chosen], self.kinds[chosen])


@dataclass(frozen=True)
class Context:
    """A function, as the `call` at some place reaches it. Its `sites` are the places from `base` on.

    Each is an instruction's operation, its opcode, and its stack within the function.
    """

    call: int
    base: int
    sites: Sequence[tuple[int, str, Sequence[Any]]]


class Sites:
    """A place is an instruction of the code, on one chain of calls. There is none at 0."""

    def __init__(self, contexts: Sequence[Context]) -> None:
        self._contexts, self._bases = contexts, [each.base for each in contexts]
        self._stacks: dict[int, Stack] = {0: ()}
        self.operations = np.array([0, *(site[0] for each in contexts for site in each.sites)])
        self.operations[[each.call for each in contexts]] = OPERATIONS.index("call")

    def opcode(self, place: int) -> str:
        context = self._context(place)
        return context.sites[place - context.base][1]

    def stack(self, place: int) -> Stack:
        if place not in self._stacks:
            context = self._context(place)
            frames = context.sites[place - context.base][2]
            own = tuple((file.removeprefix("./"), line, column) for file, line, column in frames)
            self._stacks[place] = (*self.stack(context.call), *own)
        return self._stacks[place]

    def _context(self, place: int) -> Context:
        return self._contexts[bisect_right(self._bases, place) - 1]


@dataclass(frozen=True)
class ExecutionGraph:
    """In a long run a node is `grain` consecutive instructions, and has the place of one of them.

    `edges` are in the order of their targets. The rest is for the whole run: `folded` has their totals
    between places, and `footprints` each place's bytes from outside the trace, bytes out, and far accesses.
    """

    instructions: int
    grain: int
    places: np.ndarray
    edges: Edges
    sites: Sites
    folded: Edges
    footprints: np.ndarray
    caveats: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.places)

    def window(self, first: int, end: int) -> ExecutionGraph:
        """The nodes from `first` up to `end`, and the edges among them."""
        targets = self.edges.targets
        edges = self.edges[slice(*np.searchsorted(targets, np.array([first, end], targets.dtype)))]
        if first:
            edges = edges[edges.sources >= first]
            edges = replace(edges, sources=edges.sources - first, targets=edges.targets - first)
        count = min(end * self.grain, self.instructions) - first * self.grain
        return replace(self, instructions=count, places=self.places[first:end], edges=edges)

    def counts(self, first: int = 0, end: int | None = None) -> np.ndarray:
        """How often each place ran, in some of the nodes."""
        places, size = self.places[first:end], len(self.sites.operations)
        chunks = (places[at : at + (1 << 20)] for at in range(0, len(places), 1 << 20))
        return sum((np.bincount(each, minlength=size) for each in chunks), np.zeros(size)) * self.grain
