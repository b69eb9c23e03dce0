"""One suite of programs with known answers, unchanged on every machine."""

import json
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import demac
from tests.suite.targets import ARRAYS, CHECKED, CLUSTERS, CPUS, CRAMPED, SIMS, marked, marks_of

ROOT = Path(__file__).parents[2]

WHOLE = (*CPUS, SIMS[0], CRAMPED)
QUICK = {
    "fib",
    "matmul",
    "heat",
    "wavefront",
    "atomics",
    "coherence",
    "halo_ring",
    "heap",
    "sections",
    "tiles",
}
"""`make test` runs these on every target, and the rest on those in WHOLE: long ones only on host threads."""


@dataclass(frozen=True)
class Case:
    sources: tuple[Path, ...]
    entry: str
    arguments: dict
    outputs: dict
    tps: int
    printed: str = ""
    codelets: int | None = None
    long: bool = False

    @property
    def is_quick(self):
        return self.sources[0].stem in QUICK


def example(name, arguments, outputs, tps, **more):
    return Case((ROOT / "examples" / f"{name}.c",), name, arguments, outputs, tps, **more)


def examples():
    # Small whole numbers keep every sum exact, whatever its order.
    a, b = np.random.default_rng(1).integers(-9, 10, (2, 32, 32)).astype(np.float32)
    rod = [1000, 0, 0, 0, 0, 0, 0, 0, 0, 500]
    strings = {"n": 6, "m": 7, "a": [1, 2, 3, 3, 4, 5], "b": [6, 2, 3, 3, 2, 5, 7]}
    return [
        example("fib", {"n": 20}, {"result": 6765}, 21891, codelets=32836),
        example("queens", {"n": 8}, {"count": 92}, 2058, codelets=4115),
        example(
            "matmul", {"rows": 2, "n": 2, "a": [1, 2, 3, 4], "b": [5, 6, 7, 8]}, {"c": [19, 22, 43, 50]}, 3
        ),
        example(
            "heat",
            {"n": 10, "steps": 3, "rod": rod},
            {"rod": [1000, 453, 124, 15, 0, 0, 7, 62, 226, 500]},
            25,
        ),
        example("wavefront", strings, {"distance": 3}, 1, codelets=4),
        example("fanout", {"n": 20000}, {"sum": 2666466670000}, 20001, codelets=20002),
        example("gemm32", {"a": a, "b": b}, {"c": (a @ b).ravel().tolist()}, 1, long=True),
        example("chain", {"n": 20000}, {"sum": 20000 * 20001 // 2}, 20000, codelets=40000, long=True),
        example("chain", {"n": 1000}, {"sum": 500500}, 1000),
    ]


def annotated():
    """The cases in the `// run:` lines of tests/programs."""
    line = re.compile(r"^// run: (\w+) (\{.*\}) -> (\{.*\}) tps=(\d+)(?: printed=(\".*\"))?$", re.MULTILINE)
    for path in sorted((ROOT / "tests" / "programs").iterdir()):
        sources = tuple(sorted(path.glob("*.c"))) if path.is_dir() else (path,)
        text = (path / "main.c" if path.is_dir() else path).read_text(errors="replace")
        found = line.findall(text)
        assert found and len(found) == text.count("// run:"), f"{path} has a malformed run line, or none"
        for entry, arguments, outputs, tps, printed in found:
            yield Case(
                sources,
                entry,
                json.loads(arguments),
                json.loads(outputs),
                int(tps),
                json.loads(printed or '""'),
            )


def combinations():
    for target in (*CPUS, CHECKED, *SIMS, *CLUSTERS, *ARRAYS):
        for case in (*examples(), *annotated()):
            is_fast = case.is_quick or (target in WHOLE and not (case.long and target in SIMS))
            marks = marks_of(target) if is_fast else [pytest.mark.slow]
            # Each set of accelerators takes a simulator of its own, so only one shape of machine gets them.
            is_spared = target in (*SIMS[1:], *ARRAYS) and "on(accelerator)" in case.sources[0].read_text(
                errors="replace"
            )
            yield pytest.param(
                target + ",accelerators=off" * is_spared,
                case,
                id=f"{target}-{case.sources[0].stem}-{case.entry}",
                marks=marks,
            )


@cache
def program(sources):
    return demac.load(*sources)


@pytest.mark.parametrize(("target", "case"), list(combinations()))
def test_program_gives_its_known_answer(machines, target, case):
    check(machines(target), case)


def check(machine, case):
    run = machine.run(program(case.sources)[case.entry], case.arguments)

    outputs = {name: run.outputs[name] for name in case.outputs}
    assert {
        name: v.ravel().tolist() if isinstance(v, np.ndarray) else v for name, v in outputs.items()
    } == case.outputs
    assert (run.stats.tps, run.printed) == (case.tps, case.printed)
    assert case.codelets in (None, run.stats.codelets)


@pytest.mark.parametrize("target", marked(*CPUS, *SIMS, *CLUSTERS, *ARRAYS))
def test_stuck_program_is_a_deadlock(machines, load, target):
    with pytest.raises(demac.DeadlockError) as failure:
        machines(target).run(load("stuck").stuck, n=2)

    assert "stuck.c:21:5: `adder` in `stuck` still waits for 1 of 3 signals (in stuck(n=2," in str(
        failure.value
    )
