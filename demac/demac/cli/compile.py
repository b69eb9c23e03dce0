"""`demac compile`."""

import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from demac_compiler import build
from demac_runtime.errors import RequestError, listing, suggest
from demac_runtime.fitting import fit
from demac_runtime.targets import SimTarget, Target, parse_target

from .. import files
from ..machine import architecture_of, synthesis_of
from ..program import for_run, kernels_of, sources_of
from . import options, progress
from .words import parse

_STAGES = (*build.STAGES, "report", "verilog")


def command(
    words: Annotated[
        list[str], typer.Argument(metavar="SOURCE... [ENTRY] [name=value...]", show_default=False)
    ],
    emit: Annotated[str, typer.Option(metavar="|".join(_STAGES), help="The stage to show.")] = "codir",
    on: Annotated[
        str | None,
        typer.Option("--on", metavar="TARGET", help="The machine: cpu, or sim for report and verilog."),
    ] = None,
    output: Annotated[str | None, typer.Option("-o", metavar="PATH", help="Write to a file.")] = None,
    include: options.Include = None,
    defines: options.Defines = None,
    as_json: options.Json = False,
) -> None:
    """Print or write one stage: CODIR, generated C, the codelet graph, a report, or the machine."""
    if emit not in _STAGES:
        raise RequestError(f"--emit takes {listing(_STAGES)}, not `{emit}`.{suggest(emit, _STAGES)}")
    target = parse_target(on or ("cpu" if emit in build.STAGES else "sim"))
    request = parse(words)
    if output is not None:
        files.check_file(Path(output), "-o", request.sources)
    program = kernels_of(sources_of(request.sources, include or (), defines or ()))
    with progress.shown():
        program, _ = for_run(program, request.entry, request.arguments or None)
        program = replace(program, entry=request.entry)
        if emit in build.STAGES:
            text = build.emit(program, architecture_of(target), emit)
        else:
            text = (_verilog if emit == "verilog" else _report)(program, target)

    if output is not None:
        files.write_all({Path(output): lambda file: file.write(text.encode(errors="surrogateescape"))})
    if as_json:
        print(
            json.dumps(
                {"stage": emit, "target": str(target), **({"path": output} if output else {"text": text})}
            )
        )
    elif output is None:
        sys.stdout.buffer.write(text.encode(errors="surrogateescape"))


def _report(program: build.Sources, target: Target) -> str:
    from demac_report import accelerators

    if (synthesis := synthesis_of(target)) is None:
        raise RequestError(f"{target} builds no accelerators; use a target such as --on sim:clock=50")
    return accelerators.text(build.build(program, architecture_of(target), synthesis=synthesis).accelerators)


def _verilog(program: build.Sources, target: Target) -> str:
    if not isinstance(target, SimTarget):
        raise RequestError(f"{target} has no Verilog; use an FPGA target, such as --on sim:cores=4")
    from demac_hdl import verilog
    from demac_sim.machine import config_of

    synthesis = synthesis_of(target)
    image = build.build(program, architecture_of(target), synthesis=synthesis)
    fittings = fit(image.accelerators, target.copies, image.copies) if synthesis else ()
    return verilog.export(replace(config_of(target), accelerators=fittings)).read_text()
