"""Sections and refs that a careless copy would get wrong."""

import numpy as np
import pytest

import demac
from tests.cluster.conftest import SOURCES
from tests.cluster.rig import ONE_WORKER, Rig
from tests.suite.targets import CLUSTERS


@pytest.fixture(scope="module")
def awkward():
    return demac.load(SOURCES / "awkward.c")


@pytest.fixture(scope="module")
def mixed():
    with Rig(ONE_WORKER, "sim") as rig:
        yield rig.machine


@pytest.mark.parametrize("target", CLUSTERS)
def test_sections_that_overlap_still_do_and_keep_their_alignment(machines, awkward, target):
    outputs = machines(target).run(awkward.overlap, n=50, data=np.arange(50)).outputs

    assert outputs["data"].tolist() == np.arange(50).cumsum().tolist()
    assert outputs["remainders"][0] == outputs["remainders"][1]


def test_sections_overlap_though_their_elements_shrink(mixed, awkward):
    run = mixed.run(awkward.overlap, n=50, data=np.arange(50))

    assert run.outputs["data"].tolist() == np.arange(50).cumsum().tolist()


def test_atomics_and_unknown_bounds_stay_and_a_negative_length_is_empty(three, awkward):
    run = three.run(awkward.homebodies, n=40)

    assert (run.outputs["result"], run.outputs["cells"].tolist()) == (40, [1] * 40)
    assert [node.tps for node in run.stats.nodes] == [81, 1, 0]


@pytest.mark.parametrize("rows", [300, 3_000_001])
def test_tile_may_have_millions_of_rows(three, awkward, rows):
    grid = np.arange(3 * rows, dtype=np.int32)
    run = three.run(awkward.middle, n=rows, grid=grid)

    grid[1::3] *= -1
    assert np.array_equal(run.outputs["grid"], grid)
    assert (run.stats.nodes[2].tps, run.stats.lost) == (1, ())


def test_entry_may_be_pinned_by_the_number_of_nodes(three, awkward):
    assert three.run(awkward.last).outputs["node"] == 2


def test_large_send_does_not_overtake_a_small_one(three, awkward):
    for _ in range(20):
        assert three.run(awkward.overwritten, size=20000, n=20000).outputs["data"][0] == 7


def test_send_of_a_negative_count_is_a_fault(three, awkward):
    with pytest.raises(demac.FaultError, match=r"bad address .* `overwrite`.*on node `node1`"):
        three.run(awkward.overwritten, size=1, n=-1)


@pytest.mark.parametrize("target", CLUSTERS)
def test_ref_into_a_nodes_heap_outlives_the_instance_that_made_it(machines, awkward, target):
    run = machines(target).run(awkward.revisit)

    assert (run.outputs["value"], run.stats.tps) == (42, 3)


def test_node_that_is_never_quiet_still_frees_sections(awkward):
    with Rig(ONE_WORKER, "sim:memory=1M") as rig:
        run = rig.machine.run(awkward.stream, n=50000, data=np.zeros(50000, np.int8), rounds=30)

    assert run.stats.tps == 32


def test_board_hands_back_what_it_has_no_stack_for(mixed, machines, awkward):
    assert mixed.run(awkward.depths, n=100).outputs["values"].tolist() == list(range(100))
    with pytest.raises(demac.FaultError, match="stack overflow"):
        machines(CLUSTERS[1]).run(awkward.depths, n=2)
