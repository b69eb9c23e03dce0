"""A graph autoencoder (Kipf and Welling), trained on the one graph, and spectral clustering of its codes."""

from __future__ import annotations

import numpy as np

from ..coarse import CoarseGraph
from .clustering import spectral, squared_distances

HIDDEN, CODE, STEPS = 32, 16, 120
_RATE, _SHARPNESS = 0.02, 5


def labels(graph: CoarseGraph, clusters: int) -> np.ndarray:
    codes = encoded(graph.links, graph.features)
    codes /= np.linalg.norm(codes, axis=1, keepdims=True) + 1e-9
    return spectral(np.exp(-_SHARPNESS * squared_distances(codes, codes)), clusters)


class Autoencoder:
    """Two graph convolutions give each node a code, and the codes' products should tell the edges."""

    def __init__(self, links: np.ndarray, features: np.ndarray) -> None:
        looped = links + np.diag(np.maximum(links.max(1), 1))
        scale = 1 / np.sqrt(looped.sum(1))
        self._spread = (looped * np.outer(scale, scale)).astype(features.dtype)
        self._inputs = self._spread @ (features - features.mean(0))
        # Edges count by their weights, and all that are absent count as much as all that are there.
        present, absent = looped * np.outer(scale, scale), looped == 0
        self._present = (present / present.sum()).astype(features.dtype)
        self._absent = (absent / max(absent.sum(), 1)).astype(features.dtype)

    def codes(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return self._spread @ (np.maximum(self._inputs @ first, 0) @ second)

    def loss(self, first: np.ndarray, second: np.ndarray) -> float:
        codes = self.codes(first, second)
        scores = codes @ codes.T
        return float(
            (self._present * np.logaddexp(0, -scores) + self._absent * np.logaddexp(0, scores)).sum()
        )

    def gradients(self, first: np.ndarray, second: np.ndarray) -> list[np.ndarray]:
        hidden, codes = np.maximum(self._inputs @ first, 0), self.codes(first, second)
        chances = (1 + np.tanh(codes @ codes.T / 2)) / 2
        errors = (self._present + self._absent) * chances - self._present
        back = self._spread @ (2 * errors @ codes)
        return [self._inputs.T @ (back @ second.T * (hidden > 0)), hidden.T @ back]


def encoded(links: np.ndarray, features: np.ndarray) -> np.ndarray:
    """Each node's code, after training with Adam."""
    network, rng = Autoencoder(links, features.astype(np.float32)), np.random.default_rng(0)
    shapes = (features.shape[1], HIDDEN), (HIDDEN, CODE)
    weights = [(rng.normal(size=shape) / shape[0] ** 0.5).astype(np.float32) for shape in shapes]
    means, squares = ([np.zeros_like(each) for each in weights] for _ in range(2))
    for step in range(1, STEPS + 1):
        for own, mean, square, slope in zip(
            weights, means, squares, network.gradients(*weights), strict=True
        ):
            mean += 0.1 * (slope - mean)
            square += 0.001 * (slope**2 - square)
            own -= _RATE * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)
    return network.codes(*weights).astype(float)
