"""fib with no cut-off, which measures scheduling and nothing else, on each machine and beside its peers.

    python -m benchmarks.fib

Every answer is checked. Times are medians, and rivals take turns, so that noise falls on all alike.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import demac
from demac_toolchain import process

HERE = Path(__file__).parent
SOURCE = HERE.parent / "examples" / "fib.c"
SIM_N, CPU_N, ROUNDS = 20, 35, 9


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    at_least: float | None = None
    at_most: float | None = None

    def __str__(self) -> str:
        shown = f"{self.name:<66}{self.value:>12,.{2 if self.value < 1000 else 0}f}"
        if self.at_least is not None:
            return f"{shown}   {'meets' if self.value >= self.at_least else 'MISSES'} >= {self.at_least:,}"
        if self.at_most is not None:
            return f"{shown}   {'meets' if self.value <= self.at_most else 'MISSES'} <= {self.at_most:,}"
        return shown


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


def run(machine: demac.Machine, program: demac.Program, n: int) -> demac.Stats:
    result = machine.run(program.fib, n=n)
    check(result.target, (result.outputs["result"], result.stats.tps), (fib(n), calls(n)))
    return result.stats


def medians(rivals: dict[str, Callable[[], float]]) -> dict[str, float]:
    rounds = [{name: measure() for name, measure in rivals.items()} for _ in range(1 + ROUNDS)][1:]
    return {name: statistics.median(times[name] for times in rounds) for name in rivals}


def on_sim(program: demac.Program) -> Iterator[Figure]:
    alone = 0
    for cores in (1, 4, 16):
        with demac.connect(f"sim:cores={cores}") as machine:
            runs = [run(machine, program, SIM_N) for _ in range(5)]
        cycles = runs[0].cycles or 0
        if cores == 1:
            alone = cycles
            yield Figure(
                f"sim: cycles per procedure on 1 core, fib({SIM_N})", cycles / calls(SIM_N), at_most=45
            )
        else:
            yield Figure(
                f"sim: speed-up on {cores} cores", alone / cycles, at_least=3.6 if cores == 4 else None
            )
        rate = statistics.median((stats.cycles or 0) / stats.seconds for stats in runs)
        yield Figure(
            f"sim: simulated cycles a second, cores={cores}", rate, at_least=300_000 if cores == 4 else None
        )


def on_cpu(program: demac.Program) -> Iterator[Figure]:
    with (
        tempfile.TemporaryDirectory() as folder,
        demac.connect("cpu:workers=1") as one,
        demac.connect("cpu:workers=2") as two,
    ):
        peers = Path(folder) / "peers"
        process.run(
            ["gcc", "-O2", "-fopenmp", "-Wall", "-Wextra", "-Werror", HERE / "fib_peers.c", "-o", peers]
        )

        def peer(kind: str) -> float:
            result, seconds = process.run(
                [peers, kind, str(CPU_N)], env={"OMP_NUM_THREADS": "1"}
            ).stdout.split()
            check(kind, int(result), fib(CPU_N))
            return float(seconds)

        times = medians(
            {
                "plain recursive C": lambda: peer("serial"),
                "GCC OpenMP tasks, 1 thread": lambda: peer("openmp"),
                "demac, 1 worker": lambda: run(one, program, CPU_N).seconds,
                "demac, 2 workers": lambda: run(two, program, CPU_N).seconds,
            }
        )
    for name, seconds in times.items():
        yield Figure(f"cpu: ns per procedure, fib({CPU_N}), {name}", 1e9 * seconds / calls(CPU_N))
    _, openmp, alone, together = times.values()
    yield Figure("cpu: times faster than GCC OpenMP tasks", openmp / alone, at_least=8)
    yield Figure("cpu: speed-up on 2 workers", alone / together, at_least=1.8)


def command(n: int, target: str) -> tuple[float, float]:
    """The seconds that `demac run` takes, and the MB that it and its child processes hold at the peak."""
    start, peaks = time.perf_counter(), {}
    words = [sys.executable, "-m", "demac", "run", str(SOURCE), f"n={n}", "--on", target, "--json"]
    with subprocess.Popen(words, stdout=subprocess.PIPE) as child:
        while n == CPU_N and child.poll() is None:
            peaks |= peak_kilobytes(child.pid)
            time.sleep(0.005)
        output = child.communicate()[0]
    check("demac run", json.loads(output).get("outputs"), {"result": fib(n)})
    return time.perf_counter() - start, max(peaks.values(), default=0) / 1024


def peak_kilobytes(pid: int) -> dict[frozenset[int], int]:
    """The sum of the high-water marks of a process and of its children, by the set of those processes."""
    try:
        family = [
            pid,
            *(
                int(c)
                for task in Path(f"/proc/{pid}/task").iterdir()
                for c in (task / "children").read_text().split()
            ),
        ]
        marks = [
            Path(f"/proc/{member}/status").read_text().partition("VmHWM:")[2].split() for member in family
        ]
        # Between fork and exec, a child shows its parent's memory as its own.
        programs = {os.readlink(f"/proc/{member}/exe") for member in family}  # noqa: PTH115
    except OSError:  # one of them has just ended
        return {}
    return (
        {frozenset(family): sum(int(mark[0]) for mark in marks if mark)}
        if len(programs) == len(family)
        else {}
    )


def from_the_shell() -> Iterator[Figure]:
    times = medians({target: lambda target=target: command(5, target)[0] for target in ("cpu", "sim")})  # type: ignore[misc]
    for target, seconds in times.items():
        yield Figure(f"{target}: seconds for a repeated `demac run` of fib(5)", seconds, at_most=1.5)
    yield Figure(
        f"cpu: peak MB of `demac run` and its children, fib({CPU_N})",
        command(CPU_N, "cpu:workers=2")[1],
        at_most=100,
    )


def main() -> None:
    program = demac.load(SOURCE)
    for figures in (on_sim(program), on_cpu(program), from_the_shell()):
        for figure in figures:
            print(figure, flush=True)


if __name__ == "__main__":
    main()
