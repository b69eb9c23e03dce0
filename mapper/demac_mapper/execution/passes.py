"""The passes over large graphs that are in C."""

from __future__ import annotations

import ctypes
from functools import cache as memoised
from pathlib import Path

import numpy as np

from demac_compiler.hosted import native
from demac_toolchain import cache

from .graph import ExecutionGraph

_SOURCE = Path(__file__).parent / "fixed" / "passes.c"


def crossing(graph: ExecutionGraph) -> np.ndarray:
    """For each node, the data and control edges that a cut just before it would sever."""
    edges, changes = graph.edges, np.zeros(len(graph) + 1, np.int32)
    _call("crossing", len(edges), edges.sources, edges.targets, edges.kinds, changes)
    return np.cumsum(changes, out=changes)[:-1]


def contracted(graph: ExecutionGraph, labels: np.ndarray, count: int) -> np.ndarray:
    """The bytes that pass from the nodes of each label to those of each other."""
    edges, totals = graph.edges, np.zeros((count, count))
    labels = labels.astype(np.uint16, copy=False)
    _call("contract", len(edges), edges.sources, edges.targets, edges.weights, labels, count, totals)
    np.fill_diagonal(totals, 0)
    return totals


def span(graph: ExecutionGraph) -> int:
    """The nodes on the longest path."""
    edges, depths = graph.edges, np.zeros(len(graph), np.uint32)
    _call("depths", len(edges), edges.sources, edges.targets, depths)
    return int(depths.max()) + 1


def covering(starts: np.ndarray, neighbours: np.ndarray, order: np.ndarray, radius: int) -> np.ndarray:
    """Each node's box. Centres come in `order`, more than `radius` apart, and nodes join the nearest."""
    boxes, distances, queue = np.zeros((3, len(order)), np.int64)
    given = (each.astype(np.int64, copy=False) for each in (starts, neighbours, order))
    _call("cover", len(order), *given, radius, boxes, distances, queue)
    return boxes


def _call(name: str, *arguments: int | np.ndarray) -> None:
    kept = [np.ascontiguousarray(each) if isinstance(each, np.ndarray) else each for each in arguments]
    getattr(_library(), name)(
        *(ctypes.c_void_p(a.ctypes.data) if isinstance(a, np.ndarray) else ctypes.c_int64(a) for a in kept)
    )


@memoised
def _library() -> ctypes.CDLL:
    parts = native.objects([_SOURCE], (), ())

    def link(entry: Path) -> None:
        native.link([_SOURCE], parts, (), (), entry / "passes.so", ["-shared"])

    return ctypes.CDLL(str(cache.entry("graph-passes", parts[0].parent.name, link) / "passes.so"))
