"""The partitioners that the autoencoder is compared with."""

from __future__ import annotations

import numpy as np

from ..coarse import CoarseGraph
from . import clustering


def kmeans(graph: CoarseGraph, clusters: int) -> np.ndarray:
    return clustering.kmeans(graph.features, clusters)


def divisive(graph: CoarseGraph, clusters: int) -> np.ndarray:
    """From one cluster, the one whose features are most scattered is split in two, again and again."""
    labels, rows = np.zeros(len(graph), int), graph.features
    for new in range(1, clusters):
        groups = [np.flatnonzero(labels == each) for each in np.unique(labels)]
        members = max(groups, key=lambda group: rows[group].var(0).sum() * len(group))
        labels[members[clustering.kmeans(rows[members], 2) == 1]] = new
    return labels


def modularity(graph: CoarseGraph, clusters: int | None = None) -> np.ndarray:
    """Greedily merges the pair that adds most to the modularity (Clauset, Newman and Moore).

    It stops at so many clusters, or without a number when no merging adds any.
    """
    shares = graph.links / max(graph.links.sum(), 1)
    degrees, labels = shares.sum(1), np.arange(len(graph))
    gains = shares - np.outer(degrees, degrees)
    np.fill_diagonal(gains, -np.inf)
    for _ in range(len(graph) - (clusters or 1)):
        kept, gone = divmod(int(gains.argmax()), len(graph))
        if clusters is None and gains[kept, gone] <= 0:
            break
        gains[kept] = gains[:, kept] = gains[kept] + gains[gone]
        gains[gone] = gains[:, gone] = -np.inf
        labels[labels == gone] = kept
    return np.unique(labels, return_inverse=True)[1]


def metis(graph: CoarseGraph, clusters: int) -> np.ndarray:
    import pymetis  # only this partitioner pays for it

    rows, columns = np.nonzero(graph.links)
    starts = np.searchsorted(rows, np.arange(len(graph) + 1))
    sizes, weights = (
        np.ceil(each * min(1, 1e8 / max(each.sum(), 1))).astype(int).tolist()
        for each in (graph.sizes, graph.links[rows, columns])
    )
    adjacency = pymetis.CSRAdjacency(starts.tolist(), columns.tolist())
    made = pymetis.part_graph(clusters, adjacency, vweights=sizes, eweights=weights or None, recursive=True)
    return np.array(made.vertex_part)
