"""What a finished run gives back."""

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
class NodeStats:
    """What one node of a cluster did for a run. `bytes_sent` counts every frame, before encryption."""

    name: str
    tps: int
    bytes_sent: int


@dataclass(frozen=True)
class Stats:
    """`tps` counts invokes, the entry included, and `codelets` counts firings.

    `seconds` is the host's wall-clock time for the execution, without compiling and loading. `cycles` is a
    hardware count from the entry's invoke to its `done`, and like `cores` it is None on a CPU.
    Only a cluster has `nodes`, and `lost`, the names of those that were lost or did not answer.
    """

    tps: int
    codelets: int
    seconds: float
    cycles: int | None = None
    cores: tuple[CoreStats, ...] | None = None
    nodes: tuple[NodeStats, ...] | None = None
    lost: tuple[str, ...] | None = None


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
