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
from .choice import CORES
from .labels import Labelled
from .model import Model

STEPS = 400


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

    def loss(given: networks.Batch) -> torch.Tensor:
        return (robust(networks.forward(name, p, given, torch) - wanted) * is_known).mean()

    given = networks.batch([each.sample for each in examples])
    return descent.run(given, loss, steps, ("operation", "overhead", "bias"))
