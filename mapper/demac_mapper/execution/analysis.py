"""What `demac graph` says of a run: its clusters, their devices, and the graph's measures."""

from __future__ import annotations

from collections import Counter
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

import demac_runtime
from demac_compiler.backends.base import INCLUDE
from demac_compiler.diagnostics import source_lines
from demac_toolchain import zig
from demac_toolchain.progress import step

from . import devices, fractals, partitioning, passes
from .coarse import CoarseGraph, coarsened
from .devices import choice
from .devices.model import METHODS
from .fractals import Spectrum
from .graph import KINDS, ExecutionGraph, Sites
from .partitioning import baselines

VERSION = 1
WORTH_A_THREAD = 100_000
"""On a CPU, the instructions that take some times as long as waking a worker."""
_SHOWN_SHARE, _SHOWN_RANGES, _GAP = 0.02, 4, 2


@dataclass(frozen=True)
class Cluster:
    """`nodes` are instructions, and `lines` where most of them are in the source.

    `seconds` has the predicted time on each device that can run it, with transfers. It is empty for a CPU.
    """

    nodes: int
    device: str
    lines: tuple[str, ...]
    seconds: dict[str, float]


@dataclass(frozen=True)
class GraphReport:
    """`edges` are between `clusters`, by their numbers, with their bytes. `cut` is the sum of those.

    `traffic` has the bytes on all the graph's edges, by kind. `parallelism` is the nodes over those on the
    longest path, which is known unless a node of the trace has had to stand for a `grain` of several.
    `communities` are those that modularity finds by itself, with `communication` bytes between them.
    """

    nodes: int
    clusters: tuple[Cluster, ...]
    edges: tuple[tuple[int, int, int], ...]
    cut: int
    partitioner: str
    traffic: dict[str, int]
    grain: int
    parallelism: float | None
    communities: int
    communication: int
    spectrum: Spectrum
    caveats: tuple[str, ...]
    coarse: CoarseGraph = field(repr=False, compare=False)
    labels: np.ndarray = field(repr=False, compare=False)
    """The cluster of each node of `coarse`."""

    def to_json(self) -> dict[str, Any]:
        spectrum = self.spectrum
        measures = {name: getattr(spectrum, name) for name in ("width", "height", "dominant", "complexity")}
        plain = {name: value for name, value in vars(self).items() if name not in ("coarse", "labels")}
        parts = {"clusters": [*map(asdict, self.clusters)], "spectrum": asdict(spectrum) | measures}
        return {"version": VERSION, **plain, **parts}


def analysed(
    graph: ExecutionGraph,
    setting: devices.Setting | None,
    clusters: int = partitioning.CLUSTERS,
    partitioner: str = partitioning.DEFAULT,
    network: str = METHODS[0],
) -> GraphReport:
    """Without a `setting` the machine is a CPU."""
    with step("Partitioning"):
        coarse = coarsened(graph)
        labels = partitioning.partition(coarse, clusters, partitioner)
        natural, between = baselines.modularity(coarse), coarse.between(labels)
    counts = np.zeros((len(between), len(graph.sites.operations)))
    for label, first, end in zip(labels, coarse.bounds, coarse.bounds[1:], strict=False):
        counts[label] += graph.counts(first, end)
    sizes, made = np.bincount(labels, coarse.sizes), []
    for own, size in zip(counts, sizes, strict=True):
        seconds = {}
        if setting:
            sample = devices.sample_of(graph, own, counts.sum(0))
            cycles = devices.predicted([sample], network)[0]
            seconds = choice.seconds(cycles, sample.bytes_in + sample.bytes_out, setting)
        seconds = {name: time for name, time in seconds.items() if time < np.inf}
        device = min(seconds, key=seconds.__getitem__, default=choice.DEVICES[int(size >= WORTH_A_THREAD)])
        made.append(Cluster(int(size), device, _lines(graph.sites, own), seconds))
    traffic = np.bincount(graph.folded.kinds, graph.folded.weights, len(KINDS))
    return GraphReport(
        graph.instructions,
        tuple(made),
        tuple((int(a), int(b), round(between[a, b])) for a, b in np.argwhere(between)),
        coarse.cut(labels),
        partitioner,
        dict(zip(KINDS, map(int, traffic), strict=True)),
        graph.grain,
        len(graph) / passes.span(graph) if graph.grain == 1 else None,
        int(natural.max()) + 1,
        coarse.cut(natural),
        fractals.spectrum_of(graph),
        graph.caveats,
        coarse,
        labels,
    )


def _lines(sites: Sites, counts: np.ndarray) -> tuple[str, ...]:
    """The busiest ranges of lines, in order. A library's code counts at the line that calls it."""
    libraries = ("/usr/", str(zig.home()), str(Path(demac_runtime.__file__).parent), str(INCLUDE))
    busy: Counter[tuple[str, int]] = Counter()
    for place in np.flatnonzero(counts).tolist():
        own = [frame for frame in sites.stack(place) if not frame[0].startswith(libraries)]
        if own:
            busy[own[-1][:2]] += counts[place]
    ranges: list[tuple[str, int, int, float]] = []
    for (file, line), count in sorted(busy.items()):
        is_generated = line > len(source_lines(file)) > 0  # what calls an entry has lines after its own
        if count < _SHOWN_SHARE * counts.sum() or is_generated:
            continue
        if ranges and ranges[-1][0] == file and line - ranges[-1][2] <= _GAP:
            ranges[-1] = (file, ranges[-1][1], line, ranges[-1][3] + count)
        else:
            ranges.append((file, line, line, count))
    shown = sorted(sorted(ranges, key=lambda each: -each[3])[:_SHOWN_RANGES])
    return tuple(f"{file}:{first}" + f"-{last}" * (last > first) for file, first, last, _ in shown)
