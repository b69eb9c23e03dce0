"""Compiled Python does what CPython does with NumPy scalars."""

import os
from pathlib import Path

import numpy as np
import pytest

import demac
from tests.compiler.python.random_functions import random_program
from tests.compiler.python.reference import interpreted, printed_by
from tests.suite.targets import CHECKED

ROOT = Path(__file__).parents[3]
SIM, CLUSTER = "sim:cores=4", "cluster:nodes=2"
FIRST_SEED = int(os.environ.get("DEMAC_SEED", "1"))
ARGUMENTS = {
    "sequential": {"n": np.int32(7), "x": np.float32(2.5)},
    "parallel": {
        "a": np.int32([5, 3, 9, 1, 7, 2, 8, 6, 4]),
        "grid": np.int32(np.arange(12).reshape(3, 4) ** 2),
    },
}


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize("target", [CHECKED, slow("cpu:workers=2"), slow(SIM), slow(CLUSTER)])
@pytest.mark.parametrize("name", ARGUMENTS)
def test_a_program_prints_what_cpython_prints(machines, programs, name, target):
    main = interpreted((Path(__file__).with_name("programs") / f"{name}.py").read_text())["main"]
    run = machines(target).run(programs(name).main, ARGUMENTS[name], timeout=300)
    assert run.printed.splitlines() == printed_by(main, **ARGUMENTS[name]).splitlines()


@pytest.mark.parametrize(
    ("target", "offset", "functions"),
    [
        ("cpu:workers=2", 0, 4),
        (SIM, 1, 1),
        *(slow("cpu:workers=2", offset, 4) for offset in range(2, 10)),
        *(slow(CHECKED, offset, 4) for offset in range(10, 13)),
        *(slow(SIM, offset, 2) for offset in range(13, 17)),
    ],
)
def test_random_functions_match_cpython(machines, tmp_path, target, offset, functions):
    print(f"seed {FIRST_SEED + offset}, in {tmp_path}")
    text, cases = random_program(FIRST_SEED + offset, functions, statements=6)
    (tmp_path / "random_functions.py").write_text(text)
    program = demac.load(tmp_path / "random_functions.py")
    for arguments, expected in cases:
        run = machines(target).run(program.main, arguments, timeout=300)
        assert run.printed.splitlines() == expected.splitlines()


def test_floats_print_as_numpy_prints_them(machines):
    def show(doubles: demac.In[demac.f64], singles: demac.In[demac.f32]):
        for double in doubles:
            print(double)
        for single in singles:
            print(single)

    print(f"seed {FIRST_SEED}")
    bits = np.random.default_rng(FIRST_SEED).integers(0, 2**64, 1000, np.uint64)
    doubles = np.array(
        [*bits.view(np.float64), *2.0 ** np.arange(-1074, 1024), *10.0 ** np.arange(-300, 300)]
    )
    singles = np.array([*bits.view(np.float32), *np.float32(2.0 ** np.arange(-149, 128))])
    run = machines("cpu:workers=2").run(show, doubles=doubles, singles=singles)
    assert run.printed.split() == [str(each) for each in (*doubles, *singles)]


@pytest.mark.parametrize("target", [CHECKED, slow(SIM), slow(CLUSTER)])
def test_codelets_and_procedures_that_await_call_each_other(machines, programs, target):
    run = machines(target).run(programs("explicit").main, n=10, a=[1, 2, 3, 5], timeout=60)
    assert list(run.outputs.values()) == [55, 2 * sum(i * i for i in range(100)), 25]


def test_fib_costs_what_it_does_in_c(machines):
    python, c = (machines(SIM).run(demac.load(ROOT / "examples" / f"fib.{end}"), n=15) for end in ("py", "c"))
    assert python.outputs == {"return": 610}
    assert (python.stats.tps, python.stats.codelets) == (c.stats.tps, c.stats.codelets)
    assert python.stats.cycles <= 1.3 * c.stats.cycles


@pytest.mark.parametrize("target", [CHECKED, slow(SIM), slow(CLUSTER)])
@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("queens", {"n": 6}, 4),
        ("matmul", {"a": [[1, 2], [3, 4]], "b": [[5, 6, 1], [7, 8, 1]]}, [[19, 22, 3], [43, 50, 7]]),
        ("wavefront", {"a": list(b"kitten"), "b": list(b"sitting")}, [3]),
    ],
)
def test_the_examples(machines, target, name, arguments, expected):
    [output] = machines(target).run(demac.load(ROOT / "examples" / f"{name}.py"), arguments).outputs.values()
    assert np.array_equal(output, expected)


def test_a_short_list_of_calls_stays_off_the_heap(machines):
    async def listed(depth: demac.i32) -> demac.i32:
        calls = []
        for _ in range(3 * (depth > 0)):
            calls.append(listed(depth - 1))
        return 1 + sum(await demac.gather(*calls))

    run = machines(SIM).run(listed, depth=4)
    assert run.outputs == {"return": 121}
    assert run.stats.cycles < 200 * run.stats.tps


def test_a_loop_reuses_the_memory_of_its_arrays_and_lists():
    def grown(a):
        return np.ones(len(a)) + a

    def churn(turns: int) -> float:
        old = np.zeros(10_000)
        for _ in range(turns):
            items = list(grown(old))
            old = np.array(items)
        return old[-1]

    with demac.connect("cpu:workers=1,memory=16M") as machine:
        assert machine.run(churn, turns=1000).outputs == {"return": 1000}
