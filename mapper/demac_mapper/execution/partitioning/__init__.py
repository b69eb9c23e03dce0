"""Partitioning a coarse graph into clusters that are balanced, and whose own graph has no cycle."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from demac_runtime.errors import RequestError, listing, suggest

from ..coarse import CoarseGraph
from . import autoencoder, baselines
from .refinement import refined

PARTITIONERS: dict[str, Callable[[CoarseGraph, int], np.ndarray]] = {
    "autoencoder": autoencoder.labels,
    "kmeans": baselines.kmeans,
    "divisive": baselines.divisive,
    "modularity": baselines.modularity,
    "metis": baselines.metis,
}
DEFAULT, CLUSTERS, MOST_CLUSTERS = "autoencoder", 8, 64


def known(name: str) -> str:
    if name not in PARTITIONERS:
        raise RequestError(
            f"there is no partitioner `{name}`; there are {listing(PARTITIONERS)}."
            + suggest(str(name), PARTITIONERS)
        )
    return name


def partition(graph: CoarseGraph, clusters: int = CLUSTERS, method: str = DEFAULT) -> np.ndarray:
    """Each node's cluster. No edge leads to a lower number, and no number is left out."""
    clusters, labels_of = min(clusters, len(graph)), PARTITIONERS[known(method)]
    if clusters in (1, len(graph)):
        return np.minimum(np.arange(len(graph)), clusters - 1)
    return refined(graph, labels_of(graph, clusters), clusters)
