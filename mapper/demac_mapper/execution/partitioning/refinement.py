"""From any clustering to one that is acyclic and balanced, with as little communication as can be found.

The nodes are put in a topological order that keeps clusters together, and that order is cut at the best
places. Then nodes move between clusters, but never past a neighbour's. So every edge keeps leading to the
same cluster or a later one.
"""

from __future__ import annotations

import numpy as np

from ..coarse import CoarseGraph

IMBALANCE = 0.3
_ROUNDS, _SWEEPS = 4, 20


def limit(graph: CoarseGraph, clusters: int) -> float:
    """The most instructions that a cluster may have."""
    mean = graph.sizes.sum() / clusters
    return max(mean * (1 + IMBALANCE), mean + graph.sizes.max())


def refined(graph: CoarseGraph, labels: np.ndarray, clusters: int) -> np.ndarray:
    sources, targets = labels[np.argwhere(graph.flow)].T
    ranks, best = labels if (sources <= targets).all() else _ranked(labels), None
    for _ in range(_ROUNDS):
        ranks = _moved(graph, _sliced(graph, _ordered(graph, ranks), clusters), clusters)
        if best is not None and graph.cut(ranks) >= graph.cut(best):
            break
        best = ranks
    assert best is not None
    return best


def _ranked(labels: np.ndarray) -> np.ndarray:
    """Numbered by their mean times."""
    labels = np.unique(labels, return_inverse=True)[1]
    times = np.bincount(labels, np.arange(len(labels))) / np.bincount(labels)
    return times.argsort().argsort()[labels]


def _ordered(graph: CoarseGraph, ranks: np.ndarray) -> np.ndarray:
    """Of the nodes that wait for nothing, the earliest in the first cluster comes next."""
    feeds, order = graph.flow > 0, []
    waits = feeds.sum(0)
    for _ in range(len(graph)):
        ready = np.flatnonzero(waits == 0)
        order.append(node := ready[ranks[ready].argmin()])
        waits -= feeds[node]
        waits[node] = -1
    return np.array(order)


def _sliced(graph: CoarseGraph, order: np.ndarray, clusters: int) -> np.ndarray:
    """The cuts of an order that keep most bytes inside, by dynamic programming (Kernighan)."""
    sums = np.pad(graph.flow[np.ix_(order, order)].cumsum(0).cumsum(1), ((1, 0), (1, 0)))
    ends = np.concatenate([[0], np.cumsum(graph.sizes[order])])
    inside = sums.diagonal() + sums.diagonal()[:, None] - sums - sums.T
    sizes, mean = ends - ends[:, None], ends[-1] / clusters
    # Of cuts that are as cheap, the most even win.
    inside -= (sizes / mean) ** 2 / (4 * clusters * (limit(graph, clusters) / mean) ** 2)
    inside[(sizes <= 0) | (sizes > limit(graph, clusters))] = -np.inf
    kept, starts = np.where(ends == 0, 0, -np.inf), []
    for _ in range(clusters):
        totals = kept[:, None] + inside
        starts.append(totals.argmax(0))
        kept = totals.max(0)
    labels, end = np.zeros(len(order), int), len(order)
    for cluster in reversed(range(clusters)):
        labels[order[starts[cluster][end] : end]] = cluster
        end = starts[cluster][end]
    return labels


def _moved(graph: CoarseGraph, labels: np.ndarray, clusters: int) -> np.ndarray:
    feeds, most = graph.flow > 0, limit(graph, clusters)
    loads = np.bincount(labels, graph.sizes, clusters)
    for _ in range(_SWEEPS):
        before = labels.copy()
        for node, size in enumerate(graph.sizes):
            own = labels[node]
            low, high = labels[feeds[:, node]].max(initial=0), labels[feeds[node]].min(initial=clusters - 1)
            if low == high or loads[own] == size:
                continue
            pulls = np.bincount(labels, graph.links[node], clusters)
            other = low + int(np.where(loads + size <= most, pulls, -1)[low : high + 1].argmax())
            if pulls[other] > pulls[own] and loads[other] + size <= most:
                labels[node] = other
                loads[[own, other]] += -size, size
        if np.array_equal(before, labels):
            break
    return labels
