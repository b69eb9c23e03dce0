"""Programs as other people write them, and sources that are not whole programs."""

import subprocess
from pathlib import Path

import pytest

from demac.mapped import run_folder
from demac.meta import Project, map_program
from demac_mapper.analyses import dependence
from demac_mapper.flow import mapping, pages
from demac_runtime.errors import RequestError

HERE = Path(__file__).parent

LIBRARY = """\
void scale(int n, float *a) { for (int i = 0; i < n; i++) a[i] *= 2; }
void scan(int n, int *a) { for (int i = 1; i < n; i++) a[i] += a[i - 1]; }
"""


@pytest.mark.parametrize(("name", "compiler"), [("styles.c", "gcc"), ("styles.cpp", "g++")])
def test_each_style_moves_or_stays_and_holds_on_another_input(name, compiler, tmp_path):
    source = HERE / name
    lines = list(enumerate(source.read_text().split("\n"), 1))

    report = map_program(Project(source), "cpu:workers=2", tmp_path / "mapped", place="cores", budget=0)

    assert [loop.line for loop in report.kernels] == [n for n, line in lines if " moves" in line]
    assert [loop.line for loop in report.loops if not loop.parallel] == [
        n for n, line in lines if " stays" in line
    ]
    subprocess.run([compiler, "-w", source, "-o", tmp_path / "plain"], check=True)
    expected = subprocess.run([tmp_path / "plain", "31"], capture_output=True, text=True)
    assert run_folder(tmp_path / "mapped", "cpu:workers=2", ["31"]).printed == expected.stdout


def test_a_program_may_name_its_file_and_call_openmp():
    text = """\
#include <omp.h>
#include <stdio.h>
int a[9];
int main(void) {
    #pragma omp parallel for
    for (int i = 0; i < 9; i++) a[i] = i;
    printf("%s %d %f\\n", __FILE__, a[8], omp_get_wtime());
}
"""

    report = map_program(Project(texts={"timed.c": text}), "cpu:workers=2", place="cores", budget=0)

    assert [loop.line for loop in report.kernels] == [6]


def test_a_library_gets_its_verdicts():
    report = map_program(Project(texts={"library.c": LIBRARY}))

    assert [(loop.parallel, loop.placed) for loop in report.loops] == [(True, "host"), (False, "host")]
    assert "library.c:2: not parallel: `a` is written" in pages.summary(report)


def test_a_library_cannot_be_written_as_a_program(tmp_path):
    with pytest.raises(RequestError, match="no `main`"):
        map_program(Project(texts={"library.c": LIBRARY}), "cpu", tmp_path / "mapped")

    assert not (tmp_path / "mapped").exists()


def test_a_fault_on_one_loop_leaves_it_on_the_host(monkeypatch):
    def failing_on_line_21(function):
        return lambda loop, **options: {}["lost"] if loop.line == 21 else function(loop, **options)

    monkeypatch.setattr(mapping, "kernel_of", failing_on_line_21(mapping.kernel_of))
    monkeypatch.setattr(dependence, "parallel_loop", failing_on_line_21(dependence.parallel_loop))

    report = map_program(Project(HERE / "styles.c"), "cpu:workers=2", place="cores", budget=0)

    failed = next(loop for loop in report.loops if loop.line == 21)
    assert (failed.placed, failed.parallel) == ("host", False)
    assert "KeyError" in failed.why
    assert [loop.line for loop in report.kernels] == [26, 28]
