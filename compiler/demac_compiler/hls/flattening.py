"""Makes one loop of a loop that holds one other, so that the pipeline never drains between its laps."""

from .graph import Graph, Node, Substitution
from .kernel import Carried, Loop, runs


def flatten(g: Graph, outer: Loop) -> Loop:
    """What came before the inner loop happens in its first iteration, and what came after in its last.

    A lap in which the inner loop does not run takes one iteration.
    """
    before, inner, after = runs(outer.body)
    assert isinstance(before, list) and isinstance(inner, Loop) and isinstance(after, list)
    level, new = outer.levels[0], Substitution(g)
    g.at = level.at
    begins = g.pin("phi", 1, level, info="")
    carried: dict[Node, Carried] = {}
    body: list[Node | Loop] = []

    for node in before:
        is_repeated = node.op == "load" and not node.info.memory.written
        body.append(made := new.effect(node, None if is_repeated else begins))
        if node.op == "load" and not is_repeated:
            held = g.pin("phi", node.width, level, info="")
            new.replaced[node] = g.select(begins, made, held)
            carried[held] = Carried(None, new(node))

    runs_inner, kept = new(inner.guard), {}
    for phi, each in inner.carried.items():
        first = each.first and new(each.first)
        g.at = phi.at
        kept[phi] = g.pin("phi", phi.width, level, info=phi.info)
        new.replaced[phi] = g.select(begins, first, kept[phi]) if first else kept[phi]
    body += [new.effect(node, runs_inner) for node in inner.body if isinstance(node, Node)]
    carried |= {kept[phi]: Carried(None, new(each.next)) for phi, each in inner.carried.items()}
    new.replaced.update({result: new(value) for result, value in inner.results.items()})

    ends = g.invert(g("and", runs_inner, new(inner.again)))
    body += [new.effect(node, ends) for node in after]
    carried[begins] = Carried(g.true, ends)
    for phi, each in outer.carried.items():
        carried[phi] = Carried(each.first, g.select(ends, new(each.next), phi))
    results = {result: new(value) for result, value in outer.results.items()}
    again = g("or", g.invert(ends), new(outer.again))
    return Loop((*outer.levels, *inner.levels), outer.guard, carried, body, again, results)
