"""`demac kb coverage`, `plan` and `run`."""

import json
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np
import typer

from demac_mapper.knowledge import KnowledgeBase, opened
from demac_runtime.errors import ArgumentError, RequestError, listing, suggest

from .. import files
from . import options, progress
from .kb import Base, app, counted, table
from .run import _plain
from .words import parse_value

if TYPE_CHECKING:
    from ..workflows import Plan, Workflow

File = Annotated[str, typer.Argument(metavar="WORKFLOW.toml", show_default=False)]
Inputs = Annotated[list[str] | None, typer.Argument(metavar="[input=value]...", show_default=False)]
Measure = Annotated[bool, typer.Option("--measure", help="First run each kernel where its time is unknown.")]
Timeout = Annotated[float | None, typer.Option(metavar="SECONDS", help="Stop a kernel that takes longer.")]


@app.command()
def coverage(path: File, words: Inputs = None, file: Base = None, as_json: options.Json = False) -> None:
    """Give the share of a workflow's kernels that the base has measured."""
    from ..workflows import planning

    workflow = _read(path, words)
    with _base(file) as base, progress.shown():
        share = planning.coverage(workflow, base)
    print(json.dumps({"coverage": share}) if as_json else f"{share:.0%} of its kernels are known")


@app.command()
def plan(
    path: File,
    words: Inputs = None,
    measure: Measure = False,
    timeout: Timeout = None,
    file: Base = None,
    as_json: options.Json = False,
) -> None:
    """Choose a workflow's cheapest decompositions and configurations."""
    from .. import workflows

    workflow = _read(path, words, timeout)
    with _base(file) as base, progress.shown():
        made = workflows.plan(workflow, base, measure=measure, timeout=timeout)
    if as_json:
        print(json.dumps(asdict(made)))
    else:
        _show(made)


@app.command()
def run(
    path: File,
    words: Inputs = None,
    measure: Measure = False,
    timeout: Timeout = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Decides branches that go by chance.")] = 0,
    out: Annotated[str | None, typer.Option(metavar="DIR", help="Save each output as DIR/NAME.npy.")] = None,
    file: Base = None,
    as_json: options.Json = False,
) -> None:
    """Plan a workflow and run it, changing the machine between kernels."""
    from .. import workflows

    workflow = _read(path, words, timeout)
    if out is not None:
        files.check_folder(Path(out))
    with _base(file) as base, progress.shown():
        outcome = workflows.run(workflow, base, measure=measure, seed=seed, timeout=timeout)
    outputs = {name: _plain(value) for name, value in outcome.outputs.items()}
    if out is not None:
        paths = {name: Path(out, f"{stem}.npy") for name, stem in files.stems(outputs).items()}
        files.write_all({paths[name]: partial(np.save, arr=value) for name, value in outcome.outputs.items()})
        outputs |= {name: str(paths[name]) for name, value in outcome.outputs.items() if np.ndim(value)}
    if as_json:
        print(json.dumps(asdict(replace(outcome, outputs=outputs))))
        return
    _show(outcome.plan)
    print(f"\n{outcome.printed}", end="\n" * (outcome.printed[-1:] not in ("", "\n")))
    for name, value in outputs.items():
        if isinstance(value, list) and len(value) > 8:
            value = f"[{', '.join(map(str, value[:4]))}, ...] ({len(value):,} elements)"
        print(f"{name} = {value}")
    running = f"{counted(len(outcome.visits), 'kernel')} in {sum(v.seconds for v in outcome.visits):.3g} s"
    changes = counted(outcome.reconfigurations, "reconfiguration")
    print(f"{running}, and {changes} in {outcome.reconfiguration_seconds:.3g} s")


def _base(file: str | None) -> KnowledgeBase:
    return KnowledgeBase(file) if file else opened()


def _read(path: str, words: list[str] | None, timeout: float | None = None) -> "Workflow":
    from ..workflows import read

    if timeout is not None and not timeout > 0:
        raise RequestError(f"--timeout must be a number of seconds above zero, not {timeout:g}")
    workflow, given = read(path), {}
    for name, _, text in (word.partition("=") for word in words or ()):
        if name not in (known := workflow.inputs):
            raise ArgumentError(
                f"{path} has no input `{name}`; it has {listing(known)}.{suggest(name, known)}"
            )
        if name in given:
            raise ArgumentError(f"the input `{name}` is given twice")
        given[name] = parse_value(name, text)
    return replace(workflow, inputs={**workflow.inputs, **given})


def _show(made: "Plan") -> None:
    rows = [
        (
            step.name,
            f"{step.visits:.4g}",
            step.decomposition,
            k.name,
            k.configuration,
            f"{k.cost:.3g}",
            k.basis,
        )
        for step in made.steps
        for k in step.kernels
    ]
    table(("step", "visits", "decomposition", "kernel", "on", made.unit, "basis"), rows, start="")
    print(
        f"expected: {made.cost:.3g} {made.unit}, of which {made.reconfiguration:.3g} for reconfiguration; "
        f"coverage {made.coverage:.0%}"
    )
    for reason in made.left_out:
        print(f"left out: {reason}")
