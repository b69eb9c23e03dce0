"""The one read of a buffered stencil, which must not go where the original's memory may end."""

from __future__ import annotations

from collections import defaultdict

from ..support.headers import Header
from ..support.spelling import operand, plus
from .matching import Stencil
from .polynomials import text_of


def fetch(stencil: Stencil, row: str, column: str) -> tuple[str, str]:
    """The element at the new counters, and the condition for reading it, if there is one."""
    subscripts = [shifted(stencil.rows, row, stencil.top), shifted(stencil.columns, column, stencil.left)]
    if stencil.pitch is not None:
        subscripts = [
            f"{_closed(subscripts[0])} * {_closed(text_of(stencil.pitch))} + {_closed(subscripts[1])}"
        ]
    for place, base in enumerate(stencil.base):
        subscripts[place] += f" + {_closed(text_of(base))}" * bool(base)
    element = operand(stencil.array) + "".join(f"[{each}]" for each in subscripts)
    if stencil.limits is None:
        return element, _is_needed(stencil, row, column)
    tests = []
    for subscript, (first, length) in zip(subscripts, stencil.limits, strict=True):
        offset = f"(long long){_closed(subscript)}" + f" - {_closed(first)}" * (first != "0")
        tests.append(f"{offset} >= 0 && {offset} < (long long){_closed(length)}")
    return element, " && ".join(tests)


def count_of(header: Header) -> str:
    return str(header.count) if header.count is not None else f"(int){_closed(header.trips())}"


def shifted(header: Header, name: str, by: int) -> str:
    """The old counter's value where a new one is, plus a distance."""
    return plus(name, header.low + by) if header.low is not None else plus(f"{header.first} + {name}", by)


def _is_needed(stencil: Stencil, row: str, column: str) -> str:
    """When an element is one that the original reads, or lies between two. A corner may be neither."""
    spans: dict[int, list[int]] = defaultdict(list)
    for down, across in sorted(stencil.offsets):
        spans[down - stencil.top].append(across - stencil.left)
    boxes: dict[tuple[int, int], list[int]] = defaultdict(list)
    for down, acrosses in spans.items():
        boxes[acrosses[0], acrosses[-1]].append(down)
    choices = []
    for (low, high), downs in boxes.items():
        tests = [
            *_within(row, downs[0], downs[-1], stencil.rows, stencil.height),
            *_within(column, low, high, stencil.columns, stencil.breadth),
        ]
        if not tests:
            return ""
        choices.append(" && ".join(tests))
    return " || ".join(f"({each})" if len(choices) > 1 and "&&" in each else each for each in choices)


def _within(name: str, low: int, high: int, header: Header, side: int) -> list[str]:
    return [f"{name} >= {low}"] * (low > 0) + [f"{name} < {plus(count_of(header), high)}"] * (high < side - 1)


def _closed(text: str) -> str:
    """In parentheses, if it has an operator outside any."""
    depth = 0
    for character in text:
        depth += (character in "([") - (character in ")]")
        if character == " " and depth == 0:
            return f"({text})"
    return text
