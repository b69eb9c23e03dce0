"""Invokes, sections, signals and text cross between boards as the language says."""

from pathlib import Path

import numpy as np
import pytest

import demac
from tests.array.conftest import EXAMPLES
from tests.suite.targets import CRAMPED


def test_bytes_move_at_any_alignment_and_leave_their_neighbours_alone(pair, abroad):
    source, before = (
        np.random.default_rng(1).integers(0, 256, 200, np.uint8),
        np.arange(1200).astype(np.uint8),
    )
    expected = before.copy()
    for k, n in enumerate((0, 1, 2, 3, 5, 63, 66, 131)):
        expected[150 * k + k % 4 :][:n] += source[k + k % 3 :][:n]

    run = pair.run(abroad.bytes, {"from": source, "to": before})

    assert run.outputs["to"].tolist() == expected.tolist()
    assert (run.stats.tps, run.stats.boards[1].codelets) == (9, 8)


def test_tiles_come_home_without_their_gaps(pair, abroad):
    grid = np.arange(1, 141).reshape(20, 7)

    run = pair.run(abroad.tiles, grid=grid)

    assert run.outputs["grid"].tolist() == (grid * [1, -1, -1, -1, -1, 1, 1]).tolist()


def test_sections_that_overlap_still_do_and_null_stays_null(pair, abroad):
    run = pair.run(abroad.overlapping, data=np.arange(12))

    assert run.outputs["data"].tolist() == [0, 1, 2, 100, 4, 5, 6, 7, 108, 9, 10, 11]
    assert run.outputs["facts"].tolist() == [3, 8, 1, 108]


def test_bounds_may_use_members_tables_floats_and_the_sections_themselves(pair, abroad, machines):
    run, reference = (
        each.run(abroad.bounds, data=np.arange(30)) for each in (pair, machines("cpu:workers=1"))
    )

    assert run.outputs["where"] == 1
    assert run.outputs["data"].tolist() == reference.outputs["data"].tolist() != list(range(30))


@pytest.mark.parametrize(("first", "n"), [(1, 70), (2, 390), (0, 0)])
def test_a_send_and_an_expect_reach_another_board(pair, abroad, first, n):
    expected = np.full(400, -1)
    expected[first : first + n] = 1 + np.arange(n) % 100

    run = pair.run(abroad.mail, first=first, n=n, text=np.full(400, -1))

    assert run.outputs["text"].tolist() == expected.tolist()


@pytest.mark.parametrize(("haunts", "n"), [(0, 1), (0, 40), (1, 1), (1, 40)])
def test_a_section_outlasts_its_done_and_the_run_waits_for_it(pair, abroad, haunts, n):
    values = np.repeat([7, 1, 2, 3, 4, 5], n)

    assert pair.run(abroad.outlast, haunts=haunts, n=n, values=values).printed == "still 7\n"


def test_a_section_that_has_gone_home_leaves_the_heap_to_the_next(square, abroad):
    assert square.run(abroad.hog, n=250_000).outputs["has"] == 1


def test_a_copy_is_aligned_for_its_type(pair, abroad):
    assert not pair.run(abroad.aligned).outputs["rests"].any()


def test_an_entry_starts_where_it_says_and_text_keeps_the_order_of_its_causes(square, abroad):
    run = square.run(abroad.relay, board=1, last=4)

    there = ["1 of 4" + " " * 150, "2 of 4", "3 of 4", "0 of 4"]
    assert run.printed.splitlines() == [*there, *(f"back on {board}" for board in (0, 3, 2, 1))]
    assert run.stats.tps == 4


def test_a_loop_of_tasks_reaches_every_board(square, abroad):
    run = square.run(abroad.flat, n=120, turns=500, size=0, parts=1)
    boards, ran = run.stats.boards, np.bincount(run.outputs["where"])

    assert len(ran) == 4 and ran.min() > 15 and run.stats.tps == 121
    assert [board.codelets for board in boards[1:]] == ran[1:].tolist()
    assert sum(link.bytes_sent > 0 for link in run.stats.links) == 8


def test_tasks_that_cannot_leave_stay_and_do_not_hide_those_that_can(pair, abroad):
    where = pair.run(abroad.mixed).outputs["where"]

    assert not where[:6].any() and where[6:].sum() >= 4


@pytest.mark.parametrize(("size", "parts"), [(1, 0), (2**30, 1), (200_000, 1), (20_000, 1)])
def test_an_invoke_whose_section_cannot_be_copied_runs_at_home(square, abroad, size, parts):
    """The bound divides by zero, is absurd, is more than the heap holds, or leaves the scratchpad."""
    run = square.run(abroad.flat, n=8, turns=600, size=size, parts=parts)

    assert not run.outputs["where"].any() and run.stats.tps == 9
    assert any(board.borrowed for board in run.stats.boards[1:])


def test_the_counters_cover_every_core_and_link(pair, fib):
    stats = pair.run(fib, n=17).stats

    assert (stats.tps, sum(core.codelets for core in stats.cores)) == (5167, 7750)
    assert len(stats.cores) == pair.description.cores == 4
    assert all(core.busy > stats.cycles / 2 for core in stats.cores)
    assert [(link.board, link.port, link.to) for link in stats.links] == [(0, "x", 1), (1, "x", 0)]


def test_a_noisy_link_says_so_and_loses_nothing(abroad):
    with demac.connect("sim:cores=2,boards=2,link_errors=1e-3,drift=30000,link_delay=100") as machine:
        run = machine.run(abroad.tiles, grid=np.ones(140))

    assert run.outputs["grid"].sum() == 60 - 80
    assert all(link.damaged and link.resent for link in run.stats.links)


@pytest.mark.slow
def test_long_lived_strips_swap_halos(square, machines):
    jacobi = demac.load(EXAMPLES / "jacobi.c").jacobi
    run, reference = (each.run(jacobi, n=12, steps=6) for each in (square, machines("cpu:workers=1")))

    assert run.outputs["grid"].tolist() == reference.outputs["grid"].tolist()
    assert all(board.codelets > 6 for board in run.stats.boards)


@pytest.mark.slow
def test_small_memories_hold_what_they_do_on_one_board(abroad):
    """In the second run, the lingering instance keeps a loan that the third one after it has to wait for."""
    chain = demac.load(EXAMPLES / "chain.c").chain
    with demac.connect("sim:cores=2,boards=2,memory=256K") as machine:
        where = machine.run(abroad.flat, n=100, turns=800, size=1, parts=1).outputs["where"]
        printed = machine.run(abroad.outlast, haunts=0, n=6000, values=np.repeat(range(7, 13), 6000)).printed
        deep = machine.run(chain, n=2400)

    assert where.sum() > 30 and printed == "still 7\n" and deep.outputs["sum"] == 1200 * 2401


@pytest.mark.slow
def test_slots_name_their_board_in_a_large_torus(abroad):
    with demac.connect(
        f"{CRAMPED.replace('cores=3', 'cores=1')},memory=1M,boards=3x3x4,topology=torus"
    ) as machine:
        with pytest.raises(demac.FaultError, match=r"on board 1: slot overrun.*`once`"):
            machine.run(abroad.accomplice, how=4)
        printed = machine.run(abroad.relay, board=31, last=35).printed

    assert printed.splitlines()[3:7] == ["34 of 36", "35 of 36", "back on 35", "back on 34"]


@pytest.mark.slow
def test_each_board_has_the_accelerators():
    source = Path(__file__).with_name("squares.c")
    with demac.connect("sim:cores=2,boards=2") as machine:
        run = machine.run(demac.load(source).squares, n=24)
        again = machine.run(demac.load(EXAMPLES / "fib.c").fib, n=14)

    assert run.outputs["sums"].tolist() == [sum((i ^ k) ** 2 for i in range(3000)) for k in range(24)]
    assert run.stats.accelerators[0].calls == 24 and run.stats.boards[1].borrowed > 4
    assert again.outputs["result"] == 377 and again.stats.boards[1].codelets


@pytest.mark.slow
def test_an_array_is_a_node_of_a_cluster(abroad, fib):
    with demac.connect("cluster:nodes=2,each=[sim:cores=2,boards=2]") as cluster:
        run, relayed = cluster.run(fib, n=21), cluster.run(abroad.relay, board=1, last=2)
        where = cluster.run(abroad.flat, n=40, turns=3000, size=1, parts=1).outputs["where"]
        ring = cluster.run(demac.load(EXAMPLES / "jacobi.c").jacobi, n=4, steps=1).outputs["grid"]

    assert (run.outputs["result"], run.stats.tps) == (10946, 35421)
    assert all(node.tps for node in run.stats.nodes)
    assert relayed.printed.split() == ["1", "of", "2", "0", "of", "2", "back", "on", "0", "back", "on", "1"]
    assert set(where.tolist()) == {0, 1}
    assert ring.ravel().tolist() == [0.25] * 4 + [0] * 12
