"""`demac flash`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from demac_runtime.bundles import Bundle
from demac_runtime.errors import RequestError

from . import options, progress


def command(
    folder: Annotated[str, typer.Argument(metavar="DIR", help="A bundle from `demac build`.")],
    host: Annotated[
        str | None, typer.Option("--host", metavar="USER@BOARD", help="A PYNQ board, reached over ssh.")
    ] = None,
    port: Annotated[
        str | None, typer.Option("--port", metavar="PORT", help="An ECP5 board's serial port.")
    ] = None,
    persist: Annotated[
        bool, typer.Option("--persist", help="Write an ECP5 board's flash chip, which outlasts the power.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Load a bundle on a board."""
    if host is not None and (port is not None or persist):
        raise RequestError("`--host` is for a PYNQ board, and `--port` and `--persist` are for an ECP5 one")
    flow = "zynq" if host is not None else "ecp5" if port is not None or persist else None
    bundle = Bundle.open(Path(folder), flow=flow)
    with progress.shown():
        if bundle.manifest.flow == "ecp5":
            from ..boards import serial

            target = serial.flash(bundle, port, persist=persist)
        else:
            from ..boards import pynq

            target = pynq.flash(bundle, host)
    manifest = bundle.manifest
    if as_json:
        print(json.dumps({"board": manifest.board, "build_id": manifest.build_id, "target": target}))
    else:
        print(f"Loaded build {manifest.build_id} on the {manifest.board}. Run programs with `--on {target}`")
