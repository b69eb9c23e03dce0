"""`demac compile`."""

import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from demac_compiler import build
from demac_runtime.errors import RequestError, listing, suggest
from demac_runtime.targets import SimTarget, Target, parse_target

from .. import files
from ..machine import architecture_of
from ..program import for_run, sources_of
from . import options, progress
from .words import parse

_STAGES = (*build.STAGES, "verilog")


def command(
    words: Annotated[
        list[str], typer.Argument(metavar="SOURCE... [ENTRY] [name=value...]", show_default=False)
    ],
    emit: Annotated[str, typer.Option(metavar="|".join(_STAGES), help="The stage to show.")] = "codir",
    on: Annotated[
        str | None, typer.Option("--on", metavar="TARGET", help="The machine: cpu, or sim for verilog.")
    ] = None,
    output: Annotated[str | None, typer.Option("-o", metavar="PATH", help="Write to a file.")] = None,
    include: options.Include = None,
    defines: options.Defines = None,
    as_json: options.Json = False,
) -> None:
    """Print or write one stage: CODIR, generated C, the codelet graph, or the machine that runs it."""
    if emit not in _STAGES:
        raise RequestError(f"--emit takes {listing(_STAGES)}, not `{emit}`.{suggest(emit, _STAGES)}")
    target = parse_target(on or ("sim" if emit == "verilog" else "cpu"))
    request = parse(words)
    if output is not None:
        files.check_file(Path(output), "-o", request.sources)
    program = sources_of(request.sources, include or (), defines or ())
    with progress.shown():
        program, _ = for_run(program, request.entry, request.arguments or None)
        program = replace(program, entry=request.entry)
        text = (
            _verilog(program, target)
            if emit == "verilog"
            else build.emit(program, architecture_of(target), emit)
        )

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


def _verilog(program: build.Sources, target: Target) -> str:
    if not isinstance(target, SimTarget):
        raise RequestError(f"{target} has no Verilog; use an FPGA target, such as --on sim:cores=4")
    from demac_hdl import verilog
    from demac_sim.machine import config_of

    build.build(program, architecture_of(target))  # the machine must be able to run it
    return verilog.export(config_of(target)).read_text()
