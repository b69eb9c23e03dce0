"""`demac experiment`."""

from typing import Annotated

import typer

from demac_runtime.errors import RequestError

from . import options


def command(
    file: Annotated[str, typer.Argument(metavar="FILE", show_default=False)],
    as_json: options.Json = False,
) -> None:
    """Sweep programs, arguments and targets, and write a table and speed-up plots."""
    raise RequestError(f"cannot run {file}: this version has no experiments")
