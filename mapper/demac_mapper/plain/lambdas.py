"""Which lambdas can be lowered as functions that name the variables around them."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from ..meta.nodes import Node
from . import uses
from .tree import Unsupported

if TYPE_CHECKING:
    from .scopes import Scope


def of(callee: Node) -> Node | None:
    """The lambda that a callee is. One with `auto` parameters is called through an instance."""
    if callee.kind == "Lambda":
        return callee
    if not callee.cursor.semantic_parent.spelling.startswith("(lambda at "):
        return None
    written = callee.unit.module.walk("Lambda")
    found = next((each for each in written if each.file is callee.file and each.end == callee.end), None)
    if found is None:
        raise Unsupported(callee, "calls a lambda whose text cannot be found")
    return found


def check(scope: Scope, closure: Node, call: Node) -> None:
    if scope.region.contains(closure) or not _sees_originals(closure):
        raise Unsupported(call, "calls a lambda whose copy of a variable may differ from the variable")
    has_this = any(each.kind == "This" or each.base is None for each in closure.body.walk("This", "Member"))
    if has_this and (scope.depth or closure.function is not scope.region.function):
        raise Unsupported(call, "calls a lambda that uses the `this` of another function")


def _sees_originals(closure: Node) -> bool:
    """Whether a lambda's names can be taken for the variables outside it."""
    listed = re.match(r"\[([\w\s,&=]*)\]", closure.text)
    words = ["".join(word.split()) for word in listed[1].split(",")] if listed else ["*"]
    if not all(re.fullmatch(r"=|&?\w*", word) for word in words):
        return False
    outside = (name.target for name in closure.body.walk("Name") if name.value is None)
    return all(
        uses.equals_its_copies(each)
        for each in outside
        if each and each.is_a("Variable", "Parameter") and each.is_automatic and not closure.contains(each)
        if each.name in words or ("=" in words and f"&{each.name}" not in words)
    )
