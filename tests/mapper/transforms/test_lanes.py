"""Lanes and copies."""

import pytest

from demac_mapper import transforms
from demac_runtime.errors import RequestError
from tests.mapper.transforms.rig import Batch, Case, check_refusal, loops


def widen(count, which=0):
    return lambda project: transforms.lanes(loops(project)[which], count)


def kernel(body, declarations=""):
    """`a` has n * n elements, and the others n."""
    return f"""{declarations}
void f(int n, const float *restrict a, const float *restrict x, float *restrict y, int *restrict k)
{{
    (void)n, (void)a, (void)x, (void)y, (void)k;
{body}
}}
void run(int n)
{{
    float *a = floats(n * n), *x = floats(n), *y = floats(n);
    f(n, a, x, y, ints(n));
}}
"""


PRODUCT = kernel("""
    for (int i = 0; i < n; i++) { /* rows */
        float sum = 0; // from nothing
        for (int j = 0; j < n; j++) /* columns */
            sum += a[i * n + j] * x[j];
        y[i] = sum;
    }""")


def twice(project):
    transforms.lanes(loops(project)[1], 2)
    transforms.lanes(loops(project)[0], 3)


CASES = {
    "inner_loop_is_shared": Case(
        PRODUCT,
        widen(2),
        (
            "/* rows */ float sum_0 = 0;",
            "// from nothing",
            "/* columns */ { sum_0 += a[i * n + j] * x[j]; sum_1 += a[(i + 1) * n + j] * x[j]; }",
            "for (int i = i_rest; i < n; i++) { /* rows */",
        ),
    ),
    "no_remainder_for_a_multiple": Case(
        """
        #define N 8
        void f(float *restrict y)
        {
            for (int i = 0; i < N; i++) y[i] *= i;
        }
        void run(int n) { (void)n; f(floats(N)); }
        """,
        widen(4),
        "for (int i = 0; i < N; i += 4) { y[i] *= i; y[i + 1] *= (i + 1); y[i + 2] *= (i + 2); "
        "y[i + 3] *= (i + 3); } }",
    ),
    "constant_remainder": Case(
        "void f(float *y) { for (unsigned char i = 1; i <= 10; i++) y[i] = sizeof i + i; }\n"
        "void run(int n) { (void)n; f(floats(11)); }",
        widen(4),
        ("i < 9; i += 4", "for (unsigned char i = 9; i <= 10; i++)"),
    ),
    "down_by_two": Case(kernel("for (int i = n - 1; i >= 0; i -= 2) y[i] = x[i] + i;"), widen(3), "i -= 6"),
    "unsigned_range": Case(
        kernel("for (unsigned long i = 2; i < (unsigned long)(n > 0 ? n : 0); i += 3) y[i] = x[i];"),
        widen(2),
        "i += 6",
    ),
    "empty_range_between_the_extremes": Case(
        kernel("int low = 2147483647, high = -low - 1;\nfor (int i = low; i < high; i++) y[i] = 0;"),
        widen(4),
        "i += 4",
    ),
    "literal_is_each_lanes_own": Case(
        kernel("""
    for (int i = 0; i < n; i++) {
        float *sum = (float[]){0};
        for (int j = 0; j < n; j++)
            *sum += a[i * n + j];
        y[i] = *sum;
    }"""),
        widen(2),
        "float *sum_1 = (float[]){0};",
    ),
    "old_c_with_variables_outside": Case(
        kernel("""
    int i, j;
    float w = 7;
    for (i = 0; i < n; i++) {
        w = 0;
        for (j = 0; j < n; j++)
            w += a[i * n + j];
        y[i] = w;
    }
    note(i), note(w);"""),
        widen(2),
        ("float w_0 = 0;", "for (j = 0; j < n; j++) { w_0 += a[i * n + j]; w += a[(i + 1) * n + j]; }"),
    ),
    "structs_arrays_calls_and_branches": Case(
        kernel(
            """
    for (int i = 0; i < n; i++) {
        const int last = n - 1;
        pair p = {0, 0};
        float best[2] = {0, 0};
        for (int j = 0; j <= last; j++) {
            if (i == j)
                continue;
            add(&p, SQUARE(x[j] - x[i]));
            if (x[j] > best[j & 1])
                best[j & 1] = x[j] + i;
        }
        y[i] = p.u + p.v + best[0] - best[1];
    }""",
            "#define SQUARE(v) ((v) * (v))\ntypedef struct { float u, v; } pair;\n"
            "static void add(pair *p, float v) { p->u += v, p->v -= p->u; }",
        ),
        widen(2),
        ("pair p_1 = {0, 0};", "j <= last;", "add(&p_1, SQUARE(x[j] - x[i + 1]));", "} while (0);"),
    ),
    "triangle_is_repeated": Case(
        kernel("for (int i = 0; i < n; i++)\n    for (int j = 0; j <= i; j++)\n        y[i] += x[j];"),
        widen(2),
        "j <= (i + 1)",
    ),
    "uniform_branch_is_shared": Case(
        kernel("""
    for (int i = 0; i < n; i++)
        if (n > 4)
            for (int j = 0; j < n; j++) y[i] += x[j];
        else
            y[i] = 1;"""),
        widen(2),
        "if (n > 4) for (int j = 0; j < n; j++) { y[i] += x[j]; y[i + 1] += x[j]; } else {",
    ),
    "inner_break_is_each_lanes_own": Case(
        kernel("""
    for (int i = 0; i < n; i++) {
        int j;
        for (j = 0; j < n; j++)
            if (a[i * n + j] > 1)
                break;
        k[i] = j;
    }"""),
        widen(2),
        "k[i + 1] = j_1;",
    ),
    "reductions": Case(
        kernel("""
    int count = 0, where = -1;
    float total = 0, least = 1e9f;
    for (int i = 0; i < n; i++) {
        float sum = 0;
        for (int j = 0; j < n; j++) {
            sum += a[i * n + j];
            count += k[j] > i;
        }
        total += sum;
        if (k[i] < least) {
            least = k[i];
            where = i;
        }
    }
    note(count), note(total), note(where);"""),
        widen(4),
        ("count += k[j] > (i + 3);", "total += sum_3;"),
    ),
    "row_of_float_sums_keeps_its_order": Case(
        kernel("for (int i = 0; i < n; i++)\n  for (int j = 0; j < n; j++)\n    y[j] += a[i * n + j];"),
        widen(2),
        "y[j] += a[i * n + j]; y[j] += a[(i + 1) * n + j];",
    ),
    "both_loops_of_a_nest": Case(
        """
        void f(int n, float c[restrict][16], const float *restrict x)
        {
            for (int i = 0; i < n; i++)
                for (int j = 0; j < n; j++) {
                    float s = 0;
                    for (int m = 0; m < n; m++)
                        s += x[m] * i - j;
                    c[i][j] = s;
                }
        }
        void run(int n) { float *c = floats(16 * n); f(n, (float (*)[16])c, floats(n)); }
        """,
        twice,
        "c[i + 2][j + 1] = s_1_2;",
    ),
    "names_that_are_taken": Case(
        kernel(
            "int t_1 = 3, i_rest = 2;\nfor (int i = 0; i < n; i++) { float t = x[i]; "
            "y[i] = t + t_1 + i_rest; }"
        ),
        widen(2),
        ("float t_1_2 =", "i_rest_2"),
    ),
    "after_a_case_label": Case(
        kernel("switch (n & 1) {\ncase 1:\n    for (int i = 0; i < n; i++) y[i] = 1;\n    break;\n}"),
        widen(2),
        "case 1: { const int i_rest",
    ),
    "copies": Case(
        PRODUCT,
        lambda project: transforms.ndrange(loops(project)[0], copies=3, lanes=2),
        ("i += 2) /* copies: 3 */ { /* rows */", "i++) { /* rows */"),
    ),
    "template_with_references": Case(
        """
        template <class T> struct Sum { T value = 0; void add(const T &v) { value += v; } };
        template <class T> void f(int n, const T *__restrict x, T *__restrict y)
        {
            for (int i = 0; i < n; i++) {
                Sum<T> sum;
                T &out = y[i];
                for (int j = 0; j < n; j++)
                    sum.add(x[j] * i);
                out = sum.value;
            }
        }
        void run(int n) { float *x = floats(n); f(n, x, floats(n)); int *k = ints(n); f(n, k, ints(n)); }
        """,
        widen(2),
        ("T &out_1 = y[i + 1];", "sum_1.add(x[j] * (i + 1));"),
        "cpp",
    ),
}

REFUSALS = {
    "recurrence": Case(kernel("for (int i = 1; i < n; i++) y[i] = y[i - 1] * 2;"), widen(2), "parallel"),
    "float_sum_in_a_shared_loop": Case(
        kernel(
            "float s = 0;\nfor (int i = 0; i < n; i++) for (int j = 0; j < n; "
            "j++) s += a[i * n + j];\nnote(s);"
        ),
        widen(2),
        "`s`",
    ),
    "overlap": Case(
        "void f(int n, float *x, float *y) { for (int i = 0; i < n; i++) y[i] = x[i]; }", widen(2), "overlap"
    ),
    "early_exit": Case(kernel("for (int i = 0; i < n; i++) if (x[i] > 0) break;"), widen(2), "break"),
    "counter_in_a_macro": Case(
        kernel("for (int i = 0; i < n; i++) y[i] = HERE;", "#define HERE x[i]"), widen(2), "hidden in a macro"
    ),
    "too_few": Case(kernel("for (int i = 0; i < 3; i++) y[i] = 0;"), widen(4), "too few"),
    "not_counted": Case(kernel("for (int i = 1; i < n; i *= 2) y[i] = 0;"), widen(2), "not a counted loop"),
    "while": Case(kernel("while (n--) y[n] = 0;"), widen(2), "expected a For"),
    "conditional_code": Case(
        kernel("for (int i = 0; i < n; i++) {\n#ifdef X\ny[i] = 0;\n#endif\n}"), widen(2), "#ifdef"
    ),
    "temporary_that_a_callee_uses": Case(
        kernel(
            "for (int i = 0; i < n; i++) { t = x[i]; y[i] = get(); }",
            "static float t;\nstatic float get(void) { return t; }",
        ),
        widen(2),
        "uses `t` directly",
    ),
    "copies_of_a_recurrence": Case(
        kernel("for (int i = 1; i < n; i++) y[i] += y[i - 1];"),
        lambda project: transforms.ndrange(loops(project)[0], copies=2),
        "parallel",
    ),
}


@pytest.fixture(scope="module")
def batch(tmp_path_factory):
    return Batch(CASES, tmp_path_factory.mktemp("lanes"))


@pytest.mark.parametrize("name", CASES)
def test_lanes_keep_the_results(batch, name):
    batch.check(name)


@pytest.mark.parametrize("name", REFUSALS)
def test_lanes_are_refused(name):
    check_refusal(REFUSALS[name])


def test_copies_are_read_back_and_replaced():
    project = Case(PRODUCT, None).project()
    outer, inner = loops(project)
    assert transforms.copies_of(outer) == 1
    for copies in (4, 2, 1):
        loop = transforms.ndrange(outer, copies=copies)
        assert (transforms.copies_of(loop), transforms.copies_of(inner)) == (copies, 1)
    assert project.text() == Case(PRODUCT, None).project().text()


@pytest.mark.parametrize("count", [0, -1, 2.0, True, "4", 1000])
def test_a_bad_count_is_an_error(count):
    with pytest.raises(RequestError, match="whole number"):
        widen(count)(Case(PRODUCT, None).project())
