"""Workflows are read, planned and run, from Python and with `demac kb`."""

import json
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np
import pytest

import demac
from demac import kb
from demac.cli import app
from demac.kb import Branch, Call, KnowledgeBase, Sample, Task, Workflow

EXAMPLES = Path(__file__).parents[2] / "examples"
SMOOTH = EXAMPLES / "workflow" / "smooth.toml"
ONE, TWO = "cpu:workers=1", "cpu:workers=2"


@pytest.fixture(scope="module")
def fib():
    return demac.load(EXAMPLES / "fib.c").fib


@pytest.fixture
def base(fib):
    """It holds that two workers are slower for fib(3) and quicker for fib(9)."""
    base, key = KnowledgeBase(), kb.subject(fib).kernel
    times = [(ONE, 3, 1.0), (TWO, 3, 2.0), (ONE, 9, 10.0), (TWO, 9, 6.0)]
    base.record_all(Sample(key, "fib", target, {"n": n}, seconds) for target, n, seconds in times)
    return base


@pytest.fixture
def task(fib):
    return lambda name, n=3, **more: Task(name, {"only": [Call(fib, arguments={"n": n})]}, **more)


@pytest.fixture
def command(capsys, knowledge):
    def answer(*words):
        app(["kb", *map(str, words), "--json"], standalone_mode=False)
        return json.loads(capsys.readouterr().out)

    return answer


def smoothed(n, limit):
    picture = (np.arange(n * n) % 251 * 37 % 256).reshape(n, n)
    while True:
        for _ in range(2):
            picture = sum(np.roll(picture, (y, x), (0, 1)) for y in (-1, 0, 1) for x in (-1, 0, 1)) // 9
        if np.ptp(picture) <= limit:
            return picture.ravel().tolist()


@pytest.mark.parametrize(("cost", "targets"), [(0.1, [ONE, TWO, ONE]), (5, [TWO, TWO, TWO])])
def test_machine_changes_between_steps_where_that_pays(base, task, cost, targets):
    steps = [task("a"), task("b", 9), task("c")]
    outcome = kb.run(Workflow("w", steps, [ONE, TWO], reconfiguration={ONE: cost, TWO: cost}), base)
    assert [visit.target for visit in outcome.visits] == targets
    assert outcome.reconfigurations == len(list(groupby(targets)))
    assert outcome.plan.cost == pytest.approx(8.3 if cost < 1 else 15)
    assert outcome.outputs == {"result": 2} and base.kernels_of("w/b")


def test_counted_loops_nest_and_run_as_often_as_planned(base, task):
    steps = [task("a"), task("b", repeat=3), task("c", next=[Branch("b", times=1)])]
    outcome = kb.run(Workflow("w", [*steps, task("d", next=[Branch("a", times=4)])], [ONE]), base)
    counts = Counter(visit.step for visit in outcome.visits)
    assert counts == {"a": 5, "b": 30, "c": 10, "d": 5}
    assert {step.name: step.visits for step in outcome.plan.steps} == pytest.approx(counts)


def test_chance_branches_follow_their_probabilities(base, task):
    steps = [
        task("a", next=[Branch("c", probability=0.8)]),
        task("b"),
        task("c", next=[Branch("a", times=299)]),
    ]
    outcome = kb.run(Workflow("w", steps, [ONE]), base, seed=1)
    assert outcome.plan.steps[1].visits == pytest.approx(60)
    assert 40 < sum(visit.step == "b" for visit in outcome.visits) < 80


def test_workflow_cannot_loop_for_ever(base, task):
    with pytest.raises(demac.RunError, match="not ended after 20 steps"):
        kb.run(Workflow("w", [task("a", next=[Branch("a", when="result")])], [ONE], most_steps=20), base)


def test_output_can_be_a_later_size_and_only_the_unknown_is_measured(base, task):
    workflow = Workflow("w", [task("a", 6), task("b", "result")], [ONE])
    with pytest.raises(demac.RequestError, match="--measure"):
        kb.plan(workflow, base)
    assert [kb.plan(workflow, base, measure=True).measured > 0 for _ in range(2)] == [True, False]
    assert kb.run(workflow, base).outputs == {"result": 21}


def test_each_decomposition_of_the_example_gives_the_right_picture():
    workflow = kb.read(SMOOTH)
    draw, blur, judge = workflow.steps
    judge = replace(judge, decompositions={"only": [replace(judge.decompositions["only"][0], on=())]})
    for way, calls in blur.decompositions.items():
        steps = [draw, replace(blur, decompositions={way: calls}), judge]
        outcome = kb.run(replace(workflow, steps=steps, configurations=[ONE]), KnowledgeBase(), measure=True)
        assert outcome.outputs["picture"].tolist() == smoothed(16, 12)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("version = 1", "version = 2", "version 2"),
        ("repeat = 2", "repaet = 2", "step `blur`.*Did you mean `repeat`"),
        ("repeat = 2", "repeat = 0", "whole number"),
        ("repeat = 2", "repeat = ", "not TOML.*line 15"),
        ('to = "blur"', 'to = "blurr"', "no step `blurr`"),
        ('to = "end"', 'to = "draw"', "nothing leads out"),
        ("0.75", "1.5", "at most 1"),
        ('name = "draw"', 'name = "judge"', "2 steps are called"),
        ('name = "draw"', 'name = "draw"\nnext = "end"', "nothing leads to the step `blur`"),
        ('on = ["sim:cores=4"]', 'on = "sim:cores=2"', "not among the configurations"),
        ("workers=1", "check=on", "not a machine's own"),
        ('from = "sums"', 'from = "sum"', "gives `sum`.*Did you mean `sums`"),
        ('to = "sums"', 'too = "sums"', "no output `too`"),
        ('when = "rough"', 'when = "ruff"', "gives `ruff`"),
        ('arguments = { n = "n" }', "arguments = 3", "must be a table"),
        ('arguments = { n = "n" }', 'arguments = { m = "n" }', "step `draw`.*no argument `m`"),
    ],
)
def test_mistake_in_a_file_is_named(tmp_path, old, new, cause):
    text = SMOOTH.read_text().replace(old, new, 1).replace("smooth.c", str(SMOOTH.with_suffix(".c")))
    (tmp_path / "w.toml").write_text(text)
    with pytest.raises(demac.RequestError, match=cause):
        kb.plan(kb.read(tmp_path / "w.toml"), KnowledgeBase())


def test_commands_run_the_example_and_then_show_copy_and_forget_what_it_taught(command, knowledge, tmp_path):
    assert command()["kernels"] == [] and not knowledge.exists()
    assert command("coverage", SMOOTH) == {"coverage": 0}
    outcome = command("run", SMOOTH, "n=8", "--measure")
    assert outcome["outputs"]["picture"] == smoothed(8, 12)
    assert {visit["target"] for visit in outcome["visits"] if visit["step"] == "judge"} == {"sim:cores=4"}
    plan = command("plan", SMOOTH, "n=8", "--measure")
    assert (plan["measured"], plan["coverage"], plan["left_out"]) == (0, 1, [])
    assert [k["name"] for k in command("query", "smooth/blur")["decompositions"]["separable"]] == [
        "across",
        "down",
    ]
    (model,) = command("query", "pattern", "n=8", "--on", "sim")["models"]
    assert model["estimate"]["basis"] == "measured" and model["estimate"]["cycles"] > 64
    assert command("merges", "--least", 1)["merges"] and command("draw", "--format", "dot")["dot"]

    shown = command()
    command("export", "-o", tmp_path / "all.graphml")
    with pytest.raises(demac.RequestError, match="would overwrite"):
        command("export", "-o", knowledge)
    assert command("forget", "--on", "sim") == {"forgotten": ["sim:cores=4"]}
    command("forget", "judge")
    assert command("coverage", SMOOTH) == {"coverage": 0.8}
    command("forget", "--all")
    assert command("import", tmp_path / "all.graphml")["imported"]["kernels"] == 5
    assert command() == shown


def test_run_command_records_unless_told_not_to_and_outlives_a_damaged_base(command, knowledge, fib):
    def run(*words):
        words = [sys.executable, "-m", "demac", "run", EXAMPLES / "fib.c", "n=7", "--json", *words]
        ended = subprocess.run(words, capture_output=True, text=True, check=True, timeout=300)
        assert json.loads(ended.stdout)["outputs"] == {"result": 13}
        return ended.stderr

    run("--repeat", "3")
    run("--no-record")
    (model,) = command("query", "fib")["models"]
    assert (model["kernel"], model["runs"]) == (kb.subject(fib).kernel, 3)
    knowledge.write_text("spoilt" * 99)
    assert run().count("warning: cannot use the knowledge base") == 1
    assert knowledge.read_text() == "spoilt" * 99
    with pytest.raises(kb.KnowledgeError, match="damaged"):
        command()
