"""Finds what each kernel of a workflow costs on each configuration, and from that the cheapest plan."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from math import inf
from typing import Any

import numpy as np

from demac_mapper import knowledge
from demac_mapper.knowledge import Estimate, Kernel, KnowledgeBase, Part, Step, energy
from demac_mapper.knowledge.assignment import cheapest
from demac_runtime.calls import is_output, prepare
from demac_runtime.errors import ArgumentError, Error, RequestError, listing
from demac_runtime.targets import SimTarget, parse_target
from demac_toolchain.progress import step as progress

from .. import recorder
from ..recording import Subject
from .bench import Bench, Bound, renamed, value_of
from .description import Call, Workflow, within

_TIMED_RUNS, _SHORT_SECONDS = 3, 1.0

_Subjects = dict[tuple[int, str], list[Subject]]
"""By step and decomposition."""


@dataclass(frozen=True)
class Placement:
    """`cost` is that of one run, in the plan's unit."""

    kernel: str
    name: str
    configuration: str
    cost: float
    basis: str


@dataclass(frozen=True)
class PlannedStep:
    name: str
    visits: float
    decomposition: str
    kernels: tuple[Placement, ...]


@dataclass(frozen=True)
class Plan:
    """`cost` is expected, and includes `reconfiguration`. `left_out` says what could not be considered."""

    workflow: str
    unit: str
    cost: float
    reconfiguration: float
    coverage: float
    steps: tuple[PlannedStep, ...]
    measured: int
    left_out: tuple[str, ...]


@contextmanager
def base_or_users(base: KnowledgeBase | None) -> Iterator[KnowledgeBase]:
    recorder.write_all()
    if base is not None:
        yield base
    else:
        with knowledge.opened() as own:
            yield own


def plan(
    workflow: Workflow,
    base: KnowledgeBase | None = None,
    *,
    measure: bool = False,
    timeout: float | None = None,
) -> Plan:
    """With `measure`, it first runs each kernel wherever its time is not known. `timeout` is for each run."""
    with base_or_users(base) as base, closing(Bench(workflow, base, timeout)) as bench:
        planner = _Planner(workflow, base, bench)
        subjects = planner.walk(planner.imagine)
        planner.register(subjects)
        if measure and any(planner.unknown(call, subject) for call, subject in planner.calls(subjects)):
            subjects = planner.walk(planner.measure)
            bench.close()
            planner.register(subjects)
        return planner.choose(subjects)


def coverage(workflow: Workflow, base: KnowledgeBase) -> float:
    with closing(Bench(workflow, base, None)) as bench:
        planner = _Planner(workflow, base, bench)
        return base.coverage(subject.kernel for _, subject in planner.calls(planner.walk(planner.imagine)))


class _Planner:
    def __init__(self, workflow: Workflow, base: KnowledgeBase, bench: Bench) -> None:
        self._workflow, self._base, self._bench = workflow, base, bench
        self._failures: dict[tuple[str, int], str] = {}
        self._measured = 0

    def walk(self, outputs_of: Callable[[Call, Bound], Mapping[str, Any]]) -> _Subjects:
        """Goes through every decomposition once, with the variables as its step first finds them."""
        workflow, subjects = self._workflow, _Subjects()
        after: dict[int | None, dict[str, Any]] = {None: dict(workflow.inputs)}
        anywhere: dict[str, Any] = {}
        for place, earlier in workflow.arrivals.items():
            step, results = workflow.steps[place], []
            with within(f"step `{step.name}`"):
                for way, calls in step.decompositions.items():
                    results.append(variables := anywhere | after[earlier])
                    for call in calls:
                        bound = self._bench.bind(call, variables)
                        subjects.setdefault((place, way), []).append(bound.subject)
                        variables |= renamed(call, outputs_of(call, bound))
                # Later steps may count only on what every decomposition gives.
                after[place] = {k: v for k, v in results[0].items() if all(k in each for each in results)}
                anywhere |= after[place]
                for branch in (branch for branch in step.branches if branch.when):
                    value_of(branch.when or "", after[place])
        return subjects

    def calls(self, subjects: _Subjects) -> Iterator[tuple[Call, Subject]]:
        for (place, way), own in subjects.items():
            yield from zip(self._workflow.steps[place].decompositions[way], own, strict=True)

    def imagine(self, call: Call, bound: Bound) -> dict[str, Any]:
        """Outputs without a run: arrays have their shapes, and numbers are unknown."""
        parameters = bound.procedure.parameters
        outputs: dict[str, Any] = {parameter.name: None for parameter in parameters if is_output(parameter)}
        fractional = {p.name for p in parameters if not p.pointer and p.type.dtype.kind == "f"}
        arguments = {k: 0.0 if v is None and k in fractional else v for k, v in bound.arguments.items()}
        if any(value is None for value in arguments.values()):
            return outputs
        try:
            buffers = prepare(bound.image, bound.procedure, arguments).buffers
        except ArgumentError:
            if any(isinstance(value, _Shaped) for value in arguments.values()):  # its contents may matter
                return outputs
            raise
        for each in (buffer for buffer in buffers if buffer.shape):
            outputs[each.parameter.name] = np.zeros(each.shape or (), each.parameter.type.dtype.base).view(
                _Shaped
            )
        return outputs

    def unknown(self, call: Call, subject: Subject) -> list[int]:
        places = (p for p in self._workflow.allowed(call) if (subject.kernel, p) not in self._failures)
        return [place for place in places if self._known(subject, place) is None]

    def measure(self, call: Call, bound: Bound) -> Mapping[str, Any]:
        """One that is known everywhere still runs, where it is quickest, for its outputs."""
        subject, names = bound.subject, self._workflow.names
        known = [(e.seconds, p) for p in self._workflow.allowed(call) if (e := self._known(subject, p))]
        unknown = sorted(self.unknown(call, subject), key=lambda place: place != self._bench.place)
        run, failure = None, None
        for place in unknown + [place for _, place in sorted(known)[:1]]:
            if run is not None and place not in unknown:
                break
            try:
                with progress(f"Measuring {subject.name} on {names[place]}"):
                    run = self._bench.run(bound, place)
                    is_noisy = (
                        place in unknown and not run.stats.cycles and run.stats.seconds < _SHORT_SECONDS
                    )
                    for _ in range(_TIMED_RUNS - 1 if is_noisy else 0):
                        self._bench.run(bound, place)
                self._measured += place in unknown
            except ArgumentError:
                raise
            except Error as error:  # such as too little memory there
                self._failures[subject.kernel, place] = str(error).partition("\n")[0]
                failure = error
        if run is None:
            raise failure or RequestError(f"`{subject.name}` fails on every configuration")
        self._bench.write()
        return run.outputs

    def register(self, subjects: _Subjects) -> None:
        def work() -> None:
            for place, step in enumerate(self._workflow.steps):
                ways = {way: subjects[place, way] for way in step.decompositions}
                features: dict[str, float] = {}
                for subject in (subject for own in ways.values() for subject in own):
                    self._base.add_kernel(Kernel(subject.kernel, subject.name, subject.features))
                    for name, value in subject.features.items():
                        features[name] = features.get(name, 0) + value / len(ways)
                parts = {way: tuple(Part(s.kernel, s.sizes) for s in own) for way, own in ways.items()}
                self._base.add_step(
                    Step(f"{self._workflow.name}/{step.name}", parts, {**features, **step.features})
                )

        self._base.together(work)

    def choose(self, subjects: _Subjects) -> Plan:
        workflow, left_out = self._workflow, dict[str, None]()
        options: list[list[list[list[Placement]]]] = []
        for place, step in enumerate(workflow.steps):
            ways = [
                [
                    self._options(call, s, left_out)
                    for call, s in zip(calls, subjects[place, way], strict=True)
                ]
                for way, calls in step.decompositions.items()
            ]
            lacking = [[k[0].name for k in way if all(each.cost == inf for each in k)] for way in ways]
            if all(lacking):
                names = listing(dict.fromkeys(name for way in lacking for name in way))
                raise RequestError(
                    f"step `{step.name}`: the knowledge base cannot tell what {names} would cost at these "
                    "sizes. `--measure`, or `measure=True`, runs what is unknown"
                )
            options.append(ways)
        costs = [[[[each.cost for each in kernel] for kernel in way] for way in ways] for ways in options]
        best = cheapest(costs, workflow.moves, self._reconfiguration())
        steps = tuple(
            PlannedStep(
                step.name,
                visits,
                list(step.decompositions)[choice.decomposition],
                tuple(k[at] for k, at in zip(ways[choice.decomposition], choice.configurations, strict=True)),
            )
            for step, visits, choice, ways in zip(
                workflow.steps, best.visits, best.choices, options, strict=True
            )
        )
        unit = {"seconds": "seconds", "modelled": "modelled seconds"}.get(
            workflow.minimise, "estimated joules"
        )
        covered = self._base.coverage(subject.kernel for _, subject in self.calls(subjects))
        return Plan(
            workflow.name,
            unit,
            best.cost,
            best.reconfiguration,
            covered,
            steps,
            self._measured,
            tuple(left_out),
        )

    def _known(self, subject: Subject, place: int) -> Estimate | None:
        """A size that only a run would tell is taken to be what it was in the closest run."""
        kernel, name = subject.kernel, self._workflow.names[place]
        closest = self._base.nearest(kernel, name, subject.sizes)
        return self._base.estimate(kernel, name, {**closest.sizes, **subject.sizes}) if closest else None

    def _options(self, call: Call, subject: Subject, left_out: dict[str, None]) -> list[Placement]:
        options, allowed = [], self._workflow.allowed(call)
        for place, name in enumerate(self._workflow.names):
            estimate, cost, failure = None, None, self._failures.get((subject.kernel, place))
            if place in allowed:
                if not failure:
                    estimate = self._known(subject, place)
                    estimate = estimate or self._base.similar(subject.features, name, subject.sizes)
                if (cost := self._cost(estimate, place) if estimate else None) is None:
                    left_out[f"{subject.name} on {name}: {failure or 'not known'}"] = None
            basis = estimate.basis if estimate else ""
            options.append(
                Placement(subject.kernel, subject.name, name, inf if cost is None else cost, basis)
            )
        return options

    def _cost(self, estimate: Estimate, place: int) -> float | None:
        if self._workflow.minimise == "energy":
            return estimate.energy
        if self._workflow.minimise == "modelled" and estimate.cycles:
            target = parse_target(self._workflow.configurations[place])
            if isinstance(target, SimTarget):  # a board's seconds are real already
                return estimate.cycles / (target.clock * 1e6)
        return estimate.seconds

    def _reconfiguration(self) -> list[float]:
        workflow = self._workflow
        seconds = {each.name: each.reconfiguration for each in self._base.configurations()}
        seconds |= {workflow.names[workflow.place_of(t)]: own for t, own in workflow.reconfiguration.items()}
        rate = energy.WORKER_WATTS if workflow.minimise == "energy" else 1.0
        return [rate * seconds.get(name, 0.0) for name in workflow.names]


class _Shaped(np.ndarray):
    """Stands for an output, of which only the shape is known."""
