"""Three graph networks: convolutional (GCN), with attention (GAT), and gated (GGNN).

Each gives every node a cost on each device. The counts multiply those, and a head corrects the sums.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...prediction.tensors import gathered, relu, rows
from ..graph import KINDS
from ..operations import OPERATIONS
from .choice import OUTPUTS
from .samples import FEATURES, TOTALS, Sample

LAYERS, WIDTH, HEAD = 2, 20, 48
_RELATIONS = 2 * len(KINDS)
_OWN_SHAPES: dict[str, dict[str, tuple[int, ...]]] = {
    "gcn": {"message": (LAYERS, WIDTH, WIDTH), "own": (LAYERS, WIDTH, WIDTH)},
    "gat": {"message": (LAYERS, WIDTH, WIDTH), "own": (LAYERS, WIDTH, WIDTH), "score": (LAYERS, WIDTH, 2)},
    "ggnn": {
        "message": (WIDTH, _RELATIONS * WIDTH),
        "gates": (2 * WIDTH, 2 * WIDTH),
        "update": (2 * WIDTH, WIDTH),
    },
}
NETWORKS = tuple(_OWN_SHAPES)


def shapes(network: str) -> dict[str, tuple[int, ...]]:
    return {
        "embed": (FEATURES, WIDTH),
        **_OWN_SHAPES[network],
        "operation": (len(OPERATIONS), len(OUTPUTS)),
        "cost": (WIDTH, len(OUTPUTS)),
        "overhead": (4, len(OUTPUTS)),
        "first": (WIDTH + TOTALS, HEAD),
        "bias": (HEAD,),
        "last": (HEAD, len(OUTPUTS)),
    }


@dataclass(frozen=True)
class Batch:
    """The samples' graphs side by side, with edges in both directions. `owners` are the nodes' samples."""

    features: Any
    operations: Any
    counts: Any
    owners: Any
    sources: Any
    targets: Any
    relations: Any
    strengths: Any
    totals: Any
    overheads: Any


def batch(samples: Sequence[Sample]) -> Batch:
    sizes = [len(each.counts) for each in samples]
    shifts = np.repeat(np.cumsum([0, *sizes[:-1]]), [len(each.edges) for each in samples])
    sources, targets, weights, kinds = (
        np.concatenate([getattr(each.edges, name) for each in samples])
        for name in ("sources", "targets", "weights", "kinds")
    )
    sources, targets = (
        np.concatenate([sources + shifts, targets + shifts]),
        np.concatenate([targets + shifts, sources + shifts]),
    )
    weights = np.tile(np.log1p(weights), 2)
    degrees = 1 + np.bincount(targets, weights, sum(sizes))
    return Batch(
        np.vstack([each.features for each in samples]).astype(np.float32),
        np.concatenate([each.operations for each in samples]),
        np.concatenate([each.counts for each in samples]).astype(np.float32)[:, None],
        np.repeat(np.arange(len(samples)), sizes),
        sources,
        targets,
        np.concatenate([2 * kinds, 2 * kinds + 1]),
        (weights / np.sqrt(degrees[sources] * degrees[targets])).astype(np.float32)[:, None],
        np.array([each.totals for each in samples], np.float32),
        np.array([[1, len(each.counts), each.bytes_in, each.bytes_out] for each in samples], np.float32),
    )


def forward(network: str, p: Mapping[str, Any], given: Batch, xp: Any = np) -> Any:
    """The logarithms of each sample's `OUTPUTS`."""
    h, count = relu(given.features @ p["embed"]), len(given.totals)
    for layer in range(LAYERS):
        h = {"gcn": _convolved, "gat": _attended, "ggnn": _gated}[network](p, layer, h, given, xp)
    costs = xp.exp(rows(xp, p["operation"], given.operations) + 2 * xp.tanh(h @ p["cost"] / 2))
    work, pooled, total = (gathered(xp, given.counts * each, given.owners, count) for each in (costs, h, 1))
    z = relu(xp.concatenate([xp.tanh(pooled / total), given.totals], 1) @ p["first"] + p["bias"])
    return xp.log(work + given.overheads @ xp.exp(p["overhead"])) + z @ p["last"]


def _convolved(p: Mapping[str, Any], layer: int, h: Any, given: Batch, xp: Any) -> Any:
    messages = given.strengths * rows(xp, h @ p["message"][layer], given.sources)
    return h + relu(h @ p["own"][layer] + gathered(xp, messages, given.targets, len(h)))


def _attended(p: Mapping[str, Any], layer: int, h: Any, given: Batch, xp: Any) -> Any:
    sent = h @ p["message"][layer]
    scores = sent @ p["score"][layer]
    score = rows(xp, scores[:, :1], given.sources) + rows(xp, scores[:, 1:], given.targets)
    attention = xp.exp(3 * xp.tanh(score / 3))
    total = gathered(xp, attention * rows(xp, sent, given.sources), given.targets, len(h))
    return h + relu(h @ p["own"][layer] + total / (gathered(xp, attention, given.targets, len(h)) + 1e-6))


def _gated(p: Mapping[str, Any], layer: int, h: Any, given: Batch, xp: Any) -> Any:
    """Every round has the same weights, and each kind of edge its own message."""
    sent = rows(xp, (h @ p["message"]).reshape(-1, WIDTH), given.sources * _RELATIONS + given.relations)
    heard = gathered(xp, given.strengths * sent, given.targets, len(h))
    gates = (1 + xp.tanh(xp.concatenate([heard, h], 1) @ p["gates"] / 2)) / 2
    keep, reset = gates[:, :WIDTH], gates[:, WIDTH:]
    return keep * h + (1 - keep) * xp.tanh(xp.concatenate([heard, reset * h], 1) @ p["update"])
