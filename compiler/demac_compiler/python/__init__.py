"""The front end for typed Python. docs/python-kernels.md describes the subset.

Importing this is cheap, because `demac` does so for `markers`. The translator is imported when it is needed.
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..translation import Translator


def read(path: Path) -> Translator:
    from . import loading, programs

    return programs.of_module(loading.load(path), str(path))


def of_function(function: Any) -> Translator:
    """The program whose one entry is a function of the running interpreter."""
    from . import programs

    return programs.of_function(function)
