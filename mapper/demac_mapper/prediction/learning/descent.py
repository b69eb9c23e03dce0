"""Gradient descent with torch, as all the networks are trained. The same data give the same weights."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import fields, replace
from typing import Any

import numpy as np
import torch

_RATE, _DECAY, _NOISE = 0.01, 0.05, 0.05


class Descent:
    """`weights` start at random, and those that are `small` near zero."""

    def __init__(self, shapes: Mapping[str, tuple[int, ...]], small: Collection[str]) -> None:
        self._generator = torch.Generator().manual_seed(0)
        self.weights = {
            name: torch.randn(shape, generator=self._generator)
            * (0.02 if name in small else 0.7)
            / shape[-min(len(shape), 2)] ** 0.5
            for name, shape in shapes.items()
        }

    def run(
        self, batch: Any, loss: Callable[[Any], Any], steps: int, undecayed: Collection[str]
    ) -> dict[str, np.ndarray]:
        """Every step sees the whole batch, a dataclass of arrays, with a few of its `features` dropped."""
        given = tensors_of(batch)
        free = [self.weights[name].requires_grad_() for name in undecayed]
        decayed = [each.requires_grad_() for each in self.weights.values() if not each.requires_grad]
        optimiser = torch.optim.AdamW(
            [{"params": free, "weight_decay": 0}, {"params": decayed}], _RATE, weight_decay=_DECAY
        )
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _RATE, total_steps=steps, pct_start=0.1)
        for _ in range(steps):
            kept = torch.rand(given.features.shape, generator=self._generator) > _NOISE
            optimiser.zero_grad()
            loss(replace(given, features=given.features * kept)).backward()
            torch.nn.utils.clip_grad_norm_([*free, *decayed], 1)
            optimiser.step()
            schedule.step()
        return {name: each.detach().numpy() for name, each in self.weights.items()}


def tensors_of(batch: Any) -> Any:
    return replace(
        batch, **{each.name: torch.from_numpy(getattr(batch, each.name)) for each in fields(batch)}
    )


def robust(errors: Any) -> Any:
    """Their sizes, rounded off near zero."""
    return torch.sqrt(errors**2 + 0.03**2)
