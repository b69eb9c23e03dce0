"""Statements as tasks: what is proved independent, and that the codelets compute what the source does."""

import random
from itertools import combinations, count

import pytest

from demac.mapped import run_folder
from demac.meta import Compiler, Design, Project
from demac_mapper import folder
from demac_mapper.generation.host import mapped_program
from demac_mapper.meta.runs import run_of
from demac_mapper.tasks import codelets
from demac_mapper.tasks.groups import group_of

COMMON = """\
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
enum { N = 40 };
struct pair { unsigned x, y; };
unsigned a[N], b[N], c[N], g, h; struct pair pairs[N]; double half;
static void scan(unsigned *v, int n) { for (int k = 1; k < n; k++) v[k] += 3 * v[k - 1] + 1; }
static void blend(const unsigned *v, unsigned *to, int n) { for (int k = 0; k < n; k++) to[k] ^= v[k] + k; }
static unsigned total(const unsigned *v) { unsigned s = 0; for (int k = 0; k < N; k++) s += v[k]; return s; }
static void count_into(unsigned *where, const unsigned *v) { for (int k = 0; k < N; k++) *where += v[k] & 1; }
static void note(void) { for (int k = 0; k < N; k++) g = g * 3 + k; }
static unsigned fib(unsigned n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
static unsigned find(const unsigned *v) { for (int k = 0; k < N; k++) if (v[k] % 5 == 0) return k; return N; }
static void mirror(unsigned *v) {
    unsigned kept[N];
    int k, last = N - 1;
    for (k = 0; k < N; k++) kept[k] = v[last - k];
    for (k = 0; k < N; k++) v[k] = kept[k];
}
static int mean(const unsigned *v, double by, unsigned char low, long wide) {
    double s = 0;
    for (int k = 0; k < N; k++) s += v[k] % 9 / by + 7 / by + low + wide * wide % 11;
    return s;
}
static void shrink(unsigned *v, int n) { n /= 2; for (int k = 0; k < n; k++) v[k] /= 2; }
"""


def grouped(project, name):
    """The statements of a function, between those that say BEGIN and END."""
    statements = project.function(name).body.children
    first, last = (next(n for n, s in enumerate(statements) if word in s.text) for word in ("BEGIN", "END"))
    numbers = count()
    run = run_of(statements[first + 1 : last])
    return group_of(run, lambda _: f"{name}_{next(numbers)}", reorder_floats=False, specialise=False)


CASES = {
    "scan(a, N); scan(b, N);": True,
    "scan(a, N); scan(a, N);": False,
    "blend(a, b, N); blend(a, c, N);": True,
    "blend(a, b, N); blend(b, c, N);": False,
    "blend(a, b, N); scan(a, N);": False,
    "scan(a, N / 2); scan(a + N / 2, N / 2);": True,
    "scan(a, N / 2 + 1); scan(a + N / 2, N / 2);": False,
    "scan(a, m); scan(a + m, N - m);": True,
    "scan(a, m); scan(a + 9, N - 9);": False,  # though m is 9 on this input
    "for (i = 0; i < N; i++) a[i] = i; for (i = 0; i < N; i++) b[i] = i;": True,
    "for (i = 0; i < m; i++) a[i] = i; for (; i < N; i++) b[i] = i;": False,
    "for (i = 0; i < N; i++) pairs[i].x = i; for (i = 0; i < N; i++) pairs[i].y = i;": True,
    "for (i = 0; i < N; i++) a[b[i] % N] = i; for (i = 0; i < N; i++) a[c[i] % N] = i;": False,
    "g = total(a); h = total(a);": True,
    "g = total(a); note();": False,
    "note(); count_into(&h, a);": True,
    "note(); count_into(&g, a);": False,
    "unsigned p = fib(m); const unsigned q = fib(m + 1); g = p + q;": True,
    "unsigned p = fib(m); unsigned q = fib(p % 7); g = q;": False,
}


@pytest.fixture(scope="module")
def cases():
    functions = [
        f"void f{n}(int m) {{ int i; int BEGIN; {code} int END; }}\n" for n, code in enumerate(CASES)
    ]
    calls = "".join(f"f{n}(9 * argc);" for n in range(len(CASES)))
    return Project(
        texts={"cases.c": COMMON + "".join(functions) + f"int main(int argc, char **v) {{ {calls} }}"}
    )


@pytest.mark.parametrize("code", CASES)
def test_only_what_holds_for_every_input_is_independent(cases, code):
    group = grouped(cases, f"f{list(CASES).index(code)}")

    first, second = (number for number, task in enumerate(group.tasks) if task.kernel)
    assert group.order.are_independent(first, second) == CASES[code]


def statement(rng, number):
    u, v = (rng.choice("abc") for _ in range(2))
    s, t = (rng.choice(["g", "h", "p", "q"]) for _ in range(2))
    return rng.choice(
        [
            f"scan({u}, N);",
            f"scan({u}, N / 2);",
            f"scan({u} + N / 2, N / 2);",
            f"blend({u}, {v}, m);",
            f"blend({u} + 1, {v}, N - 1);",
            f"{s} = total({u});",
            f"{s} += total({u});",
            f"{u}[3] = total({v});",
            f"count_into(&{s}, {u});",
            f"count_into(&{u}[7], {v});",
            f"mirror({u});",
            f"shrink({u}, m);",
            f"{s} = find({u});",
            f"{s} = fib({t} % 8);",
            "note();",
            f"half = mean({u}, m, m * 50, m * 70000); {s} = half * 8;",
            f"unsigned *own{number} = calloc(N, 4); blend({u}, own{number}, m); {s} = total(own{number});",
            f"{s} ^= {t} + {u}[5];",
            f"memset({u}, {s}, 8);",
            f"m = 20 + {s} % 20;",
            f"if ({s} & 1) scan({u}, m);",
            f"for (i = 0; i < m; i++) {u}[i] += {s};",
            f"for (i = 0; i < N; i++) {{ p = {u}[i] * 3; pairs[i].{rng.choice('xy')} += p; }}",
            f"i = 0; while (i < N && {u}[i] % 7) i++; {s} += i;",
            f"const unsigned own{number} = total({u}); {v}[1] = own{number};",
            f"unsigned own{number} = 5; for (i = 0; i < N; i++) own{number} += {u}[i]; {s} = own{number};",
            f"{{ unsigned own = {s}; scan({u}, N); {t} = own + {u}[9]; }}",
        ]
    )


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, 13))])
def test_random_statements_give_the_same_results_as_codelets_and_never_race(seed, tmp_path):
    rng, names = random.Random(seed), [f"f{n}" for n in range(4)]
    functions = "".join(
        f"void {name}(int m) {{\nunsigned p = g, q = 7; int i; int BEGIN;\n"
        + "\n".join(statement(rng, n) for n in range(7))
        + f'\nint END; printf("%u %u %u %u %d\\n", p, {rng.choice("q0")}, g, h, m);\n'
        + 'for (i = 0; i < N; i++) printf("%u ", a[i] + 3 * b[i] + 5 * c[i] + pairs[i].x - pairs[i].y); }\n'
        for name in names
    )
    main = f"int main(int argc, char **v) {{ {''.join(f'{name}(30 + argc);' for name in names * 2)} }}"
    project = Project(texts={"random.c": COMMON + functions + main})
    groups = [grouped(project, name) for name in names]
    files = {g.kernel: codelets.files(g, dict.fromkeys(g.tasks, Design("cores")), g.order) for g in groups}
    folder.write(mapped_program(project, files), tmp_path / "mapped")

    run = run_folder(tmp_path / "mapped", f"cpu:check=on,seed={seed}")

    assert run.printed == Compiler().run(project).stdout.decode(), seed
    assert [each.calls for each in run.stats.kernels] == [2] * len(names)
    assert any(
        g.order.are_independent(*pair) for g in groups for pair in combinations(range(len(g.tasks)), 2)
    )
