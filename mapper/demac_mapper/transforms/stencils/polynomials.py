"""Subscripts as sums of products, so that rows and columns can be told apart."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable

from ...meta.nodes import Node
from ...meta.types import Integer
from ...plain import uses

Term = tuple[str, ...]
"""The texts of some factors, sorted. The empty term is the constant."""

Polynomial = dict[Term, int]


def polynomial(node: Node, atom: Callable[[Node], str | None]) -> Polynomial | None:
    """`atom` gives the text of an expression that may be a factor. It sees through variables set once."""
    if isinstance(node.value, int):
        return _tidy({(): node.value})
    if node.kind == "Binary" and node.operator in ("+", "-", "*") and isinstance(node.type, Integer):
        left, right = polynomial(node.left, atom), polynomial(node.right, atom)
        if left is None or right is None:
            return None
        return (
            product(left, right)
            if node.operator == "*"
            else added(left, right, -1 if node.operator == "-" else 1)
        )
    if node.kind == "Unary" and node.operator == "-":
        inner = polynomial(node.operand, atom)
        return None if inner is None else added({}, inner, -1)
    if node.kind == "Cast" and _widens(node.operand, node):
        return polynomial(node.operand, atom)
    if (text := atom(node)) is not None:
        return {(text,): 1}
    variable = node.target if node.kind == "Name" else None
    value = (
        variable.parts.get("initialiser") if variable is not None and variable.kind == "Variable" else None
    )
    if variable is not None and value is not None and variable.is_automatic and uses.is_fixed(variable):
        is_circular = any(name.target is variable for name in value.walk("Name"))
        return polynomial(value, atom) if _widens(value, variable) and not is_circular else None
    return None


def added(a: Polynomial, b: Polynomial, factor: int = 1) -> Polynomial:
    return _tidy({term: a.get(term, 0) + factor * b.get(term, 0) for term in (*a, *b)})


def product(a: Polynomial, b: Polynomial) -> Polynomial:
    made: Polynomial = defaultdict(int)
    for first, x in a.items():
        for second, y in b.items():
            made[tuple(sorted(first + second))] += x * y
    return _tidy(made)


def split(whole: Polynomial, factor: str) -> tuple[Polynomial, Polynomial]:
    """What multiplies a factor, and the rest."""
    multiples = {
        (*term[: term.index(factor)], *term[term.index(factor) + 1 :]): count
        for term, count in whole.items()
        if factor in term
    }
    return multiples, {term: count for term, count in whole.items() if factor not in term}


def text_of(whole: Polynomial) -> str:
    text = ""
    for term, count in sorted(whole.items(), key=lambda item: (item[1] < 0, not item[0])):
        factors = [*term, *[str(abs(count))] * (abs(count) != 1 or not term)]
        text += (" - " if count < 0 else " + ") + " * ".join(factors)
    return text.removeprefix(" + ").replace(" - ", "-", text.startswith(" - ")) or "0"


def _tidy(whole: Polynomial) -> Polynomial:
    return {term: count for term, count in whole.items() if count}


def _widens(value: Node, to: Node) -> bool:
    return (
        isinstance(value.type, Integer)
        and isinstance(to.type, Integer)
        and to.type.bits >= max(value.type.bits, 32)
    )
