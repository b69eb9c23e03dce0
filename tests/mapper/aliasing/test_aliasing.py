"""The points-to analysis, against what the same programs print when they run."""

import re
import subprocess
from functools import cache
from pathlib import Path

import pytest

from demac_mapper.analyses import aliasing
from demac_mapper.meta.project import Project
from demac_mapper.plain.lowering import lower
from demac_toolchain import cxx

HERE = Path(__file__).parent
SOURCES = {"c": ("cases.c", "elsewhere.c"), "c++": ("cases.cpp",)}


def captures(project, function):
    owner = next(each for each in project.functions if each.name == function)
    return {each.name: each for each in lower(next(owner.walk("Loop"))).captures}


@cache
def cases(language):
    return Project(*(HERE / name for name in SOURCES[language]))


def probes(language):
    return re.findall(r"^PROBE\((\w+)\)", (HERE / SOURCES[language][0]).read_text(), re.MULTILINE)


@pytest.mark.parametrize("language", SOURCES)
def test_the_cases_are_named_for_what_happens_when_they_run(language, tmp_path):
    standard = ["-std=c++17"] * (language == "c++")
    sources = [word for name in SOURCES[language] for word in ("-x", language, HERE / name)]
    cxx.find().run(["-w", *standard, *sources, "-o", "cases"], cwd=tmp_path)
    lines = subprocess.run(
        [tmp_path / "cases"], capture_output=True, text=True, check=True
    ).stdout.splitlines()
    assert {line.split()[0] for line in lines} == set(probes(language))
    equal = {line.split()[0] for line in lines if line.endswith("1")}
    assert equal == {name for name in probes(language) if name.startswith("same")}


@pytest.mark.parametrize(("language", "name"), [(each, name) for each in SOURCES for name in probes(each)])
def test_pointers_may_overlap_in_just_the_cases_where_they_are_equal(language, name):
    found = captures(cases(language), name)
    assert aliasing.may_overlap(found["a"], found["b"]) == name.startswith("same")


COPY = "void copy(float *a, float *b) { for (int i = 0; i < 4; i++) a[i] = b[i]; }\nfloat x[4], y[4];\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (COPY + "int main(void) { copy(x, y); }", False),
        (COPY + "void entry(void) { copy(x, y); }", True),
        ("static " + COPY + "void entry(void) { copy(x, y); }", False),
        (COPY + "void missing(void); int main(void) { copy(x, y); missing(); }", True),
        (COPY + "int main(void) { return 0; }", True),
        (COPY.replace("*a", "*restrict a"), False),
        ("void copy(float *restrict a) { float *b = a + 1; for (int i = 0; i < 4; i++) a[i] = b[i]; }", True),
    ],
    ids=["whole", "no main", "static", "missing source", "never called", "restrict", "made from restrict"],
)
def test_callers_that_cannot_be_seen_may_pass_anything(text, expected):
    found = captures(Project(texts={"a.c": text}), "copy")
    assert aliasing.may_overlap(found["a"], found["b"]) == expected


def test_a_call_without_a_declaration_reaches_the_other_source():
    texts = {
        "a.c": COPY + "void f(void) { copy(x, y); }",
        "b.c": "float z[4]; int main() { f(); copy(z, z); }",
    }
    found = captures(Project(texts=texts), "copy")
    assert aliasing.may_overlap(found["a"], found["b"])


def test_a_pointer_reaches_its_rows_and_perhaps_a_variable():
    text = """#include <stdlib.h>
    int n = 4, m = 4;
    void f(int **rows, int *in_a_row, int *apart, int *at_n) {
        for (int i = 0; i < n + m; i++) rows[0][i] = in_a_row[i] + apart[i] + *at_n;
    }
    int main(void) { int *rows[1] = {malloc(32)}; f(rows, rows[0], malloc(32), &n); }"""
    found = captures(Project(texts={"a.c": text}), "f")
    pairs = {(a, b) for a in found for b in found if a < b and aliasing.may_overlap(found[a], found[b])}
    assert pairs == {("in_a_row", "rows"), ("at_n", "n")}
    assert aliasing.may_overlap(found["rows"], found["rows"])
    assert not aliasing.may_overlap(found["rows"], found["in_a_row"], own=(True, False))


def test_many_chains_of_calls_are_merged_without_losing_an_overlap():
    levels = [f"void f{k}(float *a, float *b) {{ {f'f{k + 1}(a, b);' * 9} }}" for k in reversed(range(9))]
    text = COPY.replace("copy", "f9") + "\n".join(levels) + "int main(void) { f0(x, x); }"
    found = captures(Project(texts={"a.c": text}), "f9")
    assert aliasing.may_overlap(found["a"], found["b"])


def test_an_extent_is_known_only_from_the_start_of_an_object():
    text = """#include <stdlib.h>
    struct holder { int tag, cells[6]; } holder;
    int ten[10], also_ten[10], five[5], grid[3][4];
    void f(int *whole, int *heap, int *middle, int *mixed, int *member, int *flat, int *optional) {
        for (int i = 0; i < 2; i++)
            five[i] = whole[i] + heap[i] + middle[i] + mixed[i] + member[i] + flat[i] + optional[i];
    }
    int main(void) {
        int *block = malloc(40);
        f(ten, block, ten + 1, ten, holder.cells, &grid[0][0], ten);
        f(also_ten, calloc(3, 4), ten, five, holder.cells, (int *)grid, NULL);
    }"""
    found = captures(Project(texts={"a.c": text}), "f")
    assert {name: aliasing.extent(each) for name, each in found.items()} == {
        "five": "5",
        "whole": "10",
        "heap": "demac_allocated(heap) / sizeof *heap",
        "middle": None,
        "mixed": None,
        "member": "6",
        "flat": "12",
        "optional": "(optional ? 10 : 0)",
    }


def test_constants_come_through_parameters_variables_members_and_sizes():
    text = """#include <cstdio>
    #include <vector>
    int fixed = 7, changed = 7, scanned = 7;
    struct Grid {
        int width;
        std::vector<int> cells;
        Grid(int w, int h) : width(w), cells(w * h) {}
    };
    long f(int same, int differs, Grid &grid, std::vector<int> &grown) {
        long sum = 0;
        int half = grid.cells.size() / 2;
        for (int i = 0; i < 2; i++)
            sum += same + differs + fixed + changed + scanned + half
                + grid.width + grid.cells.size() + grown.size();
        return sum;
    }
    int main() {
        int n = 5;
        Grid grid(n, n + 1), other(2, 2);
        std::vector<int> grown(3);
        grown.push_back(changed++);
        std::scanf("%d", &scanned);
        return f(n * 2, 1, grid, grown) + f(10, 2, grid, grown);
    }"""
    found = {
        name: aliasing.constant(each) for name, each in captures(Project(texts={"a.cpp": text}), "f").items()
    }
    known = {name: value for name, value in found.items() if value is not None}
    assert known == {"same": 10, "fixed": 7, "half": 15, "grid_width": 5, "grid_cells_size": 30}
