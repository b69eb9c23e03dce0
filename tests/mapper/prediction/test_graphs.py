"""ParaGraph has the paper's edges, and weights that a real run confirms."""

import subprocess

import pytest

from demac_mapper.meta.project import Project
from demac_mapper.prediction import scheduling
from demac_mapper.prediction.cases import Case, Variant
from demac_mapper.prediction.counting import count
from demac_mapper.prediction.graphs import EDGES, paragraph
from demac_mapper.prediction.operations import OPERATIONS
from demac_mapper.prediction.reading import as_plain_c
from demac_runtime.errors import LimitError

SMALL = "void f(int n, float *a) { for (int i = 0; i < n; i++) if (a[i] > 0) a[i] = 1; else a[i] /= n; }"


def counted(text, threads=1, **arguments):
    function = Project(texts={"k.c": as_plain_c(text)}).function("f")
    graph = paragraph(function)
    return graph, count(graph, {each: arguments.get(each.name) for each in function.parameters}, threads)


def runs(graph, counts, text):
    return sum(times for node, times in zip(graph.nodes, counts.runs, strict=True) if node.text == text)


def test_there_are_eight_kinds_of_edge():
    graph, _ = counted(SMALL)
    pairs = {kind: [(a.text, b.text) for a, b in graph.pairs(kind)] for kind in EDGES}
    branch = SMALL[SMALL.index("if") : -2]

    assert pairs["ForExec"] == [("int i = 0;", "i < n"), ("i < n", branch)]
    assert pairs["ForNext"] == [(branch, "i++"), ("i++", "i < n")]
    assert (pairs["ConTrue"], pairs["ConFalse"]) == (
        [("a[i] > 0", "a[i] = 1;")],
        [("a[i] > 0", "a[i] /= n;")],
    )
    assert set(pairs["Ref"]) == {("i", "int i = 0"), ("n", "int n"), ("a", "float *a")}
    assert ("i < n", "i++") in pairs["NextSib"]
    assert "".join(b for _, b in pairs["NextToken"][1:]) == "0iniai0ai1ain"
    assert len(pairs["Child"]) == len(graph.nodes) - 1


def test_weights_follow_trips_threads_and_branches():
    graph, counts = counted(SMALL, n=100)
    loop = paragraph(graph.nodes[0].query("For").nodes()[0])
    case = Case(loop, count(loop, {graph.nodes[0].parameters[0]: 100}), Variant("cores", 4, 1))

    assert (runs(graph, counts, "a[i] > 0"), runs(graph, counts, "a[i] = 1")) == (100, 50)
    assert case.operations[OPERATIONS.index("float divide")] == 100 / 2 / 4
    assert not counts.guesses


BODIES = [
    "for (int i = n; i >= 0; i -= 3) HIT;",
    "for (int i = 0; i < n; i++) for (int j = 0; j <= i; j++) for (int k = j; k < n; k += 2) HIT;",
    "int i = 0; while (i != 2 * n) { HIT; i++; }",
    "for (int s = 1; s < n; s *= 2) for (int i = 0; i < n; i += 2 * s) HIT;",
    "int m = n * n / 7; do { HIT; m /= 2; } while (m);",
    "for (unsigned i = 0; i < n; i++) { if (i < n / 4) continue; HIT; }",
    "if (n < 90) return; HIT; f(n - 1); f(n - 2);",
    "int i; for (i = 0; i < n; i += 10) {} for (int j = 0; j < i; j++) HIT;",
    "for (int i = 0; i < (n > 50 ? twice(n) : 1); i++) HIT;",
    "for (int i = 5; i < 5 - n; i++) HIT;",
    "for (int t = 0;; t++) { if (t == n) break; HIT; }",
]


def test_counts_are_those_of_a_real_run(tmp_path):
    head = "int hits;\n#define HIT hits++\nstatic int twice(int x) { return 2 * x; }\n"
    functions = "".join(
        f"void f{n}(int n) {{ {body.replace(' f(', f' f{n}(')} }}\n" for n, body in enumerate(BODIES)
    )
    calls = "".join(f'hits = 0; f{n}(104); printf("%d ", hits);' for n in range(len(BODIES)))
    (tmp_path / "k.c").write_text(f"#include <stdio.h>\n{head}{functions}int main(void) {{ {calls} }}")
    subprocess.run(["gcc", "k.c"], cwd=tmp_path, check=True)
    real = [*map(int, subprocess.check_output(tmp_path / "a.out").split())]

    found = [counted(f"{head}void f(int n) {{ {body} }}", n=104) for body in BODIES]

    steps = [
        sum(t for node, t in zip(g.nodes, c.runs, strict=True) if node.kind == "Step" and node.text == "HIT")
        for g, c in found
    ]
    assert steps == pytest.approx(real, rel=0.12)
    assert not any(counts.guesses for _, counts in found)


def test_what_the_data_decide_is_named_as_a_guess():
    text = "void f(int *a) {\nwhile (*a) a++;\nif (a[1]) f(a + 1);\n}"

    _, counts = counted(text)

    assert [(node.kind, node.line) for node in counts.guesses] == [("While", 2), ("Function", 1)]


def test_too_many_paths_are_refused(monkeypatch):
    monkeypatch.setattr("demac_mapper.prediction.evaluation._MOST_STEPS", 20_000)

    with pytest.raises(LimitError, match="too many different paths"):
        counted("void f(int n, int m) { if (n) { f(n - 1, 2 * m); f(n - 1, 2 * m + 1); } }", n=28, m=1)


CODELETS = """#include <codir.h>
#pragma codir tp
static void leaf(codir_slot done) { for (int i = 0; i < 1000; i++) {} SIGNAL(done); }
#pragma codir tp
void f(int n, codir_slot done) {
    int time = 0;
    #pragma codir cod id(step) dep(0, 1) /* it goes
        round */
    { if (time++ == n) { SIGNAL(done); return; } leaf(step); }
    #pragma codir cod id(tile) \\
        each(t, (n + 1) / 2) dep(t, 0)
    { time = time; }
}
"""


def test_a_codelet_that_enables_itself_is_a_loop():
    graph, counts = counted(CODELETS, n=12)

    assert runs(graph, counts, "leaf(step)") == 12
    assert "for (int t = 0; t < ((n + 1) / 2); t++)" in as_plain_c(CODELETS)
    assert as_plain_c(CODELETS).count("\n") == CODELETS.count("\n")


def test_openmp_loops_are_shared_among_the_threads():
    text = "void f(int n, int *a) {\n%s\nfor (int i = 0; i < n; i++) a[i] = i;\n}"

    serial, parallel = (
        counted(text % pragma, 4, n=4000)[1].span for pragma in ("", "#pragma omp parallel for")
    )

    assert (serial, parallel) == pytest.approx((1, 1 / 4), rel=0.01)


@pytest.mark.parametrize(
    ("trips", "pieces", "costs", "expected"),
    [
        (100, 4, [1], 1 / 4),
        (5, 4, [1], 2 / 5),
        (2, 4, [1], 1 / 2),
        (400, 4, [1, 3, 5, 7], 7 / 16),
        (400, 1, [1], 1),
    ],
)
def test_the_busiest_of_four_threads(trips, pieces, costs, expected):
    assert scheduling.share(trips, 4, pieces, costs) == pytest.approx(expected)
