"""A trace of an array has every board on one clock, and every link."""

import json
from collections import Counter

import numpy as np
import pytest

import demac
from demac_runtime.fpga import packets
from demac_runtime.trace import Kind
from tests.suite.targets import TRACED_SIMS
from tests.suite.test_tracing import arrows

pytestmark = pytest.mark.slow


@pytest.fixture
def traced(machines):
    return machines(TRACED_SIMS[-1])


def test_arrows_cross_between_boards_and_point_forwards(traced, abroad, machines):
    arguments = {"first": 1, "n": 300, "text": np.zeros(400)}
    trace = traced.run(abroad.mail, arguments).trace
    sources, targets = trace.tasks[trace.edges["source"]], trace.tasks[trace.edges["target"]]
    crosses = sources["core"] // 2 != targets["core"] // 2

    assert arrows(trace) == arrows(machines("cpu:workers=1,trace=on").run(abroad.mail, arguments).trace)
    assert Counter(trace.edges["kind"][crosses].tolist()) == {Kind.INVOKE: 1, Kind.SIGNAL: 4}
    assert (targets["start"] - trace.edges["time"])[crosses].min() > 20 * 50


def test_a_long_queue_is_stolen_in_batches(traced, abroad):
    transfers = traced.run(abroad.flat, n=100, turns=100, size=0, parts=1).trace.transfers
    gifts = transfers[(transfers["kind"] == packets.Kind.GIFT) & (transfers["link"] == 0)]

    # Asking again would take a round trip, of over 150 cycles.
    in_a_row = "".join("x" if gap < 20 * 100 else " " for gap in np.diff(gifts["start"]))
    assert "x" * (packets.MOST_TICKETS // 2) in in_a_row


def test_the_files_show_each_board_and_link(traced, fib, tmp_path):
    run = traced.run(fib, n=13)
    demac.save_trace(run, tmp_path / "trace.json")
    demac.save_report(run, tmp_path / "report.html")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    page = (tmp_path / "report.html").read_text()

    tracks = {(it["pid"], it["tid"]): it["args"]["name"] for it in events if it["name"] == "thread_name"}
    used = {(it["pid"], tracks[it["pid"], it["tid"]]) for it in events if it["ph"] == "X"}
    assert {
        (1, "board 0 core 1"),
        (2, "board 1 core 0"),
        (1, "link 0 → 1 (x)"),
        (2, "link 1 → 0 (x)"),
    } <= used
    stolen = sum(it["name"] == "stolen invoke" for it in events)
    assert stolen >= sum(board.borrowed for board in run.stats.boards) > 0
    assert all(text in page for text in ("<h2>Boards</h2>", "<td>1 → 0 (x)</td>", "damaged frames"))
