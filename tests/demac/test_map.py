"""`demac map`, as a script sees it."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

APP = b"""\xef\xbb\xbf#include <stdio.h>\r
#include "util.h"\r
int main(void) { /* caf\xe9 */\r
\tstatic int a[SIZE];\r
\tint step = getchar();\r
\tfill(a, step);\r
\tfor (int i = 1; i < SIZE; i++) a[i] += a[i - 1];\r
\tprintf("%d\\n", a[SIZE - 1]);\r
}"""
FILES = {
    "my app.c": APP,
    "lib/util.c": b'#include "util.h"\nvoid fill(int *a, int step) {\n'
    b"  for (int i = 0; i < SIZE; i++) a[i] = step;\n}\n",
    "include/util.h": b"void fill(int *, int);\n",
    "in.txt": b"\x03",
    "raises.py": b"def strategy(mapping):\n    print('noise')\n    1 / 0\n",
    "empty.py": b"",
    "broken.c": b"int main(void) { return x; }\n",
}
PROGRAM = (
    "my app.c",
    "lib/util.c",
    "-I",
    "include",
    "-DSIZE=100",
    "--stdin",
    "in.txt",
    "--on",
    "cpu:workers=2",
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, data in FILES.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(data)
    yield
    assert {name: Path(name).read_bytes() for name in FILES} == FILES


def demac(*words, given=b""):
    done = subprocess.run([sys.executable, "-m", "demac", *words, "--json"], capture_output=True, input=given)
    assert b"Traceback" not in done.stderr
    return done.returncode, json.loads(done.stdout)


def test_a_program_of_several_files_is_mapped_listed_and_run():
    status, report = demac("map", *PROGRAM, "--place", "util.c:3=cores", "--budget", "0", "-o", "out")

    found = [(each["file"], each["line"], each["parallel"], each["placed"]) for each in report["loops"]]
    assert (status, found) == (0, [("my app.c", 7, False, "host"), ("lib/util.c", 3, True, "cores")])
    assert "`a`" in report["loops"][0]["reason"]
    assert json.loads(Path("out/report.json").read_text())["loops"] == report["loops"]
    assert "lib/util.c:3" in Path("out/report.md").read_text()
    assert Path("out/host/my app.c").read_bytes() == APP
    assert demac("run", "out", given=b"\x05")[1]["printed"] == "500\n"


@pytest.mark.slow
def test_an_opencl_project_is_checked_and_written_once():
    words = ("map", *PROGRAM, "--emit", "opencl", "-o", "out")

    (status, report), (again, refusal) = demac(*words), demac(*words)

    assert (status, [each["placed"] for each in report["loops"]]) == (0, ["host", "device"])
    assert "get_global_id" in next(Path("out").rglob("*.cl")).read_text()
    assert again == 2 and "new or an empty folder" in refusal["error"]["message"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("broken.c",), "broken.c:1:25"),
        (("absent.c",), "does not exist"),
        ((*PROGRAM, "-o", "lib"), "holds the program's own"),
        ((*PROGRAM, "--place", "corse"), "`cores`"),
        ((*PROGRAM, "--place", "util.c:4=cores"), "the nearest is at lib/util.c:3"),
        ((*PROGRAM, "--place", "accelerator"), "has no accelerators"),
        ((*PROGRAM, "--budget", "-1"), "number of seconds"),
        ((*PROGRAM, "--strategy", "raises.py"), "raises.py:3:1: ZeroDivisionError"),
        ((*PROGRAM, "--strategy", "empty.py"), "must define a function"),
        ((*PROGRAM, "--emit", "cuda"), "`codelets`"),
    ],
)
def test_a_wrong_request_says_what_is_wrong(words, message):
    status, answer = demac("map", *words)

    assert status == 2
    assert message in answer["error"]["message"]
