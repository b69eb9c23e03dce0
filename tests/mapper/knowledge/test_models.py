"""Estimates: laws are recovered from measurements, outliers are ignored, and ignorance is admitted."""

import json
from math import log2
from random import Random

import pytest

from demac import RequestError
from demac.kb import KnowledgeBase, Sample
from demac_mapper.knowledge import energy, points
from demac_runtime.results import CoreStats, Stats

DOUBLING = [{"n": 16 << k} for k in range(8)]
_random = Random(3)
BOXES = [{name: _random.randrange(4, 40) for name in "nmk"} for _ in range(12)]
LAWS = {
    "constant": (lambda n: 900, DOUBLING, {"n": 50_000}),
    "linear": (lambda n: 900 + 7 * n, DOUBLING, {"n": 50_000}),
    "n log n": (lambda n: 900 + 7 * n * log2(n), DOUBLING, {"n": 50_000}),
    "quadratic": (lambda n: 900 + 3 * n * n, DOUBLING, {"n": 20_000}),
    "two terms": (lambda n: 900 + 400 * n + 3 * n * n, DOUBLING, {"n": 20_000}),
    "cubic": (lambda n, m, k: 900 + 5 * n * m * k + 20 * n * m, BOXES, {"n": 200, "m": 100, "k": 300}),
    "exponential": (lambda n: 900 + 12 * 1.618**n, [{"n": n} for n in range(10, 17)], {"n": 20}),
    "with a seed": (
        lambda n, s: 900 + 7 * n,
        [d | {"s": _random.randrange(9999)} for d in DOUBLING],
        {"n": 9000, "s": 5},
    ),
}


def base_with(costs, *, cycles=False):
    base = KnowledgeBase()
    base.record_all(
        Sample("k", "k", "c", at, cost / 1e6, round(cost) if cycles else None) for at, cost in costs
    )
    return base


@pytest.mark.parametrize("name", LAWS)
def test_law_extrapolates_from_exact_cycles(name):
    law, seen, far = LAWS[name]
    estimate = base_with(((at, law(**at)) for at in seen), cycles=True).estimate("k", "c", far)
    assert estimate.basis == "fitted"
    assert (estimate.cycles, estimate.seconds * 1e6) == pytest.approx((law(**far),) * 2, rel=0.01)


@pytest.mark.parametrize("name", LAWS)
def test_law_survives_noise_and_an_outlier_and_its_bounds_hold_the_truth(name):
    law, seen, far = LAWS[name]
    errors, held = [], 0
    for seed in range(7):
        random = Random(seed)
        costs = [law(**at) * random.gauss(1, 0.02) for at in seen]
        costs[seed] *= 8
        estimate = base_with(zip(seen, costs, strict=True)).estimate("k", "c", far)
        errors.append(abs(estimate.seconds * 1e6 / law(**far) - 1))
        held += estimate.low <= law(**far) / 1e6 <= estimate.high
    assert sorted(errors)[3] < 0.1 and max(errors) < 0.4 and held >= 6, (errors, held)


def test_bounds_widen_with_noise_and_with_distance():
    def width(noise, n):
        random = Random(1)
        base = base_with(({"n": k}, (50 + 1.5**k) * random.gauss(1, noise)) for k in range(8, 20))
        estimate = base.estimate("k", "c", {"n": n})
        return estimate.high / estimate.low

    assert 1 < width(0.01, 20) < width(0.08, 20) < width(0.08, 40)


def test_ragged_times_from_a_busy_computer_give_no_wild_law():
    microseconds = (42, 65, 74, 88, 106, 174, 518, 1391, 681)  # of fib(18) to fib(26); fib(31) took 11 ms
    estimate = base_with(({"n": n}, t) for n, t in enumerate(microseconds, 18)).estimate("k", "c", {"n": 31})
    assert 0.002 < estimate.seconds < 0.05 and estimate.low < 0.011 < estimate.high


def test_measured_time_is_the_typical_one():
    estimate = base_with(({"n": 5}, cost) for cost in (100, 101, 5000, 99, 100)).estimate("k", "c", {"n": 5})
    assert (estimate.basis, estimate.samples, estimate.seconds) == ("measured", 5, 100e-6)
    assert estimate.high < 110e-6


def test_model_follows_a_machine_that_has_become_slower():
    base = base_with(({"n": 5}, cost) for cost in [100] * 50 + [300] * 4)
    assert base.estimate("k", "c", {"n": 5}).seconds == 300e-6


@pytest.mark.parametrize(
    ("seen", "asked"),
    [
        ([{"n": 8}], {"n": 9}),
        ([{"n": 8}, {"n": 16}], {"n": 32}),
        ([at | {"m": 4} for at in DOUBLING], {"n": 64, "m": 8}),
        ([at | {"m": at["n"]} for at in DOUBLING], {"n": 64, "m": 512}),
        (DOUBLING, {"m": 64}),
    ],
)
def test_there_is_no_estimate_where_the_measurements_cannot_tell(seen, asked):
    base = base_with((at, 10 * at["n"]) for at in seen)
    assert base.estimate("k", "c", asked) is None
    assert base.nearest("k", "c", asked).sizes in seen
    assert base.estimate("k", "other", asked) is base.nearest("other", "c", asked) is None


def test_nearest_is_by_ratio():
    assert base_with([({"n": 10}, 1), ({"n": 100}, 2)]).nearest("k", "c", {"n": 40}).sizes == {"n": 100}


@pytest.mark.parametrize("values", [(0, 1, 2, 3), (-4, -2, 2, 4), (-1, 0, 1), (1e17, 1e18, 1e19, 2**64)])
def test_odd_sizes_give_a_finite_estimate_or_none(values):
    base = base_with(({"n": n, "m": -n}, 0 if n == 0 else 5) for n in values)
    for n in (0, -7, 1e25):
        estimate = base.estimate("k", "c", {"n": n, "m": -n})
        assert estimate is None or 0 <= estimate.low <= estimate.seconds <= estimate.high < float("inf")


def test_edge_is_bounded_and_keeps_its_extremes():
    base = base_with([({"n": 1}, 11), ({"n": 10**6}, 10**6 + 10)])
    for first in range(1000, 1600, 20):
        base.record_all(
            Sample("k", "k", "c", {"n": n}, (n + 10) / 1e6) for n in [*range(first, first + 20)] * 2
        )
    kept = [point.sizes["n"] for point in base.model("k", "c").points]
    assert len(kept) == points.MOST_POINTS and {1, 10**6, 1599} <= set(kept)


@pytest.mark.parametrize(
    "wrong", [{"seconds": float("nan")}, {"seconds": -1}, {"sizes": {"n": "8"}}, {"name": ""}]
)
def test_senseless_sample_is_refused_with_its_whole_batch(wrong):
    base, fields = KnowledgeBase(), {"name": "k", "configuration": "c", "sizes": {}, "seconds": 1}
    with pytest.raises(RequestError):
        base.record_all([Sample("good", **fields), Sample("bad", **fields | wrong)])
    assert base.kernels() == []


def test_unknown_kernel_is_estimated_from_its_own_cluster():
    base = KnowledgeBase()
    for number in range(4):
        for family, features, power in (("flat", {"nesting": 3}, 1), ("deep", {"nesting": 63}, 3)):
            own, key = features | {"additions": 2 + number}, f"{family}{number}"
            base.record_all(
                Sample(key, key, "c", {"n": n}, (1 + number / 10) * n**power, features=own)
                for n in (4, 8, 16, 32)
            )
    for nesting, truth in ((3, 1.15 * 100), (63, 1.15 * 100**3)):
        estimate = base.similar({"nesting": nesting, "additions": 3.5}, "c", {"count": 100})
        assert estimate.basis == "similar" and estimate.seconds == pytest.approx(truth, rel=0.1)
    assert base.similar({"recursion": 16, "double": 40}, "c", {"n": 8}) is None
    assert base.similar({"nesting": 3, "additions": 3}, "elsewhere", {"n": 8}) is None


def test_energy_follows_the_documented_model():
    core = CoreStats(busy=600, idle=300, stalled=100, codelets=1, steals=5, spills=1, peak_frames=1)
    joules = energy.estimated(Stats(1, 1, 9.0, 1000, (core, core)), megahertz=100, workers=0)
    assert joules == pytest.approx(0.12 * 1e-5 + 2 * (300 + 30 + 30 + 10 + 20) * 1e-9)
    assert energy.estimated(Stats(1, 1, 2.0), megahertz=100, workers=3) == 48
    assert energy.estimated(Stats(1, 1, 2.0), megahertz=100, workers=0) is None


def test_notes_are_bounded_and_the_oldest_go(monkeypatch):
    monkeypatch.setattr("demac_mapper.knowledge.base.MOST_NOTES", 3)
    base = KnowledgeBase()
    for key in "abcad":
        base.remember(key, {"of": [key]})
    assert json.dumps([base.recall(key) for key in "ab"]) == '[{"of": ["a"]}, null]'
    assert list(base.notes()) == ["c", "a", "d"]
