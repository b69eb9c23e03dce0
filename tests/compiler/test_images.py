"""What an image says about its procedures: layouts, types, bounds, counts, and what can move."""

from pathlib import Path

import pytest

from demac_compiler import build
from demac_runtime.bounds import evaluate
from demac_runtime.image import Architecture
from demac_runtime.types import Array, Opaque, Scalar, is_local

EXAMPLES = Path(__file__).parents[2] / "examples"
HEAD = "#include <codir.h>\n#include <stdio.h>\n#include <stdlib.h>\n"


def leaf(parameters="", clauses="", body="", before=""):
    function = f"void f({parameters}{', ' * bool(parameters)}codir_slot done) {{ {body} SIGNAL(done); }}"
    return f"{HEAD}{before}\n#pragma codir tp {clauses}\n{function}\n"


def described(sources, name="f"):
    return next(procedure for procedure in build.procedures(sources) if procedure.name == name)


@pytest.mark.parametrize(
    ("example", "counts"),
    [
        ("stuck", {"start": None, "adder": 3}),
        ("fib", {"check": None, "adder": 2}),
        ("heat", {"step": 8}),
        ("fanout", {"spread": None, "total": None}),
        ("queens", {"branch": None, "gather": None}),
    ],
)
def test_a_count_is_given_only_if_nothing_can_change_it(example, counts):
    procedures = build.procedures(build.Sources((EXAMPLES / f"{example}.c",)))
    assert {codelet.name: codelet.count for p in procedures for codelet in p.codelets} == counts


def test_the_first_codelet_of_fib_has_neither_task_nor_counter():
    fib = build.build(build.Sources((EXAMPLES / "fib.c",)), Architecture.RV32IM_ZFINX).procedure("fib")
    assert [(c.name, c.task, c.offset) for c in fib.codelets] == [("check", None, None), ("adder", 1, 16)]
    assert [p.offset for p in fib.parameters] == [36, 40]
    assert (fib.inlined, fib.done_offset, fib.arguments_end, fib.frame_size) == ("check", 32, 44, 64)
    assert (fib.movable, fib.invokes) == (True, ("fib",))


def test_a_large_variable_leaves_the_frame_small():
    sources = build.Sources((EXAMPLES.parent / "tests" / "programs" / "large_frames.c",))
    assert described(sources, "large").frame_size <= 512


def test_types_are_laid_out_as_c_has_them(write):
    before = """typedef struct { char tag; struct { double x; }; short v[2][3]; } Item;
typedef union { int i; float f; } Either;
enum sign { MINUS = -1 };"""
    parameters = (
        "Item item, Either e, enum sign s, _Bool b, const float m[][4], void *raw, codir_ref ref, int g(int)"
    )
    item, either, sign, flag, rows, raw, ref, function = described(
        write(leaf(parameters, before=before))
    ).parameters
    assert [(field.name, field.offset) for field in item.type.fields] == [("tag", 0), ("x", 8), ("v", 16)]
    assert (item.type.size, item.type.dtype["v"].shape) == (32, (2, 3))
    assert either.type == Opaque("Either", 4)
    assert (sign.type.code, flag.type.code, raw.type.code) == ("i4", "b1", "u1")
    assert (rows.type, rows.pointer, rows.const) == (Array(Scalar("float", "f4"), 4), True, True)
    assert is_local(ref.type) and is_local(function.type) and not function.pointer


BOUNDS = {
    "(n + 3) / 4 * K": 6,
    "-n / 2 + 9": 6,
    "(u - 8) / 2 > 1000": 1,
    "(char)(n * 40)": 24,
    "n > 5 ? sizeof(Pair) : 1": 8,
    "(int)(n * 0.5)": 3,
    "1 << n % 4 | !n": 8,
    "pair.a + pair.v[n - 7]": 5,
    "*p + p[1] + *(p + 2)": 33,
    "half(half(n + 1))": 2,
    "abs(2 - n) + LIMIT": 14,
}


def test_bounds_mean_what_they_mean_in_c(write):
    before = """enum { K = 3 }; static const int LIMIT = 9; typedef struct { int a, v[1]; } Pair;
static int half(int n) { return n / 2; }
static int slow(int n) { int s = 0; while (n--) s += n; return s; }"""
    clauses = " ".join(f"in(p[0:{bound}])" for bound in [*BOUNDS, "slow(n)"])
    *_, p = described(write(leaf("int n, unsigned u, Pair pair, int *p", clauses, before=before))).parameters
    values = {"n": 7, "u": 7, "pair": {"a": 2, "v": [3]}}
    lengths = [evaluate(section.length, values.get, lambda _, k: 10 + k) for section in p.sections[:-1]]
    assert dict(zip(BOUNDS, lengths, strict=True)) == BOUNDS
    assert (p.sections[-1].length.op, p.sections[-1].length.value) == ("unknown", "slow(n)")


@pytest.mark.parametrize(
    ("program", "movable", "uses_globals"),
    [
        (
            leaf("int *p", "out(p)", 'fprintf(stdout, "%d", T[1]);', "static const int T[] = {1, 2};"),
            True,
            False,
        ),
        (leaf("", "", "(void)sizeof g;", "int g;"), True, False),
        (leaf("int *p"), False, False),
        (leaf("char **p", "in(p)"), False, False),
        (leaf("S s", before="typedef struct { int *p[2]; } S;"), False, False),
        (leaf("codir_slot other"), False, False),
        (leaf("codir_ref *refs", "in(refs[0:2])"), False, False),
        (leaf("", "", "g++;", "int g;"), False, True),
        (leaf("", "", "h();", "void h(void) { static int calls; calls++; }"), False, True),
        (leaf("", "", "rand();"), False, True),
        (leaf("", "", "*P = 1;", "int g; int *const P = &g;"), False, True),
        (leaf("", "", "T[0]();", "int g; void h(void) { g++; } void (*const T[])(void) = {h};"), False, True),
        (leaf("void (*p)(void)", "", "p();", "int g; void h(void) { g++; } void *q = h;"), False, True),
        (leaf("", "", "library();", "void library(void);"), False, True),
    ],
    ids=lambda value: value.splitlines()[-1] if isinstance(value, str) else "",
)
def test_only_a_self_contained_procedure_is_movable(write, program, movable, uses_globals):
    procedure = described(write(program))
    assert (procedure.movable, procedure.uses_globals) == (movable, uses_globals)


def test_globals_are_followed_through_invokes_and_files(write):
    main = f"""{HEAD}void g(codir_slot done);
static void touch(void) {{ }}
#pragma codir tp
void f(codir_slot done) {{ g(done); }}
#pragma codir tp id(pure)
void h(codir_slot done) {{ touch(); SIGNAL(done); }}
"""
    other = f"""{HEAD}static int count;
static void touch(void) {{ count++; }}
#pragma codir tp
void g(codir_slot done) {{ touch(); SIGNAL(done); }}
"""
    procedures = build.procedures(write(main, other_c=other))
    assert {p.name: p.uses_globals for p in procedures} == {"f": True, "pure": False, "g": True}
    assert procedures[0].invokes == ("g",)


@pytest.mark.parametrize(
    ("body", "stealable"),
    [
        ("atomic_fetch_add((atomic_int *)c, 1);", False),
        ("atomic_int *same = (atomic_int *)c; ++*same;", False),
        ("__atomic_fetch_add(c, 1, __ATOMIC_SEQ_CST);", False),
        ("__sync_fetch_and_add(&c[0], 1);", False),
        ("add(c);", False),
        ("int own = 0; __atomic_fetch_add(&own, 1, __ATOMIC_SEQ_CST); *c += own;", True),
        ("*c = c[0] ?: 2;", True),
    ],
)
def test_atomics_on_a_plain_section_keep_it_from_thieves(write, body, stealable):
    before = "#include <stdatomic.h>\nvoid add(int *p) { __atomic_fetch_add(p, 1, __ATOMIC_RELAXED); }"
    assert described(write(leaf("int *c", "inout(c)", body, before))).stealable is stealable
