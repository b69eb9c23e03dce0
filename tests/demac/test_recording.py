"""Runs record themselves, under a key that follows the program's text and nothing else."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import demac
from demac import kb, recording
from demac.program import for_run, sources_of
from demac_compiler import build

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="module")
def fib():
    return demac.load(EXAMPLES / "fib.c").fib


def runs():
    with kb.opened() as base:
        models = [(k.name, model) for k in base.kernels() for model in base.models(k.key).values()]
    return {(name, m.configuration, *p.sizes.values()): p.runs for name, m in models for p in m.points}


def test_runs_and_futures_are_recorded_and_failures_are_not(knowledge, fib):
    with demac.connect("cpu:workers=1") as machine:
        for _ in range(20):
            machine.run(fib, n=5)
        machine.submit(fib, {"n": np.int16(6)}).result()
        with pytest.raises(demac.RunTimeoutError):
            machine.run(fib, n=60, timeout=0.01)
        assert not knowledge.exists()
    assert runs() == {("fib", "cpu:workers=1", 5): 20, ("fib", "cpu:workers=1", 6): 1}


@pytest.mark.parametrize(
    ("target", "record"), [("cpu", False), ("cpu:check=on", True), ("cpu:trace=on", True)]
)
def test_unwanted_and_watched_runs_are_not_recorded(knowledge, fib, target, record):
    with demac.connect(target, record=record) as machine:
        machine.run(fib, n=5)
    assert not knowledge.exists()


def test_small_simulations_foretell_a_larger_one(knowledge, fib):
    with demac.connect("sim:cores=4") as machine:
        for n in range(10, 17):
            machine.run(fib, n=n)
        subject = kb.subject(fib, n=20)
        with kb.opened() as base:
            estimate = base.estimate(subject.kernel, kb.configuration("sim"), subject.sizes)
        assert estimate.cycles == pytest.approx(machine.run(fib, n=20).stats.cycles, rel=0.04)
    assert estimate.basis == "fitted" and estimate.energy > 0


def test_kernels_that_follow_one_another_are_proposed_for_merging(knowledge):
    program = demac.load(EXAMPLES / "workflow" / "smooth.c")
    with demac.connect("cpu:workers=1") as machine:
        for _ in range(3):
            for entry in (program.across, program.down):
                machine.run(entry, {"n": 2, "from": [[1, 2], [3, 4]]})
    assert [(m.first.name, m.second.name, m.times) for m in kb.opened().merges()] == [("across", "down", 3)]
    assert runs()["down", "cpu:workers=1", 2, 4] == 3


def test_machine_that_is_never_closed_writes_at_exit_and_the_base_needs_no_compiler(knowledge):
    script = (
        "import sys, demac_mapper.knowledge\n"
        "assert not {'clang', 'islpy', 'xdsl', 'demac_compiler'} & set(sys.modules)\n"
        f"import demac; demac.connect('cpu:workers=1').run(demac.load({str(EXAMPLES / 'fib.c')!r}), n=3)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, timeout=300)
    assert runs() == {("fib", "cpu:workers=1", 3): 1}


def test_key_follows_text_headers_and_defines_but_not_place(tmp_path, monkeypatch):
    procedure = build.describe(sources_of([EXAMPLES / "fib.c"])).procedure("fib")
    files = {"a.c": '#include "a.h"\n#include NAMED\n', "a.h": "#include <b.h>\n", "inc/b.h": "1", "c.h": "1"}

    def key(folder, changed=(), defines=('NAMED="c.h"',), end="\n"):
        for name, text in (files | dict(changed)).items():
            (tmp_path / folder / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / folder / name).write_bytes(text.replace("\n", end).encode())
        sources = sources_of([f"{folder}/a.c"], [tmp_path / folder / "inc"], defines)
        return recording.subject(sources, procedure, {}).kernel

    monkeypatch.chdir(tmp_path)
    assert key("one") == key("two", end="\r\n")
    changes = [key("one", {name: text + "int x;"}) for name, text in files.items()]
    assert len({key("one"), *changes, key("one", defines=('NAMED="c.h"', "N=2"))}) == 6


def test_python_program_has_one_key_however_it_is_reached(tmp_path):
    (tmp_path / "other.py").write_text((EXAMPLES / "fib.py").read_text())
    sources, entry = for_run(sources_of([tmp_path / "other.py"]), "fib", {"n": 4})
    subject = recording.subject(sources, build.describe(sources).procedure(entry), {"n": 4})
    assert subject == kb.subject(demac.load(EXAMPLES / "fib.py").fib, n=4)
    assert subject.sizes == {"n": 4} and subject.features["recursion"]


def test_words_of_a_main_are_sizes(tmp_path):
    (tmp_path / "tool.c").write_text("int main(int argc, char **argv) { return argc; }\n")
    program = demac.load(tmp_path / "tool.c")
    fast, slow = (kb.subject(program, argv=["30", "--size=1e3", mode]) for mode in ("fast", "slow"))
    assert fast.name == "tool.main" and {"argv[1]": 30, "argv[2]:--size": 1000}.items() < fast.sizes.items()
    assert fast.sizes != slow.sizes


@pytest.mark.parametrize(
    ("target", "name"),
    [
        ("sim:trace=on,waves=a.fst", "sim:cores=4"),
        ("sim:latency=5,cores=2", "sim:cores=2,latency=5"),
        ("cpu:workers=1,trace=on", "cpu:workers=1"),
        ("cpu:workers=1,check=on,seed=3", "cpu:workers=1,check=on"),
        ("cluster:nodes=2,each=[cpu:workers=1],trace=on", "cluster:nodes=2,each=[cpu:workers=1]"),
    ],
)
def test_configuration_leaves_out_what_only_watches(target, name):
    assert recording.configuration(target) == name
