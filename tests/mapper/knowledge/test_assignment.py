"""Plans are exactly the cheapest, and long workflows are no harder than short ones."""

from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.knowledge import brute_force, pricer, random_case
from demac import LimitError, RequestError
from demac_mapper.knowledge.assignment import cheapest, expected_visits


@settings(max_examples=150, deadline=None, database=None)
@given(st.integers(0, 2**32))
def test_assignment_equals_brute_force(seed):
    case = random_case(Random(seed))
    best = cheapest(*case)
    assert best.cost == pytest.approx(brute_force(case)) == pricer(case)(best.choices)


def test_change_is_made_only_when_it_pays():
    steps, moves = [[[[1, 5]]], [[[4, 1]]], [[[1, 5]]]], [{1: 1}, {2: 1}, {}]
    assert [c.configurations for c in cheapest(steps, moves, [1, 1]).choices] == [(0,), (1,), (0,)]
    assert [c.configurations for c in cheapest(steps, moves, [2, 2]).choices] == [(0,), (0,), (0,)]


def test_long_chain_inside_a_loop_is_solved():
    count = 2000
    steps = [[[[float(at != n // 200) for at in range(10)]]] for n in range(count)]
    best = cheapest(steps, [*({n + 1: 1.0} for n in range(count - 1)), {0: 0.5}], [3.0] * 10)
    assert [choice.configurations[0] for choice in best.choices] == [n // 200 for n in range(count)]
    assert best.cost == best.reconfiguration == pytest.approx(2 * 10 * 3)


def test_nested_loops_multiply():
    assert expected_visits([{1: 1}, {1: 0.9, 2: 0.1}, {0: 0.75}]) == pytest.approx([4, 40, 4])


def test_endless_loop_and_hopeless_tangle_are_refused():
    with pytest.raises(RequestError, match="nothing leads out"):
        expected_visits([{1: 0.5}, {2: 1}, {1: 1}])
    with pytest.raises(LimitError, match="too tangled"):
        cheapest([[[[1.0] * 10]]] * 12, [dict.fromkeys(range(12), 0.08)] * 12, [1.0] * 10)
