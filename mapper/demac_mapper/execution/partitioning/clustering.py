"""Clustering rows of numbers: k-means, and spectral clustering of their affinities."""

from __future__ import annotations

import numpy as np

_RESTARTS, _ROUNDS = 6, 40


def squared_distances(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.maximum((rows**2).sum(1)[:, None] + (others**2).sum(1) - 2 * rows @ others.T, 0)


def kmeans(rows: np.ndarray, count: int) -> np.ndarray:
    """The best of a few runs from k-means++. Rows that are all alike give fewer clusters."""
    rng = np.random.default_rng(0)
    return min((_run(rows, count, rng) for _ in range(_RESTARTS)), key=lambda run: run[0])[1]


def _run(rows: np.ndarray, count: int, rng: np.random.Generator) -> tuple[float, np.ndarray]:
    centres = rows[[rng.integers(len(rows))]]
    while len(centres) < count:
        far = squared_distances(rows, centres).min(1) + 1e-12
        centres = np.vstack([centres, rows[rng.choice(len(rows), p=far / far.sum())]])
    labels = np.full(len(rows), -1)
    for _ in range(_ROUNDS):
        distances = squared_distances(rows, centres)
        if np.array_equal(labels, labels := distances.argmin(1)):
            break
        members = np.eye(count)[labels]
        centres = np.where(
            members.any(0)[:, None], members.T @ rows / members.sum(0).clip(1)[:, None], centres
        )
    return float(distances.min(1).sum()), labels


def spectral(affinities: np.ndarray, count: int) -> np.ndarray:
    """After Ng, Jordan and Weiss."""
    scale = 1 / np.sqrt(affinities.sum(1) + 1e-12)
    vectors = np.linalg.eigh(affinities * np.outer(scale, scale))[1][:, -count:]
    return kmeans(vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12), count)
