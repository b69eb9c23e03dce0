"""Clusters of local nodes, beside Dask's, and the state machines in a simulation of up to 1,024 nodes."""

import logging
import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np

import demac

from . import plots, simulated
from .figures import EXAMPLES, FIB, PROGRAMS, Figure, check, medians, run_fib

_LEAF_SECONDS = 0.01
_FLAT_TASKS = 4000


def _nodes(count: int) -> demac.Machine:
    return demac.connect(f"cluster:nodes={count},each=[cpu:workers=1]")


def _queens(machine: demac.Machine, program: demac.Program) -> float:
    run = machine.run(program.queens, n=14)
    check(run.target, (run.outputs["count"], run.stats.tps), (365596, 27358554))
    return run.stats.seconds


def speed_up() -> Iterator[Figure]:
    queens, fib = demac.load(EXAMPLES / "queens.c"), demac.load(FIB)
    problems = {
        "queens(14)": lambda machine: _queens(machine, queens),
        "fib(42)": lambda machine: run_fib(machine, fib, 42).seconds,
    }

    def side_by_side(problem: Callable[[demac.Machine], float]) -> float:
        with ThreadPoolExecutor(2) as callers:
            return statistics.mean(callers.map(problem, (one, other)))

    with _nodes(1) as one, _nodes(1) as other, _nodes(2) as two, demac.connect("cpu:workers=2") as threads:
        machines = {"one node": one, "two nodes": two, "two workers with no cluster": threads}
        for name, problem in problems.items():
            rivals = {label: partial(problem, machine) for label, machine in machines.items()}
            times = medians(
                rivals | {"one node, beside another doing the same": partial(side_by_side, problem)}
            )
            for label, seconds in times.items():
                yield Figure(f"cluster: ms, {name}, {label}", 1000 * seconds)
            yield Figure(
                f"cluster: speed-up on two nodes, {name}", times["one node"] / times["two nodes"], 1.8
            )


def sleeping() -> Iterator[Figure]:
    """The ideal is the leaves' nominal time over the nodes, so a sleep that overshoots counts against us."""
    program, nodes = demac.load(PROGRAMS / "timed.c"), 16

    def efficiency(leaves: int) -> float:
        run = machine.run(program.sleepers, first=0, end=leaves, microseconds=round(1e6 * _LEAF_SECONDS))
        check(run.target, (run.outputs["sum"], run.stats.tps), (leaves * (leaves - 1) // 2, 2 * leaves - 1))
        return 100 * leaves * _LEAF_SECONDS / nodes / run.stats.seconds

    with _nodes(nodes) as machine:
        for leaves, share in medians(
            {leaves: partial(efficiency, leaves) for leaves in (256, 1024, 4096)}
        ).items():
            name = f"cluster: % efficiency of {nodes} nodes, a tree of {leaves:,} sleeps of 10 ms"
            yield Figure(name, share, at_least=90 if leaves == 4096 else None)


def _task(number: int, sleeps: bool) -> int:
    if sleeps:
        time.sleep(0.001)
    until = time.perf_counter() + 0.001 * (not sleeps)
    while time.perf_counter() < until:
        pass
    return 2 * number


def throughput() -> Iterator[Figure]:
    """Each is timed from the caller's side, from before it submits until it has every result."""
    from distributed import Client, LocalCluster

    program, expected = demac.load(PROGRAMS / "timed.c"), list(range(0, 2 * _FLAT_TASKS, 2))

    def ours(machine: demac.Machine, sleeps: bool) -> float:
        start = time.perf_counter()
        run = machine.run(program.flat, n=_FLAT_TASKS, microseconds=1000, sleeps=sleeps)
        seconds = time.perf_counter() - start
        check(run.target, run.outputs["results"].tolist(), expected)
        return _FLAT_TASKS / seconds

    def theirs(client: Any, sleeps: bool) -> float:
        start = time.perf_counter()
        futures = client.map(_task, range(_FLAT_TASKS), sleeps=sleeps, pure=False)
        results = client.gather(futures)
        seconds = time.perf_counter() - start
        check("Dask", results, expected)
        del futures
        while client.run_on_scheduler(
            lambda dask_scheduler: len(dask_scheduler.tasks)
        ):  # its clean-up is not timed
            time.sleep(0.05)
        return _FLAT_TASKS / seconds

    for nodes, sleeps in ((2, False), (4, True)):
        settings = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.ERROR}
        with (
            LocalCluster(n_workers=nodes, threads_per_worker=1, **settings) as dask,
            Client(dask) as client,
            _nodes(nodes) as machine,
        ):
            rates = medians(
                {"demac": partial(ours, machine, sleeps), "Dask": partial(theirs, client, sleeps)}
            )
        case = f"{nodes} nodes, flat 1 ms {'sleeps' if sleeps else 'spins'}"
        for name, rate in rates.items():
            yield Figure(f"cluster: tasks per second, {case}, {name}", rate)
        yield Figure(f"cluster: times Dask's rate, {case}", rates["demac"] / rates["Dask"], at_least=2)


def latency() -> Iterator[Figure]:
    jacobi, empty, steps = demac.load(EXAMPLES / "jacobi.c").jacobi, demac.load(FIB).fib, 500

    def whole() -> float:
        start = time.perf_counter()
        check("fib(1)", machine.run(empty, n=1).outputs["result"], 1)
        return time.perf_counter() - start

    def swap() -> float:
        return machine.run(jacobi, n=16, steps=steps).stats.seconds / steps

    def haul() -> float:
        run = machine.run(there_and_back, n=len(data), data=data)
        check("there_and_back", np.array_equal(run.outputs["data"], data), True)
        return 2 * data.nbytes / 1e6 / run.stats.seconds

    there_and_back, data = demac.load(PROGRAMS / "timed.c").untouched, np.arange(1 << 24, dtype=np.int32)
    with _nodes(2) as machine:
        times = medians({"run": whole, "step": swap, "haul": haul})
    yield Figure("cluster: MB/s of a 64 MB array, to a node's program and back", times["haul"])
    yield Figure("cluster: ms for `machine.run` of an empty procedure on two nodes", 1000 * times["run"])
    yield Figure("cluster: µs for two nodes to swap halos", 1e6 * times["step"])


def simulation() -> Iterator[Figure]:
    def efficiency(nodes: int, each: int, seed: int) -> float:
        leaves = each * nodes
        outcome = simulated.World(nodes, leaves, _LEAF_SECONDS, seed=seed).run()
        answer = outcome.results and simulated.SUM.unpack(outcome.results.pieces[0])[0]
        check("the simulation", answer, leaves * (leaves - 1) // 2)
        return 100 * each * _LEAF_SECONDS / outcome.seconds

    lines = {}
    for each in (512, 128):
        line = {
            n: statistics.median(efficiency(n, each, seed) for seed in range(3)) for n in (16, 64, 256, 1024)
        }
        lines[f"{each} tasks of 10 ms a node"] = line
        for nodes, share in line.items():
            name = f"cluster, SIMULATED: % efficiency of {nodes:,} nodes, {each} tasks of 10 ms each"
            yield Figure(name, share, at_least=85 if each == 512 else None)
    plots.lines("simulated", {"simulated": lines}, "nodes", "% efficiency", logarithmic=True, top=100)
