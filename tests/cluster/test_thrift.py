"""Work stays where it is when moving it would cost more than running it."""

import json
from pathlib import Path

import numpy as np
import pytest

import demac
from benchmarks.simulated import TREE, parcel_of
from demac import kb
from demac_cluster import codec
from demac_cluster import messages as m
from demac_cluster.logic import events as e
from demac_cluster.logic.manager import Manager
from demac_cluster.logic.sections import SectionCache
from demac_cluster.messages import HEAD, Envelope, Member

HOLDER, THIEF = Member(2, "holder", 0), Member(4, "thief", 1)
MS, MB = 10**6, 1 << 20


def gives_work(forecast, *, after=0.0, lender=HEAD):
    manager = Manager(HOLDER, [TREE], SectionCache(MB), most_guests=4, seed=1)
    roster = m.Roster((Member(HEAD, "head", -1, steals=False), HOLDER, THIEF), (), ())
    for message in filter(None, (forecast, roster)):
        manager.handle(Envelope(HEAD, HOLDER.id, message), 0.0)
    manager.handle(Envelope(lender, HOLDER.id, m.Lend(1, parcel_of(0, 64), False)), 50.0)
    answers = manager.handle(Envelope(THIEF.id, HOLDER.id, m.Steal(1)), 50.0 + after)
    takes = any(isinstance(each, e.Take) for each in answers)
    assert takes != (Envelope(HOLDER.id, THIEF.id, m.Nothing()) in answers)
    return takes


@pytest.mark.parametrize(
    ("forecast", "moves"),
    [
        (None, True),
        (m.Keep(MS // 10, 0), False),
        (m.Keep(50 * MS, 0), True),
        (m.Keep(50 * MS, 100 * MB), False),
        (m.Keep(5000 * MS, 100 * MB), True),
    ],
)
def test_thief_is_turned_away_only_if_moving_costs_more(forecast, moves):
    assert gives_work(forecast) == moves


def test_run_that_outlasts_its_forecast_is_shared_after_all():
    assert gives_work(m.Keep(MS // 10, 0), after=0.1)


def test_forecast_for_the_whole_run_says_nothing_of_a_stolen_part():
    assert gives_work(m.Keep(MS // 10, 0), lender=THIEF.id)


def test_node_of_an_earlier_release_is_understood_to_take_no_forecasts():
    text = json.dumps([0, 0, ["About", ["a", 1, "0.1.0", [], 0, 0, 0, 0, 0]], 0]).encode()
    assert not codec.decode(len(text).to_bytes(4, "little") + text).message.takes_forecasts


def test_cluster_keeps_a_run_that_the_base_knows_to_be_short(knowledge, tmp_path):
    """The array is never used. It makes moving dear, so that the run is kept for a second."""
    source = (Path(__file__).parents[2] / "examples" / "fib.c").read_text()
    (tmp_path / "laden.c").write_text(
        source + "#pragma codir tp in(load[0:size]) out(result)\n"
        "void laden(int n, int size, const char *load, int *result, codir_slot done)\n"
        "{\n#pragma codir cod id(go) dep(0, 0)\n{ fib(n, result, done); }\n}\n"
    )
    laden = demac.load(tmp_path / "laden.c").laden
    arguments = {"n": 32, "size": 64 * MB, "load": np.zeros(64 * MB, "i1")}
    subject = kb.subject(laden, arguments)
    with demac.connect("cluster:nodes=2,each=[cpu:workers=1]") as machine:

        def sharers():
            run = machine.run(laden, arguments)
            assert run.outputs["result"] == 2178309
            return sum(node.tps > 0 for node in run.stats.nodes)

        assert any(sharers() == 2 for _ in range(5))
        with kb.opened() as base:
            base.record(kb.Sample(subject.kernel, "laden", "cpu:workers=1", subject.sizes, 0.05))
        assert any(sharers() == 1 for _ in range(3))
