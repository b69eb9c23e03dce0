"""The cores' counters in `stats`, against what each program must do."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import demac
from tests.suite.targets import CRAMPED, SOFTWARE


@pytest.fixture(scope="module")
def counted():
    return demac.load(Path(__file__).with_name("counted.c"))


def total(run, counter):
    return sum(getattr(core, counter) for core in run.stats.cores)


@pytest.mark.parametrize("target", ["sim:cores=4", SOFTWARE])
def test_busy_is_the_cycles_of_work_and_the_other_cores_are_idle(machines, counted, target):
    short, long = (machines(target).run(counted.spin, turns=turns) for turns in (100, 600))

    assert total(long, "busy") - total(short, "busy") == pytest.approx(500 * 16, abs=8)
    worker, *others = sorted(long.stats.cores, key=lambda core: -core.busy)
    assert 0 <= worker.idle < 100 and worker.stalled < 1000
    assert all(core.idle > 0.95 * long.stats.cycles and core.codelets == 0 for core in others)


def test_stalled_is_the_wait_for_misses(machines, counted):
    def stalled(latency, passes):
        machine = machines(f"sim:cores=1,latency={latency}")
        run = machine.run(counted.stride, lines=100, passes=passes, words=np.zeros(1600, np.int32))
        return total(run, "stalled")

    # Each line misses once, and so do a few of code and arguments.
    assert 100 * 100 <= stalled(120, 1) - stalled(20, 1) <= 112 * 100
    assert stalled(20, 5) == pytest.approx(stalled(20, 1), abs=50)


def test_steals_are_the_tasks_that_ran_away_from_their_frames(machines, counted):
    run = machines("sim:cores=4").run(counted.scatter, n=40)
    home, *places = run.outputs["places"].tolist()
    ran = Counter(places)

    assert len(ran) == 4 and total(run, "codelets") == run.stats.codelets == 42
    for number, core in enumerate(run.stats.cores):
        # The parent's own two tasks may have been stolen too.
        assert core.codelets - ran[number] in (0, 1, 2)
        assert core.steals - ran[number] * (number != home) in (0, 1, 2)


@pytest.mark.parametrize(("depth", "spills"), [(9, 0), (255, 0), (299, 44)])
def test_frames_peak_at_the_depth_and_spill_past_the_scratchpad(machines, counted, depth, spills):
    run = machines("sim:cores=1").run(counted.nest, depth=depth)

    assert total(run, "peak_frames") == pytest.approx(depth + 1, abs=1)
    assert total(run, "spills") == pytest.approx(spills, abs=1)


def test_tasks_spill_past_a_short_queue(machines, counted):
    roomy, cramped = (machines(target).run(counted.scatter, n=20) for target in ("sim:cores=4", CRAMPED))

    assert total(roomy, "spills") == 0
    assert 10 <= total(cramped, "spills") <= 20


def test_concurrent_runs_are_counted_apart(machines, counted):
    machine = machines("sim:cores=4")
    futures = {
        turns: machine.submit(counted.spin, turns=turns) for turns in (500, 3000, 1000, 2000, 700, 900)
    }

    for turns, future in futures.items():
        assert total(future.result(), "busy") == pytest.approx(16 * turns, abs=100)
