"""Random integer and floating-point expressions of `x`, each as C and as a Python function."""

import operator
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .reference import MASK, mix


@dataclass(frozen=True)
class Expression:
    c: str
    value: Callable


def _signed(x):
    return x - (x >> 31 << 32)


_INTEGER_OPERATORS = {
    "({} + {})": operator.add,
    "({} - {})": operator.sub,
    "({} * {})": operator.mul,
    "({} ^ {})": operator.xor,
    "({} << ({} & 15))": lambda a, b: a << (b & 15),
    "(uint32_t)((int32_t){} >> ({} & 15))": lambda a, b: _signed(a) >> (b & 15),
    "({} / ({} >> 20 | 1))": lambda a, b: a // (b >> 20 | 1),
    "({} % ({} | 1))": lambda a, b: a % (b | 1),
    "(uint32_t)((uint64_t){} * {} >> 32)": lambda a, b: a * b >> 32,
}

# No operand passes 2^12, so three levels of these make no infinity, and no NaN, whose bits would vary.
_REAL_OPERATORS = {
    "({a} + {b})": operator.add,
    "({a} - {b})": operator.sub,
    "({a} * {b})": operator.mul,
    "({a} / (fabs{f}({b}) + 1))": lambda a, b: a / (abs(b) + type(b)(1)),
    "(sqrt{f}(fabs{f}({a})) - {b})": lambda a, b: np.sqrt(abs(a)) - b,
    "({a} < {b} ? {a} : -{b})": lambda a, b: a if a < b else -b,
}


def integer(chance, depth=2):
    if depth == 0:
        constant = chance.getrandbits(32)
        return Expression(f"(x ^ {constant:#x}u)", lambda x: x ^ constant)
    text, function = chance.choice(list(_INTEGER_OPERATORS.items()))
    a, b = integer(chance, depth - 1), integer(chance, depth - 1)
    return Expression(text.format(a.c, b.c), lambda x: function(a.value(x), b.value(x)) & MASK)


def float_bits(chance):
    real = _real(chance, np.float32, chance.randint(1, 3))
    return Expression(f"float_bits({real.c})", lambda x: int(real.value(x).view(np.uint32)))


def double_bits(chance):
    real = _real(chance, np.float64, chance.randint(1, 2))

    def value(x):
        bits = int(real.value(x).view(np.uint64))
        return mix(bits & MASK, bits >> 32)

    return Expression(f"double_bits({real.c})", value)


def _real(chance, kind, depth):
    name, suffix = ("float", "f") if kind is np.float32 else ("double", "")
    if depth == 0:
        factor, exponent = chance.getrandbits(32) | 1, chance.choice([20, 20, 24, 31, 45, 149])
        return Expression(
            f"(({name})(int32_t)(x * {factor:#x}u) * 0x1p-{exponent}{suffix})",
            lambda x: kind(_signed(x * factor & MASK)) * kind(2.0**-exponent),
        )
    text, function = chance.choice(list(_REAL_OPERATORS.items()))
    a, b = (_real(chance, kind, depth - 1) for _ in range(2))
    return Expression(text.format(a=a.c, b=b.c, f=suffix), lambda x: function(a.value(x), b.value(x)))
