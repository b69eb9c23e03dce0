"""What a user waits for: the command from start to exit, its memory, and the simulator's speed."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import demac

from .cpu import CPU_N
from .figures import FIB, Figure, check, fib, medians, run_fib


def command(n: int, target: str) -> tuple[float, float]:
    """The seconds that `demac run` takes, and the MB that it and its child processes hold at the peak."""
    start, peaks = time.perf_counter(), {}
    words = [sys.executable, "-m", "demac", "run", str(FIB), f"n={n}", "--on", target, "--json"]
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


def measure() -> Iterator[Figure]:
    times = medians({target: lambda target=target: command(5, target)[0] for target in ("cpu", "sim")})  # type: ignore[misc]
    for target, seconds in times.items():
        yield Figure(f"{target}: seconds for a repeated `demac run` of fib(5)", seconds, at_most=1.5)
    yield Figure(
        f"cpu: peak MB of `demac run` and its children, fib({CPU_N})",
        command(CPU_N, "cpu:workers=2")[1],
        at_most=100,
    )
    for cores in (1, 4, 16):
        with demac.connect(f"sim:cores={cores}") as machine:
            runs = [run_fib(machine, demac.load(FIB), 20) for _ in range(5)]
        yield Figure(
            f"sim: simulated cycles a second, cores={cores}",
            statistics.median((stats.cycles or 0) / stats.seconds for stats in runs),
            at_least=300_000 if cores == 4 else None,
        )
