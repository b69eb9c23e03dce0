"""The `demac` command, as a script sees it: output, files, exit statuses and signals."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest

from tests.patience import PATIENCE, TIMEOUTS

EXAMPLES = Path(__file__).parents[2] / "examples"
MATMUL = "matmul.c rows=2 n=2 b=[5,6,7,8]"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@contextmanager
def started(words, **environment):
    command = [sys.executable, "-m", "demac", *words.split()]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, env=os.environ | environment, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def finish(process):
    out, err = process.communicate(timeout=500)
    assert "Traceback" not in err
    return process.returncode, out, err


def demac(words, **environment):
    with started(words, **environment) as process:
        return finish(process)


def answer(words, status=0, **environment):
    code, out, err = demac(f"{words} --json", **environment)
    assert code == status, err
    result = json.loads(out)
    assert not status or result["error"]["message"] in err
    return result


def child_of(process, word):
    """Waits for a child with `word` in its command line, and gives its folder in /proc."""
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline and process.poll() is None:
        with suppress(OSError):
            for children in Path(f"/proc/{process.pid}/task").glob("*/children"):
                for child in (Path("/proc", pid) for pid in children.read_text().split()):
                    if word in (child / "cmdline").read_text().split("\0"):
                        return child
        time.sleep(0.002)
    pytest.fail(f"no child ran `{word}`")


def test_a_run_gives_its_outputs_and_counts():
    result = answer("run fib.c n=20 --on cpu:workers=2 --repeat 3")
    assert (result["outputs"], result["printed"], result["target"]) == ({"result": 6765}, "", "cpu:workers=2")
    assert (result["stats"]["tps"], result["stats"]["codelets"]) == (21891, 32836)
    assert result["stats"]["seconds"] == sorted(result["stats"]["repeats"])[1]


def test_a_person_sees_printed_text_and_short_floats_and_a_changed_header_counts():
    Path("f.c").write_text(
        '#include <codir.h>\n#include <stdio.h>\n#include "v.h"\n#pragma codir tp out(r)\n'
        'void f(float *r, codir_slot done) { printf("hi"); SYNC(V, r, done); }\n'
    )
    Path("v.h").write_text("#define V 0.1f\n")
    assert demac("run f.c")[1].splitlines()[:2] == ["hi", "r = 0.1"]
    Path("v.h").write_text("#define V -1 / 0.f\n")
    assert answer("run f.c")["outputs"] == {"r": "-inf"}


def test_an_array_of_any_layout_goes_in_and_a_file_comes_out():
    np.save("a.npy", np.asfortranarray([[1, 2], [3, 4]], ">f8"))
    assert answer(f"run {MATMUL} a=a.npy --out new/out")["outputs"] == {"c": "new/out/c.npy"}
    saved = np.load("new/out/c.npy")
    assert (saved.dtype, saved.tolist()) == (np.float32, [19, 22, 43, 50])


def test_an_output_that_cannot_be_saved_leaves_no_draft():
    Path("out/c.npy").mkdir(parents=True)
    assert "cannot write out/c.npy" in answer(f"run {MATMUL} a=[1,2,3,4] --out out", 1)["error"]["message"]
    assert [path.name for path in Path("out").iterdir()] == ["c.npy"]


@pytest.mark.parametrize(
    ("words", "status", "kind", "text"),
    [
        ("run", 2, "usage", "SOURCE"),
        ("run fib.c", 2, "argument", "missing a value for `n`"),
        ("run fib.c fob n=1", 2, "argument", "Did you mean `fib`?"),
        ("run fib.c n=1 --on cpu:worker=2", 2, "target", "Did you mean `workers`?"),
        ("run fib.c n=1 --timeout 0", 2, "usage", "above zero"),
        ("run fib.c n=1 --out fib.c", 2, "usage", "not a folder"),
        ("run fib.c n=1 -lz --on sim", 2, "usage", "only on cpu"),
        (f"run {MATMUL} a=[1, 2]", 2, "argument", "quote a list"),
        (f"run {MATMUL} a=absent.npy", 2, "argument", "cannot read absent.npy"),
        ("run fib.c n=1 -Dx=(", 2, "source", "fib.c:"),
        ("compile fib.c -o fib.c", 2, "usage", "overwrite the source"),
        ("run stuck.c n=2", 1, "deadlock", "`adder` in `stuck` still waits for 1 of 3"),
    ],
)
def test_a_failure_has_a_status_a_kind_and_a_cause(words, status, kind, text):
    error = answer(words, status)["error"]
    assert error["kind"] == kind
    assert text in error["message"]


def test_a_timeout_says_what_was_running():
    for seconds in TIMEOUTS:
        error = answer(f"run fib.c n=90 --timeout {seconds}", 1)["error"]
        assert error["kind"] == "timeout"
        if "nothing of this run" not in error["message"]:
            break
    assert "`fib`" in error["message"]


def test_emitted_codir_runs():
    assert answer("compile fib.c --emit codir -o fib.mlir")["path"] == "fib.mlir"
    assert answer("run fib.mlir n=10")["outputs"] == {"result": 55}


@pytest.mark.parametrize(
    ("number", "child"),
    [(signal.SIGINT, "demac-cpu"), (signal.SIGTERM, "demac-cpu"), (signal.SIGINT, "-c")],
    ids=["Ctrl-C in a run", "SIGTERM in a run", "Ctrl-C in a first build"],
)
def test_a_signal_stops_the_work_and_leaves_nothing(tmp_path, number, child):
    cache = {"XDG_CACHE_HOME": str(tmp_path / "cache")} if child == "-c" else {}
    with started("run fib.c n=90 --json", **cache) as process:
        working = child_of(process, child)
        process.send_signal(number)
        status, out, _ = finish(process)
    assert (status, json.loads(out)["error"]["kind"]) == (128 + number, "interrupted")
    assert not working.exists()
    assert not list(tmp_path.rglob("*.draft"))


@pytest.mark.slow
def test_first_runs_can_share_an_empty_cache(tmp_path):
    words, cache = "run fib.c n=10 --json", str(tmp_path / "cache")
    with started(words, XDG_CACHE_HOME=cache) as one, started(words, XDG_CACHE_HOME=cache) as other:
        assert [json.loads(finish(each)[1])["outputs"] for each in (one, other)] == [{"result": 55}] * 2


def test_a_cache_that_cannot_be_written_is_named_with_its_fix(tmp_path):
    cache = str(tmp_path / "fib.c")
    assert "XDG_CACHE_HOME" in answer("run fib.c n=1", 1, XDG_CACHE_HOME=cache)["error"]["message"]
    checks = {check["name"]: check for check in answer("doctor", 1, XDG_CACHE_HOME=cache)["checks"]}
    assert "XDG_CACHE_HOME" in checks["cache"]["fix"]


def test_sim_reports_cycles_and_its_build():
    result = answer("run fib.c n=10 --on sim:cores=4")
    assert (result["outputs"], result["stats"]["tps"]) == ({"result": 55}, 177)
    assert result["stats"]["cycles"] > 177
    assert result["build_id"]


def test_sim_names_the_key_for_more_memory():
    error = answer("run chain.c n=20000 --on sim:cores=4,memory=64K", 1)["error"]
    assert error["kind"] == "memory"
    assert "memory=" in error["message"] or "`memory`" in error["message"]


def test_sim_has_verilog():
    assert "endmodule" in answer("compile fib.c --emit verilog --on sim:cores=4")["text"]
