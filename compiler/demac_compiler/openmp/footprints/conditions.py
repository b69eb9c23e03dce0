"""What the outcome of a condition says about the turns in which code runs."""

from dataclasses import replace

from ...libclang import UNSIGNED, Kind, Node
from .accesses import Certainty, Context
from .expressions import Evaluator
from .polynomials import ONE

_RELATIONS = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}


def assume(code: Evaluator, condition: Node, holds: bool) -> Context:
    """The context in which a condition has this outcome. It records nothing."""
    node = condition.bare()
    operator = node.operator if node.kind in (Kind.UNARY_OPERATOR, Kind.BINARY_OPERATOR) else ""
    if operator == "!":
        return assume(code, node.children[0], not holds)
    if operator == ("&&" if holds else "||"):
        before, code.context = code.context, assume(code, node.children[0], holds)
        result, code.context = assume(code, node.children[1], holds), before
        return result
    whole = code.pure(node)
    if whole is not None and not whole.counters:
        return replace(code.context, conditions=(*code.context.conditions, f"{'!' * (not holds)}{whole}"))
    if operator in _RELATIONS:
        return _compare(code, node, operator if holds else _RELATIONS[operator])
    is_about_turns = any((value := code.pure(part)) and value.counters for part in _compared(node))
    return code.context.doubted(Certainty.UNKNOWN if is_about_turns else Certainty.BY_DATA)


def _compare(code: Evaluator, node: Node, relation: str) -> Context:
    left, right = map(code.pure, node.children)
    may_wrap = node.children[0].type.kind in UNSIGNED and (
        any(factor < 0 for side in (left, right) if side for _, factor in side.terms)
        or any(side.bare().kind == Kind.CSTYLE_CAST_EXPR for side in node.children)
    )
    if left is None or right is None or relation == "!=" or may_wrap:
        is_about_turns = any(side and side.counters for side in (left, right))
        return code.context.doubted(Certainty.UNKNOWN if is_about_turns else Certainty.BY_DATA)
    margins = {
        "<": [right - left - ONE],
        "<=": [right - left],
        ">": [left - right - ONE],
        ">=": [left - right],
    }
    context = code.context
    for margin in margins.get(relation, [left - right, right - left]):
        context = context.where(margin)
    return context


def _compared(node: Node) -> list[Node]:
    """The operands of the logic and the comparisons in a condition."""
    is_logic = node.kind in (Kind.UNARY_OPERATOR, Kind.BINARY_OPERATOR) and node.operator in (
        *_RELATIONS,
        "&&",
        "||",
        "!",
    )
    return [part for child in node.children for part in _compared(child.bare())] if is_logic else [node]
