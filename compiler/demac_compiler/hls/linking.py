"""How the stages of one accelerator run together: at once, with channels between them, or in turn."""

from dataclasses import dataclass
from itertools import combinations

from .dependence import Dependences
from .kernel import Kind, Memory, effects
from .planning import Design


@dataclass(frozen=True)
class Link:
    """The stage `consumer` reads `read` as the stage `producer` writes `written`."""

    producer: int
    written: Memory
    consumer: int
    read: Memory


@dataclass(frozen=True)
class Linking:
    """`waits` has, for a pair of stages, why the later one starts only when the earlier has ended."""

    channels: list[Link]
    waits: dict[tuple[int, int], str]


def link(designs: list[Design]) -> Linking:
    channels, waits = [], {}
    for first, second in combinations(range(len(designs)), 2):
        a, b = designs[first].kernel, designs[second].kernel
        shared = sorted(a.homes.keys() & b.homes.keys() & (a.written | b.written))
        reasons = [
            f"the bounds of {m.title} are not known"
            for k in (a, b)
            for m in k.homes.values()
            if not m.bounded
        ]
        for name in shared:
            if (
                sum(name in design.kernel.written for design in designs[: second + 1]) > 1
                or name in b.written
            ):
                verb = "writes" if name in a.written else "reads"
                is_own = name in b.written
                reasons.append(
                    f"it writes {b.homes[name].title}, which the earlier stage {verb}"
                    if is_own
                    else f"several stages write {b.homes[name].title}"
                )
            elif not _rises(designs[first], a.homes[name]):
                reasons.append(_why_not_rising(a.homes[name]))
        if reasons:
            waits[first, second] = reasons[0]
        else:
            channels += [Link(first, a.homes[name], second, b.homes[name]) for name in shared]
    return Linking(channels, waits)


def _why_not_rising(memory: Memory) -> str:
    if memory.kind is Kind.QUEUE:
        return f"{memory.title} is not written by one store at addresses that are sure to rise"
    return f"the earlier stage both reads and writes {memory.title}"


def _rises(design: Design, memory: Memory) -> bool:
    stores = [node.info for node in effects(design.kernel.body, "store") if node.info.memory is memory]
    if memory.kind is not Kind.QUEUE or len(stores) != 1:
        return False
    (store,), nest = stores, stores[0].level.path if stores[0].level else []
    if not nest:
        return True
    counters = {level.counter for level in nest}
    strides = Dependences(design.induction).strides(store, nest)
    if strides is None or any(atom.level and atom not in counters for atom in store.formula.atoms):
        return False
    *outer, step = (-1 if stride.constant is None else stride.constant for stride in strides)
    return step >= store.length and all(jump >= 0 for jump in outer)


def apart(
    designs: list[Design], linking: Linking, outputs: list[bool], names: list[str]
) -> list[tuple[int, int]]:
    """The pairs of extents that must not meet: the sections, which may be `outputs`, and the globals `names`.

    Within a stage the clauses count too, as accesses may have been dropped on the strength of this check.
    """
    extents = [
        (rank, number, name)
        for rank, design in enumerate(designs)
        for number, name in (*design.kernel.declared.items(), *enumerate(names, len(outputs)))
        if number < len(outputs) or name in design.kernel.homes
    ]
    pairs = set()
    for (first, a, a_name), (second, b, b_name) in combinations(extents, 2):
        if a_name == b_name or min(a, b) >= len(outputs) or (first, second) in linking.waits:
            continue
        ours, theirs = designs[first].kernel, designs[second].kernel
        is_written = a_name in ours.written or b_name in theirs.written
        if first == second:
            matters = is_written or any(outputs[number] for number in (a, b) if number < len(outputs))
        else:
            matters = is_written and a_name in ours.homes and b_name in theirs.homes
        if matters:
            pairs.add((a, b))
    return sorted(pairs)
