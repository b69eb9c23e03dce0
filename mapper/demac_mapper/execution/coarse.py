"""A few hundred nodes that stand for an execution graph. Each is a stretch of the run."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from . import passes, walks
from .graph import ExecutionGraph
from .operations import OPERATIONS

MOST_NODES = 512


@dataclass(frozen=True)
class CoarseGraph:
    """`flow[a, b]` is the bytes from a to b, so it is zero unless a < b. `mix` counts each one's operations.

    `sizes` are instructions. A node stands for those of the execution graph between two `bounds`.
    """

    sizes: np.ndarray
    flow: np.ndarray
    mix: np.ndarray
    bounds: np.ndarray

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def links(self) -> np.ndarray:
        """`flow` without its direction."""
        return self.flow + self.flow.T

    @cached_property
    def features(self) -> np.ndarray:
        """A row for each node: its operations, its time in the run, and where walks from it go."""
        shares = self.mix / np.maximum(self.mix.sum(1, keepdims=True), 1)
        time = np.cumsum(self.sizes) / self.sizes.sum()
        local = walks.features(self.links)
        return np.column_stack([shares, 2 * time, local / 4, 2 * walks.destinations(self.links)])

    def between(self, labels: np.ndarray) -> np.ndarray:
        """The bytes from each cluster to each other."""
        members = np.eye(labels.max() + 1)[labels]
        totals = members.T @ self.flow @ members
        np.fill_diagonal(totals, 0)
        return totals

    def cut(self, labels: np.ndarray) -> int:
        return round(self.between(labels).sum())


def coarsened(graph: ExecutionGraph, most: int = MOST_NODES) -> CoarseGraph:
    """Stretches end where few values are live, which is between loops, or between turns of an outer one."""
    bounds = np.arange(len(graph) + 1)
    if len(graph) > most:
        live, marks = passes.crossing(graph), np.linspace(0.5, most - 0.5, most) * len(graph) / most
        cuts = [
            _quietest(live, low, high)
            for low, high in zip(marks[:-1].astype(int) + 1, marks[1:].astype(int) + 1, strict=True)
        ]
        bounds = np.unique([0, *cuts, len(graph)])
    count = len(bounds) - 1
    labels = np.repeat(np.arange(count, dtype=np.uint16), np.diff(bounds))
    stride = len(graph) // (1 << 20) * 2 + 1
    kinds = (
        labels[::stride].astype(np.int64) * len(OPERATIONS) + graph.sites.operations[graph.places[::stride]]
    )
    return CoarseGraph(
        np.diff(np.minimum(bounds * graph.grain, graph.instructions)),
        passes.contracted(graph, labels, count),
        np.bincount(kinds, minlength=count * len(OPERATIONS)).reshape(count, -1),
        bounds,
    )


def _quietest(live: np.ndarray, low: int, high: int) -> int:
    """Of several that are as quiet, the one in the middle."""
    least = np.flatnonzero(live[low:high] == live[low:high].min())
    return low + int(least[len(least) // 2])
