"""A trace says the same of a program on every machine that records one."""

import time
from collections import Counter

import pytest

import demac
from demac_report.summary import task_name
from demac_runtime.trace import Kind
from tests.suite.targets import CRAMPED, SOFTWARE, TRACED_SIMS

CPU, HARDWARE = "cpu:workers=2,trace=on", TRACED_SIMS[0]


@pytest.fixture(
    params=[CPU, HARDWARE, *(pytest.param(each, marks=pytest.mark.slow) for each in TRACED_SIMS[1:])]
)
def traced(request, machines):
    return machines(request.param)


def names(trace):
    return [task_name(trace.image, task)[0] for task in trace.tasks["task"].tolist()]


def arrows(trace):
    named = names(trace)
    return Counter(
        (named[source], Kind(kind), named[target]) for source, target, _, kind in trace.edges.tolist()
    )


def test_it_has_every_task_of_a_tree_and_what_each_waited_for(traced, load):
    run = traced.run(load("fib"), n=12)
    trace = run.trace

    assert (run.outputs["result"], trace.capped) == (144, False)
    assert Counter(names(trace)) == {"fib.check": 465, "fib.adder": 232}
    assert arrows(trace) == {
        ("fib.check", Kind.INVOKE, "fib.check"): 464,
        ("fib.check", Kind.START, "fib.adder"): 232,
        ("fib.check", Kind.SIGNAL, "fib.adder"): 233,
        ("fib.adder", Kind.SIGNAL, "fib.adder"): 231,
    }
    sources, targets = trace.tasks[trace.edges["source"]], trace.tasks[trace.edges["target"]]
    assert (sources["start"] <= trace.edges["time"]).all() and (trace.edges["time"] <= sources["end"]).all()
    assert (trace.edges["time"] <= targets["start"]).all()
    for core in range(trace.cores):
        own = trace.tasks[trace.tasks["core"] == core]
        assert (own["end"][:-1] <= own["start"][1:]).all()


def test_it_follows_the_slots_of_an_each(traced, load, machines):
    arguments = {"n": 40, "m": 50, "a": [1, 2, 3, 4] * 10, "b": [2, 3] * 25}
    run = traced.run(load("wavefront"), arguments)
    reference = machines("cpu:workers=1,trace=on").run(load("wavefront"), arguments)

    assert run.outputs["distance"] == reference.outputs["distance"]
    assert arrows(run.trace) == arrows(reference.trace)
    assert len(run.trace.tasks) >= run.stats.codelets > 2


def test_runs_that_are_submitted_together_each_get_their_own(traced, load):
    futures = [traced.submit(load("fib"), n=n) for n in (5, 8, 1)]

    assert [len(future.result().trace.tasks) for future in futures] == [15 + 7, 67 + 33, 1]


@pytest.mark.parametrize(
    "target", [CPU, *(pytest.param(each, marks=pytest.mark.slow) for each in TRACED_SIMS)]
)
def test_a_full_trace_holds_the_beginning_and_the_run_is_whole(machines, target, load):
    run = machines(target).run(load("fib"), n=24)
    started = Counter(run.trace.edges["target"][run.trace.edges["kind"] == Kind.INVOKE].tolist())

    assert (run.outputs["result"], run.trace.capped) == (46368, True)
    assert 10_000 < len(run.trace.tasks) < run.stats.codelets
    assert len(started) == names(run.trace).count("fib.check") - 1


def test_a_failed_run_has_what_it_did(traced, load):
    with pytest.raises(demac.DeadlockError) as stuck:
        traced.run(load("stuck"), n=2)
    with pytest.raises(demac.FaultError) as fault:
        traced.run(load("wrong").poke, address=0)

    assert len(stuck.value.trace.tasks) == 3
    assert names(fault.value.trace) == ["poke.touch"]
    assert traced.run(load("fib"), n=5).outputs["result"] == 5


def test_a_task_that_was_stopped_lasts_to_the_end(traced, load):
    with pytest.raises(demac.RunTimeoutError) as stopped:
        traced.run(load("wrong").spin, timeout=0.3)
    trace = stopped.value.trace

    assert names(trace)[-1].startswith("spin")
    assert trace.work > 0.9 * trace.duration > 20_000


def test_the_hardware_is_traced_without_costing_a_cycle(machines, load):
    plain, traced = (machines(target).run(load("queens"), n=6) for target in (CRAMPED, HARDWARE))
    counted = sum(core.busy + core.stalled for core in traced.stats.cores)

    assert (traced.stats.cycles, traced.stats.cores) == (plain.stats.cycles, plain.stats.cores)
    assert traced.trace.work * traced.trace.clock_hz / 1e9 == pytest.approx(counted, rel=0.01)


@pytest.mark.slow
def test_the_software_scheduler_is_traced_by_an_image_of_its_own(machines, load):
    plain, traced = (machines(target).run(load("fib"), n=10) for target in (SOFTWARE, TRACED_SIMS[1]))

    assert plain.trace is None and len(traced.trace.tasks) == plain.stats.codelets


def test_a_trace_passes_through_a_small_memory(machines, load):
    small, large = (machines(f"{HARDWARE}{key}").run(load("fib"), n=12) for key in (",memory=64K", ""))

    assert arrows(small.trace) == arrows(large.trace)


def test_closing_does_not_wait_for_a_trace_to_be_read(load):
    machine = demac.connect(HARDWARE)
    future = machine.submit(load("fib"), n=20)
    device = machine._machine._driver.device
    while not device._killed and not future.done():
        time.sleep(0.001)
    machine.close()

    assert future.cancelled()
