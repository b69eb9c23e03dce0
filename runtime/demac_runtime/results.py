"""What a finished run gives back."""

from dataclasses import dataclass
from typing import Any

from . import __version__


@dataclass(frozen=True)
class Stats:
    """`tps` counts invokes, the entry included, and `codelets` counts firings.

    `seconds` is the host's wall-clock time for the execution, without compiling and loading. `cycles` is a
    hardware count from the entry's invoke to its `done`, and None on a CPU.
    """

    tps: int
    codelets: int
    seconds: float
    cycles: int | None = None


@dataclass(frozen=True)
class Run:
    """A finished run. An output is a number or a NumPy array; a single struct is a NumPy record."""

    outputs: dict[str, Any]
    printed: str
    stats: Stats
    target: str
    build_id: str | None = None
    version: str = __version__
