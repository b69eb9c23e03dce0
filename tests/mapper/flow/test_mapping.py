"""Whole mappings: what moves, that the result does what the original does, and what is rejected."""

import subprocess
from pathlib import Path

import pytest

from demac.mapped import run_folder
from demac.meta import (
    Compiler,
    Design,
    MismatchError,
    Platform,
    Project,
    RefusedError,
    Synthesiser,
    Workload,
    analyses,
    map_program,
    transforms,
)
from demac_mapper import knowledge
from demac_runtime.errors import RequestError, TargetError

HERE = Path(__file__).parent
EXAMPLES = Path(__file__).parents[3] / "examples"


def lines_saying(path, word):
    return [n for n, line in enumerate(path.read_text().split("\n"), 1) if word in line and "for (" in line]


def loop_saying(project, word):
    return next(each for each in project.query("For").nodes() if f"/* {word} */" in each.text.split("\n")[0])


def plainly(source, folder, *argv):
    compiler = "g++" if source.suffix == ".cpp" else "gcc"
    subprocess.run([compiler, source, "-lm", "-o", folder / "plain"], check=True)
    return subprocess.run([folder / "plain", *argv], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("loops.c", "cpu:workers=3"),
        pytest.param("classes.cpp", "cpu:workers=2", marks=pytest.mark.slow),
        pytest.param("loops.c", "sim:cores=4", marks=pytest.mark.slow),
    ],
)
def test_every_shape_of_loop_moves_and_holds_on_another_input(name, target, tmp_path):
    source, folder = HERE / name, tmp_path / "mapped"

    report = map_program(
        Project(source), target, folder, place="cores", threshold=0, budget=0, partitioner="none"
    )

    assert [loop.line for loop in report.kernels] == lines_saying(source, " moves")
    staying = [loop for loop in report.loops if loop.line in lines_saying(source, " stays")]
    assert all(loop.placed == "host" and not loop.parallel and loop.reason for loop in staying)
    assert all((loop.cycles is not None) == target.startswith("sim") for loop in report.kernels)
    run, expected = run_folder(folder, target, ["31"]), plainly(source, tmp_path, "31")
    assert (run.printed, run.outputs["return"]) == (expected.stdout, expected.returncode)
    assert all(kernel.calls for kernel in run.stats.kernels)


SHIFT = """\
#include <stdio.h>
#include <stdlib.h>
static int a[200];
static void shift(int *to, const int *from) {
    for (int i = 0; i < 100; i++) to[i] = from[i] + 1;
}
int main(int argc, char **argv) {
    shift(a + atoi(argv[1]), a);
    printf("%d\\n", a[100]);
}
"""


def test_pointers_that_overlap_on_a_later_input_run_the_original_loop(tmp_path):
    report = map_program(
        Project(texts={"app.c": SHIFT}),
        "cpu:workers=2",
        tmp_path / "m",
        argv=["100"],
        place="cores",
        budget=0,
    )

    apart, overlapping = (run_folder(tmp_path / "m", "cpu:workers=2", [gap]) for gap in ("100", "1"))

    assert "tests before each call" in report.kernels[0].reason
    assert (apart.printed, apart.stats.kernels[0].calls) == ("1\n", 1)
    assert (overlapping.printed, overlapping.stats.kernels[0].calls) == ("100\n", 0)


@pytest.mark.parametrize("repeats", [False, True])
def test_pieces_in_groups_of_lanes_cover_any_count(repeats, tmp_path):
    text = """#include <stdio.h>
    #include <stdlib.h>
    int a[99];
    int main(int argc, char **argv) {
        for (int n = 0; n < 30; n++) {
            for (int i = 2; i < n; i++) a[i] = i * n;
            for (int i = 0; i < 32; i++) printf("%d ", a[i]);
        }
    }"""

    def strategy(mapping):
        mapping.place(mapping.project.query("For").nodes()[1], Design("cores", lanes=4, repeats=repeats))

    report = map_program(Project(texts={"app.c": text}), "cpu:workers=2", strategy=strategy)

    assert [loop.line for loop in report.kernels] == [6] and "are the same" in report.check


SUM = """\
#include <stdio.h>
int main(void) {
    float sum = 0;
    for (int i = 1; i < 5000; i++) sum += 1.0f / i;
    printf("%.7f\\n", sum);
}
"""


def test_floats_are_reordered_only_if_allowed_and_only_within_the_tolerance():
    def mapped(**options):
        return map_program(Project(texts={"app.c": SUM}), "cpu:workers=2", place="cores", budget=0, **options)

    strict, allowed, narrow = (
        mapped(),
        mapped(reorder_floats=True),
        mapped(reorder_floats=True, tolerance=1e-12),
    )

    assert (strict.loops[0].parallel, strict.kernels) == (False, [])
    assert "--reorder-floats" in strict.loops[0].reason
    assert allowed.kernels and "within 0.0001" in allowed.check
    assert not narrow.kernels and "differs from the original" in narrow.loops[0].why


def test_a_strategy_that_changes_the_results_is_rejected_and_writes_nothing(tmp_path):
    def careless(mapping):
        mapping.project.query("l:Literal", lambda l: l.value == 5000)[0].l.instrument("replace", "4000")  # noqa: E741

    with pytest.raises(MismatchError, match=r"line 1 of its output has '8\.87"):
        map_program(Project(texts={"app.c": SUM}), "cpu", tmp_path / "m", strategy=careless)
    assert not list(tmp_path.iterdir())


def test_a_program_that_differs_from_itself_is_refused():
    text = '#include <stdio.h>\n#include <unistd.h>\nint main(void) { printf("%d", getpid()); }'

    with pytest.raises(RequestError, match="two runs of the original differ"):
        map_program(Project(texts={"app.c": text}))


def test_a_kernel_that_would_lose_on_the_fpga_stays():
    report = map_program(Project(HERE / "pipeline.c"), "sim:cores=4,accelerators=off")

    assert report.modelled and not report.kernels
    assert all(loop.parallel and "times as long" in loop.why for loop in report.loops if loop.line == 18)
    assert report.mapped_seconds == report.seconds


@pytest.mark.slow
def test_accelerators_are_searched_chained_and_refused(tmp_path):
    def strategy(mapping):
        first, second, wide, doubles = (
            loop_saying(mapping.project, w) for w in ("first", "second", "wide", "doubles")
        )
        mapping.place(transforms.channels(first, second), Design("accelerator"))
        mapping.place(transforms.ndrange(wide, copies=2), "accelerator")
        mapping.place(doubles)

    report = map_program(
        Project(HERE / "pipeline.c"), "sim:cores=1", tmp_path / "m", strategy=strategy, budget=0
    )

    chain, wide = report.kernels
    assert (chain.design, wide.design) == ("accelerator", "accelerator, 2 copies")
    assert chain.cycles < 2 * 403 * 1.3 + 1000
    assert "cannot be an accelerator: it has `double`" in report.loops[-1].why
    assert "of the xc7z020" in report.resources
    assert run_folder(tmp_path / "m", "cpu").printed == plainly(HERE / "pipeline.c", tmp_path).stdout


def test_channels_keep_the_results_and_refuse_what_cannot_be_joined():
    project = Project(HERE / "pipeline.c")
    first, second, wide, doubles = (loop_saying(project, w) for w in ("first", "second", "wide", "doubles"))
    before, text = Compiler().run(project).stdout, project.text()

    for loops, reason in (
        ((first, wide), "does not directly follow"),
        ((wide, doubles), "cannot be an accelerator"),
    ):
        with pytest.raises(RefusedError, match=reason):
            transforms.channels(*loops)
    assert project.text() == text
    loops = "for (int i = 0; i < 9; i++) a[i] = i;\nfor (int i = 0; i < 9; i++) b[i] = i;"
    unrelated = Project(texts={"u.c": f"int a[9], b[9];\nvoid f(void) {{\n{loops}\n}}"})
    with pytest.raises(RefusedError, match="no loop reads an array"):
        transforms.channels(*unrelated.query("For").nodes())
    assert transforms.channels(first, second).kind == "Do"
    assert Compiler().run(project).stdout == before


def test_a_kernel_is_timed_in_its_program():
    loop = Project(texts={"app.c": SHIFT}).query("For").nodes()[0]

    time = analyses.time_kernel(loop, "sim:cores=4", workload=Workload(("100",)))

    assert time.calls == 1 and 100 < time.cycles < 10_000
    assert time.seconds == pytest.approx(time.cycles / 50e6 + 5e-6 + 800 / 400e6)


@pytest.mark.parametrize("target", ["serial:port=x", "cluster:nodes=2", "cpu:check=on", "sim:trace=on"])
def test_a_target_that_cannot_time_designs_is_refused(target):
    with pytest.raises(TargetError):
        Platform(target)


def test_a_synthesiser_needs_an_fpga():
    with pytest.raises(TargetError, match="has no FPGA"):
        Synthesiser(Platform("cpu")).estimate(loop_saying(Project(HERE / "pipeline.c"), "wide"))


@pytest.mark.slow
@pytest.mark.parametrize("source", sorted((EXAMPLES / "mapping").iterdir()), ids=lambda path: path.name)
def test_the_six_applications_map_onto_accelerators(source, tmp_path):
    report = map_program(Project(source), "sim:cores=1", tmp_path / "m")

    assert {loop.placed for loop in report.kernels} == {"accelerator"}
    assert "does not fit" not in report.resources
    assert run_folder(tmp_path / "m", "sim:cores=1").printed == plainly(source, tmp_path).stdout


@pytest.mark.slow
def test_the_example_strategy_widens_n_body():
    project = Project(EXAMPLES / "mapping" / "nbody.cpp")

    report = map_program(project, "sim:cores=1", strategy=EXAMPLES / "strategies" / "lanes.py")

    assert [loop.design for loop in report.kernels] == ["accelerator, 8 lanes"]


BANDS = """\
#include <stdio.h>
int a[5][1501], total;
int main(void) {
    int gain = getchar();
    for (int b = 0; b < 5; b++)
        for (int x = 1; x <= 1500; x++) { a[b][x] = b * x * gain % 77; total += a[b][x]; }
    printf("%d %d %d\\n", a[2][1], a[4][300], total);
}
"""


def test_only_the_predicted_best_are_measured_and_a_repeat_measures_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.delenv("DEMAC_KB", raising=False)

    def mapped(stdin=b"a"):
        return map_program(Project(texts={"app.c": BANDS}), "sim:cores=4", stdin=stdin, place="cores")

    first, repeat, other = mapped(), mapped(), mapped(b"b")

    (kernel,) = first.kernels
    assert (kernel.designs, kernel.measured) == (7, 1) and "collapsed" in kernel.design
    assert (first.trials, repeat.trials, other.trials) == (3, 0, 3)
    assert repeat.loops == first.loops
    with knowledge.opened() as base:
        assert [each.name for each in base.kernels()] == [f"main_5 ({kernel.design})"]
