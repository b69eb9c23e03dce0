"""Runs a workflow by its plan, changing the machine where the plan does."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from random import Random
from typing import Any

import numpy as np

from demac_mapper.knowledge import KnowledgeBase
from demac_runtime.errors import RequestError, RunError
from demac_toolchain.progress import step as progress

from . import planning
from .bench import Bench, renamed, value_of
from .description import END, Workflow, within
from .planning import Plan


@dataclass(frozen=True)
class Visit:
    """One run of one kernel. `target` is what the machine called itself."""

    step: str
    kernel: str
    target: str
    seconds: float
    cycles: int | None


@dataclass(frozen=True)
class Outcome:
    """`outputs` are the variables that kernels have set. The first machine counts as a reconfiguration."""

    outputs: dict[str, Any]
    printed: str
    plan: Plan
    visits: tuple[Visit, ...]
    reconfigurations: int
    reconfiguration_seconds: float


def run(
    workflow: Workflow,
    base: KnowledgeBase | None = None,
    *,
    plan: Plan | None = None,
    measure: bool = False,
    seed: int = 0,
    timeout: float | None = None,
) -> Outcome:
    """Plans it, unless there is a `plan`. `seed` decides the branches that have only a probability."""
    with planning.base_or_users(base) as base, closing(Bench(workflow, base, timeout)) as bench:
        plan = plan or planning.plan(workflow, base, measure=measure, timeout=timeout)
        _check(plan, workflow)
        outputs: dict[str, Any] = {}
        visits, printed, last = list[Visit](), list[str](), ""
        course, place = _Course(workflow, Random(seed)), 0
        for _ in range(workflow.most_steps):
            step, planned = workflow.steps[place], plan.steps[place]
            with within(f"step `{step.name}`"), progress(f"Running {step.name}"):
                for call, placed in zip(
                    step.decompositions[planned.decomposition], planned.kernels, strict=True
                ):
                    bound = bench.bind(call, {**workflow.inputs, **outputs})
                    result = bench.run(bound, workflow.names.index(placed.configuration))
                    outputs |= renamed(call, result.outputs)
                    printed.append(result.printed)
                    stats = result.stats
                    visits.append(Visit(step.name, placed.name, result.target, stats.seconds, stats.cycles))
                    bench.pairs[last, bound.subject.kernel] += 1
                    last = bound.subject.kernel
                following = course.after(place, {**workflow.inputs, **outputs})
            if following == END:
                bench.close()
                return Outcome(
                    outputs, "".join(printed), plan, tuple(visits), bench.changes, bench.changing_seconds
                )
            place = workflow.places[following]
    raise RunError(
        f"the workflow has not ended after {workflow.most_steps:,} steps, and `{workflow.steps[place].name}` "
        "would be next. `most_steps` raises that limit"
    )


def _check(plan: Plan, workflow: Workflow) -> None:
    fits = len(plan.steps) == len(workflow.steps) and all(
        planned.name == step.name
        and len(planned.kernels) == len(step.decompositions.get(planned.decomposition, ()))
        and all(placed.configuration in workflow.names for placed in planned.kernels)
        for planned, step in zip(plan.steps, workflow.steps, strict=True)
    )
    if not fits:
        raise RequestError(f"the plan is not one for the workflow `{workflow.name}`")


class _Course:
    """Which step follows which. A count starts again once it has run out, so that loops can be nested."""

    def __init__(self, workflow: Workflow, random: Random) -> None:
        self._workflow, self._random = workflow, random
        self._rounds, self._jumps = [0] * len(workflow.steps), [0] * len(workflow.steps)

    def after(self, place: int, variables: Mapping[str, Any]) -> str:
        step = self._workflow.steps[place]
        self._rounds[place] = (self._rounds[place] + 1) % step.repeat
        if self._rounds[place]:
            return step.name
        for branch in step.branches:
            if branch.times:
                self._jumps[place] = (self._jumps[place] + 1) % (branch.times + 1)
                if self._jumps[place]:
                    return branch.to
        for branch in step.branches:
            if branch.when and np.any(value_of(branch.when, variables)):
                return branch.to
        draw = self._random.random() * (1 - sum(branch.share for branch in step.branches if branch.when))
        for branch in step.branches:
            if branch.probability and not branch.when and (draw := draw - branch.probability) < 0:
                return branch.to
        return self._workflow.otherwise(place)
