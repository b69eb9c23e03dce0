"""Host threads, beside serial C, GCC's OpenMP tasks and oneTBB."""

import os
import statistics
import time
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path

import demac

from . import problems
from .figures import Figure, calls, medians
from .rivals import PEERS, Rivals, rivals

CPU_N = 35
_STEPS = 1000
_LENGTHS = tuple(16 << doublings for doublings in range(11))


def measure() -> Iterator[Figure]:
    fib = problems.fibonacci(CPU_N)
    others = (problems.queens(), problems.unbalanced(30_000), problems.merge_sort(1 << 22))
    entrants = [
        ("serial", 1),
        *((rival, workers) for workers in (1, 2) for rival in (*PEERS, "demac")),
        ("demac", 8),
    ]
    with rivals() as field:
        for problem in (fib, *others, problems.cholesky(96), problems.wavefront(256)):
            times = medians({entrant: partial(field.seconds, *entrant, problem) for entrant in entrants})
            for (rival, workers), seconds in times.items():
                yield Figure(f"cpu: ms, {problem.name}, {rival} on {workers}", 1000 * seconds)
            ceiling = medians({"": partial(field.seconds_of_two_serial, problem)})[""]
            yield Figure(
                f"cpu: speed-up of two serial copies at once, {problem.name}",
                2 * times["serial", 1] / ceiling,
            )
            alone, pair = times["demac", 1], times["demac", 2]
            if problem is fib:
                yield Figure("cpu: ns per procedure of fib", 1e9 * alone / calls(CPU_N))
                yield Figure("cpu: times faster than OpenMP on fib", times["OpenMP", 1] / alone, at_least=15)
            for workers in (1, 2):
                lead = min(times[peer, workers] for peer in PEERS) / times["demac", workers]
                yield Figure(
                    f"cpu: times faster than the better peer, {problem.name} on {workers}", lead, at_least=1
                )
            yield Figure(f"cpu: speed-up on 2 workers, {problem.name}", alone / pair, at_least=1.8)
            yield Figure(f"cpu: 8 workers against 2, {problem.name}", times["demac", 8] / pair, at_most=1.3)


def granularity() -> Iterator[Figure]:
    with rivals() as field:
        for shape in ("stencil", "fft", "tree"):
            for rival, microseconds in _metg(field, shape).items():
                yield Figure(f"cpu: METG(50%) in µs on 2 workers, {shape}, {rival}", microseconds)


def _metg(field: Rivals, shape: str) -> dict[str, float]:
    """Task Bench's measure: a worker's time per task when half of the peak rate of work is reached."""
    tasks, entrants = _STEPS * problems.GRAPH_WIDTH, (*PEERS, "demac")
    longest = problems.pattern(shape, _STEPS, _LENGTHS[-1])
    turn = min(field.seconds("serial", 1, longest) for _ in range(3)) / tasks / _LENGTHS[-1]
    curves: dict[str, list[tuple[float, float]]] = {rival: [] for rival in entrants}
    for length in _LENGTHS:
        problem = problems.pattern(shape, _STEPS, length)
        for rival, seconds in medians(
            {each: partial(field.seconds, each, 2, problem) for each in entrants}
        ).items():
            curves[rival].append((2 * seconds / tasks, length * turn * tasks / (2 * seconds)))
    return {rival: 1e6 * _crossing(curve) for rival, curve in curves.items()}


def _crossing(curve: list[tuple[float, float]]) -> float:
    """The granularity at which the efficiency first reaches a half."""
    for (short, low), (long, high) in pairwise(curve):
        if low < 0.5 <= high:
            return short + (long - short) * (0.5 - low) / (high - low)
    return float("nan")


def responsiveness() -> Iterator[Figure]:
    empty = demac.load(problems.HOST / "empty.c").empty
    with demac.connect("cpu:workers=2") as machine:
        stamps = [(machine.run(empty), time.perf_counter())[1] for _ in range(2000)]
        delay = statistics.median(after - before for before, after in pairwise(stamps))
        yield Figure("cpu: µs for `machine.run` of an empty procedure", 1e6 * delay, at_most=200)
        time.sleep(0.1)
        before = _processor_seconds()
        time.sleep(2)
        yield Figure(
            "cpu: % of a core that an idle machine uses", 50 * (_processor_seconds() - before), at_most=0.1
        )


def _processor_seconds() -> float:
    """Of every thread of this process's children, and of its own other threads."""
    own = Path(f"/proc/{os.getpid()}/task")
    children = [pid for thread in own.iterdir() for pid in (thread / "children").read_text().split()]
    threads = [thread for pid in children for thread in Path(f"/proc/{pid}/task").iterdir()]
    threads += [thread for thread in own.iterdir() if thread.name != str(os.getpid())]
    return 1e-9 * sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads)
