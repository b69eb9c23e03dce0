"""How generated C is laid out."""

from __future__ import annotations

from ..plain.printing import INDENT


def wrapped(head: str, items: list[str], tail: str, joint: str = ",", end: str = "") -> str:
    """A list on as many lines of 100 columns as it needs. `end` closes each but the last."""
    indent = " " * (len(head) if len(head) < 40 else len(head) - len(head.lstrip()) + 8)
    lines = [head]
    for place, item in enumerate(items):
        word = item + (joint if place < len(items) - 1 else "")
        if place and len(lines[-1]) + len(word) > 100:
            lines[-1] += end
            lines.append(indent + word)
        else:
            lines[-1] += " " * bool(place) + word
    return "\n".join(lines) + tail


def operand(text: str) -> str:
    return text if text.replace("_", "").isalnum() else f"({text})"


def indented(lines: list[str]) -> list[str]:
    return [line and INDENT + line for each in lines for line in each.split("\n")]


def block(head: str, lines: list[str]) -> list[str]:
    """Nothing, if it would be empty."""
    return [f"{head} {{".lstrip(), *indented(lines), "}"] if lines else []
