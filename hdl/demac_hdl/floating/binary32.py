"""The single-precision format and its rounding modes."""

from enum import IntEnum

from amaranth import Cat, Const, Module, Mux, Value

from .records import wire

BIAS = 127
INFINITY = 0x7F80_0000
NAN = 0x7FC0_0000


class Rounding(IntEnum):
    """RISC-V's `rm` field. There is no `fcsr`, so DYNAMIC means NEAREST_EVEN."""

    NEAREST_EVEN = 0
    TOWARD_ZERO = 1
    DOWN = 2
    UP = 3
    NEAREST_AWAY = 4
    DYNAMIC = 7


class Float:
    """A word taken apart. If finite, its magnitude is `significand * 2 ** (exponent - BIAS - 23)`."""

    def __init__(self, m: Module, name: str, word: Value) -> None:
        fraction, field = word[:23], word[23:31]
        self.word, self.sign, self.magnitude = word, word[31], word[:31]
        self.small, self.special = (
            wire(m, f"{name}_small", field == 0),
            wire(m, f"{name}_special", field.all()),
        )
        self.exponent = field | self.small
        self.significand = Cat(fraction, ~self.small)
        whole = wire(m, f"{name}_whole", fraction == 0)
        self.zero = self.small & whole
        self.infinite, self.nan = self.special & whole, self.special & ~whole


def special_value(*, nan: Value, infinite: Value, sign: Value) -> Value:
    """The canonical NaN, or else a signed infinity, or else a signed zero."""
    return Mux(nan, NAN, Cat(Mux(infinite, Const(INFINITY, 31), 0), sign))
