"""The checking mode finds each planted fault under any schedule, and replays a schedule exactly.

The program suite and the random programs also run under it, where it must find nothing.
"""

import re

import pytest

import demac
from tests.host.cpu_programs import source

RACE, OUTSIDE, COPIED = "data race", "outside a declared section", "differently if its sections were copied"
ARRAY = {"n": 4, "a": [1, 2, 3, 4]}
PLANTED = {
    "race": ({}, f"{RACE}.*`store` writes it.*`store` writes it"),
    "race_on_heap": ({}, f"{RACE}.*`store` writes it.*codelet `fork` of `race_on_heap` reads it"),
    "race_of_members": ({}, RACE),
    "write_after_signal": ({}, f"{RACE}.*`consume` .* reads it.*`produce` .* writes it"),
    "dead_signal": ({}, "signal to a dead frame"),
    "dead_variable": ({}, "access to a dead frame"),
    "done_twice": ({}, "`done` is signalled or passed on twice.*`second`.*`first`"),
    "freed": ({}, "memory that has been freed"),
    "past_the_end": (ARRAY, rf"{OUTSIDE}.*reads `a\[4\]`, which is outside `in\(a\[0:n\]\)`"),
    "writes_its_input": (ARRAY, rf"{OUTSIDE}.*writes `a\[3\]`, which `in\(a\[0:n\]\)` does not allow"),
    "between_rows": (ARRAY, rf"{OUTSIDE}.*writes `a\[1\]`"),
    "claims_too_much": (ARRAY, rf"{OUTSIDE}.*`touch` has `a\[3\]`"),
    "lost_update": (ARRAY, COPIED),
    "accumulates": (ARRAY, rf"{COPIED}.*reads `result\[0\]` before writing it"),
    "leaves_a_gap": (ARRAY, rf"{COPIED}.*without writing `to\[2\]`"),
    "overlaps": (ARRAY, rf"{COPIED}.*`from\[1\]`"),
    "late": ({}, f"{COPIED}.*after `done`"),
}


@pytest.fixture(scope="module")
def planted():
    return demac.load(source("planted"))


@pytest.mark.parametrize("seed", [0, 1, 2])
@pytest.mark.parametrize("entry", PLANTED)
def test_a_planted_fault_is_reported_with_its_lines(machines, planted, entry, seed):
    arguments, words = PLANTED[entry]
    with pytest.raises(demac.FaultError, match=f"(?s){words}.*check=on,seed={seed} replays") as failure:
        machines(f"cpu:check=on,seed={seed}").run(planted[entry], arguments)

    lines = enumerate(source("planted").read_text().splitlines(), 1)
    marked = {number for number, line in lines if entry in line.partition("// ")[2].split(", ")}
    assert {int(line) for line in re.findall(r"planted\.c:(\d+):", str(failure.value))} == marked


def test_sections_may_overlap_if_copies_would_give_the_same(machines, planted):
    assert machines("cpu:check=on").run(planted.in_place, ARRAY).outputs["a"].tolist() == [2, 3, 4, 5]


def test_a_seed_replays_its_schedule_and_others_differ(machines, planted):
    orders = [machines(f"cpu:check=on,seed={seed}").run(planted.shuffle).printed for seed in (1, 2, 3) * 3]
    assert orders == orders[:3] * 3
    assert len(set(orders)) == 3
    assert {"".join(sorted(order)) for order in orders} == {"0123456789"}


def test_a_seed_needs_the_checking_mode():
    with pytest.raises(demac.TargetError, match="add `check=on`"):
        demac.connect("cpu:seed=3")
