"""The Python API: programs, arrays, futures and exports."""

from concurrent.futures import wait
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

import demac
from tests.patience import run_with_export, take_export

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="module")
def fib():
    return demac.load(EXAMPLES / "fib.c").fib


@pytest.fixture
def machine():
    with demac.connect("cpu:workers=1") as opened:
        yield opened


def test_a_program_knows_its_procedures(fib):
    assert [entry.name for entry in fib.program] == ["fib"]
    assert not hasattr(fib.program, "other")
    with pytest.raises(demac.ArgumentError, match="Did you mean `fib`"):
        fib.program["fob"]


def test_an_inout_array_keeps_its_shape_and_the_callers_is_unchanged(machine):
    rod = np.array([[1000, 0, 0, 0, 0], [0, 0, 0, 0, 500]], np.int32)
    run = machine.run(demac.load(EXAMPLES / "heat.c").heat, n=10, steps=3, rod=rod)
    assert run.outputs["rod"].tolist() == [[1000, 453, 124, 15, 0], [0, 7, 62, 226, 500]]
    assert rod.sum() == 1500


def test_many_futures_each_get_their_own_result(machine, fib):
    futures = [machine.submit(fib, n=n) for n in range(20)]
    results = [future.result(60).outputs["result"] for future in futures]
    assert results == [0, 1, *map(sum, pairwise(results[:-1]))]


def test_the_machine_works_after_a_cancel_and_a_timeout(machine, fib):
    endless = machine.submit(fib, n=90)
    with pytest.raises(demac.RunTimeoutError):
        machine.run(fib, n=90, timeout=0.1)
    assert endless.cancel()
    assert wait([endless], 60).done == {endless}
    assert machine.run(fib, n=10).outputs == {"result": 55}


def test_closing_cancels_and_refuses_more(machine, fib):
    endless = machine.submit(fib, n=90)
    machine.close()
    assert endless.cancelled()
    with pytest.raises(demac.RequestError, match="closed"):
        machine.submit(fib, n=1)


def test_an_accepted_export_counts_toward_its_run(machine, fib):
    future, export = run_with_export(machine, lambda: machine.submit(fib, n=38))
    with demac.connect("cpu:workers=1") as other:
        while export:
            machine.accept(export, other.run(export))
            export = take_export(machine, future)
    run = future.result(0)
    assert (run.outputs["result"], run.stats.tps) == (39088169, 2 * 63245986 - 1)


@pytest.mark.parametrize(
    ("mistake", "text"),
    [
        (lambda machine, fib: machine.submit(fib, 20), "arguments go by name"),
        (lambda machine, fib: machine.submit("fib", n=1), "procedure of a loaded program"),
        (lambda machine, fib: machine.submit(fib, {1: 1}), "no argument `1`"),
        (lambda machine, fib: machine.submit(fib, n=1, timeout=-1), "above zero"),
        (lambda machine, fib: demac.connect(4), "a target is a string"),
        (lambda machine, fib: demac.load(None), "expected a path"),
    ],
)
def test_a_mistake_raises_at_once(machine, fib, mistake, text):
    with pytest.raises(demac.RequestError, match=text):
        mistake(machine, fib)
