"""Work that is stolen or placed, between real processes."""

import json
from pathlib import Path

import numpy as np
import pytest

import demac
from demac_runtime.trace import Kind
from tests.suite.targets import CLUSTERS, marked

EXAMPLES = Path(__file__).parents[2] / "examples"
SIMS = CLUSTERS[1]
WELL, ASSERTS, CRASHES, FORGETS, SPINS, VANISHES = range(6)


@pytest.fixture(params=marked(*CLUSTERS, slow=[SIMS]))
def cluster(request, machines):
    return machines(request.param)


def test_every_node_steals_and_all_is_counted_and_printed_once(three, moving):
    run = three.run(moving.tree, first=0, end=120, microseconds=3000)

    assert (run.outputs["sum"], run.stats.tps, run.stats.codelets) == (120 * 119 // 2, 239, 239 + 119)
    assert sorted(map(int, run.printed.split())) == list(range(120))
    assert [node.name for node in run.stats.nodes] == ["node0", "node1", "node2"]
    assert all(node.tps and node.bytes_sent for node in run.stats.nodes)
    assert (sum(node.tps for node in run.stats.nodes), run.stats.lost) == (239, ())


def test_simulated_boards_steal_from_each_other(machines):
    run = machines(SIMS).run(demac.load(EXAMPLES / "fib.c").fib, n=21)

    assert (run.outputs["result"], run.stats.tps, run.stats.codelets) == (10946, 35421, 53131)
    assert all(node.tps for node in run.stats.nodes)


@pytest.mark.parametrize("entry", ["flat", "family"])
def test_siblings_spread_over_the_nodes(three, moving, entry):
    run = three.run(moving[entry], n=150, **({"manner": WELL} if entry == "flat" else {}))

    assert set(run.outputs["nodes"]) == {0, 1, 2}
    assert [node.tps for node in run.stats.nodes] == list(np.bincount([0, *run.outputs["nodes"]]))


def test_node_with_idle_workers_steals_more(machines, moving):
    run = machines("cluster:nodes=2,each=[cpu:workers=4]").run(moving.flat, n=400, manner=WELL)

    assert set(run.outputs["nodes"]) == {0, 1}


def test_tiles_travel_without_the_gaps_between_their_rows(three, moving):
    grid = np.arange(1024)
    run = three.run(moving.tiles, grid=grid)

    assert run.outputs["grid"].tolist() == (-grid).tolist()
    assert run.stats.nodes[0].tps < 65


def test_large_read_only_section_crosses_to_a_node_once(three, moving):
    table = np.random.default_rng(1).integers(0, 1000, 1 << 18, np.int32)
    first, second = (three.run(moving.look_ups, size=len(table), table=table, rounds=10) for _ in range(2))

    assert first.outputs["values"].tolist() == table[:200].tolist()
    assert sum(node.tps for node in first.stats.nodes[1:]) > 10
    assert table.nbytes < sum(node.bytes_sent for node in first.stats.nodes) < 2.5 * table.nbytes
    assert sum(node.bytes_sent for node in second.stats.nodes) < table.nbytes / 2


def test_node_clause_pins_modulo_the_nodes(cluster, placed):
    run = cluster.run(placed.pins, first=-7, n=700)

    assert run.outputs["found"].tolist() == [300 + k % 3 for k in range(-7, 693)]
    assert run.stats.tps == 701
    assert cluster.run(placed.locate, wanted=-1).outputs["found"] == 302


def test_pinned_recursion_may_have_any_number_waiting(cluster, placed):
    run = cluster.run(placed.hop, n=12)

    assert (run.outputs["result"], run.stats.tps) == (144, 465)


def test_done_is_passed_on_from_node_to_node_and_text_keeps_its_order(cluster, placed):
    run = cluster.run(placed.relay, n=60, sum=0)

    assert (run.outputs["result"], run.stats.tps) == (1830, 61)
    assert run.printed.split() == [str(n) for n in range(60, -1, -1)]


def test_slots_in_structs_expect_and_send_reach_another_node(cluster, placed):
    assert cluster.run(placed.errand, value=5).outputs["got"].tolist() == [ord("b"), 7, -5, 2.5]


def test_what_was_sent_is_there_before_a_third_node_says_so(three, placed):
    data = np.arange(1, 1 << 22, dtype=np.int32)

    assert three.run(placed.hearsay, n=len(data), data=data).outputs["last"] == data[-1]


def test_send_may_be_larger_than_a_boards_ring(machines, placed):
    data = np.arange(40000, dtype=np.int32)

    assert (
        machines(SIMS).run(placed.hearsay, n=len(data), data=data).outputs["copy"].tolist() == data.tolist()
    )


def test_host_procedure_runs_on_the_cpu_beside_a_board(machines, three, placed):
    assert machines(SIMS).run(placed.sides).outputs["bits"].tolist() == [64, 32, 64]
    assert three.run(placed.sides).outputs["bits"].tolist() == [64, 64, 64]


def jacobi_by_numpy(n, steps):
    grid = np.zeros((n + 2, n + 2))
    grid[0] = 1
    for _ in range(steps):
        grid[1:-1, 1:-1] = (grid[:-2, 1:-1] + grid[2:, 1:-1] + grid[1:-1, :-2] + grid[1:-1, 2:]) / 4
    return grid[1:-1, 1:-1].ravel()


@pytest.mark.parametrize("target", ["cpu", "cpu:check=on", "sim", SIMS])
def test_jacobi_agrees_with_numpy(machines, target):
    run = machines(target).run(demac.load(EXAMPLES / "jacobi.c").jacobi, n=7, steps=9)

    assert run.outputs["grid"].tolist() == jacobi_by_numpy(7, 9).tolist()


def test_jacobi_sends_only_its_halos(three):
    n, jacobi = 900, demac.load(EXAMPLES / "jacobi.c").jacobi
    short, long = (three.run(jacobi, n=n, steps=steps) for steps in (5, 45))

    assert np.array_equal(long.outputs["grid"], jacobi_by_numpy(n, 45))
    for before, after, halos in zip(short.stats.nodes, long.stats.nodes, (1, 2, 1), strict=True):
        assert 1 <= (after.bytes_sent - before.bytes_sent) / (40 * halos * 8 * n) < 1.25


def test_runs_submitted_at_once_all_finish(cluster):
    fib, queens = (demac.load(EXAMPLES / f"{name}.c")[name] for name in ("fib", "queens"))
    futures = [cluster.submit(*call) for call in [(fib, {"n": 16}), (queens, {"n": 6})] * 10]

    assert [future.result().outputs for future in futures] == [{"result": 987}, {"count": 4}] * 10


def test_array_that_was_put_keeps_what_runs_write(three, moving):
    grid = three.put(np.arange(1024), np.int32)
    for _ in range(3):
        three.run(moving.tiles, grid=grid)

    assert grid.get().tolist() == list(range(0, -1024, -1))


@pytest.mark.parametrize(
    ("manner", "kind", "words"),
    [
        (
            ASSERTS,
            demac.FaultError,
            r"failed assertion at \S+moving.c:\d+ in procedure `visit` .*\(on node `node[12]`\)",
        ),
        (CRASHES, demac.FaultError, r"null pointer access .* in procedure `visit` .*\(on node `node[12]`\)"),
        (
            FORGETS,
            demac.DeadlockError,
            r"(?s)`visit` has nothing left .* on nodes? `node[12]`.*`end` in `flat` .* on node `node0`",
        ),
        (
            VANISHES,
            demac.RunError,
            r"ended by signal 9 .* in `visit` or what that invokes \(on node `node[12]`",
        ),
        (SPINS, demac.RunTimeoutError, r"after 1 s. Running: procedure `visit` \S+ on node `node1`"),
    ],
)
def test_failure_on_another_node_is_reported_with_its_name(three, moving, manner, kind, words):
    with pytest.raises(kind, match=words) as failure:
        three.run(moving.flat, n=60, manner=manner, timeout=1 if manner == SPINS else None)

    assert failure.value.printed == "spreading\n"
    assert set(three.run(moving.flat, n=60, manner=WELL).outputs["nodes"]) == {0, 1, 2}


def test_run_that_has_given_done_ends_though_stolen_invokes_never_do(three, moving):
    assert three.run(moving.careless, n=50).stats.tps == 51


def test_instances_that_wait_for_each_other_across_nodes_are_a_deadlock(cluster, placed):
    with pytest.raises(demac.DeadlockError) as failure:
        cluster.run(placed.stage, signals=0, waits=1)

    lines = str(failure.value).splitlines()
    assert "`answer` in `actor` still waits for 1" in lines[1] and lines[1].endswith("on node `node1`")
    assert "`heard` in `stage` still waits for 1" in lines[3] and lines[3].endswith("on node `node0`")


def test_signal_too_many_from_another_node_is_an_overrun(cluster, placed):
    with pytest.raises(demac.FaultError, match=r"slot overrun in codelet `heard` .*on node `node0`"):
        cluster.run(placed.stage, signals=2, waits=0)

    assert cluster.run(placed.stage, signals=1, waits=0).stats.tps == 2


def test_trace_has_every_task_of_every_node_and_the_arrows_between_them(machines, moving, placed, tmp_path):
    machine = machines("cluster:nodes=3,each=[cpu:workers=1],trace=on")
    for run in (machine.run(moving.tree, first=0, end=60, microseconds=3000), machine.run(placed.hop, n=6)):
        trace = run.trace
        nodes = np.array([name.partition(",")[0] for name in trace.tracks])[trace.tasks["core"]]
        invokes, signals = (trace.edges[trace.edges["kind"] == kind] for kind in (Kind.INVOKE, Kind.SIGNAL))

        assert (len(trace.tasks), set(nodes)) == (run.stats.codelets, {"node0", "node1", "node2"})
        assert len(invokes) == len(signals) == run.stats.tps - 1
        assert any(nodes[signals["source"]] != nodes[signals["target"]])

    demac.save_trace(run, tmp_path / "trace.json")
    demac.save_report(run, tmp_path / "report.html")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert "node2, 0" in [event["args"]["name"] for event in events if event["name"] == "thread_name"]
    assert "node2, 0" in (tmp_path / "report.html").read_text()


@pytest.mark.slow
def test_section_may_be_larger_than_2_gb(machines, placed):
    data = np.zeros((1 << 31) + 12345, np.uint8)
    marks = np.array([0, 5, 1 << 30, (1 << 31) - 1, 1 << 31, len(data) - 1])
    data[marks] = 3
    with demac.connect("cluster:nodes=2") as machine:
        run = machine.run(placed.haul, n=len(data), data=data)

    assert run.outputs["sum"] == 3 * (marks % 251).sum()
    assert run.stats.nodes[0].bytes_sent > len(data)
