"""What a front end for another language gives the compiler: C text, in which procedures may wait."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol

_PACKAGES = {".py": "python", ".onnx": "onnx"}
SUFFIXES = tuple(_PACKAGES)


@dataclass(frozen=True)
class Translation:
    """`text` is one unit of codelet C with the extensions in docs/compiler.md, and `entry` its procedure."""

    file: str
    text: str = field(repr=False)
    entry: str


class Translator(Protocol):
    """A checked program. `entries` are the names that a user can run."""

    @property
    def file(self) -> str: ...

    @property
    def entries(self) -> tuple[str, ...]: ...

    def default_entry(self) -> str:
        """Raises `ArgumentError` if there is a choice."""

    def translate(self, entry: str, arguments: Mapping[str, Any] | None) -> Translation:
        """The code for a run with these arguments, or for any. It is asked before every run."""


def read(path: Path) -> Translator:
    """Checks a source with one of `SUFFIXES`. Each front end is imported only when it is needed."""
    return import_module(f"{__package__}.{_PACKAGES[path.suffix]}").read(path)
