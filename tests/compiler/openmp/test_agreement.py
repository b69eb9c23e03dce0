"""Whole OpenMP programs print what they print when GCC compiles them, and end with the same status."""

import os
import subprocess
from functools import cache
from pathlib import Path

import pytest

import demac
from tests.suite.targets import CHECKED

HERE = Path(__file__).parent
EXAMPLE = HERE.parents[2] / "examples" / "openmp.c"
SOURCES = {name: HERE / "programs" / f"{name}.c" for name in ("tasks", "depend", "loops", "teams", "corners")}
SOURCES["example"] = EXAMPLE
QUICK_ON_SIM = ("depend", "example")


@pytest.fixture(scope="module")
def gcc(tmp_path_factory):
    @cache
    def outcome(source):
        program = tmp_path_factory.mktemp("gcc") / "program"
        subprocess.run(["gcc", "-O1", "-fopenmp", source, "-lm", "-o", program], check=True, timeout=120)
        threads = {**os.environ, "OMP_NUM_THREADS": "4"}  # whatever this computer has
        result = subprocess.run([program], capture_output=True, text=True, timeout=120, env=threads)
        assert result.stdout
        return result.stdout, result.returncode

    return outcome


load = cache(demac.load)


def combinations():
    for name in SOURCES:
        for target in ("cpu:workers=1", "cpu:workers=4", "sim:cores=4", CHECKED):
            is_slow = target == CHECKED or (target == "sim:cores=4" and name not in QUICK_ON_SIM)
            yield pytest.param(name, target, marks=[pytest.mark.slow] * is_slow)


@pytest.mark.parametrize(("name", "target"), list(combinations()))
def test_a_program_does_what_gcc_makes_it_do(machines, gcc, name, target):
    for _ in range(20 if target == "cpu:workers=4" else 1):
        run = machines(target).run(load(SOURCES[name]), timeout=300)
        assert (run.printed, run.outputs["return"]) == gcc(SOURCES[name])


@pytest.mark.parametrize("target", ["cpu:workers=4", "sim:cores=4"])
def test_fib_has_the_instances_of_its_codelet_version(machines, target):
    run = machines(target).run(load(EXAMPLE).fib, n=15)
    written = machines(target).run(load(EXAMPLE.with_name("fib.c")), n=15)
    assert run.outputs == {"return": 610}
    assert (run.stats.tps, run.stats.codelets) == (written.stats.tps, written.stats.codelets)
