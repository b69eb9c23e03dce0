"""Braces, normal forms, pragmas, and other orders for a nest."""

import pytest

from demac_mapper import transforms
from demac_runtime.errors import RequestError
from tests.mapper.transforms.rig import Batch, Case, check_refusal, loops

FLAGS = ("-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-fopenmp")


def on(name, *arguments, which=0, **options):
    return lambda project: getattr(transforms, name)(loops(project)[which], *arguments, **options)


def swap(outer=0, inner=1):
    return lambda project: transforms.interchange(loops(project)[outer], loops(project)[inner])


def tiled(*sizes):
    def transform(project):
        assert transforms.tile(loops(project)[: len(sizes)], sizes) is loops(project)[0]

    return transform


def kernel(body, declarations=""):
    """`m` has 16 rows, and the others n elements."""
    return f"""{declarations}
void f(int n, float m[restrict][16], const float *restrict x, const int *restrict k)
{{
    (void)n, (void)m, (void)x, (void)k;
{body}
}}
void run(int n)
{{
    float *m = floats(256), *x = floats(n);
    f(n, (float (*)[16])m, x, ints(n));
}}
"""


def in_turn(*steps):
    return lambda project: [step(project) for step in steps]


NEST = """
    for (int i = 1; i < n; i++) { /* rows */
        #pragma unroll 2
        for (int j = 1; j <= n; j++) { // columns
            m[i][j] += %s;
        }
    }"""

CASES = {
    "braces_everywhere": Case(
        kernel(
            """
    for (int i = 0; i < n; i++) // each
        if (k[i] > 5)
            BUMP(m[0][i]);
        else if (k[i] > 2) m[1][i] = 0;
        else
            do n--; while (0);
    while (n-- > 0)
        ;""",
            "#define BUMP(v) do { (v)++; } while (0)",
        ),
        transforms.scopify,
        (
            "{ // each if (k[i] > 5) { BUMP(m[0][i]); }",
            "else if (k[i] > 2) { m[1][i] = 0; } else { do { n--; }",
        ),
    ),
    "braces_in_one_loop": Case(
        kernel("for (int i = 0; i < n; i++) m[0][i] = 0;\nfor (int i = 0; i < n; i++) m[1][i] = 1;"),
        on("scopify", which=1),
        "m[0][i] = 0; for (int i = 0; i < n; i++) { m[1][i] = 1; }",
    ),
    "normal_form_downwards": Case(
        kernel(
            "for (int i = n - 1; i >= 2; i -= 3) {\n    if (k[i] > 5) continue;\n    note(AT);\n}",
            "#define AT x[i]",
        ),
        on("normalise"),
        ("for (int i_step = 0; i_step < ", "i_step++) { const int i = "),
    ),
    "normal_form_of_constants": Case(
        kernel("for (short i = 3; 12 > i; i = i + 2) note(i * n);"),
        on("normalise"),
        "i_step < 5; i_step++) { const short i = 3 + i_step * 2;",
    ),
    "normal_form_of_a_narrow_counter": Case(
        kernel("unsigned char i;\nfor (i = 1; i < n; i++) note(i);\nnote(i);"), on("normalise"), "i_step++"
    ),
    "normal_form_of_unsigned": Case(
        kernel("for (unsigned long i = 3; i <= (unsigned)(n + 3); i += 2) note(i);"),
        on("normalise"),
        "i_step++",
    ),
    "normal_form_leaves_the_counter": Case(
        kernel(
            "int i, from = 0;\nfor (i = from++ + 1; i < n; i++)\n    if (k[i] > 5) break;\n"
            "note(i + 100 * from);"
        ),
        on("normalise"),
        ("const int i_first = from++ + 1;", "} i = i_first + i_step;"),
    ),
    "unrolling_replaces_its_pragma": Case(
        kernel(
            "#pragma GCC unroll 2\n    // why\n"
            "    for (int i = 0; i < n; i++) for (int j = 0; j < 2; j++) note(i);"
        ),
        in_turn(on("unroll", 8), on("unroll", 4), on("unroll", which=1)),
        "(void)k; // why #pragma unroll 4 for (int i = 0; i < n; i++) #pragma unroll for (int j",
    ),
    "interchange_moves_pragmas_and_labels": Case(
        kernel(NEST % "m[i - 1][j] + m[i][j - 1]"),
        swap(),
        "#pragma unroll 2 for (int j = 1; j <= n; j++) { // columns for (int i = 1; i < n; i++) { /* rows */",
    ),
    "interchange_across_a_third": Case(
        kernel(
            "int i, j, c;\nfor (i = 0; i < n; i++) for (j = n; j > 0; j--) for (c = 0; c < n; "
            "c++) m[i][j] += x[c];"
        ),
        swap(0, 2),
        "for (c = 0; c < n; c++) for (j = n; j > 0; j--) for (i = 0; i < n; i++)",
    ),
    "interchange_guards_a_bound_that_may_fail": Case(
        kernel("for (int i = 0; i < n; i++)\n    for (int j = 0; j < 12 / n; j++)\n        m[i][j] = i;"),
        swap(),
        "if (0 < n) { for (int j",
    ),
    "tiles": Case(
        kernel(NEST % "m[i - 1][j] * m[i - 1][j - 1] / 4096"),
        tiled(4, 3),
        (
            "i_tile += 4",
            "j_tile += 3",
            "/* rows */",
            "for (int j = j_tile; j <= (j_tile + 2 < n ? j_tile + 2 : n)",
        ),
    ),
    "whole_tiles": Case(
        kernel("for (int i = 0; i < 16; i++) for (int j = 15; j >= 0; j -= 2) m[i][j] += n;"),
        tiled(8, 2),
        ("for (int i_tile = 0;", "i < i_tile + 8;", "j >= j_tile - 2;"),
    ),
    "strips_of_any_loop": Case(
        kernel("for (unsigned i = n > 0 ? n : 0; i > 0; i--) note(x[i - 1]);"), tiled(4), "i_tile -= 4"
    ),
    "threads_with_clauses": Case(
        kernel("""
    int i, j, count = 0, most = -1, bins[8] = {0};
    float t = 3, row[2];
    for (i = 0; i < n; i++) {
        row[0] = x[i], row[1] = i;
        t = row[0] + row[1];
        for (j = 0; j < 4; j++)
            m[i][j] = t;
        count += k[i];
        bins[k[i] & 7]++;
        if (k[i] > most)
            most = k[i];
    }
    note(i), note(t), note(count), note(most), show(bins, sizeof bins);"""),
        in_turn(on("openmp", 2), on("openmp", 3)),
        (
            "if (0 < n) { #pragma omp parallel for num_threads(3) ",
            "private(row, j)",
            "firstprivate(t) lastprivate(t, i)",
            "reduction(+: count, bins)",
            "reduction(max: most)",
        ),
    ),
    "threads_reorder_floats_when_asked": Case(
        kernel("float s = 0;\nfor (int i = 0; i < n; i++) s += k[i];\nnote(s);"),
        on("openmp", 2, reorder_floats=True),
        "reduction(+: s)",
    ),
}

SKEWED = kernel(NEST % "m[i - 1][j + 1]")
TRIANGLE = kernel("for (int i = 0; i < n; i++) for (int j = 0; j < i; j++) m[i][j] = 0;")

REFUSALS = {
    "normal_form_of_a_moving_bound": Case(
        kernel("for (int i = 1; i < n; i++) n--;"), on("normalise"), "may change"
    ),
    "normal_form_of_a_bound_in_memory": Case(
        "void f(int *n, int *a) { for (int i = 1; i < *n; i++) a[i] = 0; }", on("normalise"), "may change"
    ),
    "normal_form_of_a_moved_counter": Case(
        kernel("for (int i = 1; i < n; i++) i++;"), on("normalise"), "change `i`"
    ),
    "normal_form_that_wraps": Case(
        kernel("for (unsigned char i = 1; i < 255; i += 3) note(i);"), on("normalise"), "wrap"
    ),
    "braces_in_a_macro": Case(
        kernel("CLEAR", "#define CLEAR n = 1; for (int i = 0; i < 2; i++) m[0][i] = 0;"),
        on("scopify"),
        "macro",
    ),
    "unrolling_a_function": Case(
        SKEWED, lambda project: transforms.unroll(project.function("f")), "expected a Loop"
    ),
    "unrolling_under_openmp": Case(
        kernel("#pragma omp parallel for\nfor (int i = 0; i < n; i++) m[0][i] = 0;"), on("unroll"), "OpenMP"
    ),
    "interchange_against_a_dependence": Case(SKEWED, swap(), "depends on"),
    "interchange_of_a_float_sum": Case(
        kernel(
            "float s = 0;\nfor (int i = 0; i < n; i++) for (int j = 0; j < n; j++) s += m[i][j];\nnote(s);"
        ),
        swap(),
        "`s`",
    ),
    "interchange_of_a_triangle": Case(TRIANGLE, swap(), "range changes"),
    "interchange_inside_out": Case(SKEWED, swap(1, 0), "not a loop inside"),
    "interchange_of_an_imperfect_nest": Case(
        kernel("for (int i = 0; i < n; i++) { m[i][0] = 0; for (int j = 0; j < n; j++) m[i][j]++; }"),
        swap(),
        "not perfect",
    ),
    "tiles_against_a_dependence": Case(SKEWED, tiled(2, 2), "depends on"),
    "tiles_with_a_break": Case(kernel("for (int i = 0; i < n; i++) if (k[i]) break;"), tiled(2), "break"),
    "threads_on_a_recurrence": Case(SKEWED, on("openmp"), "parallel"),
    "threads_on_a_float_sum": Case(CASES["threads_reorder_floats_when_asked"].source, on("openmp"), "order"),
    "threads_on_the_place_of_a_minimum": Case(
        kernel(
            "int least = 9, at = 0;\nfor (int i = 0; i < n; i++) if (k[i] < least) { least = k[i]; "
            "at = i; }\nnote(at);"
        ),
        on("openmp"),
        "no reduction like",
    ),
}


@pytest.fixture(scope="module")
def batch(tmp_path_factory):
    return Batch(CASES, tmp_path_factory.mktemp("loops"), FLAGS)


@pytest.mark.parametrize("name", CASES)
def test_the_results_are_kept(batch, name):
    batch.check(name)


@pytest.mark.parametrize("name", REFUSALS)
def test_it_is_refused(name):
    check_refusal(REFUSALS[name])


@pytest.mark.parametrize(
    "transform",
    [
        on("unroll", 0),
        on("openmp", "2"),
        tiled(0),
        lambda p: transforms.tile(loops(p), [2]),
        transforms.unroll,
    ],
)
def test_a_bad_argument_is_an_error(transform):
    with pytest.raises(RequestError):
        transform(Case(TRIANGLE, None).project())
