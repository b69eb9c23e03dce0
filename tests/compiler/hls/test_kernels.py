"""Accelerators for pointers, the library and channels agree with the CPU, and fail at the right lines."""

from pathlib import Path

import numpy as np
import pytest

import demac

SOURCE = Path(__file__).with_name("kernels.c")
TARGET = "sim:cores=1,accelerators=on"
RANDOM = np.random.default_rng(1)
SPECIAL = np.array(
    [0, 1 << 31, 1, 0x7F_FFFF, 0x80_0000, 0x8000_0155, 0xC040_0000, 0xFF << 23, 0x1FF << 22], "u4"
)


def numbers(count):
    return RANDOM.integers(-999, 999, count)


def line_of(mark):
    return next(n for n, text in enumerate(SOURCE.read_text().splitlines(), 1) if text.endswith(f"// {mark}"))


def reals(special):
    return np.concatenate([special, RANDOM.integers(0, 1 << 32, 100, "u4")]).view("f4")


CALLS = [
    ("swapped", {"a": numbers(50), "b": numbers(50), "n": 50, "steps": 3}),
    ("swapped", {"a": numbers(2), "b": numbers(2), "n": 2, "steps": 6}),
    ("staged", {"x": numbers(29), "n": 29}),
    ("words", {"text": list(b"a wenty one tw"), "n": 14}),
    ("words", {"text": [], "n": 0}),
    ("reals", {"x": reals(np.repeat(SPECIAL, 9)), "y": reals(np.tile(SPECIAL, 9)), "n": 181}),
    ("skipping", {"wanted": 0x5555, "bits": 0x8000, "a": numbers(18) // 99}),
    ("listed", {"values": [4, 9, 1, 0, 7], "n": 5, "most": 5}),
    ("produce", {"middle": numbers(1500), "n": 1500}),
    ("failing", {"a": numbers(8), "b": numbers(8), "n": 8, "how": 10}),
]
FAULTS = [
    "failed assertion .* `how != 0`",
    r"abort\(\) was called",
    "division by zero",
    "outside its array",
    "not aligned",
    *["outside its section"] * 3,
    r"failed assertion .* `i \+ 1 < n`",
    "not aligned",
]


@pytest.fixture(scope="module")
def program():
    return demac.load(SOURCE)


@pytest.mark.parametrize(("name", "arguments"), CALLS, ids=[name for name, _ in CALLS])
def test_an_accelerator_gives_the_cpus_bits_and_counts(machines, program, name, arguments):
    expected, run = (machines(on).run(program[name], arguments, timeout=60) for on in ("cpu", TARGET))

    assert sum(each.calls for each in run.stats.accelerators) == 1
    assert (run.stats.tps, run.stats.codelets) == (expected.stats.tps, expected.stats.codelets)
    for output, value in expected.outputs.items():
        assert np.asarray(run.outputs[output]).tobytes() == np.asarray(value).tobytes(), output


@pytest.mark.parametrize(("how", "message"), list(enumerate(FAULTS)))
def test_a_fault_has_its_line(machines, program, how, message):
    with pytest.raises(demac.FaultError, match=message) as caught:
        machines(TARGET).run(program.failing, a=numbers(8), b=numbers(8), n=8, how=how, timeout=60)

    assert f"kernels.c:{line_of(f'fault {how}')} " in str(caught.value)


@pytest.mark.parametrize(("values", "message"), [([9, 1, 9], "twice"), ([1, 2, 3], "never signalled `done`")])
def test_a_loop_must_signal_done_once(machines, program, values, message):
    with pytest.raises(demac.RunError, match=message):
        machines(TARGET).run(program.listed, values=values, n=3, most=3, timeout=60)


def test_a_null_pointer_has_its_line(machines, program):
    with pytest.raises(demac.FaultError, match=f"null pointer .*kernels.c:{line_of('null')} "):
        machines(TARGET).run(program.listed, values=[1], n=1, most=2, timeout=60)


def test_an_overlap_counts_even_if_the_optimiser_has_dropped_the_accesses(machines, program):
    with pytest.warns(demac.AcceleratorWarning, match="sections overlap"):
        run = machines(TARGET).run(program.aliased, a=[2], timeout=60)

    assert run.outputs["change"] == 3
