"""Loops that become functions."""

import pytest

from demac_mapper import transforms
from tests.mapper.transforms.rig import Batch, Case, check_refusal, loops


def extract(which=0, name="part", function="f"):
    def transform(project):
        made = transforms.extract(loops(project, function)[which], name)
        assert made.name == name and made.query("Loop")

    return transform


def body(text, declarations=""):
    return f"{declarations}\n/* About f. */\nvoid f(int n)\n{{\n{text}\n}}\nvoid run(int n) {{ f(n); }}\n"


CASES = {
    "scalars": Case(
        body(
            """
    int i, j, last = -1;
    const float *restrict x = floats(n);
    float sum = 0, scale = 2;
    #pragma unroll 2
    for (i = 0; i < n; i++) { // kept
        for (j = 0; j < 2; j++)
            ADD(x[i] * scale);
        last = i;
    }
    note(sum), note(last), note(i);""",
            "#define ADD(v) sum += (v)",
        ),
        extract(),
        (
            "static void part(int n, int *i_io, int *last_io, const float *restrict x, float *sum_io, float",
            "int j;",
            "float sum = *sum_io; #pragma unroll 2 for (i = 0; i < n; i++) { // kept",
            "} /* About f. */ void f(int n)",
            "part(n, &i, &last, x, &sum, scale);",
        ),
    ),
    "variables_that_pointers_reach": Case(
        body(
            """
    static int calls;
    int total = 0, *p = &total;
    struct pair s = {1, 2};
    calls = 0;
    while (n-- > 0) { *p += n; total *= 2; s.u += total + s.v; calls++; }
    note(total + s.u + calls);""",
            "struct pair { int u, v; };",
        ),
        extract(),
        "(*total) *= 2; (*s).u += (*total) + (*s).v; (*calls)++;",
    ),
    "arrays": Case(
        body("""
    const int w = n > 0 ? n : 1;
    float grid[2][w], row[3] = {1, 2, 3};
    const short steps[2][2] = {{1, 2}, {3, 4}};
    for (int i = 0; i < 2; i++)
        for (int j = 0; j < w; j++)
            grid[i][j] = row[j % (sizeof row / sizeof *row)] * steps[i][1];
    show(grid, sizeof grid);"""),
        extract(),
        "part(const int w, float (*grid)[w], float (*row)[3], const short (*steps)[2])",
    ),
    "inner_loop_as_a_body": Case(
        body("int t = 1;\nfor (int i = 0; i < n; i++)\n    do t = t * 3 % 17; while (t > 9);\nnote(t);"),
        extract(1),
        "i++) part(&t);",
    ),
    "pointer_made_from_a_restricted_one": Case(
        body("float *restrict a = floats(n), *b = a + 1;\nfor (int i = 1; i < n; i++) b[i - 1] += a[i - 1];"),
        extract(),
        "part(int n, float *a, float *b)",
    ),
    "labels_inside": Case(
        body("for (int i = 0; i < n; i++) { if (i & 1) goto next; note(i); next:; }"), extract(), "part(n);"
    ),
    "references_and_constants": Case(
        body(
            """
    constexpr int D = 2;
    std::vector<float> v(n > 0 ? n : 0, 1.5f);
    const auto &view = v;
    float sum = 0, two[D] = {1, 2};
    auto square = 3L;
    for (float x : view) {
        float copy[D] = {x, two[1]++};
        sum += copy[0] * copy[1] * square;
    }
    note(sum);""",
            "#include <vector>",
        ),
        extract(),
        ("constexpr int D = 2; for (float x : view)", "float &sum, float (&two)[2], long square)"),
        "cpp",
    ),
    "members": Case(
        """
        class Sum {
            int total = 0;
        public:
            int f(int n) { for (int i = 0; i < n; i++) total += step(i); return total; }
            int g(int n) const;
            static int step(int i) { return 2 * i; }
        };
        int Sum::g(int n) const
        {
            int r = 1;
            while (n-- > 0) r += this->total;
            return r;
        }
        void run(int n) { Sum s; note(s.f(n)); note(s.g(n)); }
        """,
        lambda project: (extract()(project), extract(name="rest", function="g")(project)),
        ("void part(int n) {", "void rest(int n, int &r) const;", "void Sum::rest(int n, int &r) const {"),
        "cpp",
    ),
    "templates": Case(
        """
        template <class T, int N = 3> T f(const T *x, int n)
        {
            T sum = 0;
            for (int i = 0; i < n; i++) sum += x[i] * N / T(2);
            return sum;
        }
        template <class T> struct Box { T value; void g(T by); };
        template <class T> void Box<T>::g(T by) { for (int i = 0; i < 3; i++) value += by; }
        void run(int n)
        {
            note(f(floats(n), n));
            note(f<int, 5>(ints(n), n));
            Box<int> box{1};
            box.g(n);
            note(box.value);
        }
        """,
        lambda project: (extract()(project), extract(name="rest", function="g")(project)),
        ("part<T, N>(x, n, sum);", "template <class T> void Box<T>::rest("),
        "cpp",
    ),
}

REFUSALS = {
    "return": Case(body("while (n--) if (n == 3) return;"), extract(), "`return`"),
    "goto_out": Case(body("while (n--) if (n == 3) goto out;\nout:;"), extract(), "`goto`"),
    "goto_in": Case(body("goto in;\nwhile (n--) { in: note(n); }"), extract(), "jumps into"),
    "name_is_taken": Case(body("while (n--) note(n);"), extract(name="note"), "taken"),
    "name_is_a_keyword": Case(body("while (n--) note(n);"), extract(name="double"), "taken"),
    "local_type": Case(body("typedef int T;\nwhile (n--) note((T)n);"), extract(), "`T`"),
    "local_macro": Case(body("#define K 2\nwhile (n--) note(K);"), extract(), "macros"),
    "changed_length": Case(
        body("float m[2][n];\nn++;\nwhile (n--) m[1][0] = 0;"), extract(), "may have changed"
    ),
    "own_name": Case(body("while (n--) show(__func__, 2);"), extract(), "__func__"),
    "lambda": Case(body("[&] { while (n--) note(n); }();"), extract(), "lambda", "cpp"),
}


@pytest.fixture(scope="module")
def batch(tmp_path_factory):
    return Batch(CASES, tmp_path_factory.mktemp("extract"))


@pytest.mark.parametrize("name", CASES)
def test_extraction_keeps_the_results(batch, name):
    batch.check(name)


@pytest.mark.parametrize("name", REFUSALS)
def test_extraction_is_refused(name):
    check_refusal(REFUSALS[name])
