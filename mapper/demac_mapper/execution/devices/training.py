"""Trains the networks with torch."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch

from demac_toolchain.progress import step

from ...prediction.learning.corpus import ROUGH_CYCLES
from ...prediction.learning.descent import Descent, robust
from ..operations import OPERATIONS
from . import networks
from .choice import CORES, DEVICES
from .labels import SETTINGS, Labelled
from .model import Model

STEPS = 600
_CHOOSING, _SHARPNESS = 0.3, 8


def train(examples: Sequence[Labelled], steps: int = STEPS) -> Model:
    with step("Training the networks"):
        return {name: train_network(name, examples, steps) for name in networks.NETWORKS}


def train_network(name: str, examples: Sequence[Labelled], steps: int = STEPS) -> dict[str, np.ndarray]:
    """It starts from rough costs, which the kinds of work that few kernels have will mostly keep."""
    descent = Descent(networks.shapes(name), ("cost", "last"))
    core = np.array([ROUGH_CYCLES.get(each, 1.5) for each in OPERATIONS])
    rough = np.column_stack([core**0.7 / 1.5, *(core / count for count in CORES), np.full(len(core), 0.05)])
    for_a_byte = [0.01, *[0.1] * len(CORES), 0.1]
    starts = np.array(
        [[10, *(600 + 150 * n for n in CORES), 700], [0.01, *[1] * len(CORES), 0.1], *[for_a_byte] * 2]
    )
    p = descent.weights
    p["operation"], p["overhead"] = (
        torch.tensor(np.log(each), dtype=torch.float32) for each in (rough, starts)
    )
    cycles = torch.tensor(np.array([each.cycles for each in examples]), dtype=torch.float32)
    is_known = cycles.isfinite()
    wanted = torch.where(is_known, cycles, 1).log()

    contests = _Contests(examples)

    def loss(given: networks.Batch) -> torch.Tensor:
        logs = networks.forward(name, p, given, torch)
        return (robust(logs - wanted) * is_known).mean() + _CHOOSING * contests.loss(logs)

    given = networks.batch([each.sample for each in examples])
    return descent.run(given, loss, steps, ("operation", "overhead", "bias"))


class _Contests:
    """Each example in each setting. Every device's wins count as much in all, however few they are."""

    def __init__(self, examples: Sequence[Labelled]) -> None:
        self._columns = torch.tensor([[0, 1 + CORES.index(each.cores), 1 + len(CORES)] for each in SETTINGS])
        self._hertz = torch.tensor(np.array([each.hertz for each in SETTINGS]))
        self._trips = torch.tensor(np.array([[s.trips(e.moved) for s in SETTINGS] for e in examples]))
        times = self._seconds(torch.tensor(np.array([each.cycles for each in examples])))
        self._barred, self._winners = times.isinf(), times.argmin(-1).ravel()
        self._weights = 1 / self._winners.bincount(minlength=len(DEVICES)).clamp(min=1).double()

    def _seconds(self, cycles: torch.Tensor) -> torch.Tensor:
        return cycles[:, self._columns] / self._hertz + self._trips

    def loss(self, logs: torch.Tensor) -> torch.Tensor:
        scores = (-_SHARPNESS * self._seconds(logs.double().exp()).log()).masked_fill(self._barred, -1e9)
        return torch.nn.functional.cross_entropy(
            scores.reshape(-1, len(DEVICES)), self._winners, self._weights
        )
