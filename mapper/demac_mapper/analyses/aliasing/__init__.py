"""What the whole program says of a region's captures: which may overlap, and how large they are."""

from __future__ import annotations

from ...meta.types import Pointer
from ...plain.tree import Variable


def may_overlap(a: Variable, b: Variable, *, own: tuple[bool, bool] = (False, False)) -> bool:
    """Whether the memory of two captures may share a byte that the region accesses through both.

    A pointer's memory is all that it reaches, through further pointers too, unless `own` says to take its own
    storage. Any other capture's is its own storage, and all that pointers in it reach. For a pointer to
    pointers and itself, this is whether two rows may overlap.
    """
    assert a.capture is not None and b.capture is not None
    pairs = (a, a.capture, own[0]), (b, b.capture, own[1])
    points = [isinstance(v.type, Pointer) and not is_own for v, _, is_own in pairs]
    if any(c.fresh or not (p or c.exposed) for (_, c, _), p in zip(pairs, points, strict=True)):
        return False
    if a is b:
        return not a.capture.container
    if any(isinstance(v.type, Pointer) and v.type.restrict for v in (a, b)):
        return False
    return any(points) or a.capture.indirect or b.capture.indirect


def extent(variable: Variable) -> str | None:
    """An expression like the capture's `text` for how many elements its object has from a pointer on."""
    assert variable.capture is not None
    return variable.capture.extent


def constant(variable: Variable) -> int | None:
    """An integer capture's value, if the program as it stands always gives it the same one."""
    return None
