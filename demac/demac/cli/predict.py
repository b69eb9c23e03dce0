"""`demac predict`."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from demac_runtime.errors import RequestError
from demac_runtime.targets import parse_target

from ..program import sources_of
from . import options, progress
from .words import parse, split

_BASES = {
    "measured": "from runs at these sizes",
    "fitted": "from a fit to runs at other sizes",
    "model": "from the learned model",
    "similar": "from runs of similar kernels",
}


def command(
    words: Annotated[
        list[str], typer.Argument(metavar="SOURCE... [ENTRY] [name=value...] [-- ARGS]", show_default=False)
    ],
    on: options.On = "cpu",
    resident: Annotated[
        bool, typer.Option("--resident", help="The arrays are on the board already.")
    ] = False,
    include: options.Include = None,
    defines: options.Defines = None,
    libraries: options.Libraries = None,
    folders: options.LibraryFolders = None,
    as_json: options.Json = False,
) -> None:
    """Predict a run's time without making it, and say on what basis."""
    from .. import prediction

    target = parse_target(on)
    before, after = split(words)
    request = parse(before)
    sources = sources_of(request.sources, include or (), defines or (), libraries or (), folders or ())
    with progress.shown():
        sources, image, procedure = prediction.described(sources, request.entry, request.arguments)
        is_main = procedure.origin == "main"
        if request.arguments if is_main else after:
            raise RequestError("a `main` takes its arguments after `--`, and any other entry as name=value")
        arguments = {"argv": after} if is_main else request.arguments
        found = prediction.predicted(sources, image, procedure, arguments, target, resident=resident)
    if as_json:
        print(json.dumps(asdict(found)))
        return
    cycles = f"{found.cycles:,} cycles, " if found.cycles is not None else ""
    bounds = f" ({found.low:.3g} to {found.high:.3g})" if found.low is not None else ""
    print(f"{cycles}{found.seconds:.3g} s{bounds} on {found.target}, {_BASES[found.basis]}")
    if found.board_seconds is not None:
        print(f"on a PYNQ-Z2: {found.board_seconds:.3g} s (modelled)")
    if found.energy is not None:
        print(f"energy: {found.energy:.3g} J (an estimate)")
    for caveat in found.caveats:
        print(f"note: {caveat}")
