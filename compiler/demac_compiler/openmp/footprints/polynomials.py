"""Integer polynomials. An atom is C for a value that stays the same, or the name of a loop's counter."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

COUNTER = "#"
"""What the name of a counter begins with."""

_LONGEST_ATOM = 2000


@dataclass(frozen=True)
class Polynomial:
    terms: tuple[tuple[tuple[str, ...], int], ...] = ()

    @staticmethod
    def _of(terms: Counter[tuple[str, ...]]) -> Polynomial:
        return Polynomial(tuple(sorted((atoms, factor) for atoms, factor in terms.items() if factor)))

    def __add__(self, other: Polynomial) -> Polynomial:
        terms = Counter(dict(self.terms))
        terms.update(dict(other.terms))
        return self._of(terms)

    def __neg__(self) -> Polynomial:
        return self * number(-1)

    def __sub__(self, other: Polynomial) -> Polynomial:
        return self + -other

    def __mul__(self, other: Polynomial) -> Polynomial:
        terms: Counter[tuple[str, ...]] = Counter()
        for atoms, factor in self.terms:
            for others, by in other.terms:
                terms[tuple(sorted(atoms + others))] += factor * by
        return self._of(terms)

    @property
    def constant(self) -> int | None:
        return sum(factor for _, factor in self.terms) if not any(atoms for atoms, _ in self.terms) else None

    @property
    def counters(self) -> list[str]:
        return sorted({atom for atoms, _ in self.terms for atom in atoms if atom.startswith(COUNTER)})

    def divided(self, divisor: int) -> Polynomial | None:
        """None unless every term is a multiple."""
        if divisor <= 0 or any(factor % divisor for _, factor in self.terms):
            return None
        return Polynomial(tuple((atoms, factor // divisor) for atoms, factor in self.terms))

    def linear(self) -> tuple[Polynomial, dict[str, Polynomial]] | None:
        """Its part without counters and the factor of each, unless it multiplies counters together."""
        parts: dict[str, Polynomial] = {"": ZERO}
        for atoms, factor in self.terms:
            counters = [atom for atom in atoms if atom.startswith(COUNTER)]
            if len(counters) > 1:
                return None
            rest = Polynomial(((tuple(atom for atom in atoms if atom not in counters), factor),))
            parts["".join(counters)] = parts.get("".join(counters), ZERO) + rest
        return parts.pop(""), parts

    def __str__(self) -> str:
        """C that does not overflow."""
        products = (
            "*".join([*[f"{factor}LL"] * (factor != 1 or not atoms), *atoms]) for atoms, factor in self.terms
        )
        return f"({' + '.join(products) or '0LL'})"


def number(value: int) -> Polynomial:
    return Polynomial((((), value),) if value else ())


def atom(text: str) -> Polynomial:
    if len(text) > _LONGEST_ATOM:
        raise OverflowError
    return Polynomial((((text if text.startswith(COUNTER) else f"(long long)({text})",), 1),))


def extreme(relation: str, one: Polynomial, other: Polynomial) -> Polynomial:
    """The lesser for `<`, and the greater for `>`."""
    if (difference := (one - other).constant) is not None:
        return one if (difference < 0) == (relation == "<") else other
    return atom(f"{one} {relation} {other} ? {one} : {other}")


ZERO, ONE = number(0), number(1)
