"""Breaks a dependence through memory by comparing addresses at run time, as a histogram needs.

The loop remembers its last few stores. A load takes the newest one to its own address in place of what the
memory gives, and so need not wait for any of them.
"""

from .dependence import Dependences
from .graph import Graph, Node, Substitution
from .kernel import Carried, Loop, effects

_MOST_COMPARISONS = 64


def forward(g: Graph, loop: Loop, dependences: Dependences, depth: int) -> Loop | None:
    """The loop with the stores of `depth` iterations forwarded, if any load can gain from that."""
    feeds = {
        load: stores
        for load in effects(loop.body, "load")
        if (stores := _feeds(load, loop, dependences, depth))
    }
    if not feeds or sum(len(each) for each in feeds.values()) > _MOST_COMPARISONS:
        return None
    new, body, forwarded = Substitution(g), list[Node | Loop](), {}
    history: dict[Node, list[tuple[Node, ...]]] = {}
    for store in dict.fromkeys(store for each in feeds.values() for _, store in each):
        g.at = store.at
        history[store] = [
            tuple(g.pin("phi", arg.width, loop.levels[0], info="") for arg in store.args)
            for _ in range(depth)
        ]
    for node in (node for node in loop.body if isinstance(node, Node)):
        value = made = new.effect(node)
        body.append(made)
        for age, store in feeds.get(node, ()):
            when, address, data = history[store][age - 1] if age else new(store).args
            value = g.select(g("and", when, g("eq", address, made.args[1])), data, value)
            new.replaced[node], forwarded[made] = value, depth

    carried = {phi: Carried(each.first, new(each.next)) for phi, each in loop.carried.items()}
    for store, ages in history.items():
        for older, newer in zip(ages, [new(store).args, *ages], strict=False):
            firsts = (g.false, None, None)
            carried |= {phi: Carried(*pair) for phi, *pair in zip(older, firsts, newer, strict=True)}  # type: ignore[arg-type]
    results = {result: new(value) for result, value in loop.results.items()}
    return Loop(loop.levels, loop.guard, carried, body, new(loop.again), results, forwarded)


def _feeds(load: Node, loop: Loop, dependences: Dependences, depth: int) -> list[tuple[int, Node]]:
    """Each recent store that a load may read, with how many iterations ago it was, the oldest first."""
    found = []
    for store in effects(loop.body, "store"):
        if store.info.memory is not load.info.memory:
            continue
        nearest = dependences.across(store.info, load.info, loop.levels) or depth + 1
        if store.serial < load.serial and dependences.within(store.info, load.info):
            nearest = 0
        if nearest <= depth and (
            store.info.holes or not dependences.exact_or_apart(store.info, load.info, loop.levels)
        ):
            return []
        found += [(age, store) for age in range(nearest, depth + 1)]
    return sorted(found, key=lambda pair: (-pair[0], pair[1].serial))
