"""The knowledge base: its three queries, its plans beside brute force, and what recording costs a run."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise, product
from math import inf, isclose
from pathlib import Path
from random import Random
from unittest.mock import patch

import numpy as np

import demac
from demac.kb import KnowledgeBase, Part, Sample, Step
from demac_mapper.knowledge.assignment import Choice, Costs, Moves, cheapest

from .figures import FIB, Figure, check, medians, run_fib

STEPS = (100, 1000, 10_000, 100_000)
CONFIGURATIONS = [f"sim:cores={cores}" for cores in range(1, 11)]
P = 2 / 3
"""A step's number of kernels is geometric, as in the paper."""

_QUERIES = 2000

Case = tuple[list[list[Costs]], Moves, list[float]]


def _filled(path: Path, steps: int, random: Random) -> tuple[KnowledgeBase, int]:
    base, kernels = KnowledgeBase(path), 0

    def add(first: int) -> None:
        nonlocal kernels
        for step in range(first, min(first + 1000, steps)):
            keys = [f"{kernels:032x}"]
            while random.random() > P:
                keys.append(f"{kernels + len(keys):032x}")
            kernels += len(keys)
            base.add_step(Step(f"step {step}", {"only": tuple(map(Part, keys))}))
            base.record_all(Sample(k, "k", c, {"n": 8}, 0.1, 1000) for k in keys for c in CONFIGURATIONS)

    for first in range(0, steps, 1000):
        base.together(partial(add, first))
    return base, kernels


def _microseconds(query: Callable[..., object], draw: Callable[[], tuple[str, ...]]) -> float:
    asked = [draw() for _ in range(_QUERIES)]
    started = time.thread_time()
    answers = sum(bool(query(*each)) for each in asked)
    seconds = time.thread_time() - started
    check("the queries", answers, _QUERIES)
    return seconds / _QUERIES * 1e6


def queries() -> Iterator[Figure]:
    """Each asks for nodes at random, from a file."""
    random, rivals = Random(1), {}
    with tempfile.TemporaryDirectory() as folder:
        for steps in STEPS:
            base, kernels = _filled(Path(folder, f"{steps}.sqlite"), steps, random)

            def kernel(count: int = kernels) -> str:
                return f"{random.randrange(count):032x}"

            for name, query, draw in (
                ("a step's kernels", base.kernels_of, lambda n=steps: (f"step {random.randrange(n)}",)),
                ("one model", base.model, lambda k=kernel: (k(), random.choice(CONFIGURATIONS))),
                ("a kernel's ten models", base.models, lambda k=kernel: (k(),)),
            ):
                rivals[name, steps] = partial(_microseconds, query, draw)
        times = medians(rivals)
    for name in dict.fromkeys(name for name, _ in times):
        for steps in STEPS:
            yield Figure(f"knowledge base, {name}, of {steps:,} steps (µs)", times[name, steps], at_most=50)
        growth = times[name, STEPS[-1]] / times[name, STEPS[0]]
        yield Figure(f"knowledge base, {name}, with 1,000 times the steps (times as long)", growth, at_most=2)


def random_case(random: Random) -> Case:
    """Small enough for brute force, with loops, branches, and kernels that cannot go everywhere."""
    count, configurations = random.randint(1, 4), random.randint(1, 3)

    def kernel() -> list[float]:
        able = random.randrange(configurations)
        return [
            inf if n != able and random.random() < 0.2 else random.random() for n in range(configurations)
        ]

    steps: list[list[Costs]] = [
        [
            [kernel() for _ in range(random.randint(1, 3 if count < 3 else 2))]
            for _ in range(random.randint(1, 2))
        ]
        for _ in range(count if count < 4 or configurations < 3 else 3)
    ]
    moves = []
    for step in range(len(steps)):
        others = {*random.sample(range(len(steps)), random.randint(0, len(steps))), step + 1} - {len(steps)}
        weights = {other: random.random() + 0.05 for other in others}
        moves.append({other: weight / (sum(weights.values()) + 0.2) for other, weight in weights.items()})
    return steps, moves, [random.random() * random.choice((0, 0.3, 3)) for _ in range(configurations)]


def pricer(case: Case) -> Callable[[Sequence[Choice]], float]:
    """The expected cost of any choices, straight from the definition."""
    steps, moves, reconfiguration = case
    chain = np.array([[each.get(to, 0) for to in range(len(steps))] for each in moves])
    visits = np.linalg.inv(np.eye(len(steps)) - chain)[0].tolist()

    def price(choices: Sequence[Choice]) -> float:
        total = reconfiguration[choices[0].configurations[0]]
        for step, choice in enumerate(choices):
            path = choice.configurations
            own = sum(costs[at] for costs, at in zip(steps[step][choice.decomposition], path, strict=True))
            own += sum(reconfiguration[b] for a, b in pairwise(path) if a != b)
            for to, share in moves[step].items():
                following = choices[to].configurations[0]
                own += share * reconfiguration[following] * (following != path[-1])
            total += visits[step] * own
        return total

    return price


def brute_force(case: Case) -> float:
    places = range(len(case[2]))
    options = [
        [Choice(n, path) for n, way in enumerate(ways) for path in product(places, repeat=len(way))]
        for ways in case[0]
    ]
    return min(map(pricer(case), product(*options)))


def workflows() -> Iterator[Figure]:
    random = Random(1)
    cases = [random_case(random) for _ in range(1000)]
    equal = sum(isclose(pricer(case)(cheapest(*case).choices), brute_force(case)) for case in cases)
    yield Figure("plans that equal brute force, of 1,000 small workflows", equal, at_least=1000)
    for count in (1000, 10_000):
        steps = [[[[random.random() for _ in range(10)]] * length for length in (1, 2)] for _ in range(count)]
        moves = [{n + 1: 0.5, n - 5: 0.5} if n % 10 == 5 else {n + 1: 1.0} for n in range(count - 1)]
        started = time.thread_time()
        cheapest(steps, [*moves, {}], [0.3] * 10)
        yield Figure(
            f"planning {count:,} steps with loops, on 10 configurations (s)", time.thread_time() - started
        )


def recording() -> Iterator[Figure]:
    """The machine answers at once with an earlier run, since a real one's noise would hide the difference."""
    program, runs = demac.load(FIB), 20_000

    def microseconds(record: bool) -> float:
        with demac.connect("cpu:workers=1", record=record) as machine:
            run = machine.run(program.fib, n=1)
            with patch.object(machine._machine, "run", lambda *_, **__: run):
                started = time.thread_time()
                for n in range(runs):
                    machine.run(program.fib, n=n % 20)
                demac.kb.opened().close()  # which writes what is left
                return (time.thread_time() - started) / runs * 1e6

    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, XDG_DATA_HOME=folder, DEMAC_KB=""):
        times = medians({record: partial(microseconds, record) for record in (True, False)})
        yield Figure(
            "what recording adds to a run, writing included (µs)", times[True] - times[False], at_most=10
        )
        with demac.connect("sim:cores=4") as machine:
            for n in range(10, 17):
                run_fib(machine, program, n)
            with demac.kb.opened() as base:
                started = time.thread_time()
                estimate = base.estimate(demac.kb.subject(program.fib).kernel, "sim:cores=4", {"n": 20})
                yield Figure(
                    "the first estimate after a new run, which fits (ms)",
                    (time.thread_time() - started) * 1e3,
                )
            error = abs(estimate.cycles / run_fib(machine, program, 20).cycles - 1)
        yield Figure("fib(20)'s cycles from those of fib(10) to fib(16), error (%)", 100 * error, at_most=5)
