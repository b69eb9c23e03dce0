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
TRANSFER = np.dtype([("link", "i4"), ("kind", "i4"), ("bytes", "i4"), ("start", "i8"), ("end", "i8")])
"""A packet on one of a trace's `links`. `kind` is a `demac_runtime.fpga.packets.Kind`."""


class Kind(IntEnum):
    """Of a record, and of an edge. START leads from a start to a firing, and FIRING to the next firing."""

    START = 1
    FIRING = 2
    INVOKE = 3
    SIGNAL = 4
    END = 5
    CAPPED = 6  # a core has no room for more records
    TICK = 7  # nothing but the time
    MOVE_FROM = 8  # an invoke leaves its frame
    MOVE_TO = 9  # for this one; the two have the same `frame`, or else the same core


@dataclass(frozen=True, eq=False)
class Trace:
    """`tasks` are in order of their start, and `edges` index them. Times are nanoseconds from the first.

    If it is `capped`, it holds only the beginning of the run. With `clock_hz`, times were measured in cycles.
    The cores of a cluster or an array have names, as `tracks`. An array has so many `boards`, and `links`,
    each one way of a cable, with the `transfers` on them. `origin` is the first task's start, as recorded.
    """

    image: Image = field(repr=False)
    target: str
    cores: int
    tasks: np.ndarray = field(repr=False)
    edges: np.ndarray = field(repr=False)
    capped: bool
    clock_hz: int | None = None
    tracks: tuple[str, ...] = ()
    boards: int = 1
    links: tuple[tuple[int, str, int], ...] = ()
    transfers: np.ndarray = field(default_factory=lambda: np.zeros(0, TRANSFER), repr=False)
    origin: int = 0

    @staticmethod
    def of(
        image: Image, records: np.ndarray, *, target: str, cores: int, clock_hz: int | None = None
    ) -> Trace:
        """A signal counts toward its slot's next firing to start. A task with no end lasts as long as any."""
        records = records[records["kind"] != 0]
        records = records[np.argsort(records["time"], kind="stable")]
        caps = np.flatnonzero(records["kind"] == Kind.CAPPED)
        starts = np.flatnonzero(records["kind"] == Kind.START)
        records = records[starts[0] if len(starts) else len(records) : caps[0] + 1 if len(caps) else None]
        origin = int(records["time"][0]) if len(records) else 0
        if len(records):
            records["time"] = np.round((records["time"] - records["time"][0]) * (1e9 / (clock_hz or 1e9)))
        tasks: list[list[int]] = []
        edges: list[tuple[int, int, int, int]] = []
        running: dict[int, int] = {}
        instances: dict[int, int] = {}
        waiting: dict[int, list[tuple[int, int, int]]] = {}
        moving: dict[int, list[tuple[int, int, int]]] = {}
        time = 0
        for time, address, frame, task, core, kind in records.tolist():
            if kind == Kind.END:
                tasks[running.pop(core)][3] = time
            elif kind in (Kind.INVOKE, Kind.SIGNAL):
                waiting.setdefault(address, []).append((running[core], time, kind))
            elif kind == Kind.MOVE_FROM:
                moving[frame or core] = waiting.pop(address, [])
            elif kind == Kind.MOVE_TO:
                waiting.setdefault(address, []).extend(moving.pop(frame or core, []))
            elif kind in (Kind.START, Kind.FIRING):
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
        rows = np.array(list(map(tuple, tasks)), TASK)
        return Trace(
            image, target, cores, rows, np.array(edges, EDGE), bool(len(caps)), clock_hz, origin=origin
        )

    @property
    def core_names(self) -> tuple[str, ...]:
        return self.tracks or tuple(f"core {core}" for core in range(self.cores))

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
