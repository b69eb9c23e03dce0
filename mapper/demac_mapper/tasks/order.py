"""Which tasks must wait for which. A trace shows only one input, so this is proved from the source alone."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TYPE_CHECKING

from ..analyses import dependence
from ..meta.types import BOOL, INT, Array, Pointer, holds_pointers
from ..plain import tree
from ..plain.effects import changed, named
from ..plain.tree import Region, Variable, use

if TYPE_CHECKING:
    from .groups import Task


@dataclass(frozen=True)
class Order:
    """For each task, the earlier ones that it `waits` for directly, and all that surely come `before` it.

    It is `sharing` an array with some others, in elements that are apart. Copies of that array would not be.
    """

    waits: tuple[frozenset[int], ...]
    before: tuple[frozenset[int], ...]
    sharing: tuple[frozenset[int], ...]

    def are_independent(self, a: int, b: int) -> bool:
        return a != b and min(a, b) not in self.before[max(a, b)]

    def with_chains(self, chains: Collection[Sequence[int]]) -> Order:
        """The tasks of each chain also run one after another."""
        previous = {later: earlier for chain in chains for earlier, later in pairwise(chain)}
        waits: list[frozenset[int]] = []
        before: list[frozenset[int]] = []
        for task, own in enumerate(self.waits):
            own |= {previous[task]} if task in previous else set()
            implied = frozenset().union(*(before[each] for each in own))
            waits.append(own - implied)
            before.append(own | implied)
        sharing = (own - sure for own, sure in zip(self.sharing, before, strict=True))
        return Order(tuple(waits), tuple(before), tuple(sharing))


def proved(tasks: Sequence[Task], region: Region) -> Order:
    waits: list[frozenset[int]] = []
    before: list[frozenset[int]] = []
    sharing = []
    for number, task in enumerate(tasks):
        direct, sure, shared = set(), set[int](), set()
        for earlier in reversed(range(number)):
            other = tasks[earlier]
            common = task.writes & (other.reads | other.writes) | task.reads & other.writes
            if earlier in sure or not common:
                continue
            if _are_apart(other, task, common, region):
                shared.add(earlier)
            else:
                direct.add(earlier)
                sure |= {earlier, *before[earlier]}
        waits.append(frozenset(direct))
        before.append(frozenset(sure))
        sharing.append(frozenset(shared - sure))
    return Order(tuple(waits), tuple(before), tuple(sharing))


def _are_apart(first: Task, second: Task, common: frozenset[Variable], region: Region) -> bool:
    """The two are made the iterations of one loop, which the dependence analysis must then find parallel."""
    kernels = [each.kernel for each in (first, second) if each.kernel]
    if not all(isinstance(each.type, Pointer | Array) for each in common) or any(k.copied for k in kernels):
        return False
    turn = Variable("turn", INT)
    is_first = tree.Binary(BOOL, "==", use(turn), tree.Constant(INT, 0))
    both = tree.Loop(
        (tree.Declare(turn, tree.Constant(INT, 0)),),
        tree.Binary(BOOL, "<", use(turn), tree.Constant(INT, 2)),
        tree.Step(INT, "++", use(turn), False),
        tree.Block((tree.If(is_first, tree.Block((first.statement,)), tree.Block((second.statement,))),)),
        origin=first.path[0],
    )
    verdict = dependence.judge(narrowed(region, both), reorder_floats=True)
    excused = {each.variable for each in verdict.reductions} | {each.variable for each in verdict.privates}
    holds = verdict.parallel or (verdict.conditional and not verdict.requires)
    return holds and common.isdisjoint(excused) and all(a is not b for a, b in verdict.apart)


def narrowed(region: Region, body: tree.Statement) -> Region:
    """For a part of it. Only the facts that nothing in it can change still hold."""
    used = set(named(body))
    steady = used - changed(region.body)
    facts = tuple(fact for fact in region.facts if steady.issuperset(named(fact)))
    return replace(region, body=body, captures=tuple(v for v in region.captures if v in used), facts=facts)


def touched(region: Region) -> tuple[frozenset[Variable], frozenset[Variable]]:
    """The captures that it uses, and those that it may change, or change something through."""
    sections, assigned = dependence.sections(region), changed(region.body)
    written = (
        each
        for each in region.captures
        if (
            sections[each].access != "in"
            if each in sections
            else each in assigned or holds_pointers(each.type)
        )
    )
    return frozenset(region.captures), frozenset(written)


def may_run_beside(region: Region, ours: Sequence[tree.Statement], theirs: Sequence[tree.Statement]) -> bool:
    """Whether two lists of its statements change nothing that the other touches, with no test at run time."""
    (a, a_writes), (b, b_writes) = (
        touched(narrowed(region, tree.Block(tuple(each)))) for each in (ours, theirs)
    )
    pairs = dependence.overlaps(narrowed(region, tree.Block((*ours, *theirs))))
    is_doubtful = any((x in a and y in b) or (x in b and y in a) for x, y in pairs)
    return a_writes.isdisjoint(b) and b_writes.isdisjoint(a) and not is_doubtful
