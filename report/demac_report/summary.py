"""What a trace adds up to, for each codelet and each core."""

from dataclasses import dataclass

import numpy as np

from demac_runtime.errors import Location
from demac_runtime.image import Image
from demac_runtime.trace import Trace


@dataclass(frozen=True)
class Cost:
    """`task` indexes `codir_tasks`. Times are in nanoseconds."""

    task: int
    name: str
    location: Location
    count: int
    total: int
    longest: int


def task_name(image: Image, task: int) -> tuple[str, Location]:
    procedure, codelet = image.task(task)
    return (
        (f"{procedure.name}.{codelet.name}", codelet.location)
        if codelet
        else (procedure.name, procedure.location)
    )


def costs(trace: Trace) -> list[Cost]:
    """The costliest first."""
    lengths, kinds = trace.tasks["end"] - trace.tasks["start"], trace.tasks["task"]
    groups = ((task, lengths[kinds == task]) for task in np.unique(kinds).tolist())
    rows = (
        Cost(task, *task_name(trace.image, task), len(own), int(own.sum()), int(own.max()))
        for task, own in groups
    )
    return sorted(rows, key=lambda row: -row.total)


def core_use(trace: Trace) -> list[float]:
    """The share of the run that each core spent in tasks."""
    busy = np.bincount(trace.tasks["core"], trace.tasks["end"] - trace.tasks["start"], trace.cores)
    return (busy / max(1, trace.duration)).tolist()


def capping_note(trace: Trace) -> str:
    return f"The trace is capped: it holds the first {len(trace.tasks):,} tasks, and only they count."


def time_text(nanoseconds: float, clock_hz: int | None = None) -> str:
    """In cycles, if there is a clock."""
    if clock_hz:
        return f"{nanoseconds * clock_hz / 1e9:,.0f} cycles"
    for unit, scale in (("s", 1e9), ("ms", 1e6), ("µs", 1e3)):
        if nanoseconds >= scale:
            return f"{nanoseconds / scale:.3g} {unit}"
    return f"{nanoseconds:.0f} ns"
