"""`Recorder`: notes one machine's runs in memory, and writes them to the knowledge base in batches."""

from __future__ import annotations

import atexit
import os
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from demac_compiler import build
from demac_host.machine import Machine
from demac_mapper.knowledge import KnowledgeBase, Sample, energy, points, user_path
from demac_runtime.accelerators import DEFAULT_MEGAHERTZ
from demac_runtime.errors import Error
from demac_runtime.image import Image, Procedure
from demac_runtime.results import Run, Stats
from demac_runtime.targets import ClusterTarget, CpuTarget, MpiTarget, Target, node_target

from . import recording
from .recording import Sizes, Subject

_BATCH_SECONDS, _BATCH_RUNS = 10.0, 20_000

_unwritten: set[Recorder] = set()


@dataclass(frozen=True, eq=False)
class Watched:
    """An entry, with all about it that is the same for every run."""

    subject: Subject
    sizes: Callable[[Mapping[str, Any]], Sizes]

    @staticmethod
    def of(sources: build.Sources, procedure: Procedure) -> Watched:
        return Watched(recording.subject(sources, procedure, {}), recording.sizer(procedure))


def recorder_for(target: Target) -> Recorder | None:
    """None if the base is off, or the target's times would mislead."""
    return Recorder(target) if user_path() and recording.is_representative(target) else None


class Recorder:
    """Any thread may call it. Nothing that goes wrong with the base reaches its caller."""

    def __init__(self, target: Target) -> None:
        self._target, self._configuration, self._path = target, recording.configuration(target), user_path()
        self._runs: deque[tuple[Watched, Sizes, Stats]] = deque()
        self._due = time.monotonic() + _BATCH_SECONDS
        self._last: str | None = None
        self._lock = threading.RLock()
        self._base: KnowledgeBase | None = None
        self._nodes: dict[str, str] | None = None

    def note(self, watched: Watched, sizes: Sizes, run: Run) -> None:
        """It never writes, so a machine's own thread may call it."""
        self._runs.append((watched, sizes, run.stats))
        _unwritten.add(self)

    def note_future(self, watched: Watched, sizes: Sizes, future: Future[Run]) -> None:
        if not future.cancelled() and future.exception() is None:
            self.note(watched, sizes, future.result())

    def write_if_due(self) -> None:
        if len(self._runs) >= _BATCH_RUNS or time.monotonic() > self._due:
            self.write()

    def write(self) -> None:
        with self._lock:
            _unwritten.discard(self)
            self._due = time.monotonic() + _BATCH_SECONDS
            runs = [self._runs.popleft() for _ in range(len(self._runs))]
            if not (runs := [run for run in runs if not run[2].lost]):
                return
            order = [self._last, *(watched.subject.kernel for watched, _, _ in runs)]
            pairs = Counter((a, b) for a, b in pairwise(order) if a != b and a and b)
            self._last, samples, base = order[-1], list(self._samples(runs)), self._opened()

            def work() -> None:
                base.record_all(samples)
                base.add_pairs(pairs)

            with suppress(Error):
                base.together(work)

    def close(self) -> None:
        with self._lock:
            self.write()
            if self._base:
                self._base.close()
                self._base = None

    def advise(self, machine: Machine, watched: Callable[[Image, Procedure], Watched]) -> None:
        """Lets a cluster ask what is known of each run before it starts."""
        if isinstance(self._target, ClusterTarget | MpiTarget):
            from demac_cluster.head.machine import ClusterMachine

            if isinstance(machine, ClusterMachine):
                machine.forecast = lambda call, given: self.forecast(
                    watched(call.image, call.procedure), given
                )

    def forecast(self, watched: Watched, arguments: Mapping[str, Any]) -> dict[str, float]:
        """The most seconds that the run should take on one node alone, by its target."""
        with self._lock, suppress(Error):
            if self._nodes is None:
                self._nodes = {text: recording.configuration(text) for text in _node_targets(self._target)}
            sizes, base = dict(watched.sizes(arguments)), self._opened()
            found = {text: base.estimate(watched.subject.kernel, c, sizes) for text, c in self._nodes.items()}
            return {text: estimate.high for text, estimate in found.items() if estimate}
        return {}

    def _opened(self) -> KnowledgeBase:
        self._base = self._base or KnowledgeBase(self._path, lenient=True)
        return self._base

    def _samples(self, runs: list[tuple[Watched, Sizes, Stats]]) -> Iterator[Sample]:
        """Only as many as an edge would keep."""
        edges: dict[Watched, dict[Sizes, list[Stats]]] = {}
        for watched, sizes, stats in runs:
            edges.setdefault(watched, {}).setdefault(sizes, []).append(stats)
        for watched, edge in edges.items():
            groups = list(edge.items())
            if len(groups) > 2 * points.MOST_POINTS:
                older = sorted(groups[: -points.MOST_POINTS], key=lambda group: group[1][-1].seconds)
                groups[: -points.MOST_POINTS] = [*older[:: len(older) // points.MOST_POINTS], older[-1]]
            for sizes, every in groups:
                kept = every[-points.MOST_READINGS :]
                for place, stats in enumerate(kept):
                    count = 1 if place else 1 + len(every) - len(kept)
                    yield sample_of(
                        watched.subject, dict(sizes), self._target, stats, count, self._configuration
                    )


def sample_of(
    subject: Subject, sizes: Mapping[str, float], target: Target, stats: Stats, runs: int, configuration: str
) -> Sample:
    workers = target.workers if isinstance(target, CpuTarget) else 0
    # A mapped program's cycles are its kernels' alone, so its time does not follow from them.
    cycles = None if stats.kernels else stats.cycles or None
    joules = energy.estimated(stats, megahertz=getattr(target, "clock", DEFAULT_MEGAHERTZ), workers=workers)
    return Sample(
        subject.kernel,
        subject.name,
        configuration,
        sizes,
        stats.seconds,
        cycles,
        joules,
        subject.features,
        runs,
    )


def _node_targets(target: Target) -> set[str]:
    from .clusters import machines_of

    nodes = machines_of(target) if isinstance(target, ClusterTarget | MpiTarget) else []
    return {node_target(text) for node in nodes for text in node}


def write_all() -> None:
    """So that what this process has run can be asked about."""
    for recorder in list(_unwritten):
        recorder.write()


def _disown() -> None:
    """A forked child must not write its parent's runs again."""
    for recorder in _unwritten:
        recorder._runs.clear()
    _unwritten.clear()


atexit.register(write_all)
os.register_at_fork(after_in_child=_disown)
