"""From what the dependence analysis says of a region's captures, back to the user's nodes."""

from __future__ import annotations

import re

from demac_runtime.errors import RequestError, suggest

from ...analyses import dependence
from ...analyses.dependence.results import Verdict
from ...errors import RefusedError
from ...meta.nodes import Node
from ...meta.types import Array, Pointer, Reference
from ...plain import tree
from ...plain.tree import Region, Variable


def parallel_verdict(loop: Node, reorder_floats: bool) -> Verdict:
    """Raises `RefusedError` unless the loop is proved parallel."""
    verdict = dependence.parallel_loop(loop, reorder_floats=reorder_floats)
    if not verdict.parallel:
        raise RefusedError(loop.location, f"it is not known to be parallel: {verdict.reason}")
    return verdict


def own_variable(variable: Variable, region: Region, loop: Node, is_array: bool = False) -> Node:
    """The declaration of a capture that can be swapped for a copy, by giving its name another meaning."""
    capture = variable.capture
    declaration = capture.declaration if capture else None
    if capture is None or declaration is None or capture.path or isinstance(declaration.type, Reference):
        raise RefusedError(loop.location, f"its iterations share `{variable.name}`, which is not a variable")
    if is_array and not (isinstance(declaration.type, Array) and declaration.type.length):
        raise RefusedError(loop.location, f"its iterations share what `{variable.name}` points to")
    mentions(variable, region, loop)
    return next(
        each.target for each in loop.walk("Name") if each.target and each.target.key == declaration.key
    )


def mentions(variable: Variable, region: Region, statement: Node) -> list[Node]:
    """The expressions that denote a capture. They must all be in the statement's own text."""
    uses = (
        each for each in tree.reach(region.body) if isinstance(each, tree.Use) and each.variable is variable
    )
    origins = list(dict.fromkeys(each.origin for each in uses))
    found = [each for each in origins if each is not None and statement.contains(each)]
    if len(found) != len(origins):
        raise RefusedError(statement.location, f"a function that it calls uses `{variable.name}` directly")
    return found


def array_named(name: str, region: Region, statement: Node) -> Variable:
    """`name` is as the source has it, such as `a` or `image->pixels`."""
    if not isinstance(name, str):
        raise RequestError(f"an array is given by its name, not as {name!r}")
    arrays = {
        _plain(each.capture.text): each
        for each in region.captures
        if each.capture and each.capture.text and isinstance(each.type, Pointer | Array)
    }
    if _plain(name) not in arrays:
        raise RefusedError(
            statement.location, f"it uses no array `{name}` from outside it.{suggest(name, list(arrays))}"
        )
    return arrays[_plain(name)]


def require_apart(array: Variable, region: Region, statement: Node) -> None:
    for pair in dependence.overlaps(region):
        if array in pair:
            other = pair[pair[0] is array]
            raise RefusedError(
                statement.location,
                f"`{array.name}` may overlap `{other.name}`; if it never does, declare it `restrict`",
            )


def _plain(text: str) -> str:
    return re.sub(r"\s+|^(\w*::)+|^this->|\.data\(\)$", "", text)
