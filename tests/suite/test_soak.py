"""Seeded mixtures of runs, faults, cancellations and exports, all on one machine at once."""

import random
import time
from concurrent.futures import wait

import pytest

import demac
from tests.suite.targets import CRAMPED

FIB = [0, 1, 1, 2, 3, 5, 8, 13, 21, 34, 55, 89, 144, 233, 377, 610, 987]
FAILURES = [
    ("overrun", {"use_expect": 0}, demac.FaultError),
    ("overrun_member", {}, demac.FaultError),
    ("done_twice", {}, demac.FaultError),
    ("poke", {"address": 0x7FFF0000}, demac.FaultError),
    ("call", {"address": 0x40F00000}, demac.FaultError),
    ("overflow", {}, demac.FaultError),
    ("crowd", {"n": 40}, demac.DeadlockError),
]
LONG = [
    pytest.param(target, 3000, marks=pytest.mark.slow)
    for target in (CRAMPED, "sim:cores=16", "cpu:workers=4")
]


@pytest.mark.parametrize(("target", "steps"), [(CRAMPED, 200), ("cpu:workers=2", 200), *LONG])
def test_every_run_ends_as_it_would_alone(machines, load, target, steps):
    print("seed", steps)
    choose, machine, program = random.Random(steps), machines(target), load("wrong")
    expected, doomed, exports = {}, [], []

    def settle(export):
        if choose.random() < 0.5:
            machine.give_back(export)
        else:
            machine.accept(export, machines("cpu:workers=1").run(export))

    for _ in range(steps):
        action = choose.random()
        if action < 0.35:
            n = choose.randrange(16)
            expected[machine.submit(program.fib, n=n)] = n
        elif action < 0.5:
            entry, arguments, error = choose.choice(FAILURES)
            expected[machine.submit(program[entry], arguments)] = error
        elif action < 0.6 and len(doomed) < 2:
            doomed.append(
                machine.submit(program.thrash) if action < 0.55 else machine.submit(program.fib, n=90)
            )
        elif action < 0.75 and doomed:
            assert doomed.pop(0).cancel()
        elif action < 0.9 and (export := machine.export()):
            if export.entry.name == "fib" and export.arguments["n"] < 25:
                exports.append(export)
            else:
                machine.give_back(export)
        elif exports:
            settle(exports.pop())
        time.sleep(choose.random() / 200)
    for future in doomed:
        future.cancel()
    for export in exports:
        settle(export)

    assert not wait(expected, timeout=500).not_done
    for future, outcome in expected.items():
        if isinstance(outcome, int):
            run = future.result()
            assert (run.outputs["result"], run.stats.tps) == (FIB[outcome], 2 * FIB[outcome + 1] - 1)
        else:
            assert isinstance(future.exception(), outcome)
