"""Lowering statements."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from ..meta.nodes import Node
from ..meta.types import BOOL, INT, SIZE, Pointer, Record, Reference, Void, innermost, is_number
from . import tree
from .calls import as_span, refuse_destructor
from .counting import jumps, stepping
from .effects import named
from .expressions import address, check, converted, element, value
from .places import Place, Span, Value
from .tree import Block, Statement, Unsupported, Variable, use
from .walking import indexed, over_iterator

if TYPE_CHECKING:
    from .scopes import Scope

_COMMENT = re.compile(r"/\*(.*?)\*/|//([^\r\n]*)", re.DOTALL)
_KEPT_PRAGMA = re.compile(r"#\s*pragma\s+(?:GCC\s+)?(unroll\s*\(?\s*\d*\s*\)?|nounroll)")


def block(scope: Scope, node: Node) -> Block:
    if node.kind != "Block":
        return Block(tuple(statements(scope, node)), origin=node)
    made: list[Statement] = []
    end = node.start + 1
    for child in node.children:
        lowered = statements(scope, child)
        if lowered and node.file is not None and child.file is node.file and child.editable:
            comments = _comments(node, end, child)
            lowered[0] = replace(lowered[0], comments=comments)
        made += lowered
        end = child.end
    return Block(tuple(made), origin=node)


def _comments(parent: Node, end: int, statement: Node) -> tuple[str, ...]:
    """Those on the lines before a statement, and the one that ends its line."""
    assert parent.file is not None
    before = parent.file.between(end, statement.start)
    before = before if end == parent.start + 1 else before.partition("\n")[2]
    after = _COMMENT.match(parent.file.between(statement.end, statement.end + 200).lstrip(" \t"))
    found = [*_COMMENT.finditer(before if "#if" not in before else ""), *([after] if after else [])]
    return tuple(" ".join((each[1] or each[2] or "").split()) for each in found)


def statements(scope: Scope, node: Node) -> list[Statement]:
    if node.parts.get("irregular"):
        raise Unsupported(node, "declares a variable in a condition, or has a header that a macro hides")
    if node.kind == "Declare":
        return [made for child in node.children for made in _declare(scope, child)]
    if node.kind == "Case":
        if not _is_in_switch(node):
            raise Unsupported(node, "has a `case` inside another statement")
        label = scope.expression(node.label) if node.label else None
        return [tree.Case(label, origin=node), *statements(scope, node.body)]
    if node.kind == "Label":
        function = node.function
        if function is not None and any(True for _ in function.walk("Goto")):
            raise Unsupported(node, "has a label")
        return statements(scope, node.body)
    return [] if node.kind == "Empty" else [replace(_statement(scope, node), origin=node)]


def _is_in_switch(case: Node) -> bool:
    parent = next(each for each in case.ancestors() if each.kind != "Case")
    return parent.kind == "Block" and parent.parent is not None and parent.parent.kind == "Switch"


def _statement(scope: Scope, node: Node) -> Statement:
    match node.kind:
        case "Block":
            return block(scope, node)
        case "Evaluate":
            return _evaluate(scope, node.expression)
        case "If":
            condition, body = scope.expression(node.condition), block(scope, node.body)
            return tree.If(condition, body, block(scope, node.otherwise) if node.otherwise else None)
        case "For" | "While" | "Do":
            return indexed(over_iterator(scope, node) or _loop(scope, node))
        case "RangeFor":
            return _range(scope, node)
        case "Switch":
            return tree.Switch(scope.expression(node.condition), block(scope, node.body))
        case "Break":
            return tree.Break()
        case "Continue":
            return tree.Continue()
        case "Return" if node.expression is None:
            return tree.Return()
        case "Return":
            result = scope.expression(node.expression)
            if isinstance(scope.result, Reference):
                result = address(result, const=scope.result.to.const)
                if isinstance(result, tree.Temporary):
                    raise Unsupported(node, "returns a reference to the result of an operator")
            return tree.Return(result)
    raise Unsupported(node, "has a `goto`" if node.kind == "Goto" else "has assembly or a `try`")


def _evaluate(scope: Scope, node: Node) -> Statement:
    if re.match(r"assert\s*\(", node.text) and any(
        call.name == "__assert_fail" for call in node.walk("Call")
    ):
        tests = (each.condition for each in node.walk("If", "Conditional"))
        condition = next(tests, None)
        if condition is not None:
            return tree.Evaluate(tree.Call(Void(), "assert", (scope.expression(condition),), origin=node))
    made = scope.expression(node)
    is_unused = isinstance(made, tree.Deref) and isinstance(made.pointer, tree.Call)
    return tree.Evaluate(made.pointer if is_unused and isinstance(made, tree.Deref) else made)


def _declare(scope: Scope, node: Node) -> list[Statement]:
    if node.kind == "Typedef" and any(size.value is None for size in node.sizes):
        raise Unsupported(node, "declares a type whose size is no constant")
    if node.kind != "Variable" or not node.is_automatic:
        return []
    if node.parent in scope.region.children and not scope.depth and not scope.region.contains(node):
        # The host declares it, before a run of statements.
        target = scope.force(scope.captures.of_variable(node, node.initialiser), node)
        first = converted(scope.expression(node.initialiser), target.type)
        return [tree.Evaluate(tree.Assign(target.type, "=", target, first), origin=node.parent)]
    if isinstance(node.type, Reference):
        return bind(scope, node, value(scope, node.initialiser))
    element_type = innermost(node.type)
    if isinstance(element_type, Record):
        refuse_destructor(element_type, node)
    variable = Variable(node.name, check(scope.with_lengths(node.type, node), node), node)
    scope.bound[node] = use(variable)
    first = node.initialiser
    is_trivial = first and first.kind == "Call" and not first.children and node.cursor.type.is_pod()
    is_default = is_trivial and (first.target is None or first.target.cursor.kind.name == "CONSTRUCTOR")
    if first is None or (is_default and not node.text.endswith((")", "}"))):
        return [tree.Declare(variable, origin=node)]
    return [tree.Declare(variable, converted(scope.expression(first), variable.type), origin=node)]


def bind(scope: Scope, node: Node, found: Value) -> list[Statement]:
    """Declares a variable as a copy of something, or as a reference to it."""
    c_type = node.type
    if isinstance(found, Place) and isinstance(c_type, Reference) and not is_number(found.type):
        scope.bound[node] = found
        return []
    if isinstance(found, Span) and isinstance(c_type, Reference):
        data, size = Variable(node.name, found.data.type, node), Variable(f"{node.name}_size", SIZE)
        scope.bound[node] = Span(use(data), use(size))
        return [tree.Declare(data, found.data, origin=node), tree.Declare(size, found.size, origin=node)]
    first = scope.force(found, node)
    if isinstance(c_type, Reference):
        pointer = Variable(node.name, Pointer(check(c_type.to, node)), node)
        scope.bound[node] = tree.Deref(c_type.to, use(pointer))
        return [
            tree.Declare(pointer, address(converted(first, c_type.to), const=c_type.to.const), origin=node)
        ]
    variable = Variable(node.name, check(c_type, node), node)
    scope.bound[node] = use(variable)
    return [tree.Declare(variable, converted(first, c_type), origin=node)]


def _loop(scope: Scope, node: Node) -> tree.Loop:
    first = node.parts.get("init")
    init: list[Statement] = []
    if first is not None:
        init = statements(scope, first) if first.kind == "Declare" else [_evaluate(scope, first)]
    condition = scope.expression(node.condition) if node.condition else None
    step = scope.expression(node.step) if node.parts.get("step") else None
    pragmas = tuple(found[1] for each in node.pragmas if (found := _KEPT_PRAGMA.fullmatch(each)))
    loop = tree.Loop(tuple(init), condition, step, block(scope, node.body), node.kind == "Do", pragmas)
    last = loop.body.statements[-1] if loop.body.statements else None
    if step or loop.tests_last or condition is None or not isinstance(last, tree.Evaluate):
        return loop
    stepped = stepping(last.expression)
    if (
        stepped
        and stepped[0] in named(condition)
        and not any(isinstance(j, tree.Continue) for j in jumps(loop))
    ):
        return replace(
            loop, step=last.expression, body=replace(loop.body, statements=loop.body.statements[:-1])
        )
    return loop


def _range(scope: Scope, node: Node) -> Statement:
    span = as_span(scope, value(scope, node.range), node.range)
    parts = [part for part in (span.data, span.size) if not isinstance(part, tree.Use | tree.Constant)]
    if any(
        isinstance(each, tree.Call | tree.Assign | tree.Step) for part in parts for each in tree.walk(part)
    ):
        raise Unsupported(node, "goes through a range that a call gives")
    is_small = isinstance(span.size, tree.Constant) and span.size.value <= INT.range[1]
    counter = Variable(f"{node.variable.name}_index", INT if is_small else SIZE)
    size = replace(span.size, type=INT) if is_small else span.size
    first = bind(scope, node.variable, element(scope, span, use(counter), node.range))
    body = block(scope, node.body)
    return tree.Loop(
        (tree.Declare(counter, converted(tree.Constant(INT, 0), counter.type)),),
        tree.Binary(BOOL, "<", use(counter), size),
        tree.Step(counter.type, "++", use(counter), False),
        replace(body, statements=(*first, *body.statements)),
    )
