"""The words that OpenCL C has taken, and how it says the C library's functions."""

from __future__ import annotations

import re

from ...meta.types import DOUBLE, FLOAT, INT, INT64, Integer, Type

_REAL = (
    "a?(cos|sin|tan)h?|atan2|cbrt|ceil|copysign|erfc?|exp2?|expm1|fabs|fdim|floor|fma|fmax|fmin|fmod|hypot"
    "|ldexp|log(10|1p|2|b)?|nextafter|pow|remainder|rint|round|sqrt|tgamma|trunc"
)
_C_REAL = re.compile(rf"(?P<stem>{_REAL}|llrint|llround|nearbyint|scalbn)(?P<single>f?)")
_RENAMED = {"nearbyint": "rint", "scalbn": "ldexp", "llrint": "(long)rint", "llround": "(long)round"}
_TESTS = ("isnan", "isinf", "isfinite", "signbit")

# Each names its argument once, and binds as tightly as a call.
_INTEGER = {
    "abs": "((int)abs({}))",
    "popcount": "((int)popcount({}))",
    "parity": "((int)popcount({}) & 1)",
    "clz": "((int)clz({}))",
    "bswap16": "as_ushort(as_uchar2({}).s10)",
    "bswap32": "as_uint(as_uchar4({}).s3210)",
    "bswap64": "as_ulong(as_uchar8({}).s76543210)",
    "ctz": "demac_ctz({})",
    "ffs": "demac_ffs({})",
}

_RESERVED = re.compile(
    r"global|local|constant|private|generic|kernel|pipe|(read|write)_only|read_write|uniform|complex|imaginary"
    r"|(bool|half|quad|u?char|u?short|u?int|u?long|float|double)(\d+(x\d+)?)?|true|false|vec_step"
    r"|(image\w+|sampler|event|queue|ndrange|clk_event|reserve_id|size|ptrdiff|u?intptr)_t"
    r"|(CLK?|FLT|DBL|HALF|FP|M|U?(S?CHAR|SHRT|INT|LONG)|ATOMIC|POCL|LLVM|CLANG)_[A-Z\d_]+|MAXFLOAT|cl_\w+|as_\w+"
    rf"|get_global_id|get_global_size|abs|popcount|clz|{'|'.join(_TESTS)}|{_REAL}"
)
_FUNCTIONS = re.compile(
    r"(get|convert|native|half|fast|atomic|atom|async|read|write|work_group|sub_group|mem)_\w+|v(load|store)\w*"
    r"|\w+_(sat|hi|diff)|a?(cos|sin|tan2?)pi|exp10|fract|frexp|ilogb|lgamma(_r)?|mad(24)?|mul24|(max|min)(mag)?"
    r"|modf|nan|pow[nr]|remquo|rootn|rsqrt|sincos|r?hadd|clamp|ctz|rotate|upsample|degrees|radians|mix|sign"
    r"|(smooth)?step|cross|dot|distance|length|normalize|is[a-z]+|any|all|(bit)?select|shuffle2?|barrier"
    r"|prefetch|printf|wait_group_events|to_(global|local|private)"
)


def is_reserved(name: str) -> bool:
    """Whether not even a local variable can have a name."""
    return _RESERVED.fullmatch(name) is not None


def is_taken(name: str) -> bool:
    """The same for a function, a table or a macro."""
    return is_reserved(name) or _FUNCTIONS.fullmatch(name) is not None


def parameter(name: str, place: int) -> Type | None:
    """The type that a function of the C library converts an argument to."""
    if match := _C_REAL.fullmatch(name):
        return INT if place and match["stem"] in ("ldexp", "scalbn") else FLOAT if match["single"] else DOUBLE
    if name in ("abs", "llabs"):
        return INT if name == "abs" else INT64
    if name.startswith("__builtin_") and _stem(name) in _INTEGER:
        return Integer(16 if name.endswith("16") else 64 if name.endswith(("ll", "64")) else 32, False)
    return None


def spelt(name: str, arguments: list[str]) -> str | None:
    listed = ", ".join(arguments)
    if match := _C_REAL.fullmatch(name):
        text = f"{_RENAMED.get(match['stem'], match['stem'])}({listed})"
        return f"({text})" if text.startswith("(") else text
    if name in _TESTS:
        return f"{name}({listed})"
    if name == "llabs":
        return f"((long)abs({listed}))"
    if name == "__builtin_isinf_sign":
        return f"demac_isinf({listed})"
    return _INTEGER[_stem(name)].format(listed) if _stem(name) in _INTEGER else None


def _stem(name: str) -> str:
    return name.removeprefix("__builtin_").removesuffix("ll")
