"""Tasks and loops get sections that hold all that they touch, or say why they have none."""

from pathlib import Path

import numpy as np
import pytest

import demac
from demac_compiler import build
from demac_runtime.image import Architecture

SOURCE = Path(__file__).with_name("programs") / "moving.c"
N = 24
A = np.arange(N) * 7 % 11 - 3
WHERE = np.arange(N) * 5 % N
SQUARE = np.arange(25).reshape(5, 5)
BODIES = np.array([(i, 0.5) for i in range(N)], [("x", "f4"), ("v", "f4")])

CASES = {
    "blocks": ({"n": 21, "a": A, "b": A}, "b", [*(2 * A[:21]), *A[21:]]),
    "product": ({"n": 5, "a": SQUARE, "b": SQUARE, "c": 0 * SQUARE}, "c", SQUARE @ SQUARE),
    "edges": ({"n": N, "a": A, "b": A}, "b", [*np.convolve(A, [1, 1, 1], "same")[:-1], A[-1]]),
    "clamp": ({"n": N, "a": A, "bodies": BODIES}, "a", np.maximum(A, 0)),
    "globals": ({"steps": 4}, "return", 4096 * 36 / 256),
    "mapped": ({"n": N, "where": WHERE, "a": A, "b": 0 * A}, "b", A[WHERE]),
    "implicit": ({"n": N, "a": A, "b": [0]}, "b", [7 * N]),
    "slices": ({"n": N, "a": A, "b": A}, "b", A.reshape(3, 8)[:, np.arange(8) * 3 % 8].ravel()),
    "stated": ({"n": N, "a": A}, "a", A.reshape(3, 8).cumsum(axis=1).ravel()),
}
FIXED = {
    "gather_parallel_for": "the elements of `a` that it reads cannot be worked out beforehand",
    "alternate_task": "it does not always write the same part of `b`",
    "rivals_task": "it does not always write the same part of `bodies`",
    "rivals_parallel_for": "it does not always write the same part of `bodies`",
    "windows_parallel_for": "it does not always write the same part of `b`",
    "wrapping_parallel_for": "the elements of `b` that it writes cannot be worked out beforehand",
    "compact_parallel_for": "the elements of `b` that it writes cannot be worked out beforehand",
    "counting_parallel_for": "it uses `sum` in an `omp atomic`",
    "hidden_taskloop": "it reaches the mutable global `counter`",
}


@pytest.fixture(scope="module")
def images():
    """One image has every entry."""
    sources = build.Sources((SOURCE,))
    return {watch: build.build(sources, Architecture.host(), watch) for watch in ("", "check")}


def test_each_task_moves_or_says_why_not(images):
    made = [p for p in images[""].procedures if p.origin in ("task", "taskloop", "parallel for", "target")]
    assert {p.name: p.stays for p in made if not p.stealable} == FIXED
    assert {p.name.partition("_")[0] for p in made if p.stealable} == set(CASES)


@pytest.mark.parametrize("entry", CASES)
def test_the_checking_mode_finds_no_access_outside_a_section(machines, images, entry):
    arguments, output, expected = CASES[entry]
    run = machines("cpu:check=on,seed=5")._machine.run(images["check"], entry, arguments, timeout=60)
    np.testing.assert_array_equal(run.outputs[output], expected)


def test_a_cluster_shares_a_loop_and_is_told_of_one_that_stays(machines):
    program, cluster = demac.load(SOURCE), machines("cluster:nodes=3,each=[cpu:workers=1]")
    square = np.arange(360_000).reshape(600, 600) % 13
    for _ in range(20):
        run = cluster.run(program.product, n=600, a=square, b=square, c=0 * square, timeout=120)
        np.testing.assert_array_equal(run.outputs["c"], square.astype(float) @ square)
        if shared := sum(node.tps > 0 for node in run.stats.nodes) > 1:
            break
    assert shared
    with pytest.warns(
        demac.SourceWarning, match=r"moving.c:\d+:5: warning: this loop cannot move .* `a` that it"
    ):
        run = cluster.run(program.gather, n=N, where=WHERE, a=A, b=A)
    np.testing.assert_array_equal(run.outputs["b"], A[WHERE])
