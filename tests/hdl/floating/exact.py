"""RISC-V's rounded operations on words, in rational arithmetic.

Python's own floats decide the cases with an infinity or a NaN.
"""

import math
import struct
from fractions import Fraction

from demac_hdl.floating.binary32 import Rounding

NAN, INFINITY, SIGN = 0x7FC0_0000, 0x7F80_0000, 1 << 31
ONE = 0x3F80_0000


def value(word):
    return struct.unpack("<f", struct.pack("<I", word))[0]


def _word(number):
    return NAN if math.isnan(number) else struct.unpack("<I", struct.pack("<f", number))[0]


def _whole(numerator, denominator, negative, mode):
    """A magnitude, rounded to an integer."""
    floor, rest = divmod(numerator, denominator)
    match mode:
        case Rounding.NEAREST_EVEN | Rounding.DYNAMIC:
            return floor + (2 * rest + floor % 2 > denominator)
        case Rounding.NEAREST_AWAY:
            return floor + (2 * rest >= denominator)
    return floor + (rest > 0 and mode == (Rounding.DOWN if negative else Rounding.UP))


def rounded(number, mode):
    """The word for a rational number other than zero."""
    negative, numerator, denominator = number < 0, abs(number.numerator) << 149, number.denominator
    scale = max(0, (numerator // denominator).bit_length() - 24)
    magnitude = (scale << 23) + _whole(numerator, denominator << scale, negative, mode)
    if magnitude >= INFINITY:
        magnitude = INFINITY - 1 + _whole(3, 4, negative, mode)
    return negative * SIGN | magnitude


def fused(a, b, c, mode):
    product, addend = value(a) * value(b), value(c)  # a double holds the product exactly
    if not math.isfinite(product + addend):
        return _word(product + addend)
    if product != -addend:
        return rounded(Fraction(product) + Fraction(addend), mode)
    return _word(-(-product - addend) if mode == Rounding.DOWN else product + addend)


def add(a, b, mode):
    return fused(a, ONE, b, mode)


def subtract(a, b, mode):
    return add(a, b ^ SIGN, mode)


def multiply(a, b, mode):
    return fused(a, b, (a ^ b) & SIGN, mode)


def divide(a, b, mode):
    x, y = value(a), value(b)
    if not y:
        return _word(x * math.copysign(math.inf, y))
    return rounded(Fraction(x) / Fraction(y), mode) if 0 < abs(x / y) < math.inf else _word(x / y)


def square_root(a, _, mode):
    x = value(a)
    if not 0 < x < math.inf:
        return NAN if x < 0 else _word(x)
    scaled = int(x * 2.0**400)
    root = math.isqrt(scaled)
    return rounded(Fraction(2 * root + (root * root != scaled), 1 << 201), mode)


def from_integer(a, _, mode, *, unsigned):
    return rounded(a if unsigned else a - 2 * (a & SIGN), mode) if a else 0


def to_integer(a, _, mode, *, unsigned):
    low, high = (0, 2 * SIGN - 1) if unsigned else (-SIGN, SIGN - 1)
    x = value(a)
    if math.isnan(x):
        return high
    x = min(max(x, low), high)
    magnitude = _whole(*abs(x).as_integer_ratio(), x < 0, mode)
    return (-magnitude if x < 0 else magnitude) % (2 * SIGN)
