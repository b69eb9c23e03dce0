"""demac, serial C, GCC's OpenMP tasks and oneTBB, each solving a problem and having its answer checked."""

import statistics
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

import demac
from demac_toolchain import process

from .figures import check
from .problems import HOST, Problem

PEERS = ("OpenMP", "oneTBB")
_FLAGS = ("-O2", "-Wall", "-Wextra", "-Werror")


class Rivals:
    def __init__(self, folder: Path, stack: ExitStack) -> None:
        self._folder, self._stack = folder, stack
        self._machines: dict[int, demac.Machine] = {}
        self._programs: dict[Path, demac.Program] = {}
        process.run(["gcc", *_FLAGS, "-c", HOST / "kernels.c"], cwd=folder)
        process.run(["ar", "rcs", "libkernels.a", "kernels.o"], cwd=folder)
        tbb = (
            f"-isystem{sys.prefix}/include",
            f"-L{sys.prefix}/lib",
            f"-Wl,-rpath,{sys.prefix}/lib",
            "-ltbb",
        )
        for name, compiler, more in (
            ("serial", "gcc", ()),
            ("OpenMP", "gcc", ("-fopenmp",)),
            ("oneTBB", "g++", tbb),
        ):
            process.run(
                [compiler, *_FLAGS, HOST / "peers.c", "kernels.o", *more, "-lm", "-o", name], cwd=folder
            )

    def seconds(self, rival: str, workers: int, problem: Problem) -> float:
        answer, seconds = (
            self._demac(workers, problem) if rival == "demac" else self._peer(rival, workers, problem)
        )
        check(f"the check of {problem.name} by {rival} on {workers}", problem.is_right(answer), True)
        return seconds

    def seconds_of_two_serial(self, problem: Problem) -> float:
        """With nothing to schedule, this shows what the computer's second core is worth."""
        with ThreadPoolExecutor(2) as pool:
            copies = [pool.submit(self._peer, "serial", 1, problem, name) for name in ("data", "copy")]
        return statistics.mean(copy.result()[1] for copy in copies)

    def _demac(self, workers: int, problem: Problem) -> tuple[Any, float]:
        if workers not in self._machines:
            self._machines[workers] = self._stack.enter_context(demac.connect(f"cpu:workers={workers}"))
        if problem.source not in self._programs:
            self._programs[problem.source] = demac.load(
                problem.source, libraries="kernels", library_folders=self._folder
            )
        run = self._machines[workers].run(self._programs[problem.source][problem.entry], problem.arguments)
        answer = run.outputs[problem.output]
        return answer.view(problem.data.dtype) if problem.data.size else answer, run.stats.seconds

    def _peer(self, name: str, workers: int, problem: Problem, data: str = "data") -> tuple[Any, float]:
        file = self._folder / data
        problem.data.tofile(file)
        words = map(str, (workers, problem.key, problem.size, problem.length, file))
        result, seconds = process.run([self._folder / name, *words]).stdout.split()
        return np.fromfile(file, problem.data.dtype) if problem.data.size else int(result), float(seconds)


@contextmanager
def rivals() -> Iterator[Rivals]:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        yield Rivals(Path(folder), stack)
