"""The keys of a target string: how their values are read, and written back."""

import re
from collections.abc import Callable, Iterator
from dataclasses import field, fields
from typing import Any

from .errors import size_text

KB, MB, GB = 1 << 10, 1 << 20, 1 << 30
_UNITS = {"": 1, "k": KB, "m": MB, "g": GB}


def whole(lowest: int, highest: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not re.fullmatch(r"[0-9]{1,18}", text) or not lowest <= int(text) <= highest:
            raise ValueError(f"a whole number from {lowest} to the limit of {highest}")
        return int(text)

    return parse


def size(lowest: int, highest: int, *, power_of_two: bool = False) -> Callable[[str], int]:
    def parse(text: str) -> int:
        match = re.fullmatch(r"([0-9]{1,18}) ?(?:([kmg])i?)?b?", text.lower())
        count = int(match[1]) * _UNITS[match[2] or ""] if match else 0
        if not lowest <= count <= highest or (power_of_two and count & (count - 1)):
            shape = "a power of two" if power_of_two else "a size"
            raise ValueError(
                f"{shape} from {size_text(lowest)} to the limit of {size_text(highest)} (bytes, K, M or G)"
            )
        return count

    return parse


def choice(*choices: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text not in choices:
            raise ValueError(" or ".join(f"`{choice}`" for choice in choices))
        return text

    return parse


def path(text: str) -> str:
    if not text or "\0" in text:
        raise ValueError("a path (in brackets if it has a comma)")
    return text


def key(default: Any, parse: Callable[[str], Any]) -> Any:
    return field(default=default, metadata={"parse": parse})


def items(text: str) -> Iterator[str]:
    """Splits at commas, except those inside a value that starts with a bracket."""
    comma = ","
    while comma:
        name = re.match(r"[^,=]*=\s*", text)
        skipped = name.end() + (bracketed_length(text[name.end() :]) or 0) if name else 0
        end, comma, rest = text[skipped:].partition(",")
        yield text[:skipped] + end
        text = rest


def bracketed_length(text: str) -> int | None:
    """How far it is from the bracket that a text starts with to past its partner, if there are both."""
    depth = 0
    for length, character in enumerate(text if text.startswith("[") else "", 1):
        depth += (character == "[") - (character == "]")
        if not depth:
            return length
    return None


def text_of(kind: str, target: Any, *always: str) -> str:
    shown = [
        each.name
        for each in fields(target)
        if each.name in always or getattr(target, each.name) != each.default
    ]
    return f"{kind}:" + ",".join(f"{name}={_value_text(getattr(target, name))}" for name in shown)


def _value_text(value: object) -> str:
    text = str(value)
    return f"[{text}]" if "," in text or "=" in text or text != text.strip() else text
