"""Several runs on one machine, and work that moves between machines."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import demac
from tests.patience import PATIENCE, run_with_export, take_export, timeout_with_export

FIB = [0, 1]
while len(FIB) < 45:
    FIB.append(FIB[-1] + FIB[-2])

ONE_CORE = ["cpu:workers=1", "sim:cores=1"]


def fib_counts(n):
    """The invokes and firings of fib(n)."""
    return 2 * FIB[n + 1] - 1, 3 * FIB[n + 1] - 2


def long_fib(machine):
    return 41 if machine.description.target.startswith("cpu") else 22


def assert_is_fib(run, n):
    assert (run.outputs["result"], run.stats.tps, run.stats.codelets) == (FIB[n], *fib_counts(n))


def test_concurrent_runs_keep_their_own_results_and_counts(machine, load):
    sizes = [n % 15 for n in range(40)]  # more than run at once
    futures = [machine.submit(load("fib").fib, n=n) for n in sizes]

    for n, future in zip(sizes, futures, strict=True):
        assert_is_fib(future.result(), n)


def test_short_run_overtakes_an_endless_one(sharing_machine, load):
    endless = sharing_machine.submit(load("wrong").spin)

    assert_is_fib(sharing_machine.run(load("wrong").fib, n=12), 12)
    assert endless.cancel()


def test_threads_run_different_programs_on_one_machine(machine, load):
    fib, queens = load("fib").fib, load("queens").queens
    with ThreadPoolExecutor(4) as threads:
        runs = list(threads.map(lambda entry: machine.run(entry, n=6), [fib, queens] * 4))

    assert [run.outputs for run in runs] == [{"result": 8}, {"count": 4}] * 4


def test_each_run_starts_with_fresh_globals(machine, load):
    futures = [machine.submit(load("travel").visit) for _ in range(4)]

    assert [future.result().outputs["count"] for future in futures] == [1] * 4


def test_work_moves_from_sim_to_cpu_and_back(machines, load):
    sim, cpu, fib = machines("sim:cores=4"), machines("cpu:workers=2"), load("fib").fib
    # The simulator would take hours over this alone.
    n, future = 36, sim.submit(fib, n=36)
    moved = 0
    while not future.done():
        if export := sim.export():
            sim.accept(export, cpu.run(export))
            moved += 1

    assert_is_fib(future.result(), n)
    assert moved > 1


def test_work_moves_from_cpu_to_sim_and_back(machines, load):
    sim, cpu = machines("sim:cores=4"), machines("cpu:workers=1")
    future = cpu.submit(load("travel").until_moved)
    cpu.give_back(take_export(cpu, future))
    export = take_export(cpu, future)
    cpu.accept(export, sim.run(export))

    run = future.result(timeout=PATIENCE)
    assert (run.outputs["bits"], run.stats.tps) == (32, 1 + run.outputs["rounds"])


@pytest.mark.parametrize("target", ONE_CORE)
def test_export_is_the_oldest(machines, load, target):
    endless = machines(target).submit(load("fib").fib, n=90)
    export = take_export(machines(target), endless)

    assert endless.cancel()
    assert export.arguments["n"] == 89


def test_export_counts_as_running(machines, load):
    for machine in map(machines, ONE_CORE):
        n = long_fib(machine)
        future, export = run_with_export(machine, partial(machine.submit, load("fib").fib, n=n))

        # The machine goes on with this run and others, and sees no deadlock when only the export is left.
        assert_is_fib(machine.run(load("fib").fib, n=n - 1), n - 1)
        result = machine.run(export)
        assert not future.done()

        machine.accept(export, result)
        machine.accept(export, result)  # a late duplicate is ignored
        assert_is_fib(future.result(), n)


@pytest.mark.parametrize(("home", "away", "bits"), [(*ONE_CORE, 32), (*reversed(ONE_CORE), 64)])
def test_sections_and_values_cross_by_type(machines, load, home, away, bits):
    home, away, grid = machines(home), machines(away), np.arange(12).reshape(3, 4)
    load("travel").survey.image(away.description.architecture)
    future, export = run_with_export(home, partial(home.submit, load("travel").survey, weight=100, grid=grid))
    home.accept(export, away.run(export))
    run = future.result()

    grid[1:3, 1:3] *= -1
    assert run.outputs["grid"].tolist() == grid.tolist()
    assert run.outputs["sum"] == 400 + 1 - 5 - 2
    assert (run.printed, run.stats.tps) == (f"weighed on a {bits}-bit machine\n", 2)


def test_result_that_does_not_fit_is_a_fault(machines, load):
    sim, cpu = machines("sim:cores=1"), machines("cpu:workers=1")
    submit = partial(sim.submit, load("travel").survey, weight=2**30, grid=np.arange(12))
    future, export = run_with_export(sim, submit)
    sim.accept(export, cpu.run(export))

    with pytest.raises(demac.FaultError, match=r"`total` is 4294967290, which does not fit `long`"):
        future.result()


def test_rejected_export_fails_its_run_alone(sharing_machine, load):
    fib = load("fib").fib
    future = sharing_machine.submit(fib, n=90)
    export = take_export(sharing_machine, future)
    other = sharing_machine.submit(fib, n=16)
    sharing_machine.reject(export, demac.FaultError("lost on the way"))

    with pytest.raises(demac.FaultError, match="lost on the way"):
        future.result()
    assert_is_fib(other.result(), 16)


def test_run_that_waits_for_an_export_can_time_out(sharing_machine, load):
    fib, n = load("fib").fib, long_fib(sharing_machine) - 3
    error, export = timeout_with_export(
        sharing_machine, lambda seconds: sharing_machine.submit(fib, n=n, timeout=seconds)
    )

    assert "1 exported invoke" in str(error)
    sharing_machine.give_back(export)  # too late, and harmless
    assert sharing_machine.export() is None
