"""`Trace`: when and where each task of a run ran, and what it waited for."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property

import numpy as np

from .image import Image

RECORD = np.dtype(
    [("time", "<u8"), ("address", "<u8"), ("frame", "<u8"), ("task", "<i4"), ("core", "<u2"), ("kind", "<u2")]
)
"""What a machine records. `address` is a frame or a slot, and `task` indexes `codir_tasks`."""

TASK = np.dtype([("core", "i4"), ("task", "i4"), ("start", "i8"), ("end", "i8")])
EDGE = np.dtype([("source", "i4"), ("target", "i4"), ("time", "i8"), ("kind", "u1")])


class Kind(IntEnum):
    """Of a record, and of an edge. START leads from a start to a firing, and FIRING to the next firing."""

    START = 1
    FIRING = 2
    INVOKE = 3
    SIGNAL = 4
    END = 5


@dataclass(frozen=True, eq=False)
class Trace:
    """`tasks` are in order of their start, and `edges` index them. Times are nanoseconds from the first.

    If it is `capped`, it holds only the beginning of the run.
    """

    image: Image = field(repr=False)
    cores: int
    tasks: np.ndarray = field(repr=False)
    edges: np.ndarray = field(repr=False)
    capped: bool

    @staticmethod
    def of(image: Image, records: np.ndarray, *, cores: int, capped: bool) -> Trace:
        """A signal counts toward its slot's next firing to start."""
        records = records[records["kind"] != 0]
        records = records[np.argsort(records["time"], kind="stable")]
        origin = int(records["time"][0]) if len(records) else 0
        tasks: list[list[int]] = []
        edges: list[tuple[int, int, int, int]] = []
        running: dict[int, int] = {}
        instances: dict[int, int] = {}
        waiting: dict[int, list[tuple[int, int, int]]] = {}
        time = 0
        for time, address, frame, task, core, kind in records.tolist():
            time -= origin
            if kind == Kind.END:
                tasks[running.pop(core)][3] = time
            elif kind in (Kind.INVOKE, Kind.SIGNAL):
                waiting.setdefault(address, []).append((running[core], time, kind))
            else:
                running[core] = index = len(tasks)
                tasks.append([core, task, time, time])
                causes = waiting.pop(address, [])
                if kind == Kind.START:
                    instances[frame] = index
                    causes = [cause for cause in causes if cause[2] == Kind.INVOKE][-1:]
                elif (start := instances.get(frame)) is not None:
                    # What came before the instance was for an earlier one at the same address.
                    begun = tasks[start][2]
                    causes = [(start, begun, Kind.START), *(cause for cause in causes if cause[1] >= begun)]
                    waiting[address] = [(index, time, Kind.FIRING)]
                edges += [
                    (source, index, tasks[source][3] if how == Kind.FIRING else at, how)
                    for source, at, how in causes
                ]
        for index in running.values():
            tasks[index][3] = time
        return Trace(image, cores, np.array(list(map(tuple, tasks)), TASK), np.array(edges, EDGE), capped)

    @property
    def duration(self) -> int:
        return int(self.tasks["end"].max(initial=0))

    @property
    def work(self) -> int:
        """The time in all tasks together."""
        return int((self.tasks["end"] - self.tasks["start"]).sum())

    @cached_property
    def span(self) -> int:
        """How long the run would take with a core for every task, and no delay in handing one over."""
        starts, earliest = self.tasks["start"].tolist(), [0] * len(self.tasks)
        for source, target, time, _ in self.edges.tolist():
            earliest[target] = max(earliest[target], earliest[source] + time - starts[source])
        return int((earliest + self.tasks["end"] - self.tasks["start"]).max(initial=0))
