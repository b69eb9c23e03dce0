"""How names and places in the IR are shown to users."""

import re
from dataclasses import replace

from demac_runtime.errors import Location

from ..codir.writer import as_written
from ..diagnostics import source_lines


def is_python(at: Location | None) -> bool:
    return at is not None and at.file.endswith(".py")


def as_declared(word: str, at: Location | None) -> str:
    """The C that is made from Python numbers its variables."""
    return re.sub(r"_\d+$", "", word) if is_python(at) else as_written(word)


def in_source(at: Location) -> Location:
    """Columns are those of the generated C. One that cannot be right gives way to the start of the line."""
    line = "".join(source_lines(at.file)[at.line - 1 : at.line])
    is_wrong = is_python(at) or at.column > len(line)
    return replace(at, column=len(line) - len(line.lstrip()) + 1) if is_wrong else at


def joined(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
