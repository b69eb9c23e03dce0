"""The programs that the FPGA machine is measured on, each with an answer that is worked out here."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

import demac

from .figures import EXAMPLES, FIB, PROGRAMS, calls, check, fib

_WORD = (1 << 32) - 1


@dataclass(frozen=True)
class Workload:
    """The entry has the source's name."""

    name: str
    source: Path
    arguments: dict[str, Any]
    outputs: dict[str, Any]
    tps: int
    defines: dict[str, object] = field(default_factory=dict)

    def run(self, target: str) -> demac.Stats:
        with demac.connect(target) as machine:
            result = machine.run(
                demac.load(self.source, defines=self.defines)[self.source.stem], self.arguments
            )
        outputs = {name: np.asarray(value).tolist() for name, value in result.outputs.items()}
        check(f"{self.name} on {target}", (outputs, result.stats.tps), (self.outputs, self.tps))
        return result.stats

    def cycles(self, target: str) -> int:
        return self.run(target).cycles or 0


def fibonacci(n: int) -> Workload:
    return Workload(f"fib({n})", FIB, {"n": n}, {"result": fib(n)}, calls(n))


def plain_fibonacci(n: int) -> Workload:
    return Workload(f"plain fib({n})", PROGRAMS / "plain_fib.c", {"n": n}, {"result": fib(n)}, 1)


def queens(n: int) -> Workload:
    boards: list[tuple[int, ...]] = [()]
    for board in boards:  # it grows as it is walked
        free = (
            column
            for column in range(n)
            if all(abs(column - other) not in (0, len(board) - row) for row, other in enumerate(board))
        )
        boards += [(*board, column) for column in free]
    solutions = sum(len(board) == n for board in boards)
    return Workload(f"queens({n})", EXAMPLES / "queens.c", {"n": n}, {"count": solutions}, 1 + len(boards))


def unbalanced(seed: int, width: int) -> Workload:
    def child_of(state: int, number: int) -> int:
        state = (state + number + 1) * 0x9E3779B1 & _WORD
        state = (state ^ state >> 15) * 0x85EBCA77 & _WORD
        return state ^ state >> 13

    states = [child_of(seed, number) for number in range(width)]
    for state in states:
        states += [child_of(state, number) for number in range(4 * (state % 1024 < 254))]
    nodes, arguments = 1 + len(states), {"seed": seed, "width": width}
    return Workload("unbalanced tree", PROGRAMS / "unbalanced.c", arguments, {"nodes": nodes}, nodes)


def joins(depth: int, length: int) -> Workload:
    return Workload("joins", PROGRAMS / "joins.c", {"depth": depth}, {}, (2 << depth) - 1, {"LENGTH": length})


def matmul(n: int) -> Workload:
    # Small whole numbers keep every sum exact.
    a, b = np.random.default_rng(1).integers(-9, 10, (2, n, n)).astype(np.float32)
    arguments, outputs = {"rows": n, "n": n, "a": a, "b": b}, {"c": (a @ b).ravel().tolist()}
    return Workload(f"matmul {n} x {n}", EXAMPLES / "matmul.c", arguments, outputs, 2 * n - 1)
