"""The verdicts on small loops, their reasons, and the dependences that they carry."""

import pytest

from demac_mapper.analyses.dependence import dependences, parallel_loop
from demac_mapper.errors import RefusedError
from demac_mapper.plain.printing import Printer
from tests.mapper.dependence.cases import functions_for, loops_of

FOR_I, FOR_J = "for (int i = 0; i < n; i++)", "for (int j = 0; j < m; j++)"
NEST = f"{FOR_I} {FOR_J}"

PARALLEL = [
    f"{FOR_I} a[i] = a[i] + b[i + 1];",
    f"{FOR_I} a[i + n] = a[i];",
    f"{FOR_I} a[2 * i] = a[2 * i + 3];",
    "for (int i = n; i > 0; i -= 2) a[i] = a[i - 1];",
    "for (size_t i = 0; i < zn; i++) a[i] = b[i];",
    "for (size_t i = 0; i < n; i++) a[i] = b[i];",
    "for (unsigned i = 0; i < un; i++) a[i] = b[i + 1];",
    "for (size_t i = zn; i > 0; i--) a[i - 1] = 0;",
    "for (unsigned char i = 0; i < 255; i++) a[i] = 0;",
    "int i = 0; while (i < n) { a[i] = 0; i++; }",
    f"{FOR_I} for (int j = 0; j < i; j++) A[i][j] = A[j][i];",
    f"{FOR_I} if (i % 2) a[i] = a[i - 1];",
    f"{FOR_I} if (i % 4 == 0) a[i / 4] = 1;",
    f"{FOR_I} {{ if (i >= k) continue; a[i] = a[k]; }}",
    f"{FOR_I} for (int j = 4 * i; j < least(4 * i + 4, m); j++) a[j] = 0;",
    f"{NEST} a[i * m + j] += 1;",
    f"{NEST} a[j * n + i] += 1;",
    f"{NEST} a[k + i * (m + 2) + j + 1] = 0;",
    f"{NEST} a[i * m + m - 1 - j] = a[i * m + j];",
    f"{NEST} for (int l = 0; l < k; l++) a[(i * m + j) * k + l] = 0;",
    f"{NEST} for (int l = 0; l < 3; l++) a[(i * m + j) * 3 + l] = 0;",
    f"{NEST} M[i][j] = M[i][m - 1 - j];",
    f"{FOR_I} for (int j = 0; j < 256; j++) a[(i << 8) + j] = 0;",
    "for (size_t i = 0; i < zn; i++) for (size_t j = 0; j < zm; j++) a[i * zm + j] = 0;",
    f"{FOR_I} for (int j = i * m; j < i * m + m; j++) a[j] = 0;",
    f"{FOR_I} {{ int start = i * m; {FOR_J} a[start + j] = 0; }}",
    f"{FOR_I} {{ float *row = a + i * m; {FOR_J} row[j] = 0; }}",
    f"{FOR_I} {{ float *to = &a[i * m]; {FOR_J} *to++ = 0; }}",
    f"{FOR_I} for (float *to = a + 4 * i; to < a + 4 * i + 4; to++) *to = 0;",
    f"{FOR_I} a[idx[k] * n + i] = 0;",
    f"{FOR_I} {{ int y = i / m, x = i % m; a[y * m + x] = b[x * n + y]; }}",
    "for (int i = 0; i < n; i += 64) {" + "".join(f"a[i + {lane}] += 1;" for lane in range(64)) + "}",
    f"{FOR_I} {{" + "".join(f"if (idx[{e}] != i || b[{e}] > 0) continue; a[i]++;" for e in range(12)) + "}",
    f"{FOR_I} pts[i].x = pts[i + 1].y;",
    f"{FOR_I} put(&a[i], b[i]);",
    f"{FOR_I} {{ float low, high; split(b[i], &low, &high); a[i] = low * high; }}",
    f"{FOR_I} h[i] = fib(i);",
    f"{FOR_I} memcpy(a + 4 * i, b, 4 * sizeof *a);",
    "for (size_t i = 0; i < zn; i++) memset(a + i * zm, 0, zm * sizeof *a);",
    f"{FOR_I} a[i] = b[idx[i]];",
    f"{FOR_I} A[i][idx[i]] = 1;",
    f"{FOR_I} a[8 * i + (idx[i] & 7)] = 1;",
    f"{FOR_I} while (a[i] > 1) a[i] /= 2;",
    f"{NEST} {{ if (b[j] < 0) break; a[i * m + j] = 0; }}",
    f"{FOR_I} switch (idx[i]) {{ case 0: a[i] = 0; break; default: b[i] = 1; }}",
    f"{FOR_I} p[i] = ip[i + 1];",
]

SEQUENTIAL = {
    f"{FOR_I} a[i + 1] = a[i];": "`a` is written in one iteration (line L) and read in the next (line L)",
    f"{FOR_I} a[i] = a[i + 3];": "`a` is read in one iteration (line L) and written 3 iterations later",
    "for (int i = n; i > 0; i -= 2) a[i] = a[i + 4];": "read 2 iterations later",
    f"{FOR_I} a[i] = a[k];": "in a later one",
    f"{FOR_I} a[i / 2] = i;": "written again in the next",
    f"{FOR_I} a[idx[i]] = i;": "a subscript depends on data",
    f"{FOR_I} a[i * i] = i;": "a subscript is not affine",
    f"{FOR_I} a[(unsigned char)i] = i;": "`a`",
    "for (int i = 0; i < 300; i++) { unsigned char low = 0; low += i; a[low] = i; }": "256 iterations later",
    "for (unsigned i = 0; i < 9; i++) a[i * 0x80000000u >> 31] = i;": "`a`",
    "for (int i = 0; i < 9; i++) if (i - 1u > 7) a[1] = 0; else a[i] = 1;": "`a`",
    "for (unsigned char i = 0; i < 256; i++) a[i] = 0;": "`i` may wrap around",
    "for (unsigned i = 9; i >= 0; i--) a[i] = 0;": "`i` may wrap around",
    f"{FOR_I} for (int j = 0; j <= m; j++) a[i * m + j] = i;": "`a`",
    f"{NEST} a[i * m + j] = a[(i - 1) * m + j];": "read in the next",
    f"{FOR_I} {{ int *row = A[i]; row[100] = row[0]; }}": "read in the next",
    f"{FOR_I} pts[i + 1].x = ((float *)pts)[2 * i];": "`pts`",
    f"{FOR_I} put(&a[i + 1], a[i]);": "read in the next",
    f"{FOR_I} memcpy(a + 4 * i, b, 5 * sizeof *a);": "`a`",
    f"{FOR_I} {{ float *to = idx[i] ? a : b + 1; to[i] = b[i]; }}": "`b`",
    f"{FOR_I} {{ float *both[2] = {{a, b}}; both[idx[i]][i] = a[i + 1]; }}": "`a`",
    f"{FOR_I} {{ float *x = a, *y = b; exchange(&x, &y); x[i] = b[i + 1]; }}": "is written",
    f"{FOR_I} {{ int at = i, *to = &at; *to = 0; a[at] = i; }}": "`a`",
    f"{FOR_I} {{ int *at = &(int){{i}}; {FOR_J} a[(*at)++] = i; }}": "`a`",
    f"{FOR_I} items[i].data[0] = 1;": "through a pointer that it holds",
    f"{FOR_I} items[i].size = items[i].next->size;": "what the pointers in `items` lead to",
    f"{FOR_I} {{ a[i] = t; t = b[i]; }}": "`t` is written",
    f"{FOR_I} {{ if (b[i] > 0) t = b[i]; a[i] = t; }}": "`t` is written",
    f"{FOR_I} if (b[i] > 0) t = b[i]; *p = t;": "`t` (line L) is used later, and the last iteration may not",
    f"{FOR_I} {{ c += idx[i]; h[i] = c; }}": "`c` is written",
    f"{FOR_I} {{ c += idx[i]; c *= 2; }}": "`c` is written",
    f"{FOR_I} c = idx[i] - c;": "`c` is written",
    f"{FOR_I} c += b[i];": "`c` is written",
    f"{FOR_I} c = (char)c + idx[i];": "`c` is written",
    f"{FOR_I} if (b[i] < c) c = b[i];": "`c` is written",
    f"{FOR_I} if (b[i] <= s) {{ s = b[i]; w = i; }}": "`s` is written",
    f"{FOR_I} if (b[i] < s) {{ s = b[i]; c++; }}": "`s` is written",
    f"{FOR_I} {{ if (b[i] < s) {{ s = b[i]; w = i; }} h[i] = w; }}": "`s` is written",
    f"{FOR_I} if (idx[i]) c = c && b[i] > 0;": "`c` is written",
    f"{FOR_I} s += b[i];": "floating-point numbers in `s` (line L), and another order",
    f"{FOR_I} a[idx[i]] *= b[i];": "`--reorder-floats`",
    f"{FOR_I} s = s < b[i] ? s : b[i];": "`--reorder-floats`",
    f"{FOR_I} {{ {FOR_J} if (idx[j]) b[j] = i; {FOR_J} a[i] += b[j]; }}": "`b`",
    f"{FOR_I} {{ for (int j = 0; j < n - i; j++) b[j] = i; a[i] = b[0]; }}": "`b`",
    f"{FOR_I} {{ if (b[i] < 0) break; a[i] = 0; }}": "the `break` at line L",
    f"{FOR_I} if (b[i] < 0) return;": "the `return` at line L",
    f"{FOR_I} n -= idx[i];": "does not count",
    "for (int i = 1; i < n; i *= 2) a[i] = 0;": "does not count",
    "for (int i = 0; i < n; i += 12) {" + "".join(f"a[i + {lane}] = i;" for lane in range(13)) + "}": "next",
    "for (int i = 0; i < h[0]; i++) h[i] = 0;": "its bound may change",
    "for (int i = c++; i < n; i++) a[i] = 0;": "its header changes `c`",
    f"{FOR_I} a[i] = rand();": "it calls `rand`",
    f"{FOR_I} h[i] = port[i];": "volatile",
    f"{FOR_I} wipe(a, i);": "`wipe`, which is recursive",
    f"{FOR_I} *(float *)(zn + i) = 0;": "a pointer from an integer",
}

CONDITIONAL = {
    "for (unsigned char i = 0; i < n; i++) a[i] = 0;": ("it needs `n <= 255`", [], ["n <= 255"]),
    f"{FOR_I} p[i] = q[i];": ("`p` and `q` may overlap", [("p", "q")], []),
    f"{FOR_I} cp[i] = q[i];": ("`cp` and `q` may overlap", [("cp", "q")], []),
    "for (int i = 0; i < total; i++) ip[i] = 0;": ("`total` and `ip` may overlap", [("total", "ip")], []),
    f"{NEST} rows[i][j] = 0;": ("the rows of `rows` may overlap", [("rows", "rows")], []),
    f"{NEST} a[i * k + j] = 0;": ("it needs `k >= m`", [], ["k >= m"]),
    f"{FOR_I} a[i * k] = 0;": ("it needs `k >= 1`", [], ["k >= 1"]),
    f"{FOR_I} {{ int *row = A[i]; {FOR_J} row[j] = 0; }}": ("it needs `m <= 100`", [], ["m <= 100"]),
}

REDUCTIONS = {
    f"{FOR_I} c += idx[i];": ("c", "+"),
    f"{FOR_I} c = idx[i] + c - 2;": ("c", "+"),
    f"{FOR_I} if (b[i] > 0) c++; else c -= 2;": ("c", "+"),
    f"{FOR_I} c ^= idx[i];": ("c", "^"),
    f"{FOR_I} c = c && b[i] > 0;": ("c", "&&"),
    f"{FOR_I} h[i] = counted(i);": ("calls", "+"),
    f"struct stats all = {{0}}; {FOR_I} all.count += 2;": ("all_count", "+"),
    f"{FOR_I} h[bytes[i]]++;": ("h", "+"),
    f"{FOR_I} h[k] += i;": ("h", "+"),
    f"{FOR_I} s = fmaxf(s, b[i]);": ("s", "fmax"),
    f"{FOR_I} c = least(c, idx[i]);": ("c", "<"),
    f"{FOR_I} s = b[i] > s ? b[i] : s;": ("s", ">"),
    f"{FOR_I} if (idx[i] && s < fabsf(b[i])) s = fabsf(b[i]);": ("s", ">"),
    f"{FOR_I} if (b[i] < s) {{ w = i; s = b[i]; }}": ("s", "<", "w"),
}

PRIVATES = {
    f"{FOR_I} {{ t = b[i]; a[i] = t * t; }}": {"t": False},
    f"{FOR_I} {{ t = b[i]; a[i] = t * t; }} *p = t;": {"t": True},
    f"{FOR_I} {{ if (idx[i]) t = 1; else t = 2; a[i] = t; }} *p = t;": {"t": True},
    f"{FOR_I} {{ int is = idx[i] > 0; if (is) t = b[i]; if (is) a[i] = t; }}": {"t": False},
    "int i, j, l; for (i = 0; i < n; i++) for (j = 0; j < m; j++) for (l = 0; l < k; l++) M[i][j]++;": {
        "j": False,
        "l": False,
    },
    f"{FOR_I} {{ {FOR_J} b[j] = M[i][j]; {FOR_J} M[i][j] = b[m - 1 - j]; }}": {"b": True},
    f"{FOR_I} {{ b[0] = i; {FOR_J} b[j + 1] = b[j] * 2; if (m > 0) a[i] = b[m]; }}": {"b": True},
    f"{FOR_I} {{ {FOR_J} if (idx[j]) b[j] = 1; else b[j] = i; {FOR_J} a[i] += b[j]; }}": {"b": True},
    f"{FOR_I} {{ p = a + i * m; {FOR_J} p[j] = 0; }}": {"p": False},
}

TEMPLATES = """
template <int D> void shift(float *a) { for (int i = 0; i < 8; i++) a[i + D] = a[i]; }
template <int D> void copy(float *a) { for (int i = 0; i < 8; i++) a[i + D] = a[i]; }
template <int D> void unused(float *a) { for (int i = 0; i < 8; i++) a[i] = D; }
void use(float *a) { shift<8>(a); shift<2>(a); copy<8>(a); copy<9>(a); }
"""

CPP = {
    "for (float &x : v) x *= 2;": True,
    "for (size_t i = 1; i < v.size(); i++) v[i] += v[i - 1];": False,
    "for (size_t i = 0; i < v.size() / 2; i++) std::swap(v[i], v[v.size() - 1 - i]);": True,
    "for (size_t i = 0; i < grid.size(); i++) for (float &x : grid[i]) x = 0;": True,
    f"{NEST} grid[i][j] = grid[i + 1][j];": False,
    f"{FOR_I} s = std::max(s, v[i]);": True,
    f"{FOR_I} v.push_back(i);": False,
}

CARRIED = f"{FOR_I} {{ a[i + 2] = a[i] + b[i + 1]; b[i] = 0; V[k] = i; }}"


@pytest.fixture(scope="module")
def loops():
    functions = functions_for([*PARALLEL, *SEQUENTIAL, *CONDITIONAL, *REDUCTIONS, *PRIVATES, CARRIED])
    return {body: loops_of(function)[0] for body, function in functions.items()}


@pytest.fixture(scope="module")
def cpp():
    return functions_for([*CPP], cpp=True, prelude=TEMPLATES)


@pytest.mark.parametrize("body", PARALLEL)
def test_independent_iterations_are_proved_so(loops, body):
    verdict = parallel_loop(loops[body])
    assert verdict.parallel, verdict.reason
    assert not (verdict.reductions or verdict.privates or verdict.requires or verdict.apart)


@pytest.mark.parametrize("body", SEQUENTIAL)
def test_a_loop_that_is_not_parallel_says_why(loops, body):
    verdict = parallel_loop(loops[body])
    assert not verdict.parallel and not verdict.conditional, verdict.reason
    assert SEQUENTIAL[body].replace("line L", f"line {loops[body].line}") in verdict.reason


@pytest.mark.parametrize("body", CONDITIONAL)
def test_a_conditional_loop_says_what_must_hold(loops, body):
    verdict, (reason, apart, requires) = parallel_loop(loops[body]), CONDITIONAL[body]
    assert verdict.conditional and not verdict and reason in verdict.reason, verdict.reason
    assert [(a.name, b.name) for a, b in verdict.apart] == apart
    assert [Printer().expression(each) for each in verdict.requires] == requires


@pytest.mark.parametrize("body", REDUCTIONS)
def test_an_exact_reduction_is_parallel(loops, body):
    verdict = parallel_loop(loops[body])
    assert verdict.parallel, verdict.reason
    (found,) = verdict.reductions
    assert (found.variable.name, found.operator, *(each.name for each in found.companions)) == REDUCTIONS[
        body
    ]
    assert found.exact and found.is_array == (found.variable.name == "h")


def test_floats_are_reordered_only_when_that_is_allowed(loops):
    verdict = parallel_loop(loops[f"{FOR_I} s += b[i];"], reorder_floats=True)
    assert verdict.parallel and [(each.operator, each.exact) for each in verdict.reductions] == [("+", False)]


@pytest.mark.parametrize("body", PRIVATES)
def test_what_each_iteration_sets_first_is_private(loops, body):
    verdict = parallel_loop(loops[body])
    assert verdict.parallel, verdict.reason
    assert {each.variable.name: each.last for each in verdict.privates} == PRIVATES[body]


@pytest.mark.parametrize("body", CPP)
def test_vectors_are_arrays(cpp, body):
    verdict = parallel_loop(loops_of(cpp[body])[0])
    assert verdict.parallel == CPP[body] and not verdict.conditional, verdict.reason


def test_a_template_is_as_parallel_as_its_worst_instance(cpp):
    project = next(iter(cpp.values())).project
    shift, copy, unused = (loops_of(project.function(name))[0] for name in ("shift", "copy", "unused"))
    assert "2 iterations later" in parallel_loop(shift).reason
    assert parallel_loop(copy).parallel
    assert "never used" in parallel_loop(unused).reason


def test_dependences_have_their_kinds_and_distances(loops):
    found = {(each.variable, each.kind, each.distance) for each in dependences(loops[CARRIED])}
    assert found == {("a", "flow", 2), ("b", "anti", 1), ("V", "output", None)}
    assert dependences(loops[PARALLEL[0]]) == []


def test_pointers_that_may_overlap_may_carry_dependences(loops):
    found = {(each.variable, each.kind) for each in dependences(loops[f"{FOR_I} p[i] = q[i];"])}
    assert found == {("p", "flow"), ("q", "anti")}


def test_dependences_that_cannot_be_listed_are_refused(loops):
    with pytest.raises(RefusedError, match="calls `rand`"):
        dependences(loops[f"{FOR_I} a[i] = rand();"])


def test_a_loop_beyond_the_limits_is_given_up():
    prelude = "static int f0(int x) { return V[x]; }\n"
    prelude += "".join(f"static int f{n + 1}(int x) {{ return f{n}(x) + f{n}(x + 1); }}\n" for n in range(30))
    (function,) = functions_for([f"{FOR_I} h[i] = f30(i);"], prelude=prelude).values()
    assert parallel_loop(loops_of(function)[0]).reason == "it is too complex to analyse"
