"""What the unit and the operators compute, against NumPy and against rational arithmetic."""

from functools import cache as memoised

import numpy as np
import pytest

from demac_hdl.floating.binary32 import Rounding
from tests.hdl.floating import operands, rig
from tests.hdl.floating.operands import assert_same
from tests.hdl.floating.operations import OPERATIONS, comparator_flags

ROUNDED = [name for name, operation in OPERATIONS.items() if operation.exact]

counts = pytest.mark.parametrize("count", [100_000, pytest.param(1_000_000, marks=pytest.mark.slow)])


@memoised
def _cases(draw, edges, count):
    both = zip(operands.crossed(edges()), draw(operands.generator(), count), strict=True)
    return [np.concatenate(parts) for parts in both]


def many_cases(operation, count):
    print("seed", operands.SEED)
    return _cases(operation.draw, operands.edges, count)


def check_exactly(block, name, mode):
    operation = OPERATIONS[name]
    print("seed", operands.SEED)
    a, b = _cases(operation.draw, operands.few_edges, 10_000)
    expected = [operation.exact(x, y, mode) for x, y in zip(a.tolist(), b.tolist(), strict=True)]
    actual = rig.run(block, a, b, function=operation.function, funct3=mode, option=operation.option)
    assert_same(actual, expected, a, b)


@pytest.mark.parametrize("name", OPERATIONS)
@counts
def test_unit_agrees_with_numpy(name, count):
    operation = OPERATIONS[name]
    a, b = many_cases(operation, count)

    actual = rig.run(
        "unit", a, b, function=operation.function, funct3=operation.funct3, option=operation.option
    )

    assert_same(actual, operation.expected(a, b), a, b)


@pytest.mark.parametrize("name", ROUNDED)
@counts
def test_operator_agrees_with_numpy(name, count):
    operation = OPERATIONS[name]
    a, b = many_cases(operation, count)

    assert_same(rig.run(operation.operator, a, b, option=operation.option), operation.expected(a, b), a, b)


@pytest.mark.parametrize("name", ["fmin", "fmax"])
@counts
def test_comparator_agrees_with_numpy(name, count):
    operation = OPERATIONS[name]
    a, b = many_cases(operation, count)

    actual = rig.run("comparator", a, b, option=operation.option)

    assert_same(actual, operation.expected(a, b) | comparator_flags(a, b) << 32, a, b)


@pytest.mark.parametrize("mode", Rounding, ids=lambda mode: mode.name)
@pytest.mark.parametrize("name", ROUNDED)
def test_unit_rounds_exactly(name, mode):
    check_exactly("unit", name, mode)


@pytest.mark.parametrize(
    ("block", "name", "mode"),
    [("adder_down", "fsub", Rounding.DOWN), ("to_integer_up", "fcvt.w.s", Rounding.UP)],
)
def test_operator_rounds_as_it_was_built_to(block, name, mode):
    check_exactly(block, name, mode)
