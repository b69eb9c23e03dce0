"""The dependences that a loop carries."""

from __future__ import annotations

from ...errors import RefusedError
from ...meta.nodes import Node
from ...plain.lowering import lower
from ...plain.tree import Unsupported
from . import relations
from .loops import model_of
from .model import FAILURES, Access, Memory, Model, reason_for
from .overlap import overlaps_in
from .results import Dependence
from .views import views


def dependences(loop: Node) -> list[Dependence]:
    """All that it may carry, other than on its counter. Raises `RefusedError` if that is not known."""
    loop = loop.current()
    if not loop.is_a("Loop"):
        raise RefusedError(loop.location, f"only a loop carries dependences, and this is a {loop.kind}")
    try:
        models = [model_of(lower(each), may_assume=False) for each in loop.instances]
        return list(dict.fromkeys(found for model in models for found in _carried(model, loop)))
    except Unsupported as refusal:
        raise RefusedError(loop.location, f"it {refusal}") from None
    except FAILURES as failure:
        raise RefusedError(loop.location, reason_for(failure)) from None


def _carried(model: Model, loop: Node) -> list[Dependence]:
    def between(name: str, source: Access, sink: Access, distance: int | None = None) -> Dependence:
        kind = relations.kind_of(source, sink)
        return Dependence(name, kind, (source.node or loop).location, (sink.node or loop).location, distance)

    space, counted, found = model.space, model.outermost.counted, []
    inside = {
        memory: [each for each in accesses if each.levels] for memory, accesses in model.accesses.items()
    }
    for memory in model.written:
        if not inside[memory] or (counted and memory == Memory(counted.counter)):
            continue
        space.begin_task()
        options = [view for view in views(model, memory, inside[memory]) if not view.requires]
        meetings = min((list(relations.carried(space, view)) for view in options), key=len)
        is_own = relations.exposed_read(space, options[0], 1) is None
        found += [
            between(memory.name, each.source, each.sink, each.distance)
            for each in meetings
            if not (is_own and each.kind == "flow")
        ]
    for overlap in overlaps_in(model):
        for first, second in ((overlap.a, overlap.b), (overlap.b, overlap.a)):
            pairs = ((a, b) for a in inside[first] for b in inside[second] if a.is_write or b.is_write)
            found += [between(first.name, a, b) for a, b in pairs]
    return found
