"""Runs clang's preprocessor. Its output is both the front end's input and the cache's key."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from demac_runtime.errors import Location, RequestError, ToolError
from demac_toolchain import zig

from .diagnostics import c_string, source_error

_MARKER = re.compile(r'^# (\d+) "((?:[^"\\\n]|\\.)*)"((?: \d)*)$', re.MULTILINE)
_ERROR = re.compile(r"^(.*?):(\d+):(\d+): (?:fatal )?error: (.*)$", re.MULTILINE)
_ESCAPES = {b"n": b"\n", b"t": b"\t"}


class Refusal(Exception):
    """The preprocessor's first error, at a column of the text that it was given."""

    def __init__(self, location: Location, cause: str) -> None:
        super().__init__(cause)
        self.location, self.cause = location, cause


@dataclass(frozen=True)
class Marker:
    """A line marker: the next line is `line` of `file`."""

    file: str
    line: int
    enters: bool
    leaves: bool
    system: bool


@dataclass(frozen=True)
class Included:
    """A source with its `#include`s and `#if`s carried out, and its macros not yet expanded."""

    file: str
    text: str
    defines: tuple[str, ...]
    user_folders: tuple[str, ...]
    generated: bool = False

    def user_files(self) -> list[str]:
        """The source, and the user's headers that it includes."""
        if self.generated:
            return []
        markers = filter(None, (marker(found[0]) for found in _MARKER.finditer(self.text)))
        entered = {m.file for m in markers if m.enters and not m.system and not m.file.startswith("<")}
        return [self.file, *sorted(entered)]


def marker(line: str) -> Marker | None:
    """Reads a line of the preprocessor's output as a line marker, if it is one."""
    if not (found := _MARKER.match(line)):
        return None

    def unescape(escape: re.Match[bytes]) -> bytes:
        return bytes([int(escape[1], 8)]) if len(escape[1]) == 3 else _ESCAPES.get(escape[1], escape[1])

    name = re.sub(rb"\\([0-3][0-7]{2}|.)", unescape, os.fsencode(found[2]))
    return Marker(os.fsdecode(name).removeprefix("./"), int(found[1]), *(flag in found[3] for flag in "123"))


def include(path: Path, folders: Sequence[Path], defines: Sequence[str], flags: Sequence[str]) -> Included:
    """The first of two passes. It sees the machine's headers, as `flags` name them."""
    options = [*(f"-I{folder}" for folder in folders), *(f"-D{define}" for define in defines)]
    argument = str(path) if path.is_absolute() else f"./{path}"
    try:
        text = _run([*options, *flags, "-fdirectives-only", "-dI", argument])
    except Refusal as refusal:
        raise source_error(refusal.location, refusal.cause) from None
    return Included(str(path), text, tuple(defines), tuple(map(str, folders)))


def include_generated(file: str, text: str, flags: Sequence[str]) -> Included:
    """The first pass over C that a front end has made from `file`."""
    try:
        output = _run([*flags, "-fdirectives-only", "-dI", "-"], f"#line 1 {c_string(file)}\n{text}")
    except Refusal as refusal:
        raise source_error(refusal.location, refusal.cause) from None
    return Included(file, output, (), (), generated=True)


def expand(text: str) -> str:
    """The second pass, which knows only the macros that `text` defines. Raises `Refusal`."""
    # Microsoft's dialect is the one in which clang expands macros inside a pragma that it does not know.
    return _run(["-std=gnu11", "-nostdinc", "-undef", "-fms-extensions", "-"], text)


def _run(arguments: Sequence[str], stdin: str = "") -> str:
    command = ["clang", "-E", "-w", "-fno-caret-diagnostics", "-fno-color-diagnostics", "-x", "c", *arguments]
    result = zig.run(command, stdin=stdin.encode(errors="surrogateescape"), check=False)
    if result.returncode:
        raise _failure(result.stderr.decode(errors="surrogateescape"))
    return result.stdout.decode(errors="surrogateescape")


def _failure(report: str) -> Exception:
    if not (found := _ERROR.search(report)):
        return ToolError(f"the C preprocessor failed:\n{report.strip()}")
    file, line, column, cause = found[1].removeprefix("./"), int(found[2]), int(found[3]), found[4]
    if file.startswith("<"):
        return RequestError(f"a -D option is wrong: {cause}")
    if cause.endswith("file not found"):
        cause += ": this machine has no such header, and it is not beside the source or in a -I folder"
    return Refusal(Location(file, line, column), cause)
