"""Procedures that run as nested calls give the answers, counts and failures of any other."""

import random
import re

import numpy as np
import pytest

from demac_compiler.build import Sources, emit
from demac_runtime.errors import DeadlockError, FaultError
from demac_runtime.image import Architecture
from tests.host.cpu_programs import machine, run, source
from tests.host.test_cpu_scheduling import SEED, mix

SUBJECT = """
#include <codir.h>
int work(int);
#pragma codir tp
void later(int n, codir_slot done);
#pragma codir tp
void subject(int n, int *p, codir_slot other, codir_slot done)
{
    #pragma codir cod id(first) dep(0, 0)
    { BODY }
    #pragma codir cod id(join) dep(COUNTS)
    { SIGNAL(done); }
}
void later(int n, codir_slot done) { SIGNAL(done); }
"""


def nested(path):
    text = emit(Sources((path,)), Architecture.host(), "c")
    starts = dict(re.findall(r"void codir_task(\d+)_(\w+)\(void \*\);", text))
    return {starts[task] for task in re.findall(r"_Bool codir_nested_(\d+)\(", text)}


def bush(seed, depth):
    """The sum, the procedures and the joins."""
    if not depth:
        return np.array([seed, 2, 0])
    seeds = [mix((seed + i + 1) % 2**32) for i in range(1 + seed % 4)]
    parts = [np.array([each, 2, 0]) if i == 3 else bush(each, depth - 1) for i, each in enumerate(seeds)]
    return np.array([seed, 3, 1]) + sum(parts)


def test_the_test_program_nests():
    assert nested(source("nesting")) == {"leaf", "pass", "bush", "comb", "bulky", "meet"}


@pytest.mark.parametrize(
    ("body", "counts", "nests"),
    [
        ("FORK; FORK;", "2, 2", True),
        ("FORK; work(n); FORK;", "2, 0", True),
        ("for (int i = 0; i < n; i++) { work(i); FORK; }", "n, 0", True),
        ("while (work(n)) if (*p) { EXPECT(join, 1); FORK; } SIGNAL(join);", "1, 0", True),
        ("if (n) { SIGNAL(done); return; } FORK; FORK;", "2, 0", True),
        ("FORK;", "1, 0", False),  # a chain
        # The join, or `done`, could be due while the codelet goes on.
        ("FORK; FORK; work(n);", "2, 0", False),
        ("FORK; if (work(n)) FORK;", "1, 0", False),
        ("while (work(n)) FORK;", "2, 0", False),
        ("for (int i = 0; i < n; i++) if (work(i)) FORK;", "2, 0", False),
        ("for (int i = 0; i < n; i++) { FORK; work(i); }", "2, 0", False),
        ("for (;;) { FORK; if (*p) break; } work(n);", "2, 0", False),
        ("work(n); FORK; FORK;", "n, 0", True),
        ("if (work(n)) { FORK; FORK; }", "n, 0", False),
        ("if (n) { SIGNAL(done); work(n); return; } FORK; FORK;", "2, 0", False),
        # The join could fire again.
        ("FORK; FORK;", "1, 1", False),
        ("for (int i = 0; i < 2; i++) FORK;", "2, 2", False),
        # Something other than a fork or a join.
        ("SIGNAL(other); FORK; FORK;", "2, 0", False),
        ("FORK; subject(n, p, join, join);", "3, 0", False),
        ("FORK; later(n, join);", "2, 0", False),
        ("static int calls; calls++; FORK; FORK;", "2, 0", False),
        ("switch (n) { case 1: FORK; FORK; }", "2, 0", False),
    ],
)
def test_only_what_would_hold_nothing_up_nests(tmp_path, body, counts, nests):
    path = tmp_path / "subject.c"
    path.write_text(
        SUBJECT.replace("BODY", body.replace("FORK", "subject(n, p, 0, join)")).replace("COUNTS", counts)
    )
    assert nested(path) == ({"subject"} if nests else set())


@pytest.mark.parametrize("workers", [1, 2, 5])
def test_answers_and_counts_are_exact_under_stealing(workers):
    chance = random.Random(SEED + workers)
    with machine(workers) as cpu:
        for _ in range(6):
            seed = chance.getrandbits(32)
            total, tps, joins = bush(seed, 11)
            result = run(cpu, "nesting", "bushes", seed=seed, depth=11, mistake=0)
            found = result.outputs["sum"], result.stats.tps, result.stats.codelets
            assert found == (total % 2**32, tps + 1, tps + joins + 1), f"seed {seed}"

        for depth, width in ((0, 0), (63, 1), (64, 961), (5000, 0), (3, 1024), (70, 50000)):
            cells = np.zeros(width + 1, np.uint32)
            result = run(cpu, "nesting", "comb", depth=depth, width=width, cells=cells)
            tps = 3 * depth + 1 + 2 * width
            found = result.outputs["sum"], result.stats.tps, result.stats.codelets
            assert found == (sum(range(depth + 1)) + sum(range(width)), tps, tps + depth + 1)


def test_every_codelet_has_a_whole_stack():
    with machine(1) as cpu:
        assert run(cpu, "nesting", "bulky", depth=3).outputs == {"sum": 4}


def test_an_offer_is_stolen_while_its_sibling_runs():
    with machine(2) as cpu:
        assert {run(cpu, "nesting", "meeting").stats.tps for _ in range(20)} == {4}


@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize(
    ("mistake", "kind", "message"),
    [
        (1, DeadlockError, r"`leaf` has nothing left to fire and never signalled `done` .*leaf\(p="),
        (2, DeadlockError, r"`bush` has nothing left to fire and never signalled `done`"),
        (3, DeadlockError, r"`gather` in `bush` still waits for 1 "),
        (4, FaultError, r"slot overrun in codelet `gather` of procedure `bush`"),
        (5, FaultError, r"twice in procedure `leaf`"),
        (6, FaultError, r"null pointer .* in procedure `leaf`"),
        (7, FaultError, r"null pointer .* in codelet `gather` of procedure `bush`"),
    ],
)
def test_a_failure_names_its_codelet(workers, mistake, kind, message):
    with machine(workers) as cpu, pytest.raises(kind, match=message):
        run(cpu, "nesting", "bushes", seed=7, depth=6, mistake=mistake)
