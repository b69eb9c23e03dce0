"""Partitions one execution of a group, and carries the clusters back to its tasks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..execution import devices, partitioning
from ..execution.coarse import coarsened
from ..execution.graph import ExecutionGraph, Stack
from ..meta.nodes import Node
from .groups import Group, Task


@dataclass(frozen=True)
class Cluster:
    """`tasks` are by their numbers in the group. `cycles` are predicted for one execution, by device.

    `moved` is its bytes in and out, and `instructions` has each task's.
    """

    tasks: list[int]
    instructions: list[float]
    cycles: list[float]
    moved: float


def projected(graph: ExecutionGraph, group: Group, entries: int, partitioner: str) -> list[Cluster]:
    """A task joins the cluster that has most of its instructions. One that was not seen to run has none."""
    numbers = [number for number, task in enumerate(group.tasks) if task.kernel]
    everything, owners = graph.counts(), np.full(len(graph.sites.operations), -1, np.int8)
    paths = [_ranges(group.tasks[number]) for number in numbers]
    for place in np.flatnonzero(everything).tolist():
        stack = graph.sites.stack(place)
        owners[place] = next((n for n, path in enumerate(paths) if _follows(stack, path)), -1)
    own = np.flatnonzero(owners[graph.places] >= 0)
    if not len(own):
        return []
    window = graph.window(int(own[0]), int(own[max(len(own) // entries - 1, 0)]) + 1)
    coarse, wanted = (
        coarsened(window),
        min(max(partitioning.CLUSTERS, len(numbers)), partitioning.MOST_CLUSTERS),
    )
    labels = partitioning.partition(coarse, wanted, partitioner)
    shares = np.zeros((len(numbers) + 1, labels.max() + 1))
    for label, first, end in zip(labels, coarse.bounds, coarse.bounds[1:], strict=False):
        shares[:, label] += np.bincount(owners[window.places[first:end]] + 1, minlength=len(shares))
    homes, clusters = np.where(shares[1:].any(1), shares[1:].argmax(1), -1), []
    for home in np.unique(homes[homes >= 0]):
        members = np.flatnonzero(homes == home)
        counts = everything * np.isin(owners, members) / entries
        sample = devices.sample_of(graph, counts, everything)
        sizes = [float(counts[owners == each].sum()) for each in members]
        cycles = devices.predicted([sample])[0].clip(max=1e30).tolist()
        clusters.append(
            Cluster([numbers[n] for n in members], sizes, cycles, sample.bytes_in + sample.bytes_out)
        )
    return clusters


_Range = tuple[str, tuple[int, int], tuple[int, int]]


def _ranges(task: Task) -> list[_Range]:
    """A statement in an opened block lies within that block's, and stands for both."""
    path = [*dict.fromkeys(task.path)]
    kept = [a for a, b in zip(path, [*path[1:], None], strict=True) if b is None or not a.contains(b)]
    return [*map(_range, kept)]


def _range(node: Node) -> _Range:
    """As the traced copy has it, where a column counts bytes."""
    file = node.file
    assert file is not None
    start, end = ((file.here(at).line, at - file.line_start(at) + 1) for at in (node.start, node.end))
    return file.path.name, start, end


def _follows(stack: Stack, path: Sequence[_Range]) -> bool:
    def is_in(frame: tuple[str, int, int], where: _Range) -> bool:
        return frame[0].rpartition("/")[2] == where[0] and where[1] <= frame[1:] <= where[2]

    return any(all(map(is_in, stack[first:], path)) for first in range(len(stack) - len(path) + 1))
