"""A function's body as statements of another: its text, and the ways out of it."""

from __future__ import annotations

from collections import defaultdict

from ...meta.nodes import Node
from ...meta.texts import dedented, indented
from ..support.rewriting import (
    Change,
    indent_of,
    lead_of,
    lines,
    render,
    require_editable,
)


def is_last(statement: Node, body: Node) -> bool:
    """Whether nothing more of a function would run if a statement fell through."""
    while statement is not body:
        parent = statement.parent
        assert parent is not None
        if not (parent.kind == "If" or (parent.kind == "Block" and parent.children[-1] is statement)):
            return False
        statement = parent
    return True


def followed(statements: list[Node], code: str) -> list[Change]:
    """Puts code after each. Several may end at one place, and then the innermost goes first."""
    changes = []
    endings: dict[int, str] = defaultdict(str)
    for statement in sorted(statements, key=lambda each: -each.start):
        require_editable(statement)
        endings[statement.end] += indented(f"\n{code}", indent_of(statement))
        if statement.parent is not None and statement.parent.kind != "Block":
            opening = indented("{\n", indent_of(statement)) + indent_of(statement)
            changes.append(Change(lead_of(statement), lead_of(statement), opening))
            endings[statement.end] += f"\n{indent_of(statement)}}}"
    return [*changes, *(Change(end, end, text) for end, text in endings.items())]


def inside(body: Node, changes: list[Change]) -> str:
    """A block's text without its braces, and with each statement on a line of its own."""
    assert body.file is not None
    indent = indent_of(body.children[0]) if body.children else ""
    crowded = (each for each in body.children if each.editable and not body.file.starts_line(each.start))
    gaps = [Change(len(body.file.data[: each.start].rstrip()), each.start, f"\n{indent}") for each in crowded]
    first, _, rest = render(body, [*changes, *gaps])[1:-1].rstrip().partition("\n")
    return lines(first.strip(), dedented(f"\n{rest}", indent).strip("\n"))
