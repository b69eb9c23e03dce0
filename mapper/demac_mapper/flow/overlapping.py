"""Designing and measuring groups of tasks. Each is kept only if it beats moving its loops one by one."""

from __future__ import annotations

from collections import abc, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from demac_runtime.errors import Error, RequestError, RunError

from ..analyses.timing import LoopTime
from ..exploration import Usage
from ..exploration.shapes import count_of, label_of
from ..generation.design import Design
from ..generation.host import Designs
from ..generation.kernel import Kernel
from ..meta.nodes import Node
from ..plain import tree
from ..platforms import Platform
from .choices import CLOCK_MARGIN, Choice
from .plans import Plan
from .proposals import propose
from .search import UnrepeatableError, reason_of

if TYPE_CHECKING:
    from .mapping import Mapping

SHARED_GRAIN = 8
LEAST_PORTION = 0.15
"""A group has its cool tasks too, which must leave the device to the hot ones."""


def designs_of(choices: Sequence[Choice], plans: Sequence[Plan]) -> Designs:
    """The plans, and the chosen loops that are no rivals of theirs."""
    loops = {each.kernel: each.chosen for each in unrivalled(choices, plans) if each.chosen}
    return {**loops, **{plan.group.kernel: plan.files() for plan in plans}}


def unrivalled(choices: Sequence[Choice], plans: Sequence[Plan]) -> list[Choice]:
    return [each for each in choices if not any(each in plan.rivals for plan in plans)]


def settle(
    mapping: Mapping,
    choices: Sequence[Choice],
    usages: dict[Kernel, Usage],
    deadline: float,
    *,
    is_forced: bool,
) -> None:
    """Gives a `refusal` to each plan that should not be kept."""
    _design(mapping, unrivalled(choices, mapping.plans), usages, deadline)
    slow = {plan: set() if is_forced else _slow_ends(plan, mapping.platform) for plan in mapping.plans}
    if any(slow.values()):
        mapping.plans = []
        for plan, statements in slow.items():
            mapping.plans += (left := plan.without(statements) if statements else [plan])
            usages |= {each.group.kernel: usages[plan.group.kernel] for each in left}
        _design(mapping, unrivalled(choices, mapping.plans), usages, deadline)
    plans = mapping.plans
    _measure(mapping, plans, choices)
    for plan in plans:
        if plan.after is None or plan.refusal:
            continue
        rivals = [each for each in plan.rivals if each.chosen]
        moved = sum(
            each.measured[each.chosen].seconds - each.before.seconds for each in rivals if each.chosen
        )
        otherwise, margin = plan.before.seconds + moved, 1.02 if mapping.platform.is_fpga else CLOCK_MARGIN
        loops = {each.kernel.loop.location for each in rivals}
        adds = any(task.node.location not in loops for task in plan.choices)
        if plan.after * margin >= otherwise and not (is_forced and adds):
            way = "moving its loops one by one" if rivals else "the host"
            plan.refusal = f"it ran {otherwise / (plan.after or 1e-9):.2f} times as fast as {way}"


def _design(mapping: Mapping, others: Sequence[Choice], usages: dict[Kernel, Usage], deadline: float) -> None:
    """Each task gets the design that is predicted best on its device, in the room that others leave."""
    fixed = [replace(each, untried=[each.chosen], estimates={}) for each in others if each.chosen]
    plans = mapping.plans
    for plan in plans:
        given = usages[plan.group.kernel].arguments
        for task, device in plan.devices.items():
            assert task.kernel is not None
            usages[task.kernel] = usage = _usage(mapping, task.kernel, given)
            entries, trips = plan.before.entries, usage.trips.get(label_of(task.kernel.region.body), 1)
            before = LoopTime(entries, round(entries * trips), plan.seconds[task])
            plan.choices[task] = Choice(task.kernel, before, (device,), is_forced=True)
    own = [choice for plan in plans for choice in plan.choices.values()]
    propose([*fixed, *own], mapping.platform, usages, deadline, exhaustive=False, least_portion=LEAST_PORTION)
    lacking = [each for each in own if not each.untried]
    for choice in lacking:
        choice.places = ("cores",)
    propose(lacking, mapping.platform, usages, deadline, exhaustive=False)
    for choice in lacking:
        choice.untried = choice.untried or [Design("cores")]
    for plan in plans:
        _share_cores(plan)


def _share_cores(plan: Plan) -> None:
    """A loop that shares the cores with another task needs small pieces, or it waits for that task's core."""
    tasks, order = plan.group.tasks, plan.order
    on_cores = [
        number for number, task in enumerate(tasks) if task.kernel and plan.designs[task].place == "cores"
    ]
    for number in on_cores:
        choice = plan.choices[tasks[number]]
        is_divisible = choice.kernel.is_parallel and not choice.kernel.copied
        if is_divisible and any(order.are_independent(number, other) for other in on_cores):
            choice.untried[0] = replace(choice.untried[0], pieces=max(choice.untried[0].pieces, SHARED_GRAIN))


def _slow_ends(plan: Plan, platform: Platform) -> set[Node]:
    """The statements that the host would run sooner than their accelerators, and that no others surround.

    The accelerator compiler's estimate of a design is far surer than the prediction that chose the device.
    """
    gains: dict[Node, float] = defaultdict(float)
    for task, choice in plan.choices.items():
        if estimate := choice.estimates.get(choice.untried[0]):
            gains[task.path[0]] += (
                choice.before.seconds - platform.seconds(estimate.cycles) * plan.before.entries
            )
    tasks, before = plan.group.tasks, plan.group.order.before
    good = {n for n, task in enumerate(tasks) if task.kernel and gains[task.path[0]] >= 0}
    between = {tasks[n].path[0] for later in good for n in before[later] if before[n] & good}
    return {statement for statement, gain in gains.items() if gain < 0} - between


def _usage(mapping: Mapping, kernel: Kernel, given: abc.Mapping[str, int]) -> Usage:
    """The profile has a loop's mean over all its callers, and a task may know its own count."""
    usage = mapping.usage_of(kernel, given)
    loops = (each for each in tree.reach(kernel.region.body) if isinstance(each, tree.Loop) and each.origin)
    counts = {label_of(loop): count for loop in loops if (count := count_of(loop))}
    return replace(usage, trips={**usage.trips, **counts})


def _measure(mapping: Mapping, plans: Sequence[Plan], choices: Sequence[Choice]) -> None:
    try:
        _, times = mapping.judge.run(designs_of(choices, plans))
    except UnrepeatableError:
        raise
    except (RequestError, RunError) as error:
        if len(plans) > 1:
            _measure_apart(mapping, plans, choices, error)
        elif plans:
            plans[0].refusal = f"it was rejected: {reason_of(error)}"
        return
    for plan in plans:
        time = times[plan.group.kernel.name]
        if time.calls < plan.before.entries:
            plan.refusal = f"what it needs held in only {time.calls:,} of its {plan.before.entries:,} runs"
            continue
        busy = mapping.platform.seconds(time.cycles) if time.cycles else 0
        plan.measured, plan.after = time, time.seconds + max(plan.beside - busy, 0)


def _measure_apart(mapping: Mapping, plans: Sequence[Plan], choices: Sequence[Choice], error: Error) -> None:
    """Plans that have failed together. If none fails alone, the one that gains least makes way."""
    for plan in plans:
        _measure(mapping, [plan], unrivalled(choices, plans))
    if all(plan.refusal is None for plan in plans):
        least = min(plans, key=lambda plan: plan.before.seconds - (plan.after or 0))
        least.after, least.refusal = None, f"it was rejected beside the other groups: {reason_of(error)}"
    if len(left := [plan for plan in plans if plan.refusal is None]) > 1:
        _measure(mapping, left, choices)
