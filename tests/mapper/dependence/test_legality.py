"""What stands in the way of interchanging, tiling and jamming loops, and of keeping a place in a register."""

import pytest

from demac_mapper.analyses import dependence
from tests.mapper.dependence.cases import functions_for, loops_of

FOR_I, FOR_J = "for (int i = 0; i < n; i++)", "for (int j = 0; j < m; j++)"
NEST = f"{FOR_I} {FOR_J}"
OUTSIDE = "int i, j; for (i = 0; i < n; i++) for (j = 0; j < m; j++)"
ORDER = "could then come before"

# The obstacles to interchange, tiling and jamming.
NESTS = {
    f"{NEST} a[i] += M[i][j] * b[j];": (None, None, None),
    f"{NEST} a[j] += M[i][j] * b[i];": (None, None, None),
    f"{NEST} A[i + 1][j + 1] = A[i][j];": (None, None, None),
    f"{NEST} A[i + 1][j] = A[i][j + 1];": (ORDER, ORDER, ORDER),
    f"{FOR_I} for (int j = m; j > 0; j--) A[i + 1][j] = A[i][j + 1];": (None, None, None),
    f"{NEST} a[i * m + j] = b[j * n + i];": (None, None, None),
    f"{NEST} a[i * k + j] = i;": (ORDER, ORDER, ORDER),
    f"{NEST} c += A[i][j];": (None, None, None),
    f"{NEST} s += M[i][j];": ("`s`", "`s`", "`s`"),
    f"{NEST} {{ t = b[j]; M[i][j] = t; }}": (None, None, "`t`"),
    f"{NEST} {{ float own = b[j]; M[i][j] = own; }}": (None, None, None),
    f"{OUTSIDE} M[i][j] = 0;": (None, None, None),
    f"{OUTSIDE} M[i][j] = 0; *ip = j;": ("`j` is used outside", "`j` is used outside", None),
    f"{NEST} p[i * m + j] = q[j];": ("may overlap",) * 3,
    f"{FOR_I} {{ a[i] = 0; {FOR_J} a[i] += b[j]; }}": ("perfect nest", "perfect nest", None),
    f"{FOR_I} {{ a[i + 1] = 0; {FOR_J} a[i] += b[j]; }}": ("perfect nest", "perfect nest", None),
    f"{FOR_I} {{ a[i] = 0; {FOR_J} a[i + 1] += b[j]; }}": ("perfect nest", "perfect nest", ORDER),
    f"{NEST} if (b[j] < 0) break;": ("`break`", "`break`", None),
    f"{NEST} a[i] = rand();": ("`rand`",) * 3,
}

DEEP = f"{NEST} for (int l = 1; l < k; l++) a[((i + 1) * m + j) * k + l - 1] = a[(i * m + j) * k + l];"

# The place is the left side of the first `+=`.
KEPT = {
    f"{FOR_J} a[k] += b[j];": None,
    f"{FOR_J} {{ A[n][k] += idx[j]; h[j] = A[n] [k]; }}": None,
    f"{FOR_J} a[m] += a[j];": None,
    f"{FOR_J} pts[k].x += pts[j].y;": None,
    f"{FOR_J} pts->x += idx[j];": None,
    f"{FOR_J} a[idx[k]] += b[j];": None,
    f"{FOR_I} for (int j = 0; j < i; j++) a[i * n + i] += a[i * n + j];": None,
    f"{FOR_J} a[k] += a[j];": "`a[j]`",
    f"{FOR_J} {{ a[k] += 1; put(&a[k], 2); }}": "`*to`",
    f"{FOR_J} a[j] += 1;": "`j` is declared in the loop",
    f"{FOR_J} {{ k = 3; a[k] += 1; }}": "the loop changes `k`",
    f"{FOR_J} {{ a[h[0]] += 1; h[j] = 0; }}": "may not be the same element",
    f"{FOR_J} p[k] += q[j];": "`p` and `q` may overlap",
    f"{FOR_J} {{ a[total] += 1; ip[j] = 0; }}": "`total` and `ip` may overlap",
}


@pytest.fixture(scope="module")
def functions():
    return functions_for([*NESTS, DEEP, *KEPT])


def is_as_expected(obstacle, expected):
    return obstacle is None if expected is None else expected in (obstacle or "")


@pytest.mark.parametrize("body", NESTS)
def test_a_nest_is_reordered_only_if_no_dependence_is(functions, body):
    outer, inner = loops_of(functions[body])
    found = (
        dependence.obstacle_to_interchange(outer, inner),
        dependence.obstacle_to_tiling([outer, inner]),
        dependence.obstacle_to_jamming(outer),
    )
    assert all(map(is_as_expected, found, NESTS[body])), found


def test_loops_that_are_not_neighbours_can_be_asked_about(functions):
    outer, middle, inner = loops_of(functions[DEEP])
    assert dependence.obstacle_to_interchange(outer, middle) is None
    assert dependence.obstacle_to_interchange(middle, inner) is None
    assert ORDER in dependence.obstacle_to_interchange(outer, inner)
    assert "not inside" in dependence.obstacle_to_interchange(inner, outer)
    assert "directly inside" in dependence.obstacle_to_tiling([outer, inner])


@pytest.mark.parametrize("body", KEPT)
def test_a_place_is_kept_only_if_nothing_else_touches_it(functions, body):
    loop = loops_of(functions[body])[-1]
    place = next(each.left for each in loop.walk("Assignment") if each.operator == "+=")
    found = dependence.obstacle_to_keeping(loop, place)
    assert is_as_expected(found, KEPT[body]), found
