"""What became of each group of tasks, and so of the loops in it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from demac_runtime.errors import Location

from .plans import Plan
from .report import GroupReport, LoopReport, Report, TaskReport


def with_groups(report: Report, plans: Sequence[Plan], refusals: Mapping[Location, str]) -> Report:
    """`refusals` are of statements that got no plan."""
    kept = [plan for plan in plans if plan.refusal is None]
    groups = [
        *map(_group, plans),
        *(GroupReport(at.file, at.line, False, why) for at, why in refusals.items()),
    ]
    saved = sum(plan.before.seconds - (plan.after or 0) for plan in kept)
    return replace(
        report,
        mapped_seconds=max(report.mapped_seconds - saved, 0),
        loops=tuple(_loop(loop, kept) for loop in report.loops),
        groups=tuple(sorted(groups, key=lambda group: (group.file, group.line))),
    )


def _gain(plan: Plan) -> float | None:
    return plan.before.seconds / plan.after if plan.after else None


def _group(plan: Plan) -> GroupReport:
    run, designs, tasks = plan.group.run, plan.designs, []
    for task, waits in zip(plan.group.tasks, plan.order.waits, strict=True):
        made = TaskReport(task.node.location.file, task.node.line, "cores", tuple(sorted(waits)))
        if task.kernel:
            design = designs[task]
            made = replace(
                made,
                placed=design.place,
                cluster=plan.clusters[task],
                kernel=task.kernel.name,
                design=str(design),
            )
        tasks.append(made)
    assert run.file is not None
    return GroupReport(
        run.location.file,
        run.line,
        plan.refusal is None,
        plan.refusal or ("it is faster" if (_gain(plan) or 0) > 1 else "it was asked to go there"),
        run.file.origin(run.end).line,
        plan.group.kernel.name,
        tuple(tasks),
        tuple(each.line for each in run.beside),
        plan.before.entries,
        plan.before.seconds,
        plan.measured.cycles if plan.measured else None,
        _gain(plan),
    )


def _loop(made: LoopReport, plans: Sequence[Plan]) -> LoopReport:
    """Tasks overlap, so a loop that is one has no cycles of its own, and the gain of its group."""
    here = Location(made.file, made.line, made.column)
    for plan in plans:
        for task, design in plan.designs.items():
            kernel, line = task.kernel, plan.group.run.line
            if kernel is None or here not in (each.location for each in kernel.labels.values()):
                continue
            made = replace(made, placed=design.place, kernel=kernel.name)
            if task.node.location != here:
                return replace(made, why=f"it goes with the task of line {task.node.line}")
            if kernel.is_parallel and not made.parallel:
                made = replace(
                    made, parallel=True, reason=f"{made.reason}; not as the group of line {line} calls it"
                )
            return replace(
                made, why=f"it is a task of the group at line {line}", design=str(design), gain=_gain(plan)
            )
    return made
