"""What it costs to write in OpenMP or Python, and one OpenMP source under demac and under GCC."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import demac

from .cpu import CPU_N
from .figures import EXAMPLES, FIB, PROGRAMS, Figure, calls, check, fib, medians

_FIBS = {"codelet C": FIB, "OpenMP": EXAMPLES / "openmp.c", "Python": EXAMPLES / "fib.py"}
_CASES = ("recursion", "wavefront", "stencil", "reduction", "barriers")
_THREADS = 2


def _cost(machine: demac.Machine, entry: demac.Entry, n: int) -> float:
    run = machine.run(entry, n=n)
    check(f"{entry.name} on {run.target}", (*run.outputs.values(), run.stats.tps), (fib(n), calls(n)))
    return run.stats.cycles or run.stats.seconds


def overhead() -> Iterator[Figure]:
    entries = {language: demac.load(path).fib for language, path in _FIBS.items()}
    for target in ("cpu:workers=1", "cpu:workers=2", "sim:cores=1", "sim:cores=4"):
        is_timed = target.startswith("cpu")
        with demac.connect(target) as machine:
            runs = {
                name: partial(_cost, machine, entry, CPU_N if is_timed else 22)
                for name, entry in entries.items()
            }
            costs = medians(runs) if is_timed else {name: run() for name, run in runs.items()}
        for language in ("OpenMP", "Python"):
            ratio = costs[language] / costs["codelet C"]
            yield Figure(f"languages: fib in {language} against codelet C, {target}", ratio, at_most=1.3)


def openmp() -> Iterator[Figure]:
    source = PROGRAMS / "openmp.c"
    program, answers = demac.load(source), set[str]()

    def seconds(printed: str) -> float:
        answer, took = printed.split()
        answers.add(answer)
        return float(took)

    with tempfile.TemporaryDirectory() as folder, demac.connect(f"cpu:workers={_THREADS}") as machine:
        peer, environment = Path(folder, "peer"), os.environ | {"OMP_NUM_THREADS": str(_THREADS)}
        subprocess.run(["gcc", "-O3", "-ffp-contract=off", "-fopenmp", source, "-o", peer], check=True)

        def by_gcc(case: str) -> float:
            return seconds(subprocess.check_output([peer, case], env=environment, text=True))

        def by_demac(case: str) -> float:
            return seconds(machine.run(program.main, argv=[case]).printed)

        for case in _CASES:
            answers.clear()
            times = medians({"GCC": partial(by_gcc, case), "demac": partial(by_demac, case)})
            check(f"the number of different answers to {case}", len(answers), 1)
            for rival, took in times.items():
                yield Figure(f"openmp: ms on {_THREADS} threads, {case}, {rival}", 1000 * took)
