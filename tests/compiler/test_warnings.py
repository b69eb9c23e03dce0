"""Warnings of slots that can never fire and of paths without `done`, from C and from its CODIR text."""

import subprocess
import sys
import warnings
from pathlib import Path

import pytest

import demac
from demac_compiler.build import Sources, emit
from demac_runtime.image import Architecture
from tests.patience import PATIENCE

ROOT = Path(__file__).parents[2]
PROGRAM = """#include <codir.h>
#include <stdlib.h>
#pragma codir tp
void f(int n, codir_slot done) {
#pragma codir cod id(a) dep(0, 0)
{ FIRST }
#pragma codir cod id(b) dep(2, 0)
{ SECOND }
}
"""
NEVER_DONE = "4: `f` never signals `done`"
BOTH, DONE = "f(n, b); SIGNAL(b);", "SIGNAL(done);"


def warnings_of(*paths):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        demac.load(*paths)
    lines = (str(each.message).splitlines()[0] for each in caught if each.category is demac.SourceWarning)
    return [f"{line.split(':')[1]}: {line.partition('warning: ')[2]}" for line in lines]


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (DONE, "", ["7: `b` can never fire: it waits for 2 signals, and nothing that can run sends one"]),
        (
            "if (n) SIGNAL(b); else f(n, b);",
            f"SIGNAL(b); {DONE}",
            ["7: `b` can never fire: it waits for 2 signals, and at most 1 can come", NEVER_DONE],
        ),
        (BOTH, "", [NEVER_DONE]),
        (BOTH, f"if (n) {DONE}", ["7: this code has a path on which `f` never signals `done`"]),
        (f"if (!n) return; {BOTH}", DONE, ["6: this `return` ends a path on which `f` never signals `done`"]),
        (f"if (n) {{ {BOTH} }}", DONE, ["5: this code has a path on which `f` never signals `done`"]),
        (BOTH, DONE, []),
        (f"if (n) {{ {BOTH} }} else {DONE}", DONE, []),
        ("for (int i = 0; i < n; i++) SIGNAL(b);", DONE, []),
        ("codir_slot kept = b; SIGNAL(kept); SIGNAL(kept);", DONE, []),
        ("EXPECT(b, -2);", DONE, []),
        (BOTH, f"if (n) {DONE} if (!n) {DONE}", []),
        (BOTH, f"if (n) {DONE} else abort();", []),
        (BOTH, f"switch (n) {{ case 0: {DONE} }}", []),
    ],
)
def test_only_what_is_sure_is_warned_of(tmp_path, first, second, expected):
    source, text = tmp_path / "f.c", tmp_path / "f.mlir"
    source.write_text(PROGRAM.replace("FIRST", first).replace("SECOND", second))
    with warnings.catch_warnings(action="ignore"):
        text.write_text(emit(Sources((source,)), Architecture.host(), "codir"))

    assert warnings_of(source) == warnings_of(text) == expected


def test_the_examples_have_none():
    assert [warning for path in (ROOT / "examples").glob("*.c") for warning in warnings_of(path)] == []


@pytest.mark.parametrize("command", [("compile",), ("run", "n=1")])
def test_the_command_shows_a_warning_once_and_goes_on(tmp_path, command):
    (tmp_path / "f.c").write_text(PROGRAM.replace("FIRST", DONE).replace("SECOND", ""))
    words = [sys.executable, "-m", "demac", command[0], "f.c", *command[1:]]
    for _ in ("compiled", "cached"):
        result = subprocess.run(words, capture_output=True, text=True, cwd=tmp_path, timeout=PATIENCE)
        shown = [line for line in result.stderr.splitlines() if "arning" in line]
        assert result.returncode == 0
        assert len(shown) == 1 and shown[0].startswith("f.c:7:1: warning: `b` can never fire")
