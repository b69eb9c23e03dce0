"""Arrays that stay on a machine between runs."""

import os

import numpy as np
import pytest

import demac
from tests.suite.targets import SOFTWARE

SOURCE = """
#include <codir.h>
#pragma codir tp in(a[0:n]) inout(sums[0:n])
void add(int n, const int *a, int *sums, codir_slot done)
{
    for (int i = 0; i < n; i++)
        sums[i] += a[i];
    SIGNAL(done);
}
#pragma codir tp in(counts[0:1]) out(to[0:counts[0]])
void fill(const int *counts, short *to, codir_slot done)
{
    for (int i = 0; i < counts[0]; i++)
        to[i] = -i;
    SIGNAL(done);
}
#pragma codir tp
void first(const int *many, short *to, codir_slot done)
{
    for (int i = 0; i < many[149999]; i++)
        to[i] = many[0];
    SIGNAL(done);
}
"""
everywhere = pytest.mark.parametrize("target", ["cpu:workers=2", "sim:cores=4", SOFTWARE])


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("resident") / "arrays.c"
    path.write_text(SOURCE)
    return demac.load(path)


@everywhere
def test_changes_last_across_runs_and_programs(machines, load, program, target):
    machine, steps = machines(target), np.arange(12, dtype=">i4").reshape(4, 3).T
    sums = machine.put(np.zeros((3, 4), np.int32))
    for count in range(1, 4):
        run = machine.run(program.add, n=12, a=machine.put(steps), sums=sums)
        assert run.outputs == {"sums": sums}
        assert np.array_equal(sums.get(), count * steps)
        assert machine.run(load("fib").fib, n=8).outputs == {"result": 21}

    copied = machine.run(program.add, n=12, a=sums, sums=[1] * 12).outputs["sums"]
    assert copied.tolist() == (1 + 3 * steps).ravel().tolist()
    assert np.array_equal(sums, 3 * steps)


@everywhere
def test_it_can_size_a_section_and_take_an_output(machines, program, target):
    machine = machines(target)
    to = machine.put([7, 7, 7], np.int16)
    machine.run(program.fill, counts=machine.put([3], np.int32), to=to)
    assert to.get().tolist() == [0, -1, -2]


@everywhere
def test_concurrent_runs_keep_their_arrays_apart(machines, program, target):
    machine = machines(target)
    arrays = [machine.put(np.full(100 + n, n, np.int32)) for n in range(5)]
    futures = [machine.submit(program.add, n=100 + n, a=each, sums=each) for n, each in enumerate(arrays)]
    assert [set(future.result().outputs["sums"].get()) for future in futures] == [{2 * n} for n in range(5)]


@pytest.mark.parametrize("target", ["cpu", "sim:cores=4,memory=1M"])
def test_memory_is_taken_back_and_an_array_outlives_its_machine(program, target):
    with demac.connect(target) as machine:
        for turn in range(6):
            array, to = machine.put(np.full(150_000, turn, np.int32)), machine.put([0] * turn, np.int16)
            machine.run(program.first, many=array, to=to)
            assert to.get().tolist() == [turn] * turn
            array.free()
        small = machine.put([4], np.int32)
        machine.run(program.add, n=1, a=small, sums=small)
    assert small.get().tolist() == [8]
    with pytest.raises(demac.RequestError, match="closed"):
        machine.put([1])


def test_an_array_that_cannot_fit_says_so(program):
    with demac.connect("sim:cores=4,memory=1M") as machine:
        array = machine.put(np.zeros(300_000, np.int32))
        with pytest.raises(demac.OutOfMemoryError, match=r"needs 1.1 MB, and 1 MB are available.*`memory`"):
            machine.run(program.add, n=300_000, a=array, sums=array)
        assert machine.run(program.add, n=1, a=[1], sums=[2]).outputs["sums"].tolist() == [3]


def test_a_fork_that_drops_an_array_leaves_it_whole(machines):
    array = machines("cpu:workers=2").put([1, 2, 3])
    if not (child := os.fork()):
        array.free()
        os._exit(0)
    os.waitpid(child, 0)
    assert array.get().tolist() == [1, 2, 3]


def test_mistakes_are_named(machines, program):
    machine, other = machines("cpu:workers=2"), machines("cpu:workers=1")
    freed = machine.put([1], np.int32)
    freed.free()
    for array, message in (
        (machine.put([1.0]), r"`a` points to `int`.* is float64\[1\].* put it as int32"),
        (other.put([1], np.int32), "`a` was put on another machine"),
        (freed, "`a` has been freed"),
    ):
        with pytest.raises(demac.ArgumentError, match=message):
            machine.run(program.add, n=1, a=array, sums=[0])
    for value in ("text", [[1], [2, 3]], None):
        with pytest.raises(demac.ArgumentError, match="`put` takes an array"):
            machine.put(value)
