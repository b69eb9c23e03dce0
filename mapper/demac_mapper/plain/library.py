"""The functions of the C and C++ libraries that plain C can call."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ..meta.types import FLOAT, Integer, Real, Type


@dataclass(frozen=True)
class Effect:
    """Which arguments point to what it writes and reads. `size` is the one that says how many bytes."""

    writes: tuple[int, ...] = ()
    reads: tuple[int, ...] = ()
    size: int | None = None


EFFECTS = {
    "memcpy": Effect((0,), (1,), 2),
    "memmove": Effect((0,), (1,), 2),
    "memset": Effect((0,), (), 2),
    "memcmp": Effect((), (0, 1), 2),
    "strlen": Effect((), (0,)),
    "strcmp": Effect((), (0, 1)),
    "strncmp": Effect((), (0, 1)),
    "assert": Effect(),
}

_REAL = frozenset(
    """acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 expm1 fabs fdim
    floor fma fmax fmin fmod hypot ldexp llrint llround log log10 log1p log2 logb lrint lround nearbyint
    nextafter pow remainder rint round scalbn sin sinh sqrt tan tanh tgamma trunc""".split()  # noqa: SIM905
)
_TESTS = frozenset({"isnan", "isinf", "isfinite", "signbit"})
_BITS = ("popcount", "parity", "clz", "ctz", "ffs")
_BUILTINS = frozenset(
    {*(name + size for name in _BITS for size in ("", "ll")), "bswap16", "bswap32", "bswap64", "isinf_sign"}
)

CALLED = frozenset(
    {*EFFECTS, *_TESTS, *_REAL, *(f"{name}f" for name in _REAL), "abs", "llabs", "malloc", "free"}
)
"""All that generated code may call, and that a local must therefore not hide."""


def c_name(name: str, arguments: Sequence[Type], result: Type) -> str | None:
    """The C function that does what a library's does with such arguments, on every machine."""
    name = name.removeprefix("__builtin_")
    if name in EFFECTS or name in _TESTS:
        return name
    if name in ("abs", "labs", "llabs") and isinstance(result, Integer):
        return "llabs" if result.bits == 64 else "abs"
    stem = "fabs" if name == "abs" else name if name in _REAL else name.removesuffix("f")
    if stem in _REAL and not (stem == "hypot" and len(arguments) != 2):
        is_single = result == FLOAT if isinstance(result, Real) else list(arguments[:1]) == [FLOAT]
        return ("l" + stem if stem in ("lrint", "lround") else stem) + "f" * is_single
    # `long` has 32 bits on the FPGA.
    name = name + "l" if name[:-1] in _BITS and name.endswith("l") else name
    return f"__builtin_{name}" if name in _BUILTINS else None


def is_mathematics(name: str) -> bool:
    return name in _REAL or name.removesuffix("f") in _REAL


def header(name: str) -> str | None:
    if name.startswith("__builtin_"):
        return None
    if name in EFFECTS:
        return "assert.h" if name == "assert" else "string.h"
    return "stdlib.h" if name in ("abs", "llabs") else "math.h"
