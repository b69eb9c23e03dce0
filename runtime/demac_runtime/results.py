"""What a finished run gives back."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from . import __version__
from .trace import Trace


@dataclass(frozen=True)
class CoreStats:
    """What one core of an FPGA machine did for a run, from hardware counters.

    `busy`, `stalled` (on memory or the network) and `idle` add up to the run's cycles; work for another run
    is idle. `steals` counts the tasks that it ran for another core, and `spills` the tasks and frames that it
    put in global memory. `peak_frames` is the most that it has owned at once since the machine had no run.
    """

    busy: int
    idle: int
    stalled: int
    codelets: int
    steals: int
    spills: int
    peak_frames: int


@dataclass(frozen=True)
class AcceleratorStats:
    """What the copies of the procedure `name`'s accelerator did for a run, together.

    `busy` and `stalled` (on memory) add up to the cycles from each call's start to its finish. `overlaps` are
    the calls that ran on the cores instead, because their sections overlap. On a cluster, `copies` is the
    most that one node has.
    """

    name: str
    copies: int
    calls: int
    busy: int
    stalled: int
    overlaps: int


def combined(parts: Iterable[AcceleratorStats]) -> tuple[AcceleratorStats, ...]:
    """Each procedure's total, from the parts of one run."""
    alike: dict[str, list[AcceleratorStats]] = {}
    for part in parts:
        alike.setdefault(part.name, []).append(part)
    counts = ("calls", "busy", "stalled", "overlaps")
    return tuple(
        AcceleratorStats(
            name, max(it.copies for it in same), *(sum(getattr(it, key) for it in same) for key in counts)
        )
        for name, same in alike.items()
    )


@dataclass(frozen=True)
class NodeStats:
    """What one node of a cluster did for a run. `bytes_sent` counts every frame, before encryption."""

    name: str
    tps: int
    bytes_sent: int


@dataclass(frozen=True)
class BoardStats:
    """What one board of an array did for a run. It `borrowed` so many invokes, and `asked` so often for any.

    `asked` counts for all the runs that the machine had meanwhile.
    """

    codelets: int
    borrowed: int
    asked: int


@dataclass(frozen=True)
class LinkStats:
    """One way of a link, from a `port` of the `board` `to` another, while a run lasted.

    `bytes_sent` are those of its packets, headers and polls included, each counted once. It went back so many
    times to send some again (`resent`), and so many of its frames arrived `damaged`.
    """

    board: int
    port: str
    to: int
    bytes_sent: int
    resent: int
    damaged: int


@dataclass(frozen=True)
class KernelStats:
    """What all the calls of one kernel of a mapped program took.

    `cycles` is None on a CPU. The bytes are those of its sections that were copied to its machine and back.
    """

    name: str
    calls: int
    seconds: float
    cycles: int | None = None
    bytes_in: int = 0
    bytes_out: int = 0


@dataclass(frozen=True)
class Stats:
    """`tps` counts invokes, the entry included, and `codelets` counts firings.

    `seconds` is the host's wall-clock time for the execution, without compiling and loading. `cycles` is a
    hardware count from the entry's invoke to its `done`, and like `cores` it is None on a CPU.
    Only a cluster has `nodes`, and `lost`, the names of those that were lost or did not answer.
    `accelerators` is None unless the machine has some of the program's. Only host code has `kernels`.
    An array has `boards` and `links`, and its `cores` are those of each board in turn.
    """

    tps: int
    codelets: int
    seconds: float
    cycles: int | None = None
    cores: tuple[CoreStats, ...] | None = None
    nodes: tuple[NodeStats, ...] | None = None
    lost: tuple[str, ...] | None = None
    accelerators: tuple[AcceleratorStats, ...] | None = None
    kernels: tuple[KernelStats, ...] | None = None
    boards: tuple[BoardStats, ...] | None = None
    links: tuple[LinkStats, ...] | None = None


@dataclass(frozen=True)
class Run:
    """A finished run. An output is a number or a NumPy array; a single struct is a NumPy record."""

    outputs: dict[str, Any]
    printed: str
    stats: Stats
    target: str
    build_id: str | None = None
    version: str = __version__
    trace: Trace | None = None
