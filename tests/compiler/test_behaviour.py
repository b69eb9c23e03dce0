"""Generated code at run time: the faults that it detects, and corners of C inside codelets."""

import pytest

from demac_runtime.errors import DeadlockError, FaultError


def procedure(body, before=""):
    return f"""#include <codir.h>
{before}
#pragma codir tp out(r)
void f(int n, int *r, codir_slot done)
{{
{body}
}}
"""


def codelets(*parts, frame="", before=""):
    blocks = (f"#pragma codir cod {clauses}\n{{ {code} }}" for clauses, code in parts)
    return procedure("\n".join([frame, *blocks]), before)


START = "id(a) dep(0, 0)"
FAMILY = ("id(b) each(i, 2) dep(1, 0)", "")


@pytest.mark.parametrize(
    ("program", "n", "cause"),
    [
        (procedure("while (n--) SIGNAL(done);"), 2, "`done` was signalled or passed on twice"),
        (codelets((START, "SIGNAL(b[n]);"), FAMILY), 2, "slot index 2 is outside"),
        (codelets((START, "SIGNAL(b[n]);"), FAMILY), -1, "slot index -1 is outside"),
        (codelets(("id(b) each(i, n) dep(1, 0)", "")), -1, "out of range"),
        (codelets(("id(b) dep(n * 4ll, 0)", "")), 1 << 30, "out of range"),
        (codelets(("id(b) dep(1, n)", "")), -(1 << 28), "out of range"),
        (codelets((START, "SIGNAL(a);")), 0, "slot overrun in codelet `a`"),
        (
            codelets((START, "SIGNAL(b); SIGNAL(b);"), ("id(b) dep(1, n)", "")),
            0,
            "slot overrun in codelet `b`",
        ),
    ],
)
def test_a_fault_is_detected(write, run, program, n, cause):
    with pytest.raises(FaultError, match=cause):
        run(write(program), "f", n=n)


def test_a_failed_assert_quotes_the_source(write, run):
    program = codelets((START, "x++;\nassert(x > LEAST);"), frame="int x = n;", before="#include <assert.h>")
    with pytest.raises(FaultError) as caught:
        run(write("#define LEAST 5\n" + program), "f", n=1)
    assert "x > LEAST" in str(caught.value)
    assert "main.c:10" in str(caught.value)


def test_a_slot_that_was_never_named_is_still_in_a_deadlock(write, run):
    with pytest.raises(DeadlockError, match="`b` in `f` still waits for 2 of 2 signals"):
        run(write(codelets((START, "if (n) SIGNAL(b);"), ("id(b) dep(2, 0)", "SIGNAL(done);"))), "f", n=0)


CORNERS = {
    "NDEBUG": procedure("assert(n++ < 0); SYNC(n + 4, r, done);", "#define NDEBUG\n#include <assert.h>"),
    "feature macro": "#define _GNU_SOURCE\n"
    + procedure('SYNC(*strchrnul("\\7", 7), r, done);', "#include <string.h>"),
    "undefined system macro": codelets(
        (START, "SYNC(I + n, r, done);"), frame="int I = 4;", before="#include <complex.h>\n#undef I"
    ),
    "frame in a system macro": codelets(
        (START, "d = sqrt(d); SYNC(isnan(d) ? 0 : d, r, done);"),
        frame="double d = 49;",
        before="#include <tgmath.h>",
    ),
    "return in an expression": codelets(
        (START, "SYNC(({ if (!n) return; int v[n]; sizeof v / 4 + 4; }), r, done);"),
    ),
    "other pragmas": codelets(
        (
            START,
            "\n#pragma clang loop unroll(disable)\n"
            "for (int i = 0; i < 2; i++) p.v++; SYNC(p.v + sizeof p - n, r, done);",
        ),
        frame="#pragma STDC FP_CONTRACT ON\nstruct packed p = {0, n};",
        before="#pragma pack(1)\nstruct packed { char c; int v; };",
    ),
    "unusual names": codelets(
        (START, "a$0++; SIGNAL(é);"),
        ("id(é) dep(1, 0)", "SYNC(a$0 + größe, r, done);"),
        frame="int a$0 = n, größe = 3;",
    ),
    "unusual declarators": codelets(
        (START, "SYNC(row[1] + (*whole)[0] + paren + link.next->v + sizeof words / 3 + g(z), r, done);"),
        frame="""Row row = {0, 1}; int (*whole)[2] = &row, (paren) = 1, g(int), z = 0;
typedef struct list list; struct list { list *next; int v; } link = {&(list){0, n}};
const char words[][3] = {"a", "bc"};""",
        before="typedef int Row[]; int g(int v) { return v; }",
    ),
    "index shadows its size": codelets(
        ("id(c) each(n, n) dep(n > 0, 0)", "sum += n; if (n < 2) SIGNAL(c[n + 1]); else SYNC(sum, r, done);"),
        frame="int sum = 4;",
    ),
    "rows from malloc": codelets(
        (START, "m[1][n] = 7; SIGNAL(b);"),
        ("id(b) dep(1, 0)", "SYNC(((int *)m)[2 * n + 1], r, done); free(m);"),
        frame="int (*m)[n + 1] = malloc(2 * sizeof *m);",
        before="#include <stdlib.h>",
    ),
    "one macro": """#include <codir.h>
#define MAKE(f, T) _Pragma("codir tp out(r)") void f(T n, T *r, codir_slot done) <% T x = 4; \\
    _Pragma("codir cod id(a) dep(0, 0)") { SYNC(x + n, r, done); } %>
MAKE(f, int) MAKE(g, float)
int main(void) { return 1; }
""",
}


@pytest.mark.parametrize("name", CORNERS)
def test_a_corner_of_c_gives_the_right_value(write, run, name):
    assert run(write(CORNERS[name]), "f", n=3).outputs == {"r": 7}


def test_every_firing_is_counted(write, run):
    program = codelets(
        ("id(a) dep(0, 1)", "if (++x < n) SIGNAL(a); else SIGNAL(b[0]);"),
        ("id(b) each(i, 2) dep(1, 0)", "if (i) SYNC(x, r, done); else SIGNAL(b[1]);"),
        ("id(never) dep(1, 0)", ""),
        frame="int x = 0;",
    )
    result = run(write(program), "f", n=5)
    assert (result.outputs, result.stats.codelets) == ({"r": 5}, 7)
