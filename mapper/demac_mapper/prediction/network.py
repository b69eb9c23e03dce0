"""The relational graph attention network. It is written once, for NumPy's arrays and for torch's tensors.

Attention over the typed edges gives each node a cost. The `Child` edges' weights then say how often that is
paid, so a program is embedded once for all its sizes and variants, and time grows with work as it must.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from . import tensors
from .cases import OVERHEADS, PLACES, SETTINGS, Case
from .graphs import EDGES, FEATURES, ParaGraph
from .operations import OPERATIONS
from .tensors import gathered, relu

LAYERS, WIDTH, MIX, HEAD = 3, 24, 6, 48
RELATIONS = 2 * len(EDGES)
"""Each kind of edge, in each direction."""

SHAPES = {
    "embed": (FEATURES, WIDTH),
    "relation": (LAYERS, WIDTH, RELATIONS * WIDTH),
    "query": (LAYERS, WIDTH, RELATIONS),
    "key": (LAYERS, WIDTH, RELATIONS),
    "own": (LAYERS, WIDTH, WIDTH),
    "operation": (len(OPERATIONS), len(PLACES)),
    "cost": (WIDTH, len(PLACES)),
    "mix": (WIDTH, MIX),
    "overhead": (len(PLACES), OVERHEADS),
    "first": (SETTINGS + MIX + 2, HEAD),
    "bias": (HEAD,),
    "second": (HEAD, HEAD),
    "last": (HEAD, len(PLACES)),
}


@dataclass(frozen=True)
class Batch:
    """The distinct graphs side by side, each with its `members` and with `weights` for each of its cases.

    `rows` finds each case among those. It and what follows it have a row for each case.
    """

    features: Any
    operations: Any
    sources: Any
    targets: Any
    relations: Any
    members: Any
    weights: Any
    rows: Any
    place: Any
    overheads: Any
    settings: Any
    estimate: Any


def batch(cases: Sequence[Case], form: str = "weighted") -> Batch:
    """The forms `raw` and `augmented` are for the ablation: they lack weights, and `raw` the new edges."""
    graphs: dict[ParaGraph, int] = {graph: n for n, graph in enumerate(dict.fromkeys(c.graph for c in cases))}
    sizes = [len(graph.nodes) for graph in graphs]
    starts, longest = np.cumsum([0, *sizes]), max(sizes)
    edges = [
        np.vstack([pairs[:: 1 - 2 * back] + start, np.full(pairs.shape[1], 2 * kind + back)])
        for graph, start in zip(graphs, starts, strict=False)
        for kind, pairs in enumerate(graph.edges[: 1 if form == "raw" else None])
        for back in (0, 1)
    ]
    sources, targets, relations = np.hstack(edges)
    seen = defaultdict[ParaGraph, Iterator[int]](count)
    rows = [next(seen[case.graph]) for case in cases]
    weights = np.zeros((len(graphs), max(rows) + 1, longest), np.float32)
    for row, case in zip(rows, cases, strict=True):
        weights[graphs[case.graph], row, : len(case.graph.nodes)] = case.weights if form == "weighted" else 1
    return Batch(
        np.vstack([graph.features for graph in graphs]),
        np.hstack([graph.operations for graph in graphs]),
        sources,
        targets,
        relations,
        np.minimum(starts[:-1, None] + np.arange(longest), starts[-1] - 1),
        weights,
        np.array([graphs[case.graph] for case in cases]) * weights.shape[1] + rows,
        np.array([np.eye(len(PLACES))[PLACES.index(case.variant.place)] for case in cases], np.float32),
        np.array([case.overheads(counted=form == "weighted") for case in cases], np.float32),
        np.array([case.settings(counted=form == "weighted") for case in cases], np.float32),
        np.array([case.variant.estimate for case in cases], np.float32),
    )


def forward(p: Mapping[str, Any], given: Batch, xp: Any = np) -> Any:
    """The logarithm of each case's time. `xp` is `numpy` or `torch`."""
    h = relu(given.features @ p["embed"])
    sent, asked = (each * RELATIONS + given.relations for each in (given.sources, given.targets))
    for layer in range(LAYERS):
        message = tensors.rows(xp, (h @ p["relation"][layer]).reshape(-1, WIDTH), sent)
        query, key = (h @ p[name][layer] for name in ("query", "key"))
        score = tensors.rows(xp, query.reshape(-1, 1), asked) + tensors.rows(xp, key.reshape(-1, 1), sent)
        attention = xp.exp(3 * xp.tanh(score / 3))
        total = gathered(xp, attention * message, given.targets, len(h))
        h = h + relu(h @ p["own"][layer] + total / (gathered(xp, attention, given.targets, len(h)) + 1e-6))
    costs = xp.exp(p["operation"][given.operations] + 2 * xp.tanh(h @ p["cost"] / 2))
    outputs = xp.concatenate([costs, xp.tanh(h @ p["mix"]), costs[:, :1] * 0 + 1], 1)[given.members]
    pooled = tensors.rows(xp, (given.weights @ outputs).reshape(-1, outputs.shape[-1]), given.rows)
    work = (pooled[:, : len(PLACES)] * given.place).sum(-1) + 1
    modelled = work + (given.overheads * xp.exp(given.place @ p["overhead"])).sum(-1)
    base = xp.where(given.estimate > 0, given.estimate, modelled)
    mix = pooled[:, len(PLACES) : -1] / (pooled[:, -1:] + 1)
    z = xp.concatenate(
        [given.settings, mix, (work / modelled)[:, None], xp.tanh(xp.log(base)[:, None] / 4 - 2.5)], 1
    )
    z = relu(relu(z @ p["first"] + p["bias"]) @ p["second"])
    return xp.log(base) + (z @ p["last"] * given.place).sum(-1)
