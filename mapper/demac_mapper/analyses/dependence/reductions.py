"""Whether a loop only accumulates in some memory."""

from __future__ import annotations

from collections.abc import Iterator

from ...meta.types import BOOL, Integer, Record, Type, innermost, is_number
from . import relations
from .model import Access, Memory, Model, Reach
from .results import Reduction
from .views import declared


def reduction_in(model: Model, memory: Memory) -> Reduction | None:
    accesses = model.accesses[memory]
    updates = [each.update for each in accesses if each.update and each.levels and not each.update.leader]
    if len(updates) < len(accesses) or memory.reach not in (Reach.OWN, Reach.POINTEE):
        return None
    if len({(each.operator, each.companions) for each in updates}) > 1 or memory.variable.capture is None:
        return None
    operator, companions = updates[0].operator, updates[0].companions
    leaves = set(_leaves(model.shapes[memory].leaf))
    if not all(map(is_number, leaves)) or not all(each.type in leaves for each in updates):
        return None
    if operator in ("&", "|", "^") and not all(isinstance(leaf, Integer) for leaf in leaves):
        return None
    if operator in ("fmin", "fmax") and len(leaves) > 1:
        return None
    if operator in ("&&", "||") and leaves != {BOOL} and not _is_always_set(model, memory, accesses):
        return None
    for companion in companions:
        others = model.accesses.get(Memory(companion), [])
        are_followers = all(
            each.is_write and each.update and each.update.leader is memory.variable for each in others
        )
        if companion.capture is None or not are_followers or not is_number(companion.type):
            return None
    ordered = tuple(each for each in model.region.captures if each in companions)
    return Reduction(memory.variable, operator, all(each.exact for each in updates), memory.is_array, ordered)


def _is_always_set(model: Model, memory: Memory, accesses: list[Access]) -> bool:
    """Combining with `&&` or `||` turns any other number into 0 or 1, which the loop must then do too."""
    level = model.outermost
    if memory.is_array or not is_number(memory.variable.type) or level.counted is None:
        return False
    return relations.last_writes_all(model.space, next(declared(model, memory, accesses)), level)


def _leaves(c_type: Type) -> Iterator[Type]:
    c_type = innermost(c_type)
    if isinstance(c_type, Record) and not c_type.is_union:
        yield from (leaf for member in c_type.members for leaf in _leaves(member.type))
    else:
        yield c_type
