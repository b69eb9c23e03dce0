"""Runs a program with timers, and reads them."""

from __future__ import annotations

import struct
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from demac_runtime.errors import RequestError, RunError

from ... import hosts, trials
from ...errors import RefusedError
from ...meta.nodes import Node
from ...meta.project import Project
from ...trials import Workload
from . import timers

_TOTAL = struct.Struct("=3Q")
_TIMER_SECONDS = 25e-9
_DISTORTION = 0.03
"""If timers take more than this share of a run, the busiest of them are left out of a second run."""


@dataclass(frozen=True)
class LoopTime:
    """All runs of a loop, or all calls of a function, with what is inside or is called."""

    entries: int = 0
    iterations: int = 0
    seconds: float = 0.0


@dataclass(frozen=True)
class Profile:
    """`seconds` is the whole run. If it is `modelled`, all times are those of the modelled host."""

    seconds: float
    times: Mapping[Node, LoopTime]
    modelled: bool = False

    def of(self, node: Node) -> LoopTime:
        """A template's instances, and a header's uses, share one time."""
        if (found := self.times.get(node)) is not None:
            return found
        place = _place(node)
        return next((time for other, time in self.times.items() if _place(other) == place), LoopTime())


def _place(node: Node) -> object:
    return node.file and node.file.path, node.start, node.end, node.kind


def time_loops(project: Project, workload: Workload | None = None, *, modelled: bool = False) -> Profile:
    project.commit()
    return _profile(project, project.query("Loop").nodes(), workload or Workload(), modelled)


def time_functions(project: Project, workload: Workload | None = None, *, modelled: bool = False) -> Profile:
    project.commit()
    return _profile(project, project.query("Function").nodes(), workload or Workload(), modelled)


def time_statements(
    project: Project, statements: Sequence[Node], workload: Workload, *, modelled: bool = False
) -> Profile:
    """Each must be directly in a block, and be left only by its end."""
    return _profile(project, statements, workload, modelled)


def time_function(function: Node, workload: Workload | None = None, *, modelled: bool = False) -> LoopTime:
    function.project.commit()
    function = function.current()
    if function.kind != "Function" or not timers.can_time(function):
        raise RefusedError(function.location, "only a function with a body of its own can be timed")
    return _profile(function.project, [function], workload or Workload(), modelled).of(function)


def hotspots(profile: Profile, threshold: float = 0.1) -> list[Node]:
    """What takes at least that share of the run, the longest first."""
    if not 0 <= threshold <= 1:
        raise RequestError(f"the threshold is a share of the run, from 0 to 1, not {threshold:g}")
    times = profile.times
    hot = [
        node for node, time in times.items() if time.entries and time.seconds >= threshold * profile.seconds
    ]
    return sorted(hot, key=lambda node: -times[node].seconds)


def _profile(project: Project, nodes: Sequence[Node], workload: Workload, modelled: bool) -> Profile:
    able = (node for node in nodes if timers.can_time(node) or not node.is_a("Loop", "Function"))
    nodes = list({_place(node): node for node in able}.values())
    first = _run(project, nodes, workload, modelled)
    started = sum(time.entries for time in first.times.values())
    if modelled or started * _TIMER_SECONDS <= _DISTORTION * first.seconds:
        return first
    allowed = _DISTORTION * first.seconds / _TIMER_SECONDS / 4
    second = _run(project, [node for node in nodes if first.of(node).entries <= allowed], workload, False)
    times = {}
    for node, time in first.times.items():
        # What had no timer this time has the same share of what is around it.
        outer = next((each for each in node.ancestors() if each in second.times), None)
        before, after = (each.of(outer).seconds if outer else each.seconds for each in (first, second))
        scaled = time.seconds * min(after / before, 1) if before else 0
        times[node] = second.times.get(node) or replace(time, seconds=min(scaled, after))
    return Profile(second.seconds, times)


def _run(project: Project, nodes: Sequence[Node], workload: Workload, modelled: bool) -> Profile:
    """A short run is made several times, and each timer's least reading counts."""
    files = timers.with_timers(project, nodes, modelled=modelled)
    with trials.built(project, files, (timers.RUNTIME,)) as program:
        runs = [_once(program, nodes, workload, modelled)]
        while not modelled and trials.is_worth_repeating([each.seconds for each in runs]):
            runs.append(_once(program, nodes, workload, modelled))
    times = {node: min((run.times[node] for run in runs), key=lambda time: time.seconds) for node in nodes}
    return Profile(min(run.seconds for run in runs), times, modelled)


def _once(program: Path, nodes: Sequence[Node], workload: Workload, modelled: bool) -> Profile:
    with tempfile.TemporaryDirectory(prefix="demac-profile-") as scratch:
        results = Path(scratch, "totals")
        results.write_bytes(bytes(_TOTAL.size * (len(nodes) + 1)))
        environment = {"DEMAC_PROFILE": str(results)} | ({"DEMAC_MODELLED": "1"} if modelled else {})
        # Timers slow a program down, and the limit is for the program as it is.
        trials.executed(program, replace(workload, timeout=5 * workload.timeout), environment)
        (ended, nanoseconds, all_ticks), *totals = _TOTAL.iter_unpack(results.read_bytes())
    if not ended:
        raise RunError(
            "the program cannot be profiled, because it ends without `exit` or a return from `main`"
        )
    tick = 1 / (4 * hosts.HERTZ) if modelled else nanoseconds * 1e-9 / max(all_ticks, 1)
    times = {
        node: LoopTime(entries, turns, ticks * tick)
        for node, (entries, turns, ticks) in zip(nodes, totals, strict=True)
    }
    return Profile(all_ticks * tick, times, modelled)
