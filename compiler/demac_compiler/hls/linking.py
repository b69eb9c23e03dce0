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
            f"{m.title} has no section of its own" for k in (a, b) for m in k.homes.values() if not m.bounded
        ]
        for name in shared:
            if (
                sum(name in design.kernel.written for design in designs[: second + 1]) > 1
                or name in b.written
            ):
                reasons.append(f"{b.homes[name].title} is written again")
            elif not _rises(designs[first], a.homes[name]):
                reasons.append(f"{a.homes[name].title} is not just written, by one store at rising addresses")
        if reasons:
            waits[first, second] = reasons[0]
        else:
            channels += [Link(first, a.homes[name], second, b.homes[name]) for name in shared]
    return Linking(channels, waits)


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
    designs: list[Design], linking: Linking, globals_from: int, names: list[str]
) -> list[tuple[int, int]]:
    """The pairs of extents that must not meet. The globals `names` are numbered from `globals_from`."""
    extents = [
        (rank, number, name, name in design.kernel.written)
        for rank, design in enumerate(designs)
        for number, name in (*design.kernel.declared.items(), *enumerate(names, globals_from))
        if name in design.kernel.homes
    ]
    return sorted(
        {
            (a, b)
            for (first, a, a_name, a_written), (second, b, b_name, b_written) in combinations(extents, 2)
            if a_name != b_name and (a_written or b_written) and (first, second) not in linking.waits
            if min(a, b) < globals_from
        }
    )
