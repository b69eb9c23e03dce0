"""Gradient-boosted trees on simple counts. They correct a weighted sum, as trees cannot extrapolate."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from .cases import PLACES, Case


def terms(case: Case) -> np.ndarray:
    return np.hstack([case.operations[1:], case.overheads()])


def inputs(costs: np.ndarray, cases: Sequence[Case]) -> tuple[np.ndarray, np.ndarray]:
    """The logarithm of each case's sum, and the trees' features. `costs` has a row for each place."""
    bases, rows = [], []
    for case in cases:
        parts = terms(case) * costs[PLACES.index(case.variant.place)]
        bases.append(np.log(case.variant.estimate or parts.sum() + 1))
        mix = case.operations[1:] / (case.operations[1:].sum() + 1)
        rows.append(np.hstack([case.settings(), bases[-1], mix, (parts / (parts.sum() + 1))[len(mix) :]]))
    return np.array(bases), np.array(rows, np.float32)


def forward(p: Mapping[str, np.ndarray], cases: Sequence[Case]) -> np.ndarray:
    """The logarithm of each case's time. The trees' nodes lie in one table, where a leaf leads to itself."""
    bases, features = inputs(p["costs"], cases)
    nodes, rows = np.tile(p["roots"], (len(cases), 1)), np.arange(len(cases))[:, None]
    for _ in range(int(p["depth"])):
        goes_left = features[rows, p["feature"][nodes]] <= p["threshold"][nodes]
        nodes = np.where(goes_left, p["left"][nodes], p["right"][nodes])
    return bases + p["value"][nodes].sum(1)
