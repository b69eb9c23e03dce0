"""CPUs and simulated boards in one run. The entry starts on a board, so the CPU steals nearly everything."""

from pathlib import Path

import pytest

import demac
from tests.cluster.rig import ONE_WORKER, Rig
from tests.suite.test_programs import annotated, check, examples

ROOT = Path(__file__).parents[2]
CASES = [
    pytest.param(
        case, id=f"{case.sources[0].stem}-{case.entry}", marks=[pytest.mark.slow] * (not case.is_quick)
    )
    for case in (*examples(), *annotated())
]


@pytest.fixture(scope="module")
def board_first():
    with Rig("sim:cores=1,accelerators=off", ONE_WORKER, ["sim", ONE_WORKER]) as rig:
        yield rig.machine


@pytest.fixture(scope="module")
def cpu_first():
    with Rig(ONE_WORKER, "sim") as rig:
        yield rig.machine


@pytest.mark.parametrize("first", ["board_first", "cpu_first"])
@pytest.mark.parametrize("case", CASES)
def test_program_suite_passes(request, first, case):
    check(request.getfixturevalue(first), case)


def test_cpus_take_what_a_board_would_need_hours_for(board_first):
    run = board_first.run(demac.load(ROOT / "examples" / "fib.c").fib, n=36)

    assert (run.outputs["result"], run.stats.tps) == (14930352, 48315633)
    assert all(node.tps for node in run.stats.nodes)


def test_host_and_cores_are_honoured_wherever_the_entry_starts(board_first, cpu_first, placed):
    for machine in (board_first, cpu_first):
        assert machine.run(placed.sides).outputs["bits"].tolist() == [64, 32, 64]
        assert machine.run(placed.on_cores).outputs["bits"].tolist() == [32, 64]
        assert machine.run(placed.on_host).outputs["bits"] == 64


def test_structs_with_slots_cross_by_type(board_first, cpu_first, placed):
    for machine in (board_first, cpu_first):
        assert machine.run(placed.errand, value=-5).outputs["got"].tolist() == [ord("b"), 7, 5, 2.5]


def test_value_that_does_not_fit_is_a_fault(board_first, cpu_first, placed):
    with pytest.raises(
        demac.FaultError, match=r"`clerk` .* of `order.values` is 4294967296, which does not fit `long`"
    ):
        cpu_first.run(placed.errand, value=1 << 32)
    with pytest.raises(demac.FaultError, match=r"is 2147483648, which does not fit `long`.*on node `node0`"):
        board_first.run(placed.errand, value=-(1 << 31))


def test_fault_on_a_board_is_reported_as_on_that_board_alone(machines, board_first):
    wrong = demac.load(ROOT / "tests" / "suite" / "sources" / "wrong.c")
    errors = []
    for machine in (machines("sim:cores=1"), board_first):
        with pytest.raises(demac.FaultError) as failure:
            machine.run(wrong.poke, address=8)
        errors.append(str(failure.value))

    assert errors[1] == f"{errors[0]} (on node `node0`)"
