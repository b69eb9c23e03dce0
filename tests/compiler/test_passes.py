"""Each pass, from CODIR text to CODIR text, and that a program cannot tell that they have run."""

import re
from pathlib import Path

import pytest

from demac_compiler import build
from demac_compiler.codir.text import from_text, to_text
from demac_compiler.passes import drop_dead, fuse_chains, move_to_locals, rewrite
from demac_runtime.errors import DeadlockError, FaultError
from demac_runtime.image import Architecture

pytestmark = pytest.mark.filterwarnings("ignore::demac.SourceWarning")

START, DONE = "a dep(0, 0)", "SIGNAL(done);"


def program(*codelets, frame=""):
    """A codelet is its name, its clauses after a space, and its code after a colon."""
    parts = (re.fullmatch(r"(\w+) (.*?): (.*)", codelet).groups() for codelet in codelets)
    blocks = "".join(
        f"#pragma codir cod id({name}) {clauses}\n{{ {code} }}\n" for name, clauses, code in parts
    )
    return f"""#include <codir.h>
static const int outer = 7;
#pragma codir tp out(r)
static void g(int *r, codir_slot done) {{ SYNC(1, r, done); }}
#pragma codir tp out(r)
void f(int n, int *r, codir_slot done) {{
{frame}
{blocks}}}
"""


def plain(text):
    """The procedure `f`, without locations or the numbers of values."""
    lines = text[text.index('codir.procedure "f"') :].splitlines()[5:-3]
    return [re.sub(r"%\d+( = )?| loc\(.*|codir\.", "", line).strip() for line in lines]


@pytest.fixture
def rewritten(write):
    """The text before and after passes. What comes out must pass the verifier, and compile."""

    def rewritten(source, *passes):
        before = build.emit(write(source), Architecture.host(), "codir")
        module = from_text(before, "x.mlir")
        changed = rewrite(module, build.backend_for(Architecture.host()).clang_flags(), passes)
        Path("after.mlir").write_text(after := to_text(module))
        build.emit(build.Sources((Path("after.mlir"),)), Architecture.host(), "c")
        assert changed == (after != before)
        return plain(before), plain(after)

    return rewritten


def names(lines, operation):
    return [line.split('"')[1] for line in lines if line.startswith(operation)]


def test_a_chain_becomes_one_codelet(rewritten):
    source = program(
        f"{START}: SYNC(n, r, b);", "b dep(1, 0): if (n) SIGNAL(c); else g(r, done);", f"c dep(1, 1): {DONE}"
    )

    assert rewritten(source, fuse_chains)[1] == [
        *('slot "a"', 'expr "0"', 'expr "0"', "codelet  dep(, ) {"),
        *('c "{"', 'c "{ *($1) = ($0);"(, )', 'firing "b"', 'c ";"', 'c "{ if ($0)"()'),
        *('c "{"', 'firing "c"', 'c ";"', 'c "{"', "signal", 'c "; }"', 'c "}"'),
        *('c "else"', "invoke @g() to", 'c "; }"', 'c "}"', 'c "}"', "}"),
    ]


LAST = f"b dep(1, 0): {DONE}"
JOIN = f"{START}: g(r, j);"


@pytest.mark.parametrize(
    ("codelets", "fused"),
    [
        ([f"{START}: if (n) {{ {DONE} return; }} *r = 1; SIGNAL(b);", LAST], "b"),
        ([f"{START}: if (n) {{ SIGNAL(b); return; }} {DONE}", LAST], "b"),
        ([f"{START}: int i = 1; *r = i; SIGNAL(b);", f"b dep(1, 0): int i = 2; *r += i; {DONE}"], "b"),
        ([JOIN, "j dep(1, 0): SIGNAL(b);", LAST], "b"),
        ([JOIN, "j dep(1, 1): SIGNAL(b);", f"b dep(1, 1): {DONE}"], "b"),
        ([JOIN, "j dep(1, 1): SIGNAL(b);", LAST], ""),
        ([f"{START}: SIGNAL(b); *r = 1;", LAST], ""),
        ([f"{START}: if (n) SIGNAL(b);", LAST], ""),
        ([f"{START}: if (n) return; SIGNAL(b);", LAST], ""),
        ([f"{START}: while (n) return; SIGNAL(b);", LAST], ""),
        ([f"{START}: switch (n) {{ case 1: return; }} SIGNAL(b);", LAST], ""),
        ([f"{START}: do SIGNAL(b); while (n);", LAST], ""),
        ([f"{START}: g(r, b);", LAST], ""),
        ([f"{START}: EXPECT(b, n); SIGNAL(b);", LAST], ""),
        ([f"{START}: SIGNAL(b);", f"b dep(n, 0): {DONE}"], ""),
        ([f"{START}: SIGNAL(b);", f"b dep(1, -1): {DONE}"], ""),
        (["a dep(0, n): SIGNAL(b);", LAST], ""),
        (["a each(i, n) dep(0, 0): SIGNAL(b);", LAST], ""),
        ([f"{START}: int outer = 1; *r = outer; SIGNAL(b);", "b dep(1, 0): SYNC(outer, r, done);"], ""),
        ([f"{START}: int n = 1; *r = n; SIGNAL(b);", "b dep(1, 0): SYNC(n, r, done);"], ""),
        (
            [
                f"{START}: typedef char codir_ref; SIGNAL(b);",
                "b dep(1, 0): SYNC(sizeof(codir_ref), r, done);",
            ],
            "",
        ),
    ],
)
def test_only_a_last_and_only_signal_is_fused(rewritten, codelets, fused):
    assert "".join(names(rewritten(program(*codelets), fuse_chains)[1], "firing")) == fused


def test_dead_codelets_lose_their_code_and_keep_a_slot_only_if_it_can_matter(rewritten):
    source = program(
        f"{START}: SIGNAL(short_of); {DONE}",
        "short_of dep(2, 0): *r = 1; SIGNAL(behind);",
        "behind dep(1, 0): *r = 2;",
        f"missed dep(1, 0): {DONE}",
    )
    after = rewritten(source, drop_dead)[1]

    assert names(after, "slot") == ["a", "short_of", "missed"]
    assert names(after, "c ") == ["{", ";", "; }", "{ }", "{ }"]


@pytest.mark.parametrize(
    ("frame", "first"),
    [
        ("", "SIGNAL(b); g(r, b);"),
        ("", "for (int i = 0; i < n; i++) SIGNAL(b);"),
        ("", "EXPECT(b, -2);"),
        ("", "codir_slot s = b; SIGNAL(s); SIGNAL(s);"),
        ("codir_slot s = b;", "SIGNAL(s); SIGNAL(s);"),
        ("", "again: SIGNAL(b); if (n--) goto again;"),
    ],
)
def test_a_codelet_that_may_fire_is_kept(rewritten, frame, first):
    before, after = rewritten(program(f"{START}: {first}", f"b dep(2, 0): {DONE}", frame=frame), drop_dead)
    assert after == before


def test_a_variable_becomes_a_local_of_its_one_codelet(rewritten):
    source = program(
        JOIN, "j dep(1, 0): t[1] += k; SYNC(t[1], r, done);", frame="int k = n + 1, t[2] = {k, 5}, idle;"
    )

    after = rewritten(source, move_to_locals)[1]

    assert names(after, "variable") == []
    assert after[-11:] == [
        *('c "{"', 'c "int k = $0 + 1;"()', 'expr "k"', 'c "int t[2] = {$0, 5};"()', 'expr "t"'),
        *('c "{ $0[1] += $1;"(, )', 'expr "$0[1]"()', "sync ,  to", 'c "; }"', 'c "}"', "}"),
    ]


@pytest.mark.parametrize(
    ("frame", "first", "second", "kept"),
    [
        ("int x, y;", "x = y = 1;", "*r = x;", "x"),
        ("struct { int v[2]; } x;", "", "x.v[n] = 1; *r = x.v[0];", ""),
        ("int x;", "g(&x, b);", "", "x"),
        ("int x[2];", "g(x, b);", "", "x"),
        ("int x[2];", "g(&x[1], b);", "", "x"),
        ("int x[2][2];", "g(x[1], b);", "", "x"),
        ("struct { int v[2]; } x;", "g(x.v, b);", "", "x"),
        ("int x[100];", "", "x[n] = 1;", "x"),
        ("volatile int x;", "", "x = 1;", "x"),
        ("int x = n;", "n++;", "*r = x;", "x"),
        ("int x = *r;", "", "*r = x;", "x"),
        ("int x = 6 / n;", "", "*r = x;", "x"),
        ("int x = 6 / 2;", "", "*r = x;", ""),
        ("int x = codir_cores();", "", "", "x"),
        ("int x = outer, outer = *r;", "", "*r = x + outer;", "xouter"),
        ("int x = 1, y = x;", "*r = y;", "*r = y + x;", "xy"),
    ],
)
def test_a_variable_stays_if_anything_could_tell(rewritten, frame, first, second, kept):
    source = program(f"{START}: {first} g(r, b);", f"b dep(n, 0): {second} {DONE}", frame=frame)
    assert "".join(names(rewritten(source, move_to_locals)[1], "variable")) == kept


@pytest.mark.parametrize("clauses", ["dep(0, n)", "each(i, n) dep(0, 0)", "dep(x, 0)"])
def test_a_variable_stays_if_it_outlasts_a_firing(rewritten, clauses):
    before, after = rewritten(
        program(f"a {clauses}: if (++x > 2) {DONE}", frame="int x = 0;"), move_to_locals
    )
    assert after == before


@pytest.mark.slow
def test_a_long_chain_is_fused_in_parts_and_every_firing_counts(write, run):
    links = [f"c{k} dep(1, 0): x = 3 * x + {k}; SIGNAL(c{k + 1});" for k in range(150)]
    source = write(
        program(f"{START}: SIGNAL(c0);", *links, "c150 dep(1, 0): SYNC(x, r, done);", frame="unsigned x = n;")
    )
    result, expected = run(source, "f", n=1), 1
    for k in range(150):
        expected = (3 * expected + k) % 2**32

    assert (result.outputs["r"] % 2**32, result.stats.codelets) == (expected, 152)
    assert len(names(plain(build.emit(source, Architecture.host(), "optimised")), "slot")) == 10


@pytest.mark.parametrize(("n", "blamed"), [(1, "a"), (2, "b"), (3, "c")])
def test_a_fault_names_the_fused_codelet(write, run, n, blamed):
    fails = "if (n == {}) *(volatile int *)0 = 1;".format
    source = program(
        f"{START}: {fails(1)} SIGNAL(b);",
        f"b dep(1, 0): {fails(2)} SIGNAL(c);",
        f"c dep(1, 0): {fails(3)} {DONE}",
    )
    with pytest.raises(FaultError, match=f"codelet `{blamed}`"):
        run(write(source), "f", n=n)


def test_a_deadlock_names_the_fused_codelets_and_the_dead(write, run):
    source = program(JOIN, "j dep(n, 0): SIGNAL(b);", "b dep(1, 0): *r = 0;", f"dead dep(3, 0): {DONE}")
    with pytest.raises(DeadlockError) as error:
        run(write(source), "f", n=2)

    waits = re.findall(r"main.c:(\d+):1: `(\w+)` in `f` still waits for (.*?) signal", str(error.value))
    assert waits == [("12", "b", "1 of 1"), ("14", "dead", "3 of 3"), ("10", "j", "1 more")]
