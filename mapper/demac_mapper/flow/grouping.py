"""Which runs of statements become groups of tasks, and on which device each task is predicted to be."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import astuple, replace
from functools import cached_property
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from demac_runtime.errors import Error, Location
from demac_toolchain.progress import step

from .. import hosts
from ..analyses import dependence
from ..analyses.timing import Profile
from ..errors import RefusedError, contained
from ..execution import devices, partitioning, tracing
from ..execution.graph import ExecutionGraph
from ..generation.kernel import default_name
from ..meta.nodes import Node
from ..meta.runs import Run, is_inert, run_of
from ..tasks import finding, order
from ..tasks.groups import Group, Task, group_of
from ..tasks.projection import Cluster, projected
from .choices import Choice
from .plans import Plan

if TYPE_CHECKING:
    from .mapping import Mapping

LONGEST_TRACED = 0.25
"""Seconds. Tracing takes some hundred times as long as the run, so a longer one is traced only if asked."""

SEARCH_GAIN, CALL_CYCLES = 4, 700
"""The networks know accelerators for any size, with few lanes. One that is searched for does better.

Too much hope costs a trial, as a group that loses is not kept.
"""

_THREADS = re.compile(rb"\b(pthread_create|thrd_create|j?thread|async)\b")

_Path = tuple[Node, ...]


class Grouper:
    """`choices` are the loops that would move alone, and `fixed` those that have been given a place.

    Unless a partitioner has been named, a group must have two hot tasks that can overlap.
    """

    def __init__(
        self, mapping: Mapping, places: Collection[str], choices: Sequence[Choice], fixed: Sequence[Node]
    ) -> None:
        self._mapping, self._platform, self._options = mapping, mapping.platform, mapping.options
        self._places, self._choices, self._fixed = places, choices, fixed
        self._parallel = {each.kernel.loop.location for each in choices if each.kernel.is_parallel}
        self._least = 2 if self._options.partitioner is None else 1
        self._names = {name.name for module in mapping.project.modules for name in module.walk("Function")}
        self._taken: list[Node] = []
        self._times = Profile(0, {})
        self._reach = finding.Reach()
        self.reasons: dict[Location, str] = {}
        self.staying: list[Node] = []
        """The hot statements that are predicted to be fastest on the host."""

    def plans(self) -> list[Plan]:
        with step("Looking for tasks"):
            runs = [*finding.runs(self._mapping.project, self._may_be_hot, self._least)]
            runs = [run for run in runs if self._least == 1 or self._has_overlap(run)]
        if not runs:
            return []
        self._times = self._mapping.judge.profile([s for run in runs for s in run if not is_inert(s)])
        found: list[Plan] = []
        for run in sorted(runs, key=lambda run: (-self._seconds(run), -len(self._reach.loops(run[0])))):
            if not any(self._meets(each, self._taken) for each in run):
                found += self._planned(run)
        return found

    def rivals(self, statements: Sequence[Node]) -> list[Choice]:
        """The loops that are in some statements, or around them."""
        return [each for each in self._choices if self._meets(each.kernel.loop.current(), statements)]

    def _meets(self, node: Node, others: Sequence[Node]) -> bool:
        return any(self._reach.holds(node, each) or self._reach.holds(each, node) for each in others)

    def _may_be_hot(self, statement: Node) -> bool:
        if self._meets(statement, self._fixed):
            return False
        if any(loop.location in self._parallel for loop in statement.ancestors("Loop")) and self._least == 1:
            return False
        profile = self._mapping.profile
        times = (profile.of(loop) for loop in self._reach.loops(statement))
        least = self._mapping.threshold * profile.seconds
        return self._reach.recurses(statement) or any(
            each.entries and each.seconds >= least for each in times
        )

    def _is_hot(self, statement: Node) -> bool:
        time, is_forced = self._times.of(statement), "host" not in self._places
        is_long = (
            is_forced and self._platform.is_fpga
        ) or time.seconds >= 2 * hosts.CALL_SECONDS * time.entries
        return (
            bool(time.entries) and is_long and time.seconds >= self._mapping.threshold * self._times.seconds
        )

    def _seconds(self, statements: Sequence[Node]) -> float:
        return sum(self._times.of(each).seconds for each in statements)

    def _group(self, run: Run) -> Group | None:
        """Its names are free until it is taken."""
        names = set(self._names) | self._mapping.names

        def name_of(node: Node) -> str:
            name = default_name(node) + ("_tasks" if node is run else "_task")
            while name in names:
                name += "b"
            names.add(name)
            return name

        try:
            with contained(run.location):
                floats, is_fpga = self._options.reorder_floats, self._platform.is_fpga
                group = group_of(run, name_of, reorder_floats=floats, specialise=is_fpga)
                if is_fpga and group.kernel.obstacle:
                    raise RefusedError(run.location, group.kernel.obstacle)
                return group if group.order else None
        except RefusedError as refusal:
            self.reasons[run.location] = refusal.reason
            return None

    def _has_overlap(self, statements: Sequence[Node]) -> bool:
        group = self._group(run_of(statements))
        tasks = group.tasks if group else ()
        hot = [n for n, task in enumerate(tasks) if task.kernel and self._may_be_hot(task.node)]
        return any(group and group.order.are_independent(a, b) for a, b in combinations(hot, 2))

    def _planned(self, statements: list[Node]) -> Iterator[Plan]:
        for run in finding.trimmed(statements, self._is_hot, self._least):
            if (group := self._group(run_of(run))) is None:
                return
            apart = next((task.path[0] for task in group.tasks if self._hides_kernels(task)), None)
            clusters = None if apart else self._clusters(group)
            placed = self._placed(group, clusters) if clusters else {}
            hosted = {task.path[0] for task, device in placed.items() if device == "host"}
            apart = apart or next(
                (t.path[0] for t, d in placed.items() if d != "host" and t.path[0] in hosted), None
            )
            if apart:  # what is in it may make groups of its own
                yield from self._planned(run[: run.index(apart)])
                yield from self._planned(run[run.index(apart) + 1 :])
            elif clusters:
                self.staying += [each for each in run if each in hosted]
                for part in self._divided(group, hosted):
                    yield from self._plan(part, group, clusters, placed)

    def _hides_kernels(self, task: Task) -> bool:
        """Whether it would run in order some loops that are better off as parallel kernels."""
        if task.kernel is None or task.kernel.is_parallel:
            return False
        is_slow = self._platform.is_fpga and "accelerator" not in self._places  # as a soft core is
        least = (2 if is_slow else 20) * hosts.CALL_SECONDS
        times = {loop: self._mapping.profile.of(loop) for loop in task.kernel.labels.values()}
        longest = max((time.seconds for time in times.values()), default=0)
        return any(
            time.seconds >= max(least * time.entries, longest / 4) and self._is_parallel(loop)
            for loop, time in times.items()
            if loop is not task.node
        )

    def _is_parallel(self, loop: Node) -> bool:
        verdict = dependence.parallel_loop(loop, reorder_floats=self._options.reorder_floats)
        return verdict.parallel or verdict.conditional

    @cached_property
    def _graph(self) -> ExecutionGraph:
        return tracing.trace_main(self._mapping.project, self._mapping.workload)

    def _clusters(self, group: Group) -> list[Cluster] | None:
        """On a CPU a run that cannot be traced has a cluster for each task."""
        judge, partitioner = self._mapping.judge, self._options.partitioner or partitioning.DEFAULT
        entries, reason = self._times.of(group.run.children[0]).entries, "the run is too long to trace"

        def trace() -> object:
            return [*map(astuple, projected(self._graph, group, entries, partitioner))]

        clusters = []
        if self._options.partitioner or judge.expected.seconds <= LONGEST_TRACED:
            question = f"clusters {partitioner} {group.run.location} {group.run.end} {judge.sources()}"
            try:
                with step("Partitioning"):
                    clusters = judge.memory.answer(question, trace, lambda kept: [Cluster(*c) for c in kept])
            except Error as error:
                if self._options.partitioner:
                    raise
                reason = f"it cannot be traced: {str(error).splitlines()[0]}"
        if not clusters and self._platform.is_fpga:
            self.reasons[group.run.location] = reason
            return None
        seen = {number for cluster in clusters for number in cluster.tasks}
        unseen = (number for number, task in enumerate(group.tasks) if task.kernel and number not in seen)
        return [*clusters, *(Cluster([number], [float(not clusters)], [], 0) for number in unseen)]

    def _placed(self, group: Group, clusters: Sequence[Cluster]) -> dict[Task, str]:
        """A cluster in a statement with one on the FPGA, or between two such, finds its data there."""

        def device(cluster: Cluster, is_resident: bool) -> str:
            kernels = [group.tasks[number].kernel for number in cluster.tasks]
            cores = self._platform.cores if any(each and each.is_parallel for each in kernels) else 1
            setting = devices.Setting(cores, self._platform.megahertz, is_resident, self._places)
            cycles = np.array(cluster.cycles)
            loops = (loop for each in kernels if each for loop in each.labels.values())
            if any(map(self._is_parallel, loops)):
                cycles[-1] = min(cycles[-1], CALL_CYCLES + cycles[-1] / SEARCH_GAIN)
            return devices.device(cycles, cluster.moved, setting)

        if not self._platform.is_fpga:
            return {group.tasks[number]: "cores" for cluster in clusters for number in cluster.tasks}
        away = {n for each in clusters if each.cycles and device(each, False) != "host" for n in each.tasks}
        statements, before, placed = {group.tasks[n].path[0] for n in away}, group.order.before, {}
        for cluster in clusters:
            is_resident = any(
                group.tasks[n].path[0] in statements
                or (before[n] & away and any(n in before[m] for m in away))
                for n in cluster.tasks
            )
            for task in (group.tasks[number] for number in cluster.tasks):
                unseen = "cores" if task.path[0] in statements or "host" not in self._places else "host"
                placed[task] = device(cluster, is_resident) if cluster.cycles else unseen
        return placed

    def _divided(self, group: Group, hosted: Collection[Node]) -> Iterator[Run]:
        """Runs in which what stays on the host is independent of what moves, so that both go on at once."""
        region, whole = group.region, group.region.body
        lowered = {each.origin: each for each in getattr(whole, "statements", ())}
        has_threads = any(map(_THREADS.search, self._mapping.project.files().values()))

        def are_apart(ours: list[Node], theirs: list[Node]) -> bool:
            lists = [[lowered[each] for each in own if each in lowered] for own in (ours, theirs)]
            return not all(lists) or (not has_threads and order.may_run_beside(region, *lists))

        def closed() -> Iterator[Run]:
            for own in finding.trimmed(current, self._is_hot, 1) if any(map(self._is_hot, moving)) else ():
                yield run_of(own, [each for each in own if each in beside])

        current: list[Node] = []
        moving: list[Node] = []
        beside: list[Node] = []
        for each in group.run.statements:
            if each not in hosted and are_apart([each], beside):
                moving.append(each)
            elif (each in hosted or not self._is_hot(each)) and are_apart(moving, [each]):
                beside.append(each)
            else:
                yield from closed()
                current, moving, beside = ([], [], [each]) if each in hosted else ([], [each], [])
            current.append(each)
        yield from closed()

    def _plan(
        self, run: Run, outer: Group, clusters: Sequence[Cluster], placed: dict[Task, str]
    ) -> Iterator[Plan]:
        is_same = run.statements == outer.run.statements and not run.beside
        if (group := outer if is_same else self._group(run)) is None:
            return
        known: dict[_Path, tuple[int, str, float]] = {
            outer.tasks[number].path: (label, placed[outer.tasks[number]], size)
            for label, cluster in enumerate(sorted(clusters, key=lambda each: each.tasks))
            for number, size in zip(cluster.tasks, cluster.instructions, strict=True)
        }
        own = {task: known.get(task.path, (-1, "cores", 0.0)) for task in group.tasks if task.kernel}
        totals = {s: sum(size for task, (*_, size) in own.items() if task.path[0] is s) for s in run.children}
        names = {group.kernel.name, *(task.kernel.name for task in own if task.kernel)}

        def without(slow: Collection[Node]) -> list[Plan]:
            self._names -= names
            self.reasons |= {each.location: "by estimate, its accelerator would be slower" for each in slow}
            whole = self._group(run_of(run.statements))
            parts = self._divided(whole, {*run.beside, *slow}) if whole else ()
            return [each for part in parts for each in self._plan(part, outer, clusters, placed)]

        plan = Plan(
            group,
            replace(self._times.of(run.children[0]), seconds=self._seconds(run.statements)),
            self._seconds(run.beside),
            {task: label for task, (label, _, _) in own.items()},
            {task: device for task, (_, device, _) in own.items()},
            {t: self._seconds(t.path[:1]) * size / (totals[t.path[0]] or 1) for t, (*_, size) in own.items()},
            self.rivals(run.statements),
            without,
        )
        if self._overlaps(plan) or (self._least == 1 and (self._platform.is_fpga or len(own) > 1)):
            self._taken += run.statements
            self._names |= names
            yield plan

    def _overlaps(self, plan: Plan) -> bool:
        least, order = self._mapping.threshold * self._times.seconds, plan.order
        hot = [n for n, task in enumerate(plan.group.tasks) if plan.seconds.get(task, -1) >= least]
        return plan.beside > least or any(order.are_independent(a, b) for a, b in combinations(hot, 2))
