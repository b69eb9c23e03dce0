"""A cluster as the networks see it: its graph, folded so that each place is one node."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .. import walks
from ..graph import MEMORY, Edges, ExecutionGraph
from ..operations import NOT_IN_HARDWARE, OPERATIONS

FEATURES, TOTALS = len(OPERATIONS) + 5 + walks.FEATURES, 4
_MOST_PLACES = 256


@dataclass(frozen=True, eq=False)
class Sample:
    """`counts` are how often each node ran. An edge's weight is its bytes for each run of its target."""

    features: np.ndarray
    operations: np.ndarray
    counts: np.ndarray
    edges: Edges
    bytes_in: float
    bytes_out: float

    @property
    def mix(self) -> np.ndarray:
        return np.bincount(self.operations, self.counts, len(OPERATIONS))

    @property
    def suits_hardware(self) -> bool:
        return not self.mix[list(NOT_IN_HARDWARE)].any()

    @property
    def totals(self) -> np.ndarray:
        """In numbers of about unit size. A cluster that is larger than any in training counts as those do."""
        sizes = np.log2(
            1 + np.array([self.counts.sum(), self.bytes_in, self.bytes_out, 64 * len(self.counts)])
        )
        return np.minimum(sizes / 8 - 1.5, 1)


def sample_of(graph: ExecutionGraph, counts: np.ndarray, everything: np.ndarray | None = None) -> Sample:
    """`counts` are the cluster's, for each place, and `everything` those of the whole run."""
    everything = np.maximum(graph.counts() if everything is None else everything, 1)
    kept = np.sort(np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), _MOST_PLACES)])
    numbers = np.full(len(counts), -1)
    numbers[kept] = np.arange(len(kept))
    share, folded = counts / everything, graph.folded
    inner = folded[(numbers[folded.sources] >= 0) & (numbers[folded.targets] >= 0)]
    weights = inner.weights / everything[inner.targets]
    edges = Edges(numbers[inner.sources], numbers[inner.targets], weights, inner.kinds)
    links = np.zeros((len(kept), len(kept)))
    np.add.at(links, (edges.sources, edges.targets), weights * counts[inner.targets])
    own, operations = counts[kept] * counts.sum() / counts[kept].sum(), graph.sites.operations[kept]
    taken, given, leaps = graph.footprints.T
    fresh = np.minimum((taken + given) / everything / 4, 2)
    columns = [(leaps / everything)[kept], fresh[kept]]
    columns += [np.log2(own) / 8 - 1, np.log2(own / own.max()) / 8, own / own.sum() * 8]
    features = np.column_stack(
        [np.eye(len(OPERATIONS))[operations], *columns, walks.features(links + links.T)]
    )
    # What others have stored counts once, however often it is loaded.
    entering = folded[(folded.kinds == MEMORY) & (counts[folded.sources] == 0)]
    loaded = np.bincount(entering.sources, entering.weights * share[entering.targets], len(counts))
    bytes_in = np.minimum(loaded, given).sum() + taken @ share
    return Sample(features, operations, own, edges, float(bytes_in), float(given @ share))
