"""Errors that point into the user's file: the place, the cause, the line and a caret."""

import re
from collections.abc import Sequence
from pathlib import Path

from demac_runtime.errors import Location, SourceError

_WIDEST_EXCERPT = 160


def source_lines(file: str) -> list[str]:
    """A file's lines as an editor shows them, or none if it cannot be read."""
    try:
        data = Path(file).read_bytes() if Path(file).is_file() else b""
    except (OSError, ValueError):
        return []
    return [_decode(line) for line in data.removeprefix(b"\xef\xbb\xbf").splitlines()]


def _decode(line: bytes) -> str:
    try:
        return line.decode()
    except UnicodeDecodeError:
        return line.decode("latin-1")


def source_error(location: Location, cause: str, lines: Sequence[str] = ()) -> SourceError:
    """The error for a mistake at `location`. `lines` stand for a file that is not on disk as it was read."""
    lines = lines or source_lines(location.file)
    if not 0 < location.line <= len(lines):
        return SourceError(f"{location}: {cause}")
    line, column = lines[location.line - 1].rstrip("\r\n"), location.column - 1
    if len(line) > _WIDEST_EXCERPT:
        first = max(0, column - _WIDEST_EXCERPT // 2)
        line, column = line[first : first + _WIDEST_EXCERPT], column - first
    line = "".join(c if c.isprintable() or c == "\t" else " " for c in line)
    margin = re.sub(r"[^\t]", " ", line[:column].ljust(column))
    return SourceError(f"{location}: {cause}\n{line}\n{margin}^")


def find_word(location: Location, word: str) -> Location:
    """Where `word` next appears in the line at `location` or its continuations, or else `location`."""
    lines = source_lines(location.file)
    pattern = re.compile(rf"(?<!\w){re.escape(word)}(?!\w)" if word.isidentifier() else re.escape(word))
    start = location.column - 1
    for number in range(max(location.line, 1), len(lines) + 1):
        if word and (found := pattern.search(lines[number - 1], start)):
            return Location(location.file, number, found.start() + 1)
        if not lines[number - 1].endswith("\\"):
            break
        start = 0
    return location


def c_string(text: str) -> str:
    """`text` as a C string literal that holds only printable ASCII."""
    data = text.encode(errors="surrogateescape")
    return (
        '"' + "".join(chr(b) if 32 <= b < 127 and chr(b) not in '"\\?' else f"\\{b:03o}" for b in data) + '"'
    )


def c_text(literal: str) -> str:
    """The text of a C string literal."""
    return (
        literal[1:-1].encode().decode("unicode_escape").encode("latin-1", "replace").decode(errors="replace")
    )
