"""Features of the nodes of a small graph, from random walks and the fractal dimensions of what they reach."""

from __future__ import annotations

import numpy as np

ORDERS = (-3, 0, 3)
FEATURES = len(ORDERS) + 2
_WALKS, _STEPS, _RADII, _DIRECTIONS = 8, 8, (1, 2, 3, 4), 12


def transitions(links: np.ndarray) -> np.ndarray:
    """A walk takes an edge in proportion to its weight. Without one it stays."""
    links = links + np.diag(~links.any(1))
    return links / links.sum(1, keepdims=True)


def walked(links: np.ndarray, walks: int = _WALKS, steps: int = _STEPS) -> np.ndarray:
    """The nodes that each node's walks visit: by start, by walk, and by step from 0."""
    count, rng = len(links), np.random.default_rng(0)
    ladder = (np.cumsum(transitions(links), 1).clip(max=1) + np.arange(count)[:, None]).ravel()
    paths = [np.repeat(np.arange(count)[:, None], walks, 1)]
    for _ in range(steps):
        drawn = paths[-1] + rng.uniform(1e-9, 1 - 1e-9, paths[-1].shape)
        paths.append(np.searchsorted(ladder, drawn) % count)
    return np.stack(paths, -1)


def features(links: np.ndarray) -> np.ndarray:
    """For each node: the dimensions around its walks, their share of new steps, and their returns.

    The dimensions are by the sandbox method, with the nodes on the walks as centres.
    """
    paths = walked(links).reshape(len(links), -1)
    near = ((links > 0) | np.eye(len(links), dtype=bool)).astype(np.float32)
    reach, masses = near, []
    for _ in _RADII:
        masses.append(reach.sum(1, dtype=float))
        reach = np.minimum(reach @ near, 1)
    scale = np.log(np.array(_RADII) + 0.5)
    scale -= scale.mean()
    around = np.array(masses)[:, paths]
    dimensions = [scale @ np.log((around ** (q - 1)).mean(-1)) / (q - 1) / (scale @ scale) for q in ORDERS]
    distinct = (np.diff(np.sort(paths), axis=1) > 0).mean(1)
    return np.column_stack([*dimensions, distinct, (paths == np.arange(len(links))[:, None]).mean(1)])


def destinations(links: np.ndarray) -> np.ndarray:
    """Where walks from each node go, in a few random directions. Nodes of one community have like rows."""
    steps = transitions(links)
    rows = np.random.default_rng(0).normal(size=(len(links), _DIRECTIONS))
    for _ in range(_STEPS):
        rows = (rows + steps @ rows) / 2
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
