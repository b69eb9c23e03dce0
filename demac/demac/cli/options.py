"""The options that several commands share."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from demac_runtime.errors import RequestError

On = Annotated[
    str, typer.Option("--on", metavar="TARGET", help="The machine, such as cpu:workers=2 or sim:cores=4.")
]
Include = Annotated[list[str] | None, typer.Option("-I", metavar="DIR", help="Look for headers here too.")]
Defines = Annotated[list[str] | None, typer.Option("-D", metavar="NAME[=VALUE]", help="Define a macro.")]
Libraries = Annotated[list[str] | None, typer.Option("-l", metavar="NAME", help="Link a library (cpu only).")]
LibraryFolders = Annotated[
    list[str] | None, typer.Option("-L", metavar="DIR", help="Look for libraries here too.")
]
Stdin = Annotated[
    str | None, typer.Option(metavar="FILE", help="The program's standard input; - is this one's.")
]
Json = Annotated[bool, typer.Option("--json", help="Print exactly one JSON object.")]

# The shape of a machine that is built or exported. Each means what `sim`'s key of that name does.
Cores = Annotated[str | None, typer.Option("--cores", metavar="N", help="How many cores the machine has.")]
Scratchpad = Annotated[str | None, typer.Option("--scratchpad", metavar="SIZE", help="Per core; 32K.")]
Cache = Annotated[str | None, typer.Option("--cache", metavar="SIZE", help="Data cache per core; 16K.")]
Queue = Annotated[str | None, typer.Option("--queue", metavar="N", help="Tasks in a core's TP queue; 256.")]
Fpu = Annotated[str | None, typer.Option("--fpu", metavar="on|off", help="Floating point in hardware; on.")]
Scheduler = Annotated[
    str | None, typer.Option("--scheduler", metavar="hardware|software", help="The scheduler; hardware.")
]


def read_stdin(name: str | None) -> bytes:
    try:
        return b"" if name is None else sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()
    except OSError as error:
        raise RequestError(f"--stdin: cannot read {name}: {error.strerror}") from None
