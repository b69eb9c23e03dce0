"""The trained networks, and their file. Using them needs only NumPy."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import IO

import numpy as np

from demac_runtime.errors import RequestError, listing, suggest

from ...prediction import weights
from . import networks
from .samples import Sample

VERSION = 1
SHIPPED = Path(__file__).parent / "shipped" / "devices.npz"
METHODS = ("ensemble", *networks.NETWORKS)

Model = Mapping[str, Mapping[str, np.ndarray]]
"""Each network's weights."""


def known(method: str) -> str:
    if method not in METHODS:
        raise RequestError(
            f"there is no network `{method}`; there are {listing(METHODS)}.{suggest(str(method), METHODS)}"
        )
    return method


def predicted(samples: Sequence[Sample], method: str = METHODS[0], model: Model | None = None) -> np.ndarray:
    """A row of `choice.OUTPUTS` for each. The ensemble is the geometric mean of all the networks."""
    model, given = model or load(weights.path_in_use(SHIPPED)), networks.batch(samples)
    names = model if known(method) == METHODS[0] else [method]
    logs = np.mean([networks.forward(name, model[name], given) for name in names], axis=0, dtype=float)
    return cycles_of(samples, logs)


def cycles_of(samples: Sequence[Sample], logs: np.ndarray) -> np.ndarray:
    cycles = np.exp(logs)
    cycles[[not each.suits_hardware for each in samples], -1] = np.inf
    return cycles


def save(model: Model, file: IO[bytes]) -> None:
    arrays = {f"{network}.{name}": array for network, own in model.items() for name, array in own.items()}
    np.savez_compressed(file, allow_pickle=False, version=VERSION, **arrays)


@cache
def load(path: Path) -> Model:
    shapes = {network: networks.shapes(network) for network in networks.NETWORKS}
    arrays = weights.read(
        path, VERSION, {f"{n}.{k}": shape for n in shapes for k, shape in shapes[n].items()}
    )
    return {network: {name: arrays[f"{network}.{name}"] for name in own} for network, own in shapes.items()}
