"""The sections that `map` and `depend` clauses state, for the accesses that cannot be worked out."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...frontend.spelling import POINTER, Spelling
from ...frontend.variables import Variable
from ..constructs import Construct
from ..directives import Item
from ..procedures import Parameter, flat
from ..scope import Scope
from .accesses import Root


def stated(
    scope: Scope, constructs: Sequence[Construct], variable: Variable, root: Root
) -> list[tuple[str, Item]]:
    """Each item that names the variable, with its access. A piece of a `target` can only read by its map."""
    function, own = scope.function, constructs[0] if constructs else None
    if own is None:
        return []
    target = next((each for each in own.around() if each.kind == "target"), None)
    if own.kind not in ("task", "target"):
        if target is None or root.may_be_written:
            return []
        named = function.variables.named_in(target.token.parts)
        if any(
            not v.is_array and not v.changes.isdisjoint(target.body.tokens)
            for v in named
            if v.is_pointer or _is_bound(target, v)
        ):
            return []
        own = target
    found = []
    for clause in own.named("depend" if own.kind == "task" else "map"):
        for item in clause.items:
            if [function.variables.of.get(token) for token in item.base] == [variable] and _is_extent(
                item, root
            ):
                found.append(("inout" if root.may_be_written and clause.words != ("in",) else "in", item))
    is_enough = not root.may_be_written or any(access == "inout" for access, _ in found)
    return found if is_enough else []


def _is_bound(construct: Construct, variable: Variable) -> bool:
    runs = (run for item in construct.items("map") for subscript in item.subscripts for run in subscript)
    return any(token in variable.uses for run in runs for token in run)


def _is_extent(item: Item, root: Root) -> bool:
    """One element often stands for a whole block, so it says nothing."""
    if not item.subscripts:
        return root.size is not None
    lengths = [[token.text for token in subscript[1]] for subscript in item.subscripts if len(subscript) == 2]
    return (
        len(item.subscripts) <= 2
        and any(length != ["1"] for length in lengths)
        and (root.size is not None or lengths[0] != [])
    )


def bounds(scope: Scope, variable: Variable, item: Item) -> Iterator[Parameter]:
    """Parameters for an item's first element, length, rows and stride, which the maker works out."""
    text = scope.text(variable)
    layers = (
        variable.spelling.layers[1:] if variable.is_pointer or variable.is_array else variable.spelling.layers
    )
    size = f"sizeof({flat(Spelling(variable.spelling.base, (POINTER, *layers))).element.declare()})"
    ranges = []
    for subscript in item.subscripts:
        whole, text = text, f"{text}[0]"
        first = f"({scope.spell(subscript[0])})" if subscript[0] else "0"
        rest = f"(sizeof {whole} / sizeof {text} - {first})"
        length = "1" if len(subscript) == 1 else f"({scope.spell(subscript[1])})" if subscript[1] else rest
        ranges.append((first, length, f"(sizeof {text} / {size})"))
    values = [" + ".join(f"{first} * {row}" for first, _, row in ranges) or "0"]
    values.append(f"{ranges[-1][1]} * {ranges[-1][2]}" if ranges else f"sizeof {text} / {size}")
    values += ranges[0][1:] if len(ranges) == 2 else ()
    for what, value in zip(("first", "length", "rows", "stride"), values, strict=False):
        name = scope.fresh(f"{variable.name}_{what}")
        yield Parameter(name, f"long {name}", f"(long)({value})")
