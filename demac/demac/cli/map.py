"""`demac map`."""

import json
from typing import Annotated

import typer

from demac_runtime.errors import RequestError
from demac_runtime.targets import parse_target
from demac_toolchain.progress import step

from . import options, progress
from .words import split


def command(
    words: Annotated[list[str], typer.Argument(metavar="SOURCE... [-- ARGS]", show_default=False)],
    on: options.On = "cpu",
    output: Annotated[str | None, typer.Option("-o", metavar="DIR", help="Write the mapped program.")] = None,
    emit: Annotated[
        str, typer.Option(metavar="KIND", help="codelets, or opencl for a host and kernels.")
    ] = "codelets",
    place: Annotated[
        list[str] | None,
        typer.Option(metavar="[FILE:LINE=]PLACE", help="host, cores, accelerator or fpga, even if slower."),
    ] = None,
    strategy: Annotated[str | None, typer.Option(metavar="FILE.py", help="Run your own strategy.")] = None,
    partitioner: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Map all regions by their graph, as `demac graph` does; or none."),
    ] = None,
    reorder_floats: Annotated[
        bool, typer.Option("--reorder-floats", help="Let float sums and products be reordered.")
    ] = False,
    tolerance: Annotated[
        float, typer.Option(metavar="ERROR", help="How far printed numbers may then move, relatively.")
    ] = 1e-4,
    budget: Annotated[float, typer.Option(metavar="SECONDS", help="Try no new design after this.")] = 600.0,
    exhaustive: Annotated[
        bool, typer.Option("--exhaustive", help="Measure every design, not the best few.")
    ] = False,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Measure again what has been measured before.")
    ] = False,
    threshold: Annotated[
        float | None, typer.Option(metavar="SHARE", help="The share of the run that makes a loop hot.")
    ] = None,
    stdin: options.Stdin = None,
    timeout: Annotated[float, typer.Option(metavar="SECONDS", help="The limit for one run of it.")] = 600.0,
    force: Annotated[bool, typer.Option("--force", help="Replace a mapped folder that was edited.")] = False,
    include: options.Include = None,
    defines: options.Defines = None,
    libraries: options.Libraries = None,
    folders: options.LibraryFolders = None,
    as_json: options.Json = False,
) -> None:
    """Turn plain C or C++ into a codelet program. ARGS are its profiling input."""
    parse_target(on)
    sources, after = split(words)
    if stray := next((word for word in sources[1:] if "." not in word and "/" not in word), None):
        raise RequestError(f"`{stray}` is not a source. The mapper runs `main`, whose arguments follow `--`")
    given = options.read_stdin(stdin)

    from demac_mapper.flow import pages  # other commands do not pay for libclang and isl
    from demac_mapper.meta.project import Project

    from ..meta.mapping import map_program

    with progress.shown():
        with step("Reading the sources"):
            project = Project(
                *sources,
                include=include or (),
                defines=defines or (),
                libraries=libraries or (),
                library_folders=folders or (),
            )
        report = map_program(
            project,
            on,
            output,
            argv=after,
            stdin=given,
            timeout=timeout,
            strategy=strategy,
            place=place or (),
            budget=budget,
            threshold=threshold,
            reorder_floats=reorder_floats,
            tolerance=tolerance,
            force=force,
            exhaustive=exhaustive,
            fresh=fresh,
            emit=emit,
            partitioner=partitioner,
        )
    if as_json:
        print(json.dumps({**report.to_json(), "path": output}))
    else:
        print(pages.summary(report))
        if output:
            print(f"Wrote {output}; report.md there lists every loop.")
        elif report.seconds:
            print("-o DIR writes the program.")
