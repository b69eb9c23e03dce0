"""Line and window buffers."""

import pytest

from demac_mapper import transforms
from tests.mapper.transforms.rig import Batch, Case, check_refusal, loops


def buffered(kind, name="a", **options):
    def transform(project):
        loop = getattr(transforms, f"{kind}_buffer")(loops(project)[0], name, **options)
        uses = loop.query("use:Name", lambda use: use.name == name and not any(use.ancestors("Sizeof")))
        assert len(uses) == 1

    return transform


def flat(statement, size="w * h", ranges=("y = 1; y < h - 1", "x = 1; x < w - 1"), counter="int"):
    return f"""
void f({counter} w, {counter} h, const float *restrict a, float *restrict out)
{{
    for ({counter} {ranges[0]}; y++) {{ /* rows */
        for ({counter} {ranges[1]}; x++) {{ /* columns */
            {statement}
        }}
    }}
}}
void run(int n)
{{
    int w = n < 1 ? 1 : n, h = n % 5 < 0 ? 1 : n % 5 + 2;
    float *a = floats({size});
    f(w, h, a, floats(w * h));
}}
"""


BOX = flat("""float sum = 0;
            for (int i = -1; i <= 1; i++)
                for (int j = 0; j < 3; j++)
                    sum += a[(y + i) * w + x + j - 1] * (i + 2 * j);
            out[y * w + x] = sum;""")

# The array ends with the last element that is read, so the corner after it does not exist.
CROSS = flat(
    "const int at = y * w + x;\n            out[at] = a[at - w] + a[at - 1] - a[at + 1] * a[at + w];",
    size="w * h - 1",
)

EVERY = ("y = 0; y < h", "x = 0; x < w")

BORDER = flat(
    """int at = y * w + x;
            if (y > 0 && x > 0 && x < w - 1)
                out[y * w + x] = a[at - w - 1] + a[at + 1];""",
    ranges=EVERY,
)

TESTED = flat(
    """for (int i = -1; i <= 1; i++)
                for (int j = -1; j <= 1; j++)
                    if (y + i >= 0 && y + i < h && x + j >= 0 && x + j < w)
                        out[y * w + x] += a[(y + i) * w + x + j];""",
    ranges=EVERY,
)

FRAME = """
typedef struct { short u, v; } pair;
static pair a[6][9];
void f(int *restrict out)
{
    int y, x;
    for (y = 0; y < 6; y++)
        for (x = 0; x < 9; x++) {
            if (y == 0 || x > 6)
                continue;
            out[y * 9 + x] = a[y - 1][x].u - a[y][x + 2].v;
        }
}
void run(int n)
{
    for (int i = 0; i < 54; i++)
        a[i / 9][i % 9] = (pair){i * n, i * i};
    f(ints(54));
}
"""

ROWS = """
void f(int n, unsigned char (*restrict a)[16], int *restrict out)
{
    for (int y = 2; y <= n; y++)
        for (int x = 0; x < n; x++)
            out[y * 16 + x] = %s;
}
void run(int n) { void *a = bytes(16 * (n + 1)); f(n, a, ints(256)); }
"""

CASES = {
    f"{kind}_{name}": Case(source, buffered(kind, **options), (f"a_{kept}[", *pieces))
    for kind, kept in (("line", "lines"), ("window", "window"))
    for name, source, options, pieces in (
        ("box", BOX, {"width": 6}, ("/* rows */", "/* columns */", "#pragma unroll", "<= 6) {", "} else {")),
        ("cross", CROSS, {}, ("if ((",)),
        (
            "unsigned",
            flat("out[y * w + x] = a[(y - 1) * w + x] - a[y * w + x + 1];", counter="unsigned"),
            {},
            (),
        ),
        ("border_by_a_branch", BORDER, {}, ()),
        ("neighbours_that_are_tested", TESTED, {}, ()),
        ("structs_under_a_condition", FRAME, {}, ("pair a_next = {0};",)),
        ("one_column", ROWS % "a[y - 2][x] + 2 * a[y][x]", {}, ("a_lines[16][",)),
        ("one_row", ROWS % "a[y][x] * a[y][x + 2]", {}, ()),
        (
            "constant_pitch",
            ROWS.replace("(*restrict a)[16]", "*restrict a") % "a[16 * y + x - 17] - a[16 * y + x]",
            {},
            (),
        ),
    )
}

CASES["two_arrays"] = Case(
    """
    void f(const int *restrict a, const int *restrict b, int *restrict out)
    {
        for (int y = 1; y < 5; y++)
            for (int x = 1; x < 7; x++)
                out[y * 8 + x] = a[y * 8 + x - 9] * b[y * 8 + x + 1] + a[y * 8 + x] - b[y * 8 + x - 8];
    }
    void run(int n) { int *a = ints(39), *b = ints(40); f(a, b, ints(40)), note(n); }
    """,
    lambda project: (buffered("window")(project), buffered("window", "b")(project)),
    "a_window[0][0] * b_window[1][1]",
)

REFUSALS = {
    "stale_counter": Case(
        flat("int i = 0, t = i;\nfor (i = 0; i < 2; i++) out[y * w + x] += a[(y + t) * w + x + i];"),
        buffered("line"),
        "not a sum",
    ),
    "in_place": Case(ROWS % "a[y][x]++ + a[y - 1][x]", buffered("line"), "writes `a`"),
    "overlap": Case(
        BOX.replace("restrict", "").replace("void run", "static void run"), buffered("line"), "overlap"
    ),
    "transposed": Case(ROWS % "a[x][y] + a[y][x]", buffered("window"), "fixed distance"),
    "strided": Case(ROWS % "a[y][2 * x] + a[y][x]", buffered("window"), "fixed distance"),
    "clamped": Case(ROWS % "a[y][x ? x - 1 : 0] + a[y][x]", buffered("window"), "not a sum"),
    "may_not_exist": Case(ROWS % "a[y][x] ? a[y + 1][x] : 0", buffered("line"), "may not exist"),
    "no_reuse": Case(ROWS % "a[y][x]", buffered("line"), "only once"),
    "one_loop": Case(
        "void f(int *a) { for (int i = 0; i < 4; i++) a[i] = 0; }", buffered("line"), "not perfect"
    ),
}


@pytest.fixture(scope="module")
def batch(tmp_path_factory):
    return Batch(CASES, tmp_path_factory.mktemp("stencils"))


@pytest.mark.parametrize("name", CASES)
def test_a_stencil_keeps_its_results_with_one_read(batch, name):
    batch.check(name)


@pytest.mark.parametrize("name", REFUSALS)
def test_a_buffer_is_refused(name):
    check_refusal(REFUSALS[name])
