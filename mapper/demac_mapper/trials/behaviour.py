"""What a program is given, what it does, and where two runs differ."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path

_FLOAT = re.compile(rb"(-?(?:\d+\.\d*|\.\d+)(?:[eE][-+]?\d+)?|-?\d+[eE][-+]?\d+)")
_NUMBER = re.compile(_FLOAT.pattern[:-1] + rb"|-?\d+)")
_SHOWN = 30


@dataclass(frozen=True)
class Workload:
    """The input of a run. `folder` is its working folder, and `timeout` is in seconds."""

    argv: tuple[str, ...] = ()
    stdin: bytes = b""
    folder: Path = field(default_factory=Path.cwd)
    timeout: float = 600.0


@dataclass(frozen=True)
class Behaviour:
    """`files` are those that it wrote, by their paths. One that it removed has None."""

    status: int
    stdout: bytes
    stderr: bytes
    files: Mapping[str, bytes | None]
    seconds: float


def difference(expected: Behaviour, actual: Behaviour, *, tolerance: float = 0.0) -> str | None:
    """The first, as a phrase. With a `tolerance`, printed fractions may differ by that relative error."""
    if expected.status != actual.status:
        said = actual.stderr.strip()[-300:].decode(errors="replace") * (actual.stderr != expected.stderr)
        return f"its exit status is {actual.status}, not {expected.status}" + f", after {said!r}" * bool(said)
    for name in sorted(expected.files.keys() ^ actual.files.keys()):
        return f"only one of them changes the file {name}"
    pairs = [
        ("its output", expected.stdout, actual.stdout),
        ("its standard error", expected.stderr, actual.stderr),
        *((f"the file {name}", data, actual.files[name]) for name, data in sorted(expected.files.items())),
    ]
    for what, wanted, got in pairs:
        if wanted is None or got is None:
            if wanted is not got:
                return f"only one of them removes {what}"
        elif wanted != got and (place := _where(wanted, got, tolerance)) is not None:
            return f"{place[0]} of {what} {place[1]}"
    return None


def _where(wanted: bytes, got: bytes, tolerance: float) -> tuple[str, str] | None:
    if b"\0" in wanted:
        return f"byte {_agreeing(wanted, got):,}", "is another"
    for number, (a, b) in enumerate(zip_longest(wanted.split(b"\n"), got.split(b"\n")), 1):
        if a is None or b is None:
            return f"line {number:,}", "is missing" if b is None else "is one too many"
        if a != b and not (tolerance and _is_close(a, b, tolerance)):
            start = max(_agreeing(a, b) - _SHOWN, 0)
            was, now = (each[start : start + 2 * _SHOWN].decode(errors="replace") for each in (a, b))
            return f"line {number:,}", f"has {now!r}, not {was!r}"
    return None


def _agreeing(a: bytes, b: bytes) -> int:
    return next((n for n, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


def _is_close(a: bytes, b: bytes, tolerance: float) -> bool:
    ours, theirs = _NUMBER.split(a), _NUMBER.split(b)
    if [each.split() for each in ours[::2]] != [each.split() for each in theirs[::2]]:
        return False
    for x, y in zip(ours[1::2], theirs[1::2], strict=True):
        steps = [_last_digit(each) for each in (x, y) if _FLOAT.fullmatch(each)]
        # The least change can round the last digit the other way.
        if x != y and not (
            steps and math.isclose(float(x), float(y), rel_tol=tolerance, abs_tol=1.01 * min(steps))
        ):
            return False
    return True


def _last_digit(number: bytes) -> float:
    digits, _, exponent = number.lower().partition(b"e")
    return float(f"1e{int(exponent or 0) - len(digits.partition(b'.')[2])}")
