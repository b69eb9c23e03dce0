"""Trains the network with torch, and the trees with scikit-learn. The same data give the same model."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from scipy.optimize import nnls
from sklearn.ensemble import GradientBoostingRegressor

from demac_runtime.errors import RequestError
from demac_toolchain.progress import step

from .. import network, trees
from ..cases import PLACES, Case
from ..model import Model
from ..operations import OPERATIONS
from .corpus import ROUGH_CYCLES
from .dataset import Point
from .descent import Descent, robust

STEPS, TREES, DEPTH = 600, 400, 5
LEAST_POINTS = 20
_PULL = 1.5


def train(points: Sequence[Point], steps: int = STEPS) -> Model:
    for place in PLACES:
        if (count := sum(point.place == place for point in points)) < LEAST_POINTS:
            raise RequestError(
                f"the data set has {count} points for the place `{place}`, and training needs {LEAST_POINTS}"
            )
    cases, times = [point.case() for point in points], np.array([point.time for point in points])
    with step("Training the trees"):
        forest = train_trees(cases, times)
    with step("Training the network"):
        return Model(train_network(cases, times, steps=steps), forest)


def linear_costs(cases: Sequence[Case], times: np.ndarray) -> np.ndarray:
    """For each place, the costs of operations and overheads that give the least relative error."""
    terms, places = (
        np.array([trees.terms(case) for case in cases]),
        np.array([c.variant.place for c in cases]),
    )
    found = []
    for place in PLACES:
        rows = terms[places == place] / times[places == place, None]
        # What few kernels have is drawn to a rough guess.
        rough = np.array([ROUGH_CYCLES.get(name, 2) for name in OPERATIONS[1:]]) ** (
            0.5 if place == "host" else 1
        )
        prior = rough * np.median(1 / (rows[:, : len(rough)] @ rough + 1e-12))
        pull = np.eye(len(rough), rows.shape[1]) / prior[:, None] * _PULL
        wanted = np.hstack([np.ones(len(rows)), np.full(len(rough), _PULL)])
        scale = np.linalg.norm(both := np.vstack([rows, pull]), axis=0) + 1e-12
        found.append(nnls(both / scale, wanted)[0] / scale)
    return np.array(found)


def train_trees(cases: Sequence[Case], times: np.ndarray) -> dict[str, np.ndarray]:
    costs = linear_costs(cases, times)
    bases, features = trees.inputs(costs, cases)
    fitted = GradientBoostingRegressor(
        n_estimators=TREES,
        max_depth=DEPTH,
        learning_rate=0.08,
        subsample=0.7,
        max_features=0.3,
        min_samples_leaf=4,
        init="zero",
        random_state=0,
    ).fit(features, np.log(times) - bases)
    each = [estimator.tree_ for (estimator,) in fitted.estimators_]
    roots = np.cumsum([0, *(tree.node_count for tree in each)])[:-1]

    def children(side: str) -> np.ndarray:
        own = (np.where(tree.feature < 0, np.arange(tree.node_count), getattr(tree, side)) for tree in each)
        return np.hstack([nodes + root for nodes, root in zip(own, roots, strict=True)]).astype(np.int32)

    return {
        "costs": costs,
        "roots": roots,
        "depth": np.array(DEPTH),
        "feature": np.hstack([np.maximum(tree.feature, 0) for tree in each]).astype(np.int16),
        "threshold": np.hstack([tree.threshold for tree in each]).astype(np.float32),
        "left": children("children_left"),
        "right": children("children_right"),
        "value": np.hstack(
            [tree.value.ravel() * (tree.feature < 0) * fitted.learning_rate for tree in each]
        ).astype(np.float32),
    }


def train_network(
    cases: Sequence[Case], times: np.ndarray, form: str = "weighted", steps: int = STEPS
) -> dict[str, np.ndarray]:
    """It starts from the costs that a linear fit gives, and every step sees all the data."""
    descent, batch = Descent(network.SHAPES, ("cost", "last")), network.batch(cases, form)
    p, place = descent.weights, torch.from_numpy(batch.place)
    costs = torch.from_numpy(np.log(linear_costs(cases, times) + 0.01).astype(np.float32))
    count = len(p["operation"]) - 1
    p["operation"] = torch.vstack([torch.full((1, len(PLACES)), -5.0), costs[:, :count].T])
    p["overhead"] = costs[:, count:].clone()
    wanted = torch.from_numpy(np.log(times).astype(np.float32))
    # The longest runs of each place count for more, as their errors are the largest in cycles.
    emphasis = 1 + 8 * torch.exp(wanted) / (place @ (place * torch.exp(wanted)[:, None]).amax(0))

    def loss(given: network.Batch) -> torch.Tensor:
        return (emphasis * robust(network.forward(p, given, torch) - wanted)).mean()

    return descent.run(batch, loss, steps, ("operation", "overhead", "bias"))
