"""Local buffers, registers and packed words."""

import pytest

from demac_mapper import transforms
from tests.mapper.transforms.rig import Batch, Case, check_refusal, loops


def buffer(name, *arguments, which=0, **options):
    def transform(project):
        where = project.function("f") if which is None else loops(project)[which]
        assert transforms.local_buffer(where, name, *arguments, **options).name.endswith("_local")

    return transform


def keep(place, which=-1):
    return lambda project: transforms.remove_dependency(loops(project)[which], place)


def pack(name, factor, **options):
    def transform(project):
        assert transforms.pack(project.function("f"), name, factor, **options).name == "f_packed"

    return transform


def kernel(body, x="n", y="n", declarations=""):
    return f"""{declarations}
void f(int n, const float *restrict x, float *restrict y, const int *restrict k)
{{
    (void)n, (void)x, (void)y, (void)k;
{body}
}}
void run(int n)
{{
    float *x = floats({x}), *y = floats({y});
    f(n, x, y, ints(n));
}}
"""


def bytewise(body, size="n", element="unsigned char"):
    return f"""
int f(int n, const {element} *restrict in, {element} *restrict out)
{{
    int sum = 0;
    (void)in, (void)out;
{body}
    return sum;
}}
void run(int n)
{{
    void *in = bytes(({size}) * sizeof({element}));
    note(f(n, in, ({element} *)bytes(({size}) * sizeof({element}))));
}}
"""


FILTER = "for (int i = 0; i < n; i++)\n    for (int j = 0; j < 4; j++)\n        y[i] += x[j + 2] * i;"
GATHER = "for (int i = 0; i < n; i++) y[i] = x[k[i]];"

CASES = {
    "buffer_of_a_constant_section": Case(
        kernel(FILTER, x="n > 0 ? 6 : 0"),
        buffer("x"),
        ("float x_local[4];", "x_local[j + 2 - 2] * i; } void run"),
    ),
    "buffer_that_may_be_too_small": Case(
        kernel("for (int i = 1; i < n; i++)\n    y[i] += y[i - 1];"),
        buffer("y", 8),
        ("y_length <= 8) {", "y_local[i] += y_local[i - 1];", "} else { for (int i = 1;"),
    ),
    "buffer_that_is_only_written": Case(
        kernel("for (int i = 0; i < 4; i++) y[n * n + i] = i;", y="n * n + 4"),
        buffer("y"),
        "float y_local[4]; for (int i = 0;",
    ),
    "buffer_with_gaps_keeps_them": Case(
        kernel("for (int i = 0; i < 4; i++) y[2 * i] = n;", y="7"), buffer("y"), "float y_local[7];"
    ),
    "buffer_of_a_function": Case(
        """
        static float first(const float *row) { return row[0]; }
        float f(float m[restrict][3], int n)
        {
            for (int i = 0; i < 2; i++)
                m[i][1] += first(m[i]) * n;
            return m[1][1];
        }
        void run(int n) { note(f((float (*)[3])floats(6), n)); }
        """,
        buffer("m", which=None),
        ("float m_local[2][3];", "first(m_local[i])", "return m_local[1][1];"),
    ),
    "guarded_buffer_of_a_function": Case(
        kernel("for (int i = 0; i < n; i++) y[i] = x[n - 1 - i];"),
        buffer("x", 5, which=None),
        "x_length <= 5",
    ),
    "buffer_of_a_declared_table": Case(
        kernel(
            "for (int i = 0; i < n; i++) table[k[i]].count++;\nshow(table, sizeof table);",
            declarations="static struct bin { int count; } table[8];",
        ),
        buffer("table"),
        "struct bin table_local[8];",
    ),
    "buffer_on_the_callers_word": Case(kernel(GATHER, x="8"), buffer("x", 8, whole=True), "x_local[k[i]]"),
    "buffer_of_a_vector": Case(
        """
        #include <vector>
        struct Filter {
            std::vector<float> taps;
            float f(const float *x) const
            {
                float sum = 0;
                for (unsigned long i = 0; i < taps.size(); i++)
                    sum += taps[i] * x[i];
                return sum;
            }
        };
        void run(int n) { n *= n > 0; float *p = floats(n); note(Filter{{p, p + n}}.f(floats(n))); }
        """,
        buffer("taps", 8),
        "sum += taps_local[i] * x[i];",
        "cpp",
    ),
    "register_for_a_sum": Case(
        kernel(
            "for (int i = 0; i < 3; i++)\n    for (int j = 0; j < n; j++)\n        y[i] += x[j];",
            y="n > 0 ? 3 : 0",
        ),
        keep("y[i]"),
        ("float y_kept = y_used ? y[i] : 0;", "y_kept += x[j];", "if (y_used) y[i] = y_kept;"),
    ),
    "register_through_two_loops": Case(
        kernel(
            "for (int i = 0; i < 3; i++)\n  for (int j = 2; j < n; j++) { *y += x[j]; if (*y > 9) break; }",
            y="n > 2",
        ),
        keep("*y", 0),
        "y_used = 2 < n;",
    ),
    "register_for_a_global_under_a_condition": Case(
        kernel(
            "best = 0;\nwhile (n-- > 0) if (k[n]) best += k[n];\nnote(best);",
            declarations="static long best;",
        ),
        keep("best"),
        "long best_kept = best;",
    ),
    "register_for_a_struct": Case(
        """
        typedef struct { float x, y; } point;
        void f(int n, point *restrict p, const float *restrict v)
        {
            for (int i = 0; i < n; i++)
                p[1].x += v[i], p[1].y -= p[1].x;
        }
        void run(int n) { point *p = (point *)floats(n > 0 ? 4 : 0); f(n, p, floats(n)); }
        """,
        keep("p[1].x"),
        "x_kept += v[i], p[1].y -= x_kept;",
    ),
    "bytes_in_words": Case(
        bytewise("for (int i = 0; i < n; i++) sum += in[i] * i;"),
        pack("in", 4),
        (
            "typedef unsigned f_in_word;",
            "#pragma unroll 4",
            "f_packed(int n, const f_in_word *__restrict in,",
        ),
    ),
    "signed_shorts_backwards": Case(
        bytewise("for (int i = 0; i < n; i++) sum += in[n - 1 - i];", element="short"),
        pack("in", 2),
        "f_in_at(in, n - 1 - i)",
    ),
    "written_bytes": Case(
        bytewise("for (int i = 1; i < n; i += 2) out[i] += in[i]  + out[i - 1]++;"),
        pack("out", 4),
        "(*f_out_at(out, i)) += in[i]",
    ),
    "before_the_pointer": Case(
        "float f(int n, const float *x) { float s = 0; for (int i = -5; i < n - 5; i++) s += x[i]; "
        "return s; }\n"
        "void run(int n) { note(f(n, floats(n < 5 ? 5 : n) + 5)); }",
        pack("x", 8),
        "(*f_x_at(x, i))",
    ),
    "packed_on_the_callers_word": Case(
        bytewise("for (int i = 0; i < n; i++) sum += in[in[i] % n];"),
        pack("in", 8, length="n"),
        "f_in_at(in, f_in_at(in, i) % n)",
    ),
}

ALIASED = "void f(int n, float *x, float *y) { for (int i = 0; i < 4; i++) y[n] += x[i]; }"
SOMETIMES = kernel("for (int i = 0; i < 8; i++) if (k[i]) y[0] += x[i];")

REFUSALS = {
    "buffer_that_may_be_overlapped": Case(ALIASED, buffer("x"), "overlap"),
    "buffer_of_unknown_elements": Case(kernel(GATHER), buffer("x", 8), "not known"),
    "buffer_of_what_may_not_exist": Case(SOMETIMES, buffer("x"), "not known"),
    "buffer_without_a_length": Case(
        kernel("for (int i = 0; i < n; i++) y[i] = 0;"), buffer("y"), "give a `length`"
    ),
    "buffer_too_small": Case(kernel("for (int i = 0; i < 9; i++) y[i] = 0;"), buffer("y", 8), "do not fit"),
    "buffer_of_no_array": Case(kernel(FILTER), buffer("z"), "no array `z`"),
    "buffer_and_return": Case(
        kernel("for (int i = 0; i < 4; i++) { t[i] = 1; if (k[i]) return; }", declarations="int t[4];"),
        buffer("t"),
        "skip the copy",
    ),
    "buffer_that_a_callee_bypasses": Case(
        kernel(
            "for (int i = 0; i < 4; i++) t[i] = get(i);",
            declarations="int t[4];\nint get(int i) { return t[3 - i]; }",
        ),
        buffer("t"),
        "directly",
    ),
    "buffer_whose_address_is_kept": Case(
        "float *f(float *y) { float *p = 0; for (int i = 0; i < 4; i++) { y[i] = 0; p = &y[i]; } return p; }",
        buffer("y"),
        "keeps or compares",
    ),
    "buffer_whose_address_is_compared": Case(
        "int f(int *y, int *p) { int s = 0; for (int i = 0; i < 4; i++) s += y[i] * (&y[i] == p); "
        "return s; }",
        buffer("y"),
        "keeps or compares",
    ),
    "register_that_may_be_overlapped": Case(ALIASED, keep("y[n]"), "overlap"),
    "register_for_a_moving_place": Case(kernel(FILTER), keep("y[i]", 0), "another place"),
    "register_met_by_another_access": Case(
        kernel("for (int i = 0; i < n; i++) y[2] += y[i];"), keep("y[2]"), "`y[i]`"
    ),
    "register_for_what_may_not_exist": Case(SOMETIMES, keep("y[0]"), "may not touch"),
    "register_and_return": Case(
        kernel("for (int i = 0; i < n; i++) { y[0]++; if (k[i]) return; }"), keep("y[0]"), "skip the store"
    ),
    "register_for_nothing": Case(kernel(FILTER), keep("y[j]"), "does not use"),
    "packing_a_pointer_that_moves": Case(
        bytewise("while (n--) sum += *in++;"), pack("in", 4), "other than for one"
    ),
    "packing_unknown_elements": Case(bytewise("sum = in[out[n]];"), pack("in", 4), "give a `length`"),
    "packing_a_number": Case(bytewise(""), pack("n", 4), "does not point to numbers"),
    "packing_what_may_be_overlapped": Case(ALIASED, pack("x", 2), "overlap"),
}


@pytest.fixture(scope="module")
def batch(tmp_path_factory):
    return Batch(CASES, tmp_path_factory.mktemp("memory"))


@pytest.mark.parametrize("name", CASES)
def test_results_and_bounds_are_kept(batch, name):
    batch.check(name)


@pytest.mark.parametrize("name", REFUSALS)
def test_it_is_refused(name):
    check_refusal(REFUSALS[name])
