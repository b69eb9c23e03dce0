"""What a workflow is. One that has been made is consistent, and can end."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from demac_mapper.knowledge.assignment import expected_visits
from demac_mapper.knowledge.records import checked_name, checked_number, checked_numbers
from demac_runtime.errors import Error, LimitError, RequestError, SourceError, listing, suggest
from demac_runtime.targets import parse_target

from .. import recording
from ..program import Entry, Program

END = "end"
GOALS = ("seconds", "modelled", "energy")
MOST_CONFIGURATIONS = 64

Source = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | Program | Entry | Callable[..., Any]


@dataclass(frozen=True, eq=False)
class Call:
    """A kernel. An argument that is a string names a variable, and `outputs` renames what it gives.

    `on` limits it to some of the workflow's configurations.
    """

    source: Source
    entry: str | None = None
    arguments: Mapping[str, Any] = field(default_factory=dict)
    outputs: Mapping[str, str] = field(default_factory=dict)
    on: Sequence[str] = ()
    include: Sequence[str | os.PathLike[str]] = ()
    defines: Sequence[str] = ()


@dataclass(frozen=True)
class Branch:
    """It is taken so many `times` in a row, or `when` a variable is not zero, or with a `probability`.

    With none of these it is taken when no other is. Beside `when`, the probability is only for planning.
    """

    to: str
    probability: float | None = None
    times: int | None = None
    when: str | None = None

    def __post_init__(self) -> None:
        checked_name(self.to, "`to`")
        if self.when is not None:
            checked_name(self.when, "`when`")
        if self.times is not None:
            check_count(self.times, "times")
            if self.probability is not None or self.when is not None:
                raise RequestError("a branch with `times` takes neither `probability` nor `when`")
        if self.probability is not None and not 0 < checked_number(self.probability, "`probability`") <= 1:
            raise RequestError(f"`probability` must be above 0 and at most 1, not {self.probability:g}")

    @property
    def share(self) -> float:
        return self.probability or (0.5 if self.when else 0.0)

    @property
    def is_default(self) -> bool:
        return not (self.share or self.times)


@dataclass(frozen=True, eq=False)
class Task:
    """A step. Each of its `decompositions` does the same work. With no `next`, the step below follows."""

    name: str
    decompositions: Mapping[str, Sequence[Call]]
    next: str | Sequence[Branch] = ()
    repeat: int = 1
    features: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if checked_name(self.name, "a step's name") == END:
            raise RequestError(f"`{END}` is where a workflow ends, so it cannot name a step")
        check_count(self.repeat, "repeat")
        checked_numbers(self.features, "`features`")
        if not isinstance(self.decompositions, Mapping) or not self.decompositions:
            raise RequestError("a step needs a kernel, or decompositions by name")
        for name, calls in self.decompositions.items():
            checked_name(name, "a decomposition's name")
            if not are_all(calls, Call) or not calls:
                raise RequestError(f"the decomposition `{name}` needs a list of kernels")
        if not isinstance(self.next, str) and not are_all(self.next, Branch):
            raise RequestError("`next` must be a step's name, or a list of branches")
        branches = self.branches
        if sum(bool(each.times) for each in branches) > 1 or sum(each.is_default for each in branches) > 1:
            raise RequestError("only one branch may have `times`, and only one may have no condition")
        if (total := sum(branch.share for branch in branches)) > 1 + 1e-9:
            raise RequestError(f"the branches' probabilities add up to {total:g}, which is more than 1")
        if total > 1 - 1e-9 and any(branch.is_default for branch in branches):
            raise RequestError("the probabilities leave nothing for the branch that has none")

    @property
    def branches(self) -> Sequence[Branch]:
        return (Branch(self.next),) if isinstance(self.next, str) else self.next


@dataclass(frozen=True, eq=False)
class Workflow:
    """It starts at its first step. `reconfiguration` has seconds, in place of those that the base knows."""

    name: str
    steps: Sequence[Task]
    configurations: Sequence[str] = ("cpu",)
    inputs: Mapping[str, Any] = field(default_factory=dict)
    reconfiguration: Mapping[str, float] = field(default_factory=dict)
    minimise: str = "seconds"
    most_steps: int = 10_000

    def __post_init__(self) -> None:
        checked_name(self.name, "the workflow's name")
        check_count(self.most_steps, "most_steps")
        if self.minimise not in GOALS:
            raise RequestError(f"`minimise` must be one of {listing(GOALS)}, not {self.minimise!r}")
        if not are_all(self.steps, Task) or not self.steps:
            raise RequestError("a workflow needs a list of steps")
        self._check_configurations()
        name, count = Counter(step.name for step in self.steps).most_common(1)[0]
        if count > 1:
            raise RequestError(f"{count} steps are called `{name}`")
        for step in self.steps:
            with within(f"step `{step.name}`"):
                for to in (
                    each.to for each in step.branches if each.to not in self.places and each.to != END
                ):
                    raise RequestError(f"there is no step `{to}`.{suggest(to, [*self.places, END])}")
                for call in (call for calls in step.decompositions.values() for call in calls):
                    self.allowed(call)
        for place in sorted(set(range(len(self.steps))) - set(self.arrivals)):
            raise RequestError(f"nothing leads to the step `{self.steps[place].name}`")
        expected_visits(self.moves)

    @cached_property
    def places(self) -> dict[str, int]:
        return {step.name: place for place, step in enumerate(self.steps)}

    @cached_property
    def names(self) -> list[str]:
        """Of its configurations, as the knowledge base has them."""
        return [recording.configuration(text) for text in self.configurations]

    @cached_property
    def moves(self) -> list[dict[int, float]]:
        """A count becomes the probability that gives as many rounds."""
        moves = []
        for place, step in enumerate(self.steps):
            counted = [(each.to, each.times / (each.times + 1)) for each in step.branches if each.times]
            left = 1 - sum(share for _, share in counted)
            shares = [*counted, *((each.to, left * each.share) for each in step.branches if each.share)]
            if (rest := 1 - sum(branch.share for branch in step.branches)) > 1e-9:
                shares.append((self.otherwise(place), left * rest))
            own = {place: 1 - 1 / step.repeat} if step.repeat > 1 else {}
            for to, share in shares:
                if to != END:
                    own[self.places[to]] = own.get(self.places[to], 0) + share / step.repeat
            moves.append(own)
        return moves

    @cached_property
    def arrivals(self) -> dict[int, int | None]:
        """Each step that can be reached, the nearest first, with the step before it on the way."""
        found: dict[int, int | None] = {0: None}
        waiting = [0]
        for place in waiting:
            new = [to for to in self.moves[place] if to not in found]
            found |= dict.fromkeys(new, place)
            waiting += new
        return found

    def otherwise(self, place: int) -> str:
        """Where a step leads when no condition holds."""
        below = self.steps[place + 1].name if place + 1 < len(self.steps) else END
        return next((branch.to for branch in self.steps[place].branches if branch.is_default), below)

    def allowed(self, call: Call) -> list[int]:
        if not are_all(call.on, str):
            raise RequestError("`on` must be a list of targets")
        return [self.place_of(text) for text in call.on] or list(range(len(self.configurations)))

    def place_of(self, target: str) -> int:
        if (name := recording.configuration(target)) not in self.names:
            raise RequestError(f"`{target}` is not among the configurations, {listing(self.configurations)}")
        return self.names.index(name)

    def _check_configurations(self) -> None:
        if not are_all(self.configurations, str) or not self.configurations:
            raise RequestError('`configurations` must be a list of targets, such as ["cpu", "sim:cores=4"]')
        if len(self.configurations) > MOST_CONFIGURATIONS:
            raise LimitError(f"the limit for a workflow is {MOST_CONFIGURATIONS} configurations")
        for text in self.configurations:
            if not recording.is_representative(parse_target(text)):
                raise RequestError(f"times on `{text}` are not a machine's own, so it cannot be planned for")
        for target in checked_numbers(self.reconfiguration, "`reconfiguration`"):
            self.place_of(target)
            checked_number(self.reconfiguration[target], f"the reconfiguration of `{target}`")


def are_all(items: object, kind: type) -> bool:
    return isinstance(items, list | tuple) and all(isinstance(item, kind) for item in items)


def check_count(count: object, name: str) -> None:
    if type(count) is not int or not 1 <= count <= 10**9:
        raise RequestError(f"`{name}` must be a whole number from 1 to 1,000,000,000, not {count!r}")


@contextmanager
def within(place: str) -> Iterator[None]:
    """Says where an error arose. One in a source says so itself."""
    try:
        yield
    except Error as error:
        if not isinstance(error, SourceError):
            error.args = (f"{place}: {error}",)
        raise
