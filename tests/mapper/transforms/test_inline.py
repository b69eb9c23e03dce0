"""Inlining."""

import pytest

from demac_mapper import transforms
from demac_mapper.errors import RefusedError
from demac_mapper.meta.project import Project
from tests.mapper.transforms.rig import Batch, Case, calls, check_refusal


def everywhere(*names):
    def transform(project):
        for name in names:
            transforms.inline(project.function(name))
            assert not calls(project, name)

    return transform


COUNTER = "static int ticks;\nstatic int g(int v) { ticks += v; note(v); return (ticks & 255) % 3; }\n"


def counting(body):
    return f"{COUNTER}void run(int n)\n{{\n    ticks = 0;\n    {body}\n    note(ticks);\n}}"


CASES = {
    "expression": Case(
        "static float g(float v, int k) { return v * k + 1; }\n"
        "void run(int n) { float v = n; while (g(v, 2) < 40) v += 2 * g(v * v, n + 4); note(v); }",
        everywhere("g"),
        ("static inline float g", "while ((v * 2 + 1) < 40)", "2 * ((v * v) * (n + 4) + 1)"),
    ),
    "conversions": Case(
        "static unsigned char g(short v) { return v * 100; }\n"
        "void run(int n) { note(g(n * 1000.5 + 7) + 1); }",
        everywhere("g"),
        "short v = n * 1000.5 + 7;",
    ),
    "argument_with_an_effect_runs_once": Case(
        "static int g(int v, int unused) { (void)unused; return v * v; }\n"
        "void run(int n) { int m = 1; note(g(n++, m--)); note(n + m); }",
        everywhere("g"),
        "int v = n++;",
    ),
    "early_returns": Case(
        """
        static int g(const int *k, int n, int wanted)
        {
            if (n <= 0) return -2; /* nothing to search */
            for (int i = 0; i < n; i++)
                for (int j = 0; j < i; j++)
                    switch (k[i] + k[j] - wanted) {
                    case 0:
                        return i * n + j;
                    case 1:
                        continue;
                    }
            return -1;
        }
        void run(int n)
        {
            const int *k = ints(n);
            for (int i = 0; i < 12; i++)
                note(g(k, n, i));
        }
        """,
        everywhere("g"),
        ("/* nothing to search */", "if (returned) break;", "k[i_2] + k[j] - i)"),
    ),
    "void_as_a_branch": Case(
        "static void g(int *p, int v) { if (v & 1) return; v++; *p += v; }\n"
        "void run(int n) { int s = 0; if (n > 2) g(&s, n); else if (n) g(&s, 4); else s = 1; note(s); }",
        everywhere("g"),
        "int *p = &s;",
    ),
    "short_circuits": Case(
        counting("note(n > 3 && g(n)); note(n > 4 || (n > 1 && g(2) > 0)); note((ticks++, g(1)));"),
        everywhere("g"),
        ("if (holds) {", "if (!holds_3) {"),
    ),
    "choice": Case(counting("note(n > 3 ? g(n) + 0.5 : n ? g(1) : 7);"), everywhere("g"), "double chosen;"),
    "conditions_of_loops": Case(
        counting("""int i = 0;
    while (g(n + i) && i < 9) { if (++i & 1) continue; note(i); }
    for (int j = g(1); g(j) + j < 9; j += g(2) + 1) note(j);
    do i--; while (g(1) && i > -4);
    if (n < 2) note(0); else if (g(n)) note(1);"""),
        everywhere("g"),
        "while (1) {",
    ),
    "nested_and_declared": Case(
        counting("int a = ticks + 1, *p = &a, b = g(g(a)), c = b + 1;\n    note(*p + b + c + n);"),
        everywhere("g"),
        "*p = &a; int g_result;",
    ),
    "names_do_not_capture": Case(
        """
        #define SCALED(v) ((v) * scale)
        static int scale = 3;
        static int g(int a, int b) { int t = a; a = b; b = t; return SCALED(a - 2 * b); }
        void run(int n)
        {
            int a = n, b = 2, t = 5, scale = 100;
            note(g(b + t, a) + scale);
        }
        """,
        everywhere("g"),
        ("scale_2 = 100", "int a_2 = b + t;"),
    ),
    "argument_that_the_callee_changes": Case(
        "static int level;\nstatic int g(int v) { level++; return v + level; }\n"
        "void run(int n) { level = n; int r = g(level); note(r); }",
        everywhere("g"),
        "int v = level;",
    ),
    "rows_and_structs": Case(
        """
        typedef struct { float x, y; } point;
        static point g(int w, float m[][w], point p) { p.x += m[1][0] + sizeof m[0]; return p; }
        void run(int n)
        {
            int w = n > 0 ? n : 1;
            point p = {1, 2};
            note(g(w + 0, (float (*)[w])floats(2 * w), p).x + p.x);
        }
        """,
        everywhere("g"),
        "float (*m)[w_2] =",
    ),
    "one_call_only": Case(
        counting("g(n);\n    g(2);"),
        lambda project: transforms.inline(calls(project, "g")[1]),
        "g(n); ticks += 2;",
    ),
    "members_and_references": Case(
        """
        struct Box {
            int low, high;
            int width() const { return high - low; }
            int &end(bool is_high) { if (is_high) return high; return this->low; }
            void grow(const int &by, int &total) { high += by; total += width(); }
            Box operator+(const Box &other) const { return {low + other.low, high + other.high}; }
            void twice() { grow(1, low); }
        };
        void run(int n)
        {
            Box box = {1, n}, *p = &box;
            int total = 0;
            p->grow(n + 1, total);
            box.end(n > 3) = 9;
            box.twice();
            Box sum = box + box;
            note(sum.width() + total);
        }
        """,
        everywhere("grow", "end", "operator+", "width"),
        ("auto &&self = *p;", "(*end_result) = 9;", "operator_result = {self_"),
        "cpp",
    ),
    "templates": Case(
        """
        template <int D> struct Point {
            float at[D];
            float norm() const { float s = 0; for (int d = 0; d < D; d++) s += at[d]; return s; }
        };
        template <class T> T g(T v) { T half = v / 2; return half; }
        void run(int n)
        {
            Point<2> p = {{1.5f, (float)n}};
            note(g(n) + g(p.norm()));
        }
        """,
        everywhere("g", "norm"),
        ("using T = int;", "using T = float;", "constexpr auto D = (int)2;"),
        "cpp",
    ),
    "braces_keep_their_order": Case(
        "static int g(int &state) { return state = state * 5 + 1; }\n"
        "void run(int n) { int v[] = {g(n), g(n), g(n)}; show(v, sizeof v); }",
        everywhere("g"),
        "{g_result, g_result_2, g_result_3}",
        "cpp",
    ),
}


def first_call(project):
    transforms.inline(calls(project, "g")[-1])


REFUSALS = {
    "recursion": Case(
        "int g(int n) { return n ? g(n - 1) : 0; }\nint f(void) { return g(3); }", first_call, "recursive"
    ),
    "static": Case(
        "int g(void) { static int n; return n++; }\nint f(void) { return g(); }", first_call, "static"
    ),
    "no_body": Case("int g(int);\nint f(void) { return g(1); }", first_call, "no body"),
    "variadic": Case(
        "int g(int n, ...) { return n; }\nint f(void) { return g(1); }", first_call, "any number"
    ),
    "open_order": Case(counting("note(ticks + g(n));"), first_call, "order"),
    "open_order_of_arguments": Case(
        "int g(int a, int b) { return a - b; }\nint h(void);\nint f(void) { return g(h(), h()); }",
        first_call,
        "order",
    ),
    "continue_before_a_step": Case(
        counting("for (int i = 0; i < n; i += g(1) + 1) { if (i) continue; }"), first_call, "continue"
    ),
    "in_a_macro": Case(
        COUNTER + "#define TICK (g(1) + 1)\nint f(void) { return TICK; }", first_call, "hidden in a macro"
    ),
    "repeated_by_a_macro": Case(
        COUNTER + "#define TWICE(v) (v) + (v)\nint f(void) { return TWICE(g(1)); }", first_call, "repeats"
    ),
    "macro_redefined": Case(
        "#define K 1\nint g(void) { return K; }\n#undef K\n#define K 2\nint f(void) { return g(); }",
        first_call,
        "`K`",
    ),
    "unevaluated": Case(counting("note(sizeof g(n));"), first_call, "not run"),
    "all_or_none": Case(counting("g(n);\n    note(ticks + g(n));"), everywhere("g"), "order"),
    "virtual": Case(
        "struct S { virtual int g() { return 1; } };\nint f(S &s) { return s.g(); }",
        first_call,
        "when it runs",
        "cpp",
    ),
    "private_member": Case(
        "class S { int v = 1; public: int g() { return v; } };\nint f(S &s) { return s.g(); }",
        first_call,
        "private",
        "cpp",
    ),
    "other_namespace": Case(
        "int v = 1;\nnamespace in { int v = 2; int g() { return v; } }\nint f() { return in::g() + v; }",
        first_call,
        "`v` may mean something else",
        "cpp",
    ),
}


@pytest.fixture(scope="module")
def batch(tmp_path_factory):
    return Batch(CASES, tmp_path_factory.mktemp("inline"))


@pytest.mark.parametrize("name", CASES)
def test_inlining_keeps_the_results(batch, name):
    batch.check(name)


@pytest.mark.parametrize("name", REFUSALS)
def test_inlining_is_refused(name):
    check_refusal(REFUSALS[name])


def test_a_function_of_another_file_is_inlined_unless_it_uses_that_files_own():
    project = Project(
        texts={
            "a.c": "static int k = 1;\nint g(int), h(int);\nint f(int n) { return g(n) + h(n) + k; }",
            "b.c": "static int k = 2;\nint g(int v) { return v * 2; }\nint h(int v) { return v * k; }",
        }
    )
    transforms.inline(project.function("g"))
    assert "return (n * 2) + h(n) + k;" in project.text()
    with pytest.raises(RefusedError, match="`k` may mean something else"):
        transforms.inline(project.function("h"))
