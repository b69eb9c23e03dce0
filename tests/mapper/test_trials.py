"""Trials leave the user's files alone, repeat exactly, and say where two runs differ."""

from dataclasses import replace

import pytest

from demac.mapped import run_folder
from demac_mapper import trials
from demac_mapper.generation.host import host_program
from demac_mapper.meta.project import Project
from demac_mapper.trials import Behaviour, Workload
from demac_runtime.errors import FaultError, RunTimeoutError, SourceError

FILES = r"""
#include <chrono>
#include <cstdio>
#include <ctime>
#include <fcntl.h>
#include <fstream>
#include <string>
#include <sys/stat.h>
#include <unistd.h>
int main(int argc, char **argv) {
    std::string word;
    std::ifstream("in.txt") >> word;
    std::ofstream("new.txt") << word << argv[1] << char(getchar());
    std::ofstream("log.txt", std::ios::app) << "more";
    std::ifstream("log.txt") >> word;
    mkdir("results", 0755);
    int made = open("results/../results/draft", O_WRONLY | O_CREAT, 0644);
    write(made, "\0\xff", 2);
    rename("results/draft", "results/final");
    remove("old.txt");
    printf("%s %s %d %d\xff\n", argv[0], word.c_str(), !fopen("old.txt", "r"), !fopen("nowhere/x", "w"));
    long long now = std::chrono::steady_clock::now().time_since_epoch().count();
    fprintf(stderr, "%lld %ld %ld\n", now, (long)time(0), (long)clock());
    return 3;
}
"""


def test_both_kinds_of_run_see_their_own_writes_and_change_no_file(tmp_path):
    given = {"in.txt": b"from", "log.txt": b"some", "old.txt": b"old", "app.cpp": FILES.encode()}
    for name, data in given.items():
        (tmp_path / name).write_bytes(data)
    project, workload = Project(tmp_path / "app.cpp"), Workload(("+arg",), b"!", tmp_path)

    plain = trials.original(project, workload)
    mapped, _ = trials.mapped(host_program(project, []), "cpu", workload, run_folder)

    assert (plain.status, plain.stdout) == (3, b"app somemore 1 1\xff\n")
    written = {"new.txt": b"from+arg!", "log.txt": b"somemore", "results/final": b"\0\xff", "old.txt": None}
    assert plain.files == written
    assert replace(mapped, seconds=0) == replace(plain, seconds=0)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == given


@pytest.mark.parametrize(
    ("body", "error", "message"),
    [
        ("for (volatile int i = 1; i;);", RunTimeoutError, "did not end in 0.5 s"),
        ("return *(volatile int *)0;", FaultError, "crashes on this input: Segmentation"),
        ("int absent(void); return absent();", SourceError, r"^app.c:1:\d+: nothing defines `absent`"),
    ],
)
def test_an_original_that_does_not_end_well_is_reported(body, error, message):
    with pytest.raises(error, match=message):
        trials.original(Project(texts={"app.c": f"int main(void) {{ {body} }}"}), Workload(timeout=0.5))


def printing(text, **more):
    return replace(Behaviour(0, text.encode(), b"", {}, 0), **more)


@pytest.mark.parametrize(
    ("other", "said"),
    [
        (printing("a\nb 2\n"), "line 2 of its output has 'b 2', not 'b 1'"),
        (printing("a\nb 1"), "line 3 of its output is missing"),
        (printing("a\nb 1\n", status=1), "its exit status is 1, not 0"),
        (printing("a\nb 1\n", stderr=b"x"), "line 1 of its standard error has 'x', not ''"),
        (printing("a\nb 1\n", files={"f": b""}), "only one of them changes the file f"),
        (printing("a\nb 1\n", seconds=9), None),
    ],
)
def test_the_first_difference_is_named(other, said):
    assert trials.difference(printing("a\nb 1\n"), other) == said


@pytest.mark.parametrize(
    ("a", "b", "is_close"),
    [
        ("sum 12345.678", "sum 12345.912", True),
        ("sum 12345.678", "sum 12348.678", False),
        ("0.25 -0.00", "0.26  0.00", True),
        ("0.25", "0.27", False),
        ("1.0000e+10", "9.9999e+09", True),
        ("count 1000000", "count 1000001", False),
        ("x 1.5", "y 1.5", False),
        ("1.5", "nan", False),
    ],
)
def test_a_tolerance_excuses_only_rounding(a, b, is_close):
    assert trials.difference(printing(a), printing(b)) is not None
    assert (trials.difference(printing(a), printing(b), tolerance=1e-4) is None) == is_close
