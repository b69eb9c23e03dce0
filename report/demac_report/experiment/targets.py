"""Target strings with sweeps in braces, such as `cpu:workers={1,2,4}` or `sim:cores={1..8}`."""

import re
from dataclasses import dataclass
from itertools import product
from math import prod

from demac_runtime.errors import LimitError, TargetError
from demac_runtime.targets import parse_target

MAX_POINTS = 10_000
_BRACES = re.compile(r"\{([^{}]*)\}")
_NUMBER = r"[0-9]{1,18}"


@dataclass(frozen=True)
class Setting:
    """One target of a sweep. `name` is the same however its `text` is spelt.

    If a key is swept over numbers, the first such is the `axis` of the `pattern`'s plot, and `position` is
    its value here. `line` has the values of the pattern's other sweeps.
    """

    text: str
    name: str
    pattern: str
    axis: str = ""
    position: int = 0
    line: str = ""


def expand(pattern: str) -> list[Setting]:
    """Every combination of the pattern's sweeps, each checked as a target."""
    parts = _BRACES.split(pattern)
    fixed, sweeps = parts[::2], [_values(inside, pattern) for inside in parts[1::2]]
    if re.search("[{}]", "".join(fixed)):
        raise TargetError(f"the braces in `{pattern}` do not pair up; a sweep is {{1,2,4}} or {{1..8}}")
    check_size(prod(map(len, sweeps)), f"`{pattern}`")
    keys = [match[1] if (match := re.search(r"(\w+)\s*=\s*$", text)) else "" for text in fixed[:-1]]
    numeric = (i for i, key in enumerate(keys) if key and all(re.fullmatch(_NUMBER, v) for v in sweeps[i]))
    axis = next(numeric, None)

    settings = []
    for values in product(*sweeps):
        text = "".join(before + value for before, value in zip(fixed, (*values, ""), strict=True))
        try:
            name = str(parse_target(text))
        except TargetError as error:
            hint = " A sweep goes in braces, as in `workers={1,2,4}`." * bool(re.search(r"\d, ?\d", text))
            raise TargetError(f"{str(error).rstrip('.')}.{hint}" if hint else str(error)) from None
        if axis is None:
            settings.append(Setting(text, name, pattern))
        else:
            others = (f"{keys[i]}={value}".lstrip("=") for i, value in enumerate(values) if i != axis)
            settings.append(Setting(text, name, pattern, keys[axis], int(values[axis]), " ".join(others)))
    return settings


def check_size(points: int, what: str) -> None:
    if points > MAX_POINTS:
        raise LimitError(f"{what} has {points:,} points, and the limit is {MAX_POINTS:,}")


def _values(inside: str, pattern: str) -> list[str]:
    values: list[str] = []
    for item in map(str.strip, inside.split(",")):
        if ends := re.fullmatch(rf"({_NUMBER})\s*\.\.\s*({_NUMBER})", item):
            numbers = range(int(ends[1]), int(ends[2]) + 1)
            if not numbers:
                raise TargetError(f"the range `{item}` in `{pattern}` must go upwards")
            check_size(len(numbers), f"`{pattern}`")
            values += map(str, numbers)
        elif item:
            values.append(item)
    if not values:
        raise TargetError(f"a sweep in `{pattern}` has no values")
    return list(dict.fromkeys(values))
