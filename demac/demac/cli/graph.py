"""`demac graph`."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO, Annotated

import typer

from demac_runtime import keys
from demac_runtime.errors import RequestError

from .. import files
from ..program import sources_of
from . import options, progress
from .words import parse, split


def command(
    words: Annotated[
        list[str], typer.Argument(metavar="SOURCE... [ENTRY] [name=value...] [-- ARGS]", show_default=False)
    ],
    on: Annotated[
        str, typer.Option("--on", metavar="TARGET", help="The machine whose devices are predicted.")
    ] = "sim",
    clusters: Annotated[int | None, typer.Option(metavar="N", help="How many clusters; 8.")] = None,
    partitioner: Annotated[
        str | None, typer.Option(metavar="NAME", help="autoencoder, kmeans, divisive, modularity or metis.")
    ] = None,
    network: Annotated[str | None, typer.Option(metavar="NAME", help="ensemble, gcn, gat or ggnn.")] = None,
    report: Annotated[
        str | None, typer.Option(metavar="FILE.html", help="Draw the graph, its clusters and its spectrum.")
    ] = None,
    graphml: Annotated[
        str | None, typer.Option(metavar="FILE", help="Write the coarse graph as GraphML.")
    ] = None,
    whole: Annotated[
        bool, typer.Option("--whole", help="Give the GraphML a node for each instruction.")
    ] = False,
    memory: Annotated[str | None, typer.Option(metavar="SIZE", help="The bound for the trace; 1G.")] = None,
    stdin: options.Stdin = None,
    timeout: Annotated[float, typer.Option(metavar="SECONDS", help="The limit for the traced run.")] = 600.0,
    include: options.Include = None,
    defines: options.Defines = None,
    libraries: options.Libraries = None,
    folders: options.LibraryFolders = None,
    as_json: options.Json = False,
) -> None:
    """Trace a run, partition its execution graph, and predict each cluster's device."""
    from demac_mapper.execution import graphml as exporting
    from demac_mapper.execution import pages, tracing

    from .. import graphs

    before, after = split(words)
    given = parse(before)
    if whole and not graphml:
        raise RequestError("--whole is for the file of --graphml")
    if report and graphml and Path(report).resolve() == Path(graphml).resolve():
        raise RequestError(f"--report and --graphml cannot both write {report}")
    for option, path in (("--report", report), ("--graphml", graphml)):
        if path is not None:
            files.check_file(Path(path), option, given.sources)
    try:
        bound = None if memory is None else keys.size(tracing.LEAST_BYTES, tracing.MOST_BYTES)(memory)
    except ValueError as error:
        raise RequestError(f"--memory takes {error}, not `{memory}`") from None
    sources = sources_of(given.sources, include or (), defines or (), libraries or (), folders or ())
    request = graphs.Request(on, clusters, partitioner, network, bound, timeout, options.read_stdin(stdin))
    arguments = given.arguments | ({"argv": after} if after else {})
    with progress.shown():
        found, traced = graphs.analysed(sources, given.entry, arguments, request)
    writers: dict[Path, Callable[[IO[bytes]], object]] = {}
    if graphml and whole:
        exporting.check_whole(traced)
        writers[Path(graphml)] = partial(exporting.write_whole, found, traced)
    elif graphml:
        writers[Path(graphml)] = partial(exporting.write_coarse, found)
    if report:
        page = pages.page(found, f"The execution graph of {given.entry or given.sources[0]}")
        writers[Path(report)] = lambda file: file.write(page.encode(errors="replace"))
    files.write_all(writers)
    print(json.dumps(found.to_json()) if as_json else pages.summary(found))
