"""Finding nodes by a pattern of ancestors."""

from __future__ import annotations

import inspect
import re
from collections import namedtuple
from collections.abc import Callable, Iterable, Iterator, Sequence
from keyword import iskeyword
from typing import TYPE_CHECKING, Any

from demac_runtime.errors import RequestError, listing, suggest

from .entities import GROUPS, KINDS

if TYPE_CHECKING:
    from .nodes import Node

_STEP = re.compile(r"\s*(?:([A-Za-z]\w*)\s*:)?\s*(\w+(?:\s*\|\s*\w+)*)\s*")


class Table(list[Any]):
    """A query's matches in source order. Each is a named tuple, with a node for each label."""

    def nodes(self) -> list[Node]:
        """The last column, with each node once."""
        return list(dict.fromkeys(row[-1] for row in self))


def query(roots: Iterable[Node], match: str, where: Callable[..., object] | None) -> Table:
    """`a => b` asks for an ancestor and `a > b` for a parent. `where` takes labels, by their names."""
    labels, steps = _parse(match)
    row_type: Any = namedtuple("Row", labels)  # type: ignore[misc]
    accepts = _filter(where, labels)
    rows = (
        row_type(*nodes)
        for root in roots
        for first in root.walk(*steps[0][1])
        for nodes in _extend((first,), steps[1:])
    )
    return Table(filter(accepts, rows))


def _parse(match: str) -> tuple[list[str], list[tuple[str, list[str]]]]:
    if not isinstance(match, str):
        raise RequestError(f"a pattern is a string such as `f:Function => loop:For`, not {match!r}")
    pieces = re.split(r"(=>|>)", match)
    labels: list[str] = []
    steps = []
    for edge, piece in zip(["", *pieces[1::2]], pieces[::2], strict=True):
        if not (found := _STEP.fullmatch(piece)):
            raise RequestError(f"in the pattern `{match}`, expected `label:Entity` and not `{piece.strip()}`")
        entities = [name.strip() for name in found[2].split("|")]
        for name in entities:
            if name not in KINDS and name not in GROUPS:
                raise RequestError(f"there is no entity `{name}`.{suggest(name, [*KINDS, *GROUPS])}")
        label = found[1] or f"node{len(labels)}"
        if label in labels or iskeyword(label):
            raise RequestError(f"the pattern `{match}` needs another name than `{label}` there")
        labels.append(label)
        steps.append((edge, entities))
    return labels, steps


def _filter(where: Callable[..., object] | None, labels: list[str]) -> Callable[[Any], object]:
    if where is None:
        return lambda row: True
    if not callable(where):
        raise RequestError(f"`where` must be a function of the labels, not {where!r}")
    parameters = inspect.signature(where).parameters.values()
    names = [each.name for each in parameters if each.default is each.empty]
    if all(name in labels for name in names):
        return lambda row: where(*(getattr(row, name) for name in names))
    if len(names) == len(labels):
        return lambda row: where(*row)
    raise RequestError(f"`where` takes {listing(names)}, and the pattern's labels are {listing(labels)}")


def _extend(nodes: tuple[Node, ...], steps: Sequence[tuple[str, list[str]]]) -> Iterator[tuple[Node, ...]]:
    if not steps:
        yield nodes
        return
    edge, entities = steps[0]
    for child in nodes[-1].children:
        for node in child.walk(*entities) if edge == "=>" else [child] * child.is_a(*entities):
            yield from _extend((*nodes, node), steps[1:])
