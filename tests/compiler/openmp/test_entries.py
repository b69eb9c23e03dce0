"""`main` runs as a process does, and any other function can be the entry."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import demac

MAIN = r"""
#include <stdio.h>
#include <stdlib.h>
long total(int n, const long values[n]);
static void goodbye(void) { puts("bye"); }
static void stop(int status) { exit(status); }
int main(int argc, char *argv[])
{
    long values[3];
    atexit(goodbye);
    fprintf(fopen("never closed", "w"), "%d", argc);
    for (int i = 1; i < argc; i++)
        printf("[%s]", argv[i]);
    if (scanf("%ld %ld %ld", values, values + 1, values + 2) != 3)
        stop(9);
    printf("%ld %d\n", total(3, values), _OPENMP > 0);
    return argc;
}
"""
TOTAL = """
long total(int n, const long *values)
{
    long sum = 0;
    #pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < n; i++)
        sum += values[i];
    return sum;
}
"""
PLAIN = """
#include <stdio.h>
static int twice(int done) { return 2 * done; }
void scale(int n, float by, float *values) { while (n--) values[n] *= by * twice(1); }
int opens(void) { return !fopen("nothing", "r"); }
"""


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"main.c": MAIN, "total.c": TOTAL, "plain.c": PLAIN}.items():
        Path(name).write_text(text)


def run(*words, given=""):
    command = [sys.executable, "-m", "demac", "run", *words]
    return subprocess.run(command, input=given, capture_output=True, text=True, timeout=300)


def test_main_has_its_arguments_input_files_and_status():
    result = run("main.c", "total.c", "--", "--json", "a b", "n=1", "é.c", given="1 20 300")
    assert (result.returncode, result.stdout) == (5, "[--json][a b][n=1][é.c]321 1\nbye\n")
    assert Path("never closed").read_text() == "5"


def test_exit_ends_main_from_anywhere():
    result = run("main.c", "total.c", "--json")
    answer = json.loads(result.stdout)
    assert (result.returncode, answer["outputs"], answer["printed"]) == (9, {"return": 9}, "bye\n")
    assert Path("never closed").read_text() == "1"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("main.c total.c n=3", "takes its arguments after `--`"),
        ("total.c n=1 values=[1] -- 3", "are for a `main`"),
        ("plain.c", "name the entry: it could be `scale`"),
        ("plain.c scal", "Did you mean `scale`?"),
    ],
)
def test_a_wrong_request_is_explained(words, cause):
    result = run(*words.split())
    assert result.returncode == 2
    assert cause in result.stderr


@pytest.mark.parametrize("target", ["cpu:workers=2", "sim:cores=4"])
def test_any_function_is_an_entry_even_if_the_machine_cannot_run_the_rest(machines, target):
    program, machine = demac.load("plain.c"), machines(target)
    assert machine.run(program.scale, n=2, by=1.5, values=[1, 2, 3]).outputs["values"].tolist() == [3, 6, 3]
    assert machine.run(program.twice, done=21).outputs == {"return": 42}


def test_a_plain_function_of_a_codelet_program_is_an_entry(machines):
    procedure = "#pragma codir tp out(r)\nvoid f(int *r, codir_slot done) { SYNC(half(8), r, done); }\n"
    Path("both.c").write_text(f"#include <codir.h>\nint half(int n) {{ return n / 2; }}\n{procedure}")
    program, machine = demac.load("both.c"), machines("cpu:workers=2")
    assert machine.run(program).outputs == {"r": 4}
    assert machine.run(program.half, n=6).outputs == {"return": 3}


def test_old_c_is_accepted_and_a_missing_call_is_named(machines):
    old = "extern int omp_get_num_threads();\nold(n) { return abs(n) + omp_get_num_threads(); }\n"
    Path("old.c").write_text(old + "void lacking() {\n  omp_set_schedule(1, 1); }\n")
    program, machine = demac.load("old.c"), machines("cpu:workers=2")
    assert machine.run(program.old, n=-4).outputs == {"return": 5}
    with pytest.raises(demac.SourceError, match=r"old.c:4:3: `omp_set_schedule` is not defined"):
        machine.run(program.lacking)


UNUSUAL = """#include <omp.h>
static _Thread_local int mine;
void fill(int m, int n, int a[m][n]) { a[m - 1][n - 1] = 1; }
int stuck(int done)
{
    #pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == done) {
        #pragma omp task
        mine++;
        #pragma omp barrier
    }
    return 0;
}
"""


def test_messages_use_the_names_and_sizes_that_the_user_wrote(machines):
    Path("unusual.c").write_text(UNUSUAL)
    machine = machines("cpu:workers=2")
    with pytest.warns(demac.SourceWarning, match="unusual.c:2:26: warning: this thread-local variable"):
        program = demac.load("unusual.c")
        assert machine.run(program.fill, m=1, n=2, a=[0, 0, 5]).outputs["a"].tolist() == [0, 1, 5]
        with pytest.raises(demac.ArgumentError, match="`a` has 5 elements; expected at least 6"):
            machine.run(program.fill, m=2, n=3, a=[0] * 5)
        with pytest.raises(demac.DeadlockError, match=r"`stuck_team`.* done=1") as raised:
            machine.run(program.stuck, done=1)
    assert "codir_" not in str(raised.value)
