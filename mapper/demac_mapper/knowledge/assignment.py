"""The cheapest decomposition and configurations for each step of a state machine, exactly.

Steps touch one another only through the configurations in which they begin and end. Those are the variables,
and they are eliminated one at a time, the least connected first. That is linear in the length of a chain, and
of any nest of loops and branches.
"""

from __future__ import annotations

import heapq
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from demac_runtime.errors import LimitError, RequestError

LARGEST_TABLE = 1 << 24

Costs = Sequence[Sequence[float]]
"""Of each kernel of a decomposition, on each configuration. It is infinite where the kernel cannot go."""

Moves = Sequence[Mapping[int, float]]
"""For each step, the probability of each step that may follow it. With what is left, the workflow ends."""

_Factor = tuple[tuple[int, ...], np.ndarray]


@dataclass(frozen=True)
class Choice:
    decomposition: int
    configurations: tuple[int, ...]


@dataclass(frozen=True)
class Assignment:
    """`cost` is expected, and includes `reconfiguration`. `visits` are how often each step should run."""

    choices: tuple[Choice, ...]
    visits: tuple[float, ...]
    cost: float
    reconfiguration: float


def expected_visits(moves: Moves, start: int = 0) -> list[float]:
    """Solves the flow equations by taking steps out, and joining those before to those after."""
    after = [dict(each) for each in moves]
    leaving = [left if (left := 1 - sum(each.values())) > 1e-12 else 0.0 for each in moves]
    before: list[dict[int, float]] = [{} for _ in moves]
    for step, each in enumerate(after):
        for other, share in each.items():
            before[other][step] = share
    entering = [float(step == start) for step in range(len(moves))]
    escapes = [0.0] * len(moves)
    for step in reversed(range(len(moves))):
        after[step].pop(step, None)
        before[step].pop(step, None)
        # A sum, since one less the chance of staying would lose the digits that matter in a long loop.
        escapes[step] = escape = leaving[step] + sum(after[step].values())
        if escape <= 0:
            raise RequestError("the workflow can get into a loop that nothing leads out of")
        for other, share in after[step].items():
            del before[other][step]
            entering[other] += entering[step] * share / escape
        for earlier, arriving in before[step].items():
            del after[earlier][step]
            leaving[earlier] += arriving * leaving[step] / escape
            for other, share in after[step].items():
                total = after[earlier].get(other, 0) + arriving * share / escape
                after[earlier][other] = before[other][earlier] = total
    visits: list[float] = []
    for step, escape in enumerate(escapes):
        visits.append((entering[step] + sum(visits[n] * share for n, share in before[step].items())) / escape)
    return visits


def cheapest(
    steps: Sequence[Sequence[Costs]], moves: Moves, reconfiguration: Sequence[float], start: int = 0
) -> Assignment:
    """A change to a configuration costs its `reconfiguration`, and so does the first."""
    visits, entry = expected_visits(moves, start), np.array(reconfiguration, float)
    change = np.where(np.eye(len(entry), dtype=bool), 0.0, entry)
    tables = [np.stack([_through(costs, change)[-1] for costs in ways]) for ways in steps]
    factors: list[_Factor] = [((2 * start,), entry)]
    for step, table in enumerate(tables):
        least = table.min(axis=0)
        if np.isinf(least).all():
            raise RequestError(f"step {step + 1} can run on no configuration")
        factors.append(((2 * step, 2 * step + 1), least * max(visits[step], 1e-300)))
        factors += [((2 * step + 1, 2 * to), change * visits[step] * p) for to, p in moves[step].items()]
    values = _least(factors, 2 * len(steps), len(entry))

    choices, running, changing = [], 0.0, float(entry[values[2 * start]])
    for step, table in enumerate(tables):
        first, last = values[2 * step], values[2 * step + 1]
        way = int(table[:, first, last].argmin())
        path = [last]
        for reached in reversed(_through(steps[step][way], change)[:-1]):
            path.insert(0, int((reached[first] + change[:, path[0]]).argmin()))
        choices.append(Choice(way, tuple(path)))
        running += visits[step] * sum(costs[at] for costs, at in zip(steps[step][way], path, strict=True))
        onward = sum(share * change[last, values[2 * to]] for to, share in moves[step].items())
        changing += visits[step] * float(change[path[:-1], path[1:]].sum() + onward)
    return Assignment(tuple(choices), tuple(visits), running + changing, changing)


def _through(costs: Costs, change: np.ndarray) -> list[np.ndarray]:
    """After each kernel, the least cost so far, by the first configuration and the present one."""
    tables = [np.where(np.eye(len(change), dtype=bool), np.array(costs[0], float), np.inf)]
    for own in costs[1:]:
        tables.append((tables[-1][:, :, None] + change).min(axis=1) + np.array(own, float))
    return tables


def _least(factors: list[_Factor], count: int, size: int) -> list[int]:
    """The values of the variables that make the factors' sum least."""
    touching: list[set[int]] = [set() for _ in range(count)]
    neighbours: list[set[int]] = [set() for _ in range(count)]

    def enter(number: int) -> None:
        scope = factors[number][0]
        for variable in scope:
            touching[variable].add(number)
            neighbours[variable].update(other for other in scope if other != variable)

    for number in range(len(factors)):
        enter(number)
    waiting = sorted((len(each), variable) for variable, each in enumerate(neighbours))
    settled: dict[int, _Factor] = {}
    while waiting:
        degree, variable = heapq.heappop(waiting)
        if variable in settled or degree != len(neighbours[variable]):
            continue
        if size ** (degree + 1) > LARGEST_TABLE or degree > 24:
            raise LimitError(
                f"the workflow's branches are too tangled for {size} configurations: an exact plan needs "
                f"a table past the limit of {LARGEST_TABLE:,} entries. List fewer configurations"
            )
        others = tuple(sorted(neighbours[variable]))
        axes = (variable, *others)
        total = np.zeros((size,) * len(axes))
        for number in sorted(touching[variable]):
            scope, table = factors[number]
            order = sorted(range(len(scope)), key=lambda n: axes.index(scope[n]))
            total += table.transpose(order).reshape([size if axis in scope else 1 for axis in axes])
            for other in scope:
                touching[other].discard(number)
        settled[variable] = others, total.argmin(axis=0).astype(np.uint16)
        factors.append((others, np.asarray(total.min(axis=0))))
        enter(len(factors) - 1)
        for other in others:
            neighbours[other].discard(variable)
            heapq.heappush(waiting, (len(neighbours[other]), other))
    values = [0] * count
    for variable, (others, best) in reversed(settled.items()):
        values[variable] = int(best[tuple(values[other] for other in others)])
    return values
