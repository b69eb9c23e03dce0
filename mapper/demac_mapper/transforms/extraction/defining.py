"""Where an extracted loop's function goes, so that it has the same template, class and namespace."""

from __future__ import annotations

import re

from demac_compiler.libclang import Kind

from ...errors import RefusedError
from ...meta.nodes import Node
from ..support.rewriting import (
    lines,
    put_before,
)
from ..support.spelling import (
    name_offset,
    template_parameters,
    without_comments,
    words,
)

_CLASSES = (
    Kind.STRUCT_DECL,
    Kind.CLASS_DECL,
    Kind.UNION_DECL,
    Kind.CLASS_TEMPLATE,
    Kind.CLASS_TEMPLATE_PARTIAL_SPECIALIZATION,
)


def define(function: Node, name: str, parameters: str, body: str) -> None:
    """Before the function that calls it, with the same template and class."""
    assert function.file is not None
    cursor, offset = function.cursor, name_offset(function)
    head = without_comments(function.file.between(function.start, function.body.start))
    templates = _templates(head)
    owner = cursor.semantic_parent
    is_member = owner.kind in _CLASSES
    is_static = not is_member or cursor.is_static_method()
    signature = f"{name}({parameters}){' const' * (is_member and cursor.is_const_method())}"
    is_inside = function.parent is not None and function.parent.kind == "Record"
    if not is_member or is_inside:
        own = templates[-1:] if own_parameters(function) else []
        linkage = "static " * is_static + "inline " * (not is_member and "inline" in words(head))
        if not is_member and owner.kind == Kind.NAMESPACE and not any(function.ancestors("Namespace")):
            raise RefusedError(function.location, "it is defined outside its namespace")
        put_before(function, lines(*own, f"{linkage}void {signature}", body))
        return
    before_name = function.file.between(function.start, offset or function.start)
    qualifier = re.search(
        r"(\w+\s*(<[^;{}]*>)?\s*::\s*)+$", without_comments(before_name)[sum(map(len, templates)) :]
    )
    members = (
        each for each in function.unit.module.walk("Function") if each.parent and each.parent.kind == "Record"
    )
    declared = next((each for each in members if each.key == function.key), None)
    if qualifier is None or declared is None:
        raise RefusedError(function.location, "its class cannot be given another member")
    own = templates[-1:] if own_parameters(function) else []
    declared.instrument("after", lines(*own, f"{'static ' * is_static}void {signature};"))
    inline = "inline " * ("inline" in words(head))
    put_before(function, lines(*templates, f"{inline}void {qualifier[0]}{signature}", body))


def own_parameters(function: Node) -> list[str]:
    """Of a function template, without those of its class."""
    if function.cursor.kind != Kind.FUNCTION_TEMPLATE:
        return []
    own = words(_templates(without_comments(function.text))[-1]) | {""}
    return [each.spelling for each in template_parameters(function.cursor) if each.spelling in own]


def _templates(head: str) -> list[str]:
    """The `template <...>` clauses that a declaration begins with."""
    found, position = [], 0
    while opening := re.compile(r"\s*template\s*<").match(head, position):
        depth, end = 1, opening.end()
        while depth and end < len(head):
            depth += (head[end] == "<") - (head[end] == ">")
            end += 1
        found.append(head[position:end].strip())
        position = end
    return found
