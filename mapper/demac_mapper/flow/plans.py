"""A group of tasks that may move together: what is predicted for it, and what it was measured to take."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from ..analyses.timing import LoopTime
from ..folder import KernelFile
from ..generation.design import Design
from ..meta.nodes import Node
from ..platforms import KernelTime
from ..tasks import codelets
from ..tasks.groups import Group, Task
from ..tasks.order import Order
from .choices import Choice


@dataclass(eq=False)
class Plan:
    """`before` is the host's time for all its statements, and `beside` the seconds of those that stay there.

    Each task with a kernel has a cluster, a device and its seconds on the host. `rivals` are the loops that
    cannot move by themselves if it does.
    """

    group: Group
    before: LoopTime
    beside: float
    clusters: Mapping[Task, int]
    devices: Mapping[Task, str]
    seconds: Mapping[Task, float]
    rivals: list[Choice]
    without: Callable[[Collection[Node]], list[Plan]]
    """The plans that are left if some of its statements stay on the host."""
    choices: dict[Task, Choice] = field(default_factory=dict)
    measured: KernelTime | None = None
    after: float | None = None
    """Its seconds when mapped, with those of the host that do not overlap."""
    refusal: str | None = None

    @property
    def order(self) -> Order:
        """A cluster's tasks keep the program's order."""
        numbers = {task: number for number, task in enumerate(self.group.tasks)}
        chains = [
            [numbers[t] for t in numbers if self.clusters.get(t) == each]
            for each in {*self.clusters.values()}
        ]
        return self.group.order.with_chains(chains)

    @property
    def designs(self) -> dict[Task, Design]:
        return {task: choice.untried[0] for task, choice in self.choices.items()}

    def files(self, order: Order | None = None) -> tuple[KernelFile, ...]:
        return codelets.files(self.group, self.designs, order or self.order)
