"""The trained predictor, and its file. Using it needs only NumPy."""

from __future__ import annotations

import os
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO

import numpy as np
import platformdirs

from demac_runtime.errors import RequestError

from . import network, trees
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


def own_path() -> Path:
    """Where `demac learn train` puts a model, which is then used in place of the shipped one."""
    return platformdirs.user_data_path("demac") / "model.npz"


def default() -> Model:
    return load(own_path() if os.path.lexists(own_path()) else SHIPPED)


@cache
def load(path: Path) -> Model:
    advice = "Train it again, or remove it to use the shipped one"
    try:
        with np.load(path, allow_pickle=False) as file:
            if (version := int(file["version"])) != VERSION:
                raise RequestError(
                    f"the model {path} has version {version}, and this demac reads {VERSION}. {advice}"
                )
            made = Model(
                {k: file[f"network.{k}"] for k in network.SHAPES}, {k: file[f"trees.{k}"] for k in _TREES}
            )
        if any(made.network[name].shape != shape for name, shape in network.SHAPES.items()):
            raise ValueError("its network has another shape")
    except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise RequestError(f"cannot read the model {path}: {error}. {advice}") from None
    return made
