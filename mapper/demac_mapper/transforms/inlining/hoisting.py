"""Where a call's statements go, so that they run exactly when the call would have."""

from __future__ import annotations

import re
from itertools import pairwise

from ...errors import RefusedError
from ...meta.nodes import Node
from ...meta.texts import indented
from ...meta.types import Pointer, Void, is_number
from ..support.headers import exits
from ..support.rewriting import (
    Change,
    Rewrite,
    braced,
    code_of,
    indent_of,
    lines,
    render,
    replacing,
    require_editable,
)
from ..support.spelling import declarator, is_cpp, name_offset, operand, without_comments
from ..support.touches import is_steady, targets, touches
from .expansion import Expansion


def statement_of(call: Node) -> Node:
    """The one whose evaluation makes a call. A declaration in a loop's header is part of the loop."""
    statement = next(call.ancestors("Statement"), None)
    if statement is None or any(call.ancestors("Sizeof")):
        raise RefusedError(call.location, "this call is not run as part of a statement")
    parent = statement.parent
    statement = parent if parent is not None and parent.parts.get("init") is statement else statement
    require_editable(statement)
    return statement


def hoisted(expansion: Expansion) -> Rewrite:
    """The changes to `statement_of` the call."""
    call = top = expansion.call
    while top.parent is not None and top.parent.is_a("Expression"):
        top = top.parent
    holder, statement = top.parent, statement_of(call)
    assert holder is not None
    is_whole = statement.kind == "Evaluate" and top is call
    if not is_whole and (text := expansion.as_expression()) is not None:
        return Rewrite((replacing(call, text),))
    is_size = holder.is_a("Variable", "Typedef") and top is not holder.parts.get("initialiser")
    is_constant = holder.kind == "Variable" and not holder.is_automatic
    if statement.parts.get("irregular") or statement.is_a("Case", "OtherStatement") or is_size or is_constant:
        raise RefusedError(call.location, "no statement can be put before this call")
    twins = [each for each in statement.walk("Call") if (each.start, each.end) == (call.start, call.end)]
    if len(twins) > 1 and not (touches(call).is_pure and is_steady(call, *top.children)):
        raise RefusedError(call.location, "a macro repeats this call")
    if is_whole:
        code = expansion.as_statements(is_used=False)[0]
        is_bare = statement.parent is not None and statement.parent.kind != "Block"
        code = braced("", code, expansion.level) if is_bare and not _is_braced(code) else code
        return Rewrite((replacing(statement, indented(code, indent_of(statement))),))
    code, change = _lifted(expansion, top)
    if statement.is_a("Loop") and top is statement.parts.get("condition"):
        return _tested_inside(statement, code, change, expansion.level)
    if top is statement.parts.get("step"):
        step = f"{render(top, [change])};" * (top is not call)
        body = _followed(statement, lines(code, step), expansion.level)
        return Rewrite((replacing(top, ""), body))
    if holder.kind == "Variable" and holder.parent is not None:
        if holder in targets([top]):
            raise RefusedError(call.location, f"it uses `{holder.name}` while that is being initialised")
        if holder is not holder.parent.children[0]:
            return Rewrite((_split(holder, statement, code), change))
    return Rewrite((change,), before=code)


def _is_braced(code: str) -> bool:
    return code.startswith("{\n") and code.count("\n}") == 1 and code.endswith("\n}")


def _lifted(expansion: Expansion, top: Node) -> tuple[str, Change]:
    """Code that evaluates as much of an expression as it must to reach the call, and what is then left."""
    call, level = expansion.call, expansion.level
    path = [call, *(each for each in call.ancestors() if top.contains(each))][::-1]
    gate, branch = next(((a, b) for a, b in pairwise(path) if _is_after_test(a, b)), (call, call))
    _require_free(gate, top)
    if gate is call:
        code, value = expansion.as_statements(is_used=True)
        return code, replacing(call, value)
    inner, change = _lifted(expansion, branch)
    value = operand(branch, [change])
    if gate.operator == ",":
        return lines(f"(void){operand(gate.left)};", inner), replacing(gate, value)
    if gate.kind == "Binary":
        name = expansion.names.fresh("holds")
        head = f"if ({'!' * (gate.operator == '||')}{name})"
        declaration = f"{'bool' if is_cpp(gate) else '_Bool'} {name} = {operand(gate.left)};"
        return lines(declaration, braced(head, lines(inner, f"{name} = {value};"), level)), replacing(
            gate, name
        )
    is_void = isinstance(gate.type, Void)
    is_place = gate.parent is not None and (
        gate.parent.parts.get("left") is gate or gate.parent.kind == "Step"
    )
    is_scalar = is_number(gate.type) or isinstance(gate.type, Pointer) or not is_cpp(gate)
    if not (is_void or is_scalar) or (is_place and gate.parent is not None and gate.parent.kind != "Binary"):
        raise RefusedError(call.location, "it is in a `?:` that chooses between objects")
    name = "((void)0)" if is_void else expansion.names.fresh("chosen")
    sides = [
        lines(inner, f"{name} = " * (not is_void) + f"{value};")
        if side is branch
        else f"{name} = " * (not is_void) + f"{operand(side)};"
        for side in (gate.left, gate.right)
    ]
    choice = braced(f"if ({gate.condition.text})", sides[0], level) + " " + braced("else", sides[1], level)
    declaration = "" if is_void else f"{declarator(gate, name, mutable=True)};"
    return lines(declaration, choice), replacing(gate, name)


def _is_after_test(parent: Node, child: Node) -> bool:
    if parent.kind == "Conditional":
        return child is not parent.condition
    return parent.kind == "Binary" and parent.operator in ("&&", "||", ",") and child is parent.right


def _require_free(part: Node, top: Node) -> None:
    """The rest of an expression must not care that a part of it is evaluated first."""
    own, node = touches(part), part
    while node is not top:
        parent = node.parent
        assert parent is not None
        if parent.kind == "OtherExpression":
            raise RefusedError(part.location, "it is in an expression that may not evaluate it")
        others = [each for each in parent.children if each is not node]
        is_sequenced = parent.is_a("Conditional", "Braces") or parent.operator in ("&&", "||", ",")
        if is_sequenced or (is_cpp(part) and parent.kind == "Call" and parent.name == "operator<<"):
            others = parent.children[: parent.children.index(node)]
        is_assignment = parent.kind == "Assignment" or parent.name == "operator="
        if is_cpp(part) and is_assignment and node is parent.children[-1]:
            others = []
        if any(own.conflicts(touches(each)) for each in others):
            raise RefusedError(
                part.location, "the result depends on the order in which this expression is evaluated"
            )
        node = parent


def _tested_inside(loop: Node, code: str, change: Change, level: str) -> Rewrite:
    test = lines(code, f"if (!{operand(loop.condition, [change])})\n{level}break;")
    always = replacing(loop.condition, "" if loop.kind == "For" else "1")
    if loop.kind == "Do":
        return Rewrite((always, _followed(loop, test, level)))
    return Rewrite((always, _new_body(loop, lines(test, code_of(loop.body)), level)))


def _followed(loop: Node, code: str, level: str) -> Change:
    if jump := next((each for each in exits(loop.body) if each.kind == "Continue"), None):
        raise RefusedError(jump.location, "this `continue` would skip the inlined code")
    return _new_body(loop, lines(code_of(loop.body), code), level)


def _new_body(loop: Node, code: str, level: str) -> Change:
    return replacing(loop.body, indented(braced("", code, level), indent_of(loop)))


def _split(variable: Node, statement: Node, code: str) -> Change:
    """Ends a declaration before one of its variables, and begins it again after some code."""
    declaration = variable.parent
    assert declaration is not None and variable.file is not None
    first, previous = declaration.children[0], declaration.children[declaration.children.index(variable) - 1]
    offset = name_offset(first)
    if statement is not declaration or offset is None or first.kind != "Variable":
        raise RefusedError(variable.location, "it cannot be separated from the variables declared before it")
    head = without_comments(variable.file.between(declaration.start, offset))
    specifiers = re.sub(r"[*&(][^>]*$", "", head).strip()
    comma = variable.file.data.index(b",", variable.file.next_token(previous.end))
    text = f";\n{code}\n{specifiers}"
    return Change(
        comma,
        comma + 1,
        indented(text, indent_of(statement))
        + " " * (not variable.file.data[comma + 1 : comma + 2].isspace()),
    )
