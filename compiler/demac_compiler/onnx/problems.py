"""What can be wrong with a node, and how a model's own text appears in messages."""

from collections.abc import Sequence

from demac_runtime.errors import SourceError


class Invalid(Exception):
    """The node breaks ONNX's rules, at least with these inputs."""


class Unsupported(Exception):
    """The node is valid, but demac cannot run it."""


def quoted(text: str) -> str:
    """On one line, and with nothing that a terminal would obey."""
    return "`" + "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text) + "`"


def first_line(error: Exception) -> str:
    return quoted(str(error).strip().partition("\n")[0] or type(error).__name__)[1:-1]


def shape_text(shape: Sequence[int | str]) -> str:
    return "[" + ", ".join(quoted(str(size))[1:-1] or "?" for size in shape) + "]"


def refusal(file: str, reasons: Sequence[str]) -> SourceError:
    """The error that lists all that demac cannot run in a model."""
    count = "1 part of this model is" if len(reasons) == 1 else f"{len(reasons)} parts of this model are"
    return SourceError("\n  ".join([f"{file}: {count} not supported", *reasons]))
