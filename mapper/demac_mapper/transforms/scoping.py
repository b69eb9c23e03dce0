"""`scopify`: braces around every body."""

from __future__ import annotations

from ..meta.nodes import Node
from ..meta.project import Project
from .support.rewriting import attempt


def scopify(where: Node | Project) -> Node | Project:
    """Gives every loop and branch in a node or a project a block as its body. What a macro writes stays."""
    if isinstance(where, Project):
        with where.transaction():
            _enclose(where.query("Loop | If | Switch").nodes())
        return where
    with attempt(where, "Node") as node:
        _enclose(list(node.walk("Loop", "If", "Switch")))
    return node.current()


def _enclose(owners: list[Node]) -> None:
    for owner in owners:
        otherwise = owner.parts.get("otherwise")
        for body in (owner.body, None if otherwise is None or otherwise.kind == "If" else otherwise):
            if body is not None and body.editable and (body.kind != "Block" or body.macro):
                owner.project.enclose(body)
