"""The problems that host threads are measured on, each with an answer that is worked out here."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from .figures import EXAMPLES, FIB, PROGRAMS, fib

HOST = PROGRAMS / "host"
SHAPES = ("cholesky", "wavefront", "stencil", "fft", "tree")
BLOCK, WAVE_TILE, GRAPH_WIDTH = 16, 32, 8  # as in kernels.h


@dataclass(frozen=True)
class Problem:
    """`key`, `size`, `length` and `data` are what peers.c takes. Its answer is a number, or else the data."""

    name: str
    key: str
    size: int
    source: Path
    entry: str
    arguments: dict[str, Any]
    output: str
    is_right: Callable[[Any], bool]
    data: np.ndarray = field(default_factory=lambda: np.zeros(0))
    length: int = 0


def fibonacci(n: int) -> Problem:
    return Problem(f"fib({n})", "fib", n, FIB, "fib", {"n": n}, "result", fib(n).__eq__)


def queens() -> Problem:
    solutions = 14_200  # OEIS A000170
    return Problem(
        "queens(12)", "queens", 12, EXAMPLES / "queens.c", "queens", {"n": 12}, "count", solutions.__eq__
    )


def unbalanced(width: int) -> Problem:
    def children(states: np.ndarray, count: int) -> np.ndarray:
        states = (states[:, None] + np.arange(1, count + 1, dtype=np.uint32)).ravel() * np.uint32(0x9E3779B1)
        states = (states ^ states >> 15) * np.uint32(0x85EBCA77)
        return states ^ states >> 13

    level, nodes = children(np.zeros(1, np.uint32), width), 0
    while len(level):
        nodes += len(level)
        level = children(level[level % 1024 < 254], 4)
    arguments = {"first": 0, "count": width}
    return Problem(
        "unbalanced tree", "forest", width, HOST / "forest.c", "forest", arguments, "nodes", nodes.__eq__
    )


def merge_sort(count: int) -> Problem:
    data = np.random.default_rng(1).integers(0, 2**31, 2 * count, np.int32)
    arguments = {"keys": data[:count], "spare": data[count:], "count": count, "to_spare": 0}
    wanted = np.sort(data[:count])

    def is_right(keys: np.ndarray) -> bool:
        return np.array_equal(keys[:count], wanted)

    return Problem("merge sort", "sort", count, HOST / "sort.c", "sort", arguments, "keys", is_right, data)


def cholesky(blocks: int) -> Problem:
    side = blocks * BLOCK
    root = np.random.default_rng(1).random((side, side))
    matrix = root @ root.T + side * np.eye(side)
    wanted = np.linalg.cholesky(matrix)

    def is_right(data: np.ndarray) -> bool:
        found = data.reshape(blocks, blocks, BLOCK, BLOCK).swapaxes(1, 2).reshape(side, side)
        return np.allclose(np.tril(found), wanted)

    tiled = matrix.reshape(blocks, BLOCK, blocks, BLOCK).swapaxes(1, 2).ravel()
    return _graph("blocked Cholesky", "cholesky", blocks, tiled, is_right)


def wavefront(tiles: int) -> Problem:
    n = tiles * WAVE_TILE
    a, b = np.random.default_rng(1).integers(0, 4, (2, n))
    row = columns = np.arange(n + 1)
    for index, letter in enumerate(a, 1):
        best = np.concatenate([[index], np.minimum(row[1:] + 1, row[:-1] + (b != letter))])
        row = np.minimum.accumulate(best - columns) + columns
    data = np.concatenate([a, b, columns[1:], columns[1:], columns[:-1]]).astype(np.int32)
    return _graph(
        "wavefront", "wavefront", tiles, data, lambda found: np.array_equal(found[2 * n : 3 * n], row[1:])
    )


def pattern(shape: str, steps: int, length: int) -> Problem:
    """One of Task Bench's, in which every task takes `length` turns of a random number generator."""
    factor, term, word = 1, 0, 1 << 32
    for _ in range(length):
        factor, term = factor * 1664525 % word, (term * 1664525 + 1013904223) % word
    wanted: list[int] = []
    for step in range(steps):
        last, reach = wanted[-GRAPH_WIDTH:], 1 << step % 3 if shape == "fft" else 1
        for point in range(GRAPH_WIDTH):
            inputs = (point // 2,) if shape == "tree" else (point - reach, point, point + reach)
            total = len(wanted) + sum(value for place, value in enumerate(last) if place in inputs)
            wanted.append((total * factor + term) % word)
    data = np.zeros(len(wanted), np.uint32)
    return _graph(shape, shape, steps, data, lambda found: found.tolist() == wanted, length)


def _graph(
    name: str, shape: str, size: int, data: np.ndarray, is_right: Callable[[Any], bool], length: int = 0
) -> Problem:
    arguments = {"shape": SHAPES.index(shape), "size": size, "length": length, "data": data.view(np.int8)}
    return Problem(
        name, shape, size, HOST / "graph.c", "run_graph", arguments, "data", is_right, data, length
    )
