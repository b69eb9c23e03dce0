"""`demac predict` and `demac.predict`, against runs on the simulator, whose cycles have no noise."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import demac

EXAMPLES = Path(__file__).parents[2] / "examples"
SIM = "sim:cores=4"
PLAIN = """\
void smooth(int n, const int *x, int *y) {
#pragma omp parallel for
    for (int i = 1; i < n; i++) y[i] = (x[i] * 3 + x[i - 1]) / 5;
}
"""


@pytest.fixture(autouse=True)
def empty_base(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.delenv("DEMAC_KB", raising=False)


def command(*words):
    script = (
        "import sys; sys.modules['torch'] = sys.modules['sklearn'] = None; from demac.cli import main; main()"
    )
    done = subprocess.run([sys.executable, "-c", script, *map(str, words), "--json"], capture_output=True)
    assert b"Traceback" not in done.stderr
    return json.loads(done.stdout)


def test_the_basis_improves_as_runs_are_recorded():
    fib = demac.load(EXAMPLES / "fib.c").fib

    def run(*sizes):
        with demac.connect(SIM) as machine:
            return [machine.run(fib, n=n).stats.cycles for n in sizes]

    cold = command("predict", EXAMPLES / "fib.c", "fib", "n=19", "--on", SIM)
    run(16)
    scaled = demac.predict(fib, SIM, n=19)
    run(13, 14, 15, 17)
    fitted = demac.predict(fib, SIM, n=19)
    (real,) = run(19)
    measured = demac.predict(fib, SIM, n=19)

    assert (cold["basis"], cold["samples"], cold["cycles"]) == ("model", 0, pytest.approx(real, rel=0.3))
    assert (scaled.basis, scaled.samples, scaled.cycles) == ("model", 1, pytest.approx(real, rel=0.2))
    assert (fitted.basis, fitted.cycles) == ("fitted", pytest.approx(real, rel=0.08))
    assert (measured.basis, measured.cycles) == ("measured", real)
    assert measured.low <= measured.seconds <= measured.high


def test_the_model_is_near_for_programs_that_it_has_not_seen(tmp_path):
    (tmp_path / "smooth.c").write_text(PLAIN)
    square = np.ones(24 * 24, np.float32)
    cases = [
        (demac.load(tmp_path / "smooth.c").smooth, {"n": 6000, "x": np.arange(6000), "y": np.arange(6000)}),
        (demac.load(EXAMPLES / "matmul.c").matmul, {"rows": 24, "n": 24, "a": square, "b": square}),
        (demac.load(EXAMPLES / "fib.py").fib, {"n": 17}),
    ]

    with demac.connect(SIM, record=False) as machine:
        ratios = [
            demac.predict(e, SIM, given).cycles / machine.run(e, given).stats.cycles for e, given in cases
        ]

    assert ratios == pytest.approx([1] * len(cases), rel=0.45)


def test_an_accelerator_is_predicted_from_its_schedule():
    gemm, given = demac.load(EXAMPLES / "gemm32.c").gemm32, dict.fromkeys("ab", np.ones(1024, np.float32))

    built, on_cores = (
        demac.predict(gemm, f"sim:cores=1,accelerators={each}", given) for each in ("on", "off")
    )

    assert built.cycles == pytest.approx(35_888, rel=0.1)
    assert on_cores.cycles > 4 * built.cycles
    assert built.board_seconds > built.cycles / 50e6


def test_a_main_is_predicted_from_its_words_and_guesses_are_named():
    program = demac.load(EXAMPLES / "openmp.c")

    small, large = (demac.predict(program.main, "cpu", argv=[word]) for word in ("20", "30"))
    queens = demac.predict(demac.load(EXAMPLES / "queens.c").queens, n=8)

    assert small.cycles is None and 0 < small.seconds < large.seconds
    assert any("queens.c:26" in each and "guess" in each for each in queens.caveats)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("m=3",), "`m`"),
        (("fob", "n=3"), "`fib`"),
        (("n=3", "--on", "cluster:nodes=2"), "Run it there"),
        (("n=3", "--on", "sum"), "`sim`"),
    ],
)
def test_a_wrong_request_says_what_is_wrong(words, message):
    assert message in command("predict", EXAMPLES / "fib.c", *words)["error"]["message"]


def test_the_only_function_need_not_be_named(tmp_path):
    source = tmp_path / "sum.c"
    source.write_text("int sum(int n) { int s = 0; for (int i = 0; i < n; i++) s ^= i * i; return s; }")

    named, unnamed = (command("predict", source, *entry, "n=9000", "--on", SIM) for entry in (["sum"], []))

    assert unnamed == named and named["basis"] == "model"
