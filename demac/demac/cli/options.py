"""The options that several commands share."""

from typing import Annotated

import typer

On = Annotated[
    str, typer.Option("--on", metavar="TARGET", help="The machine, such as cpu:workers=2 or sim:cores=4.")
]
Include = Annotated[list[str] | None, typer.Option("-I", metavar="DIR", help="Look for headers here too.")]
Defines = Annotated[list[str] | None, typer.Option("-D", metavar="NAME[=VALUE]", help="Define a macro.")]
Json = Annotated[bool, typer.Option("--json", help="Print exactly one JSON object.")]
