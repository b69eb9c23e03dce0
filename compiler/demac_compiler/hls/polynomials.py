"""Addresses and trip counts as polynomials over nodes, modulo 2**32."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from math import prod

from .graph import Graph, Node, closure, signed

Term = tuple[Node, ...]
_MOST_TERMS, _HIGHEST_DEGREE = 24, 4


class Polynomial:
    """`terms` has each product's coefficient, and the empty product's is the constant."""

    def __init__(self, terms: Iterable[tuple[Term, int]] = ()) -> None:
        sums: dict[Term, int] = {}
        for term, factor in terms:
            sums[term] = signed(sums.get(term, 0) + factor, 32)
        self.terms = {term: factor for term, factor in sums.items() if factor}

    @staticmethod
    def of(value: Node | int) -> Polynomial:
        return Polynomial([((), value) if isinstance(value, int) else ((value,), 1)])

    def __add__(self, other: Polynomial) -> Polynomial:
        return Polynomial([*self.terms.items(), *other.terms.items()])

    def __sub__(self, other: Polynomial) -> Polynomial:
        return self + other * Polynomial.of(-1)

    def __mul__(self, other: Polynomial) -> Polynomial:
        return Polynomial(
            (tuple(sorted(a + b, key=lambda node: node.serial)), x * y)
            for a, x in self.terms.items()
            for b, y in other.terms.items()
        )

    @property
    def offset(self) -> int:
        return self.terms.get((), 0)

    @property
    def constant(self) -> int | None:
        return None if any(self.terms) else self.offset

    @property
    def atoms(self) -> set[Node]:
        return {atom for term in self.terms for atom in term}

    @cached_property
    def shape(self) -> frozenset[tuple[Term, int]]:
        """Equal for polynomials that differ by a constant."""
        return frozenset(item for item in self.terms.items() if item[0])

    def having(self, test: Callable[[Node], bool]) -> Polynomial:
        """The terms with an atom that passes a test."""
        return Polynomial(item for item in self.terms.items() if any(map(test, item[0])))

    def slope(self, atom: Node) -> Polynomial:
        """What multiplies an atom."""
        return Polynomial(
            (term[: term.index(atom)] + term[term.index(atom) + 1 :], factor)
            for term, factor in self.terms.items()
            if atom in term
        )

    def bounds(self, highest: Callable[[Node], int]) -> tuple[int, int]:
        """Its least and greatest values, without wrapping, if each atom goes from 0 to its `highest`."""
        reaches = [factor * prod(map(highest, term)) for term, factor in self.terms.items() if term]
        return (
            self.offset + sum(reach for reach in reaches if reach < 0),
            self.offset + sum(reach for reach in reaches if reach > 0),
        )

    def build(self, graph: Graph) -> Node:
        """Adds the terms from the outermost loop's inwards, so that partial sums leave the loops."""

        def rank(item: tuple[Term, int]) -> tuple[int, bool, list[int]]:
            depth = max((len(atom.level.path) for atom in item[0] if atom.level), default=0)
            return depth, item[1] < 0, [atom.serial for atom in item[0]]

        total = graph.const(32, 0)
        for term, factor in sorted(self.terms.items(), key=rank):
            value = graph.const(32, 1)
            for atom in term:
                value = graph("mul", value, graph.resize(atom, 32))
            total = graph("add" if factor > 0 else "sub", total, graph("mul", value, abs(factor)))
        return total


class Expansion:
    """Gives the low 32 bits of nodes as polynomials. `known` has those of some, such as induction variables.

    If it is `linear`, a product of two variables stays an atom.
    """

    def __init__(self, known: Mapping[Node, Polynomial] | None = None, *, linear: bool = False) -> None:
        self.known, self._linear = dict(known or {}), linear

    def __call__(self, root: Node) -> Polynomial:
        for node in closure([root], lambda each: each not in self.known and self._opens(each)):
            self.known[node] = self._expand(node)
        return self._of(root)

    def _of(self, node: Node) -> Polynomial:
        return self.known.get(node) or Polynomial.of(node if node.constant is None else node.constant)

    @staticmethod
    def _opens(node: Node) -> bool:
        if node.pinned or any(each.width < 32 for each in (node, *node.args)):
            return False
        if node.op in ("shl", "xor"):
            number = node.args[1].constant
            return number is not None and (node.op == "shl" or signed(number, 32) == -1)
        return node.op in ("add", "sub", "mul", "trunc", "zext", "sext")

    def _expand(self, node: Node) -> Polynomial:
        a, b = self._of(node.args[0]), self._of(node.args[-1])
        if node.op == "mul":
            if self._linear and a.constant is None and b.constant is None:
                return Polynomial.of(node)
            result = a * b
        elif node.op == "shl":
            result = a * Polynomial.of(1 << min(node.args[1].info, 32))
        else:
            result = {"add": a + b, "sub": a - b, "xor": b - a}.get(node.op, a)
        is_small = len(result.terms) <= _MOST_TERMS and all(len(t) <= _HIGHEST_DEGREE for t in result.terms)
        return result if is_small else Polynomial.of(node)
