"""What goes into the knowledge base, and what comes out."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real

from demac_runtime.errors import RequestError

LARGEST = 1e30
MOST_RUNS = 10**15

_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
"""What XML, SQLite or a terminal could not take."""

Numbers = Mapping[str, float]


@dataclass(frozen=True)
class Sample:
    """One run of the kernel with the key `kernel`. `energy` is an estimate in joules.

    `runs` is how many runs it stands for.
    """

    kernel: str
    name: str
    configuration: str
    sizes: Numbers
    seconds: float
    cycles: int | None = None
    energy: float | None = None
    features: Numbers = field(default_factory=dict)
    runs: int = 1


@dataclass(frozen=True)
class Estimate:
    """`basis` is `measured`, `fitted` or `similar`. `low` and `high` are seconds, and `energy` is joules."""

    seconds: float
    cycles: int | None
    low: float
    high: float
    samples: int
    energy: float | None
    basis: str


@dataclass(frozen=True)
class Kernel:
    key: str
    name: str
    features: Numbers = field(default_factory=dict)


@dataclass(frozen=True)
class Configuration:
    """`reconfiguration` is the seconds that it takes to change to it from any other."""

    name: str
    reconfiguration: float = 0.0


@dataclass(frozen=True)
class Part:
    """An edge from a step to a kernel. `sizes` are what the step passes on."""

    kernel: str
    sizes: Numbers = field(default_factory=dict)


@dataclass(frozen=True)
class Step:
    """Each of its `decompositions` does the whole step, by running its parts in order."""

    name: str
    decompositions: Mapping[str, tuple[Part, ...]]
    features: Numbers = field(default_factory=dict)


@dataclass(frozen=True)
class Merge:
    """`second` came straight after `first` so many `times`: `share` of all that came after it."""

    first: Kernel
    second: Kernel
    times: float
    share: float


def checked_number(value: object, what: str, lowest: float = 0.0) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float | Real):
        raise RequestError(f"{what} must be a number, not {repr(value)[:40]}")
    if not lowest <= value <= LARGEST:  # type: ignore[operator]
        raise RequestError(f"{what} must be from {lowest:g} to {LARGEST:g}, not {repr(value)[:40]}")
    return float(value)


def checked_numbers(values: object, what: str) -> dict[str, float]:
    if not isinstance(values, Mapping):
        raise RequestError(f"{what} must be names with numbers, not {repr(values)[:40]}")
    return {
        checked_name(name, f"a name in {what}"): checked_number(value, f"`{name}` in {what}", -LARGEST)
        for name, value in values.items()
    }


def checked_name(name: object, what: str) -> str:
    if not isinstance(name, str) or not name or _UNPRINTABLE.search(name) or name != name.strip():
        raise RequestError(f"{what} must be printable text with no space at its ends, not {repr(name)[:40]}")
    return name
