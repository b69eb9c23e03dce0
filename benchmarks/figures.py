"""What the benchmarks share: figures with their targets, and checked runs of fib."""

import statistics
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import demac

PROGRAMS = Path(__file__).with_name("programs")
EXAMPLES = Path(__file__).parents[1] / "examples"
FIB = EXAMPLES / "fib.c"
ROUNDS = 9

Rival = TypeVar("Rival")


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    at_least: float | None = None
    at_most: float | None = None

    @property
    def misses(self) -> bool:
        return self.value < (self.at_least or 0) or (self.at_most is not None and self.value > self.at_most)

    def __str__(self) -> str:
        shown = f"{self.name:<78}{self.value:>12,.{2 if self.value < 1000 else 0}f}"
        verdict = "MISSES" if self.misses else "meets"
        if self.at_least is not None:
            return f"{shown}   {verdict} >= {self.at_least:,}"
        return shown if self.at_most is None else f"{shown}   {verdict} <= {self.at_most:,}"


def fib(n: int) -> int:
    a, b = 0, 1
    for _ in range(n):
        a, b = b, a + b
    return a


def calls(n: int) -> int:
    return 2 * fib(n + 1) - 1


def check(what: str, got: object, expected: object) -> None:
    if got != expected:
        sys.exit(f"{what} gave {got}, not {expected}")


def run_fib(machine: demac.Machine, program: demac.Program, n: int) -> demac.Stats:
    result = machine.run(program.fib, n=n)
    check(result.target, (result.outputs["result"], result.stats.tps), (fib(n), calls(n)))
    return result.stats


def medians(rivals: Mapping[Rival, Callable[[], float]]) -> dict[Rival, float]:
    """Rivals take turns, so that noise falls on all alike."""
    rounds = [{name: measure() for name, measure in rivals.items()} for _ in range(1 + ROUNDS)][1:]
    return {name: statistics.median(times[name] for times in rounds) for name in rivals}
