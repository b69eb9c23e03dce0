"""`demac experiment`."""

import json
import os
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache as memoised
from operator import methodcaller
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from demac_runtime import __version__
from demac_runtime.errors import RequestError, RunError
from demac_runtime.image import Architecture
from demac_runtime.targets import parse_target
from demac_toolchain.progress import step

from .. import files
from ..machine import architecture_of, connect, synthesis_of
from ..program import Program, load
from . import options, progress
from .words import parse_value

if TYPE_CHECKING:
    from demac_report.experiment.description import Build, Experiment
    from demac_report.experiment.plan import Compiled
    from demac_report.experiment.summary import Result


def command(
    file: Annotated[str, typer.Argument(metavar="FILE", show_default=False)],
    output: Annotated[
        str | None, typer.Option("-o", "--out", metavar="DIR", help="The folder for the CSV and the plots.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Sweep programs, arguments and targets, and write a CSV and speed-up plots. Run it again to resume."""
    # Other commands do not pay for these imports.
    from demac_report.experiment import description, plan, plots, store, summary
    from demac_report.experiment.sweep import Sweep

    experiment = description.read(Path(file))
    if output == "":
        raise RequestError("-o takes a folder, and was given an empty name")
    shown = experiment.output if output is None else Path(output)
    files.check_folder(shown)
    folder = shown.absolute()
    # Sources, arrays and the paths inside targets are then all relative to the file.
    os.chdir(Path(file).parent)

    with progress.shown(), ExitStack() as stack:
        with description.within(file):
            points = plan.plan(experiment, _compiler(), parse_value)
        # Under mpiexec every rank comes this far. Only the head may go on to the folder.
        ranks = [point.target.text for point in points if point.target.name.partition(":")[0] == "mpi"]
        joined = {text: stack.enter_context(connect(text)) for text in ranks[:1]}
        with store.opened(folder) as stored:
            sweep = Sweep(experiment, points, stored)
            for program in {point.case.program for point in points if sweep.missing(point)}:
                plots.place(folder, program).unlink(missing_ok=True)  # it is out of date from here on
            try:
                sweep.run(lambda text: joined.get(text) or connect(text), _tell)
            except BaseException:
                _tell(f"{shown / stored.path.name} has every finished run; the same command resumes")
                raise
            results = summary.summarise(sweep.rows, experiment.baseline)
            drawn = [str(shown / name) for name in _draw(experiment, results, folder)]

    notes = [*stored.notes, *summary.remarks(results, stored.rows)]
    failures = [(result.point, row) for result in results for row in result.failed]
    total, table = len(points) * experiment.repeats, str(shown / stored.path.name)
    counts = {"total": total, "ran": sweep.ran, "reused": total - sweep.ran, "failed": len(failures)}
    message = ""
    if failures:
        point, row = failures[0]
        message = f"{len(failures):,} of {total:,} runs failed. The first was {point}: {row.error}"
    if as_json:
        about = {"version": __version__, "csv": table, "plots": drawn, "runs": counts, "notes": notes}
        error = {"error": {"kind": RunError.kind, "message": message}} if failures else {}
        print(json.dumps({**about, "points": [summary.as_json(result) for result in results], **error}))
    else:
        print(summary.table(results), "", *(f"note: {note}" for note in notes), sep="\n")
        print(f"{sweep.ran:,} ran and {total - sweep.ran:,} reused, in {table}", *drawn, sep="\n")
    if failures:
        sys.stdout.flush()
        _tell(f"demac: {message}")
        raise typer.Exit(RunError.exit_status)


def _compiler() -> "Callable[[Build, str, dict[str, Any]], Compiled]":
    """Each program is loaded once, and keeps its images: an edit during the sweep does not get into it."""
    from demac_report.experiment.plan import Compiled

    @memoised
    def loaded(build: "Build") -> Program:
        return load(
            build.sources,
            include=build.include,
            defines=build.defines,
            libraries=build.libraries,
            library_folders=build.library_folders,
        )

    def compile_for(build: "Build", text: str, arguments: dict[str, Any]) -> Compiled:
        program, target = loaded(build), parse_target(text)
        entry = program[build.entry] if build.entry else program._default()
        code, name = entry._code(arguments)
        if code.has_host:  # this image holds the kernels too, so it changes when they do
            return Compiled(code.image(Architecture.host(), ""), name, entry)
        return Compiled(code.image(architecture_of(target), target.watch, synthesis_of(target)), name, entry)

    return compile_for


def _draw(experiment: "Experiment", results: "list[Result]", folder: Path) -> list[str]:
    from demac_report.experiment import plots

    names = []
    for program in dict.fromkeys(case.program for case in experiment.cases):
        path = plots.place(folder, program)
        with step(f"Drawing {path.name}"):
            own = [result for result in results if result.point.case.program == program]
            drawing = plots.svg(program, own, experiment.targets)
        if drawing is None:
            path.unlink(missing_ok=True)
        else:
            files.write_all({path: methodcaller("write", drawing)})
            names.append(path.name)
    return names


def _tell(line: str) -> None:
    """A line that stays, in place of the one that a terminal may be showing. A closed log stops nothing."""
    with suppress(OSError):
        print("\r\x1b[K" * sys.stderr.isatty() + line, file=sys.stderr, flush=True)
