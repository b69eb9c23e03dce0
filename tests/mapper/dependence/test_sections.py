"""Sections, against the elements that small loops touch, counted out by hand."""

import subprocess

import pytest

from demac_mapper.analyses import dependence
from demac_mapper.generation.pieces import ranged
from demac_mapper.plain.counting import counted
from demac_mapper.plain.lowering import lower
from demac_mapper.plain.printing import Printer
from demac_mapper.plain.tree import Region
from tests.mapper.dependence.cases import functions_for

FOR_I, FOR_J = "for (int i = 0; i < n; i++)", "for (int j = 0; j < m; j++)"
NEST = f"{FOR_I} {FOR_J}"
VALUES = "int n = 5, m = 4, k = 7, c = 0, first = 2, last = 4; unsigned un = 3, um = 2; long zn = 6;"

# The access, the first element and the number of elements of `a`, or of `M`, for those values.
EXTENTS = {
    f"{FOR_I} a[i] = 0;": ("out", 0, 5),
    f"{FOR_I} a[i] += 1;": ("inout", 0, 5),
    f"{FOR_I} {{ a[i] = 0; {FOR_J} a[i] += b[j]; }}": ("out", 0, 5),
    f"{FOR_I} a[2 * i + 1] = 0;": ("inout", 1, 9),
    f"{FOR_I} if (idx[i]) a[i] = 0; else a[i] = 1;": ("out", 0, 5),
    f"{FOR_I} if (i > 0 && i < n - 1) b[i] = a[i - 1] + a[i + 1];": ("in", 0, 5),
    "for (int i = k; i > 1; i -= 4) b[i] = a[i];": ("in", 3, 5),
    f"{FOR_I} for (int j = 0; j < c; j++) a[i] = 0;": ("out", 0, 0),
    f"{FOR_I} for (int j = 0; j < k; j++) {{ if (i + j > m) break; b[i] += a[i + j]; }}": ("in", 0, 5),
    f"{NEST} a[i * m + j] = 0;": ("out", 0, 20),
    f"{NEST} a[i * k + j] = 0;": ("inout", 0, 32),
    f"{NEST} b[i] += a[j - i * k];": ("in", -28, 32),
    f"{FOR_I} for (int j = 0; j < n - i; j++) a[i * n + j] = 0;": ("inout", 0, 21),
    f"{NEST} b[i] += a[(i + 1) * k + j] + a[i * k + j + 9];": ("in", 7, 34),
    f"{NEST} for (int l = 0; l < k; l++) a[(i * m + j) * k + l] = 0;": ("out", 0, 140),
    f"{FOR_I} memset(a + i * m, 0, m * sizeof *a);": ("out", 0, 20),
    f"{FOR_I} ((char *)a)[i] = 0;": ("inout", 0, 2),
    f"{FOR_I} *a++ = 0;": ("out", 0, 5),
    "for (int i = 0; i < k / m + (1 << m); i++) a[i] = 0;": ("out", 0, 17),
    "for (int i = 0; i < 9; i++) if (c) a[k / c] = 0;": ("out", 0, 0),
    "for (unsigned i = 0; i < un; i++) for (unsigned j = 0; j < um; j++) a[i * um + j] = 0;": ("out", 0, 6),
    "for (size_t i = 0; i < zn - 1; i++) b[i] = a[i + 1];": ("in", 1, 5),
    "{ int i = 0; for (; i < k - 3; i += 4) b[i] = 0; for (; i < k; i++) a[i] = 0; }": ("out", 4, 3),
    f"{NEST} M[i + 1][j] = 0;": ("out", 1, 5),
    f"{FOR_I} M[i][0] = 0;": ("inout", 0, 5),
}

PIECE = f"{NEST} a[i * m + j] = 0;"

UNKNOWN = {
    f"{FOR_I} b[i] = a[idx[i]];": "depends on data",
    f"{FOR_I} b[i] = a[bytes[i]];": "depends on data",
    f"{FOR_I} b[i] = a[i * i];": "is not affine",
    "for (int i = 0; b[i] > 0; i++) a[i] = 0;": "how far the loop",
    f"{FOR_I} if (a) b[i] = a[i];": "may be null",
    f"{FOR_I} wipe(a, i);": "recursive",
}

SWAPPED = f"{FOR_I} {{ p[i] = 0; exchange(&p, &q); }}"
DOUBTFUL = f"{FOR_I} if (idx[i]) a[i] = V[idx[i]];"
TABLE = f"{NEST} rows[i][j + 1] = 0;"

OVERLAPS = {
    f"{FOR_I} a[i] = b[i];": set(),
    f"{FOR_I} s += p[i] * q[i];": set(),
    f"{FOR_I} p[i] = q[i] + ip[i] + total;": {"p q"},
    f"{FOR_I} total += ip[i] + cp[i] + p[i];": {"ip total", "cp total"},
    f"{FOR_I} memcpy(p + i, ip + i, 4);": {"ip p"},
    f"{NEST} rows[i][j] = p[j];": {"rows rows", "p rows"},
    f"{FOR_I} wipe(p, ip[i]);": {"ip p"},
}


@pytest.fixture(scope="module")
def regions():
    functions = functions_for(dict.fromkeys([*EXTENTS, *UNKNOWN, *OVERLAPS, SWAPPED, DOUBTFUL, TABLE]))
    return {body: lower(function.body.children[0]) for body, function in functions.items()}


def sections_of(region):
    return {variable.name: section for variable, section in dependence.sections(region).items()}


def evaluated(extents, folder):
    """As the C compiler has them. One that is empty is (0, 0)."""
    parts = (Printer().expression(part) for extent in extents for part in (extent.first, extent.length))
    prints = (f'printf("%lld\\n", (long long)({part}));' for part in parts)
    (folder / "extents.c").write_text(f"#include <stdio.h>\nint main(void) {{ {VALUES} {' '.join(prints)} }}")
    subprocess.run(["gcc", "extents.c", "-o", "extents"], cwd=folder, check=True, timeout=60)
    output = subprocess.run(
        [folder / "extents"], check=True, capture_output=True, text=True, timeout=60
    ).stdout
    numbers = [*map(int, output.split())]
    return [pair if pair[1] > 0 else (0, 0) for pair in zip(numbers[::2], numbers[1::2], strict=True)]


def test_a_section_is_exactly_what_is_touched(regions, tmp_path):
    found = [each.get("a") or each["M"] for each in (sections_of(regions[body]) for body in EXTENTS)]
    extents = evaluated([section.extent for section in found], tmp_path)
    assert {b: (s.access, *e) for b, s, e in zip(EXTENTS, found, extents, strict=True)} == EXTENTS
    assert all(section.certain for section in found)


def test_a_piece_has_its_own_rows(regions, tmp_path):
    whole = regions[PIECE]
    piece, span = ranged(whole.body, counted(whole.body))
    section = sections_of(Region(piece, (*whole.captures, *span.variables)))["a"]
    assert (section.access, evaluated([section.extent], tmp_path)) == ("out", [(8, 8)])


def test_a_table_has_an_extent_in_each_row(regions, tmp_path):
    section = sections_of(regions[TABLE])["rows"]
    assert (section.access, evaluated([section.extent, section.within], tmp_path)) == (
        "inout",
        [(0, 5), (1, 4)],
    )


def test_data_makes_an_extent_uncertain_or_all_of_an_array(regions, tmp_path):
    found = sections_of(regions[DOUBTFUL])
    assert (found["a"].access, found["a"].certain) == ("inout", False)
    assert evaluated([found["a"].extent, found["V"].extent], tmp_path) == [(0, 5), (0, 1000)]


def test_pointers_that_are_exchanged_are_both_written_through(regions):
    assert [(each.access, each.extent) for each in sections_of(regions[SWAPPED]).values()] == [
        ("inout", None)
    ] * 2


def test_an_extent_says_when_a_bound_would_wrap_around(regions):
    section = sections_of(regions["for (size_t i = 0; i < zn - 1; i++) b[i] = a[i + 1];"])["a"]
    assert [Printer().expression(each) for each in section.requires] == ["(long long)zn >= 1"]


@pytest.mark.parametrize("body", UNKNOWN)
def test_an_extent_that_is_not_known_says_why(regions, body):
    section = sections_of(regions[body])["a"]
    assert section.extent is None and UNKNOWN[body] in section.why


@pytest.mark.parametrize("body", OVERLAPS)
def test_only_written_memory_of_like_types_may_overlap(regions, body):
    assert {" ".join(sorted((a.name, b.name))) for a, b in dependence.overlaps(regions[body])} == OVERLAPS[
        body
    ]
