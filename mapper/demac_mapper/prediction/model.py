"""The trained predictor, and its file. Using it needs only NumPy."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO

import numpy as np

from . import network, trees, weights
from .cases import Case

VERSION = 1
SHIPPED = Path(__file__).parent / "shipped" / "model.npz"
METHODS = ("blend", "network", "trees")
_TREES = ("costs", "roots", "depth", "feature", "threshold", "left", "right", "value")


@dataclass(frozen=True)
class Model:
    network: Mapping[str, np.ndarray]
    trees: Mapping[str, np.ndarray]

    def times(self, cases: Sequence[Case], method: str = METHODS[0]) -> np.ndarray:
        """In nanoseconds on the host, and else in cycles. The blend is the geometric mean of both."""
        found = [network.forward(self.network, network.batch(cases))] if method != "trees" else []
        found += [trees.forward(self.trees, cases)] if method != "network" else []
        return np.exp(np.mean(np.array(found, np.float64), axis=0))

    def save(self, file: IO[bytes]) -> None:
        parts = {f"network.{k}": v for k, v in self.network.items()} | {
            f"trees.{k}": v for k, v in self.trees.items()
        }
        np.savez_compressed(file, allow_pickle=False, version=VERSION, **parts)


def default() -> Model:
    return load(weights.path_in_use(SHIPPED))


@cache
def load(path: Path) -> Model:
    shapes = {f"network.{k}": shape for k, shape in network.SHAPES.items()}
    arrays = weights.read(path, VERSION, {**shapes, **dict.fromkeys(f"trees.{k}" for k in _TREES)})
    return Model(
        {k: arrays[f"network.{k}"] for k in network.SHAPES}, {k: arrays[f"trees.{k}"] for k in _TREES}
    )
