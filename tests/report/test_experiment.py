"""`demac experiment`: its file, its CSV, resuming, speed-ups and plots."""

import csv
import io
import json
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
import typer

import demac
from demac.cli import experiment as cli
from demac_report.experiment import description, plan, store
from demac_report.experiment.digests import outputs_digest
from demac_runtime.errors import RequestError, RunTimeoutError, TargetError
from demac_runtime.results import Run
from tests.patience import PATIENCE, eventually

ROOT = Path(__file__).parents[2]
CSV = Path("e-results/results.csv")
PLOT = Path("e-results/speedup-fib.svg")
TARGETS = 'targets = ["cpu:workers={1,2}"]\nrepeats = 2\n'
FIB = '[[program]]\nsources = ["fib.c"]\n'
SMALL = TARGETS + FIB + "arguments = { n = 10 }\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def experiment(capsys):
    """Runs the command in this process, on a file with the given text, and gives its JSON."""

    def run(text=SMALL):
        Path("e.toml").write_bytes(text.encode())
        status = 0
        try:
            cli.command("e.toml", as_json=True)
        except typer.Exit as end:
            status = end.exit_code
        answer = json.loads(capsys.readouterr().out)
        assert status == ("error" in answer)
        return answer

    return run


@dataclass(frozen=True)
class Node:
    name: str
    tps: int
    bytes_sent: int


@dataclass(frozen=True)
class ScriptedStats:
    seconds: float = 1.0
    cycles: int | None = None
    tps: int = 1
    codelets: int = 1
    nodes: tuple[Node, ...] | None = None
    lost: tuple[str, ...] | None = None


@pytest.fixture
def script(monkeypatch):
    """Replaces the machines. Each target's runs give its list of figures, or of errors, in turn."""

    def install(outcomes, build_id=None):
        opened = []

        def connect(text):
            opened.append(text)
            if isinstance(outcomes[text], Exception):
                raise outcomes[text]

            def run(entry, arguments):
                if isinstance(figures := outcomes[text].pop(0), Exception):
                    raise figures
                return Run(
                    {"result": figures.pop("result", 55)}, "", ScriptedStats(**figures), text, build_id
                )

            return SimpleNamespace(
                run=run, close=lambda: None, description=SimpleNamespace(build_id=build_id)
            )

        monkeypatch.setattr(cli, "connect", connect)
        return opened

    return install


def seconds(*values):
    return [{"seconds": value} for value in values]


def rows(path=CSV):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def texts(path):
    return [element.text for element in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")]


@contextmanager
def started(*words):
    command = [sys.executable, "-m", "demac", "experiment", *words]
    with subprocess.Popen(command, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.kill()


def test_the_example_runs_from_another_folder_and_gives_a_table_a_csv_and_plots():
    Path("elsewhere").mkdir()
    for name in ("scaling.toml", "fib.c", "queens.c"):
        shutil.move(name, "elsewhere")
    with started("elsewhere/scaling.toml", "-o", "out") as process:
        out, err = process.communicate(timeout=PATIENCE)
    assert process.returncode == 0, err
    assert re.search(r"fib n=27 +cpu:workers=1 +5/5 .* baseline", out)
    assert "[45/45]" in err
    table = rows(Path("out/results.csv"))
    assert len(table) == 45
    assert (table[0]["tps"], table[0]["demac_version"]) == ("635621", demac.__version__)  # 2 fib(28) - 1
    assert all(table[0][name] for name in ("compiler_version", "python_version", "program_hash", "seconds"))
    assert {"n=27", "n=32", "ideal", "workers"} <= set(texts("out/speedup-fib.svg"))


def test_the_manual_shows_a_valid_file_and_every_column():
    manual = (ROOT / "docs" / "experiments.md").read_text()
    Path("e.toml").write_text(re.search(r"```toml\n(.*?)```", manual, re.DOTALL)[1])
    assert len(description.read(Path("e.toml")).cases) == 4
    assert [name for name in store.COLUMNS if f"`{name}`" not in manual] == []


def test_sweeps_multiply_and_an_array_argument_is_one_value():
    Path("e.toml").write_text(
        'targets = ["sim:latency={5,9},cores={1..3}", "cpu"]\n' + FIB + "defines = { A = [1, 2], B = true }\n"
        "arguments = [{ m = 1, a = [1, 2] }, { m = 2, a = [1, 2] }]\nsweep = { n = [3, 4, 5] }"
    )
    read = description.read(Path("e.toml"))
    assert (len(read.cases), len(read.targets)) == (12, 7)
    assert read.cases[-1].arguments == {"m": 2, "a": [1, 2], "n": 5}
    assert (read.cases[-1].label, read.cases[-1].build.defines) == ("A=2 m=2 n=5", ("A=2", "B=1"))
    assert (read.targets[5].axis, read.targets[5].position, read.targets[5].line) == ("latency", 9, "cores=3")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("version = 2\nnovelty = 1\n" + SMALL, "`version = 2`.*upgrade"),
        ("timout = 1\n" + SMALL, "`timout`.*Did you mean `timeout`"),
        ("timeout = nan\n" + SMALL, "`timeout` must be a number of seconds"),
        (SMALL + "repeats = 1", r"`repeats`.*above the first \[\[program"),
        (SMALL.replace("= 2\n", "= true\n"), "`repeats` must be a whole number"),
        (SMALL + "swep = {}", r"\[\[program\]\] 1: .*Did you mean `sweep`"),
        (SMALL + "sweep = { m = 3 }", "`sweep.m` must be a list"),
        (SMALL + "sweep = { n = [3] }", "`n` is in both"),
        (SMALL + 'entry = "fob"', "Did you mean `fib`"),
        (SMALL + FIB, "two programs are called `fib`"),
        (SMALL.replace("10", "[1, 2]"), "move it from `arguments` to `sweep`"),
        (SMALL.replace("n = 10", "nn = 10"), "no argument `nn`.*Did you mean `n`"),
        (SMALL.replace("10", "2026-01-01"), "`n` must"),
        (SMALL.replace("fib.c", "fibb.c"), "Did you mean `fib.c`"),
        (SMALL.replace("workers", "worker"), "Did you mean `workers`"),
        (SMALL.replace("{1,2}", "1,2"), "A sweep goes in braces"),
        (SMALL.replace("{1,2}", "{1,2"), "braces .* do not pair up"),
        (SMALL.replace("{1,2}", "{1..99999999999}"), "the limit is 10,000"),
        (TARGETS + FIB + "sweep = { n = [1, 2.5] }", "fib n=2.5"),
        (TARGETS + FIB + "sweep = { n = [1, 1] }", "listed twice"),
        ('output = "fib.c"\n' + SMALL, "not a folder"),
        (TARGETS, "there is no program"),
        (FIB, "there is no target"),
        (SMALL + "[", "not valid TOML"),
    ],
)
def test_a_mistake_is_named_before_anything_runs(experiment, text, message):
    with pytest.raises(RequestError, match=message):
        experiment(text)
    assert not CSV.parent.exists()


def test_a_rerun_adds_only_what_is_missing_however_the_file_is_spelt(experiment, script):
    experiment()
    before = CSV.read_bytes()
    answer = experiment("\ufeff" + SMALL.replace("= 2\n", "= 3\n").replace("\n", "\r\n").replace(":", ": "))
    assert answer["runs"] == {"total": 6, "ran": 2, "reused": 4, "failed": 0}
    assert CSV.read_bytes().startswith(before)
    opened = script({})
    assert (experiment()["runs"]["ran"], opened) == (0, [])


def test_failed_runs_are_rows_and_the_sweep_goes_on(experiment):
    stuck = '[[program]]\nsources = ["stuck.c"]\narguments = { n = 2 }\n'
    answer = experiment(SMALL.replace(FIB, stuck + FIB))
    assert [row["status"] for row in rows()] == ["deadlock", "deadlock", "ok", "ok"] * 2
    assert "4 of 8 runs failed" in answer["error"]["message"]
    assert "adder" in rows()[0]["error"]
    assert answer["plots"] == [str(PLOT)]


def test_the_timeout_stops_a_run(experiment):
    experiment("timeout = 0.05\n" + SMALL.replace("10", "60"))
    assert [row["status"] for row in rows()] == ["timeout"] * 4


def test_only_failed_runs_are_tried_again(experiment, script):
    script({"cpu:workers=1": TargetError("it is down"), "cpu:workers=2": [RunTimeoutError("late"), {}]})
    answer = experiment()
    assert [row["error"] for row in rows()] == ["it is down", "it is down", "late", ""]
    assert [point["speedup"] for point in answer["points"]] == [None, None]
    opened = script({"cpu:workers=1": [{}, {}], "cpu:workers=2": [{}]})
    assert experiment()["runs"] == {"total": 4, "ran": 3, "reused": 1, "failed": 0}
    assert opened == ["cpu:workers=1", "cpu:workers=2"]


@pytest.mark.parametrize("change", ["source", "array", "version", "hardware"])
def test_rows_that_are_out_of_date_are_kept_and_not_used(experiment, script, monkeypatch, change):
    text = SMALL.replace("10", '"n.npy"').replace("{1,2}", "1")
    np.save("n.npy", 10)
    script({"cpu:workers=1": seconds(9, 9)}, build_id="old")
    experiment(text)
    script({"cpu:workers=1": seconds(1, 1)}, build_id="new" if change == "hardware" else "old")
    if change == "source":
        Path("fib.c").write_text(Path("fib.c").read_text().replace("x + y", "x - y"))
    elif change == "array":
        np.save("n.npy", 11)
    elif change == "version":
        monkeypatch.setattr(plan, "__version__", "99.0")
    answer = experiment(text)
    assert answer["points"][0]["seconds"] == {"median": 1, "min": 1, "max": 1}
    assert [float(row["seconds"]) for row in rows()] == [9, 9, 1, 1]
    assert "keeps 2 rows" in answer["notes"][0]


def test_speed_ups_are_ratios_of_medians_in_one_measure(experiment, script):
    def cycles(*counts):
        return [{"cycles": count, "seconds": 8} for count in counts]

    outcomes = {"cpu:workers=1": seconds(4, 3, 50), "cpu:workers=2": seconds(1, 2, 8)}
    script(outcomes | {"sim:cores=1": cycles(900, 900, 900), "sim:cores=4": cycles(300, 300, 300)})
    text = 'targets = ["cpu:workers={1,2}", "sim:cores=1", "sim:cores=4"]\n' + FIB + "arguments = { n = 10 }"
    points = experiment(text)["points"]
    assert [*points[1]["speedup"].values()] == [2, 0.5, 4, "cpu:workers=1", "seconds"]
    assert [*points[3]["speedup"].values()] == [3, 3, 3, "sim:cores=1", "cycles"]
    assert {"speed-up in seconds", "speed-up in cycles over sim:cores=1"} <= set(texts(PLOT))
    points = experiment('baseline = "cpu:workers=2"\n' + text)["points"]
    assert [*points[3]["speedup"].values()] == [0.25, 0.25, 0.25, "cpu:workers=2", "seconds"]


def test_a_cluster_s_traffic_lost_nodes_and_other_outputs_are_pointed_out(experiment, script):
    cluster = {"nodes": (Node("a", 1, 100), Node("b", 2, 23)), "lost": ("b",), "result": 56}
    script({"cpu:workers=1": [{}, {}], "cpu:workers=2": [dict(cluster), cluster | {"lost": ()}]})
    lost, differ = experiment()["notes"]
    assert [(row["nodes"], row["bytes_sent"], row["lost_nodes"]) for row in rows()[1:]] == [
        ("", "", ""),
        ("2", "123", "b"),
        ("2", "123", ""),
    ]
    assert "lost nodes in 1 of its 2 runs" in lost
    assert re.search("outputs of fib n=10 differ: .* on cpu:workers=1; .* on cpu:workers=2", differ)


def test_outputs_hash_by_value_and_not_by_layout():
    narrow = np.array([(1, np.nan)], [("a", "i4"), ("b", "f4")])
    wide = np.array([(1, -np.nan)], np.dtype([("a", "i8"), ("b", "f4")], align=True))
    assert outputs_digest({"x": narrow}) == outputs_digest({"x": wide})
    wide["a"] = 2
    assert outputs_digest({"x": narrow}) != outputs_digest({"x": wide})


def test_a_last_line_torn_anywhere_is_set_aside(experiment):
    experiment()
    whole = CSV.read_bytes()
    start = whole.rindex(b"\n", 0, -1) + 1
    for end in range(start + 1, len(whole) - 1, 7):
        CSV.write_bytes(whole[:end])
        with store.opened(CSV.parent) as stored:
            assert len(stored.rows) == 3
        assert CSV.with_suffix(".torn").read_bytes().endswith(whole[start:end] + b"\n")
    assert (experiment()["runs"]["ran"], len(rows())) == (1, 4)


def test_a_csv_that_a_spreadsheet_sorted_and_added_to_still_resumes(experiment):
    experiment()
    saved = io.StringIO()
    writer = csv.DictWriter(saved, ["remark", *reversed(store.COLUMNS)], quoting=csv.QUOTE_ALL)
    writer.writeheader()
    for row in reversed(rows()[1:]):
        writer.writerow(row | {"remark": "très\nbien", "seconds": f"{float(row['seconds']):.10E}"})
    before = saved.getvalue().rstrip().encode("utf-8-sig")
    CSV.write_bytes(before)
    assert experiment()["runs"]["ran"] == 1
    assert CSV.read_bytes().startswith(before)
    assert [(row["remark"], row["status"]) for row in rows()[2:]] == [("très\nbien", "ok"), ("", "ok")]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: "name,age", "does not start with the header"),
        (lambda text: text.replace(",", ";"), "with commas"),
        (lambda text: text.replace(",seconds,", ",time,"), "column `seconds`"),
        (lambda text: text.replace("\n1,", "\n2,").rstrip(), "has format 2"),
        (lambda text: text.replace("0.123456000", "0.12"), "results.csv:2: .* rounds"),
    ],
)
def test_a_csv_that_cannot_be_trusted_is_refused_and_left_alone(experiment, script, edit, message):
    script({"cpu:workers=1": seconds(0.123456, 1)})
    text = SMALL.replace("{1,2}", "1")
    experiment(text)
    CSV.write_text(edited := edit(CSV.read_text()))
    with pytest.raises(RequestError, match=message):
        experiment(text)
    assert CSV.read_text() == edited


def test_an_edited_plot_is_not_overwritten(experiment):
    assert experiment()["plots"] == experiment()["plots"] == [str(PLOT)]
    PLOT.write_text(edited := PLOT.read_text().replace("ideal", "linear"))
    assert experiment()["plots"] == ["e-results/speedup-fib~2.svg"]
    assert PLOT.read_text() == edited


def test_a_name_stays_text_in_a_plot_and_in_its_folder(experiment):
    name = r"../$\oops$ & <b>"
    (path,) = experiment(SMALL + f"name = '{name}'")["plots"]
    assert Path(path).parent == CSV.parent
    assert name in texts(path)


def test_a_busy_folder_is_refused_and_ctrl_c_leaves_it_ready_to_resume(experiment):
    Path("long.toml").write_text(TARGETS + FIB + "sweep = { n = [10, 60] }")
    with started("long.toml", "--json", "-o", str(CSV.parent)) as process:
        eventually(lambda: CSV.exists() and len(rows()) == 2)
        with pytest.raises(RequestError, match="another experiment is using"):
            experiment()
        process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=PATIENCE)
    assert (process.returncode, json.loads(out)["error"]["kind"]) == (130, "interrupted")
    assert "the same command resumes" in err
    assert experiment()["runs"] == {"total": 4, "ran": 2, "reused": 2, "failed": 0}
