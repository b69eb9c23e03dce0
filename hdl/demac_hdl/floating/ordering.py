"""The operations that do not round: comparison, minimum and maximum, sign injection and classification."""

from amaranth import Cat, Module, Mux, Value

from .binary32 import NAN, Float
from .records import wire


class Order:
    """How `a` stands to `b`. `smaller` and `same` are of magnitudes, and the rest are IEEE 754's."""

    def __init__(self, m: Module, a: Float, b: Float) -> None:
        self._a, self._b = a, b
        # A subtraction takes the carry chain, where synthesis would make `<` of many more LUTs.
        self.smaller = wire(m, "a_smaller", (a.magnitude - b.magnitude)[-1])
        self.same = a.magnitude == b.magnitude
        self.unordered = a.nan | b.nan
        alike = self.same & ((a.sign == b.sign) | a.zero)
        self._before = Mux(a.sign == b.sign, self.smaller ^ a.sign, a.sign)
        self.equal = alike & ~self.unordered
        self.less = self._before & ~alike & ~self.unordered

    def extreme(self, *, maximum: Value) -> Value:
        """The lesser or the greater. A NaN loses to any number, and -0 is less than +0."""
        a, b = self._a, self._b
        take_b = a.nan | (~b.nan & (self._before == maximum))
        return Mux(a.nan & b.nan, NAN, Mux(take_b, b.word, a.word))


def inject_sign(a: Float, b: Float, funct3: Value) -> Value:
    """FSGNJ, FSGNJN and FSGNJX."""
    return Cat(a.magnitude, b.sign ^ Mux(funct3[1], a.sign, funct3[0]))


def classify(a: Float) -> Value:
    """FCLASS: one bit of ten, from negative infinity to positive infinity, then the two kinds of NaN."""
    kinds = [a.infinite, ~a.small & ~a.special, a.small & ~a.zero, a.zero]
    quiet = a.word[22]
    return Cat(Mux(a.sign, Cat(kinds), Cat(reversed(kinds)).shift_left(4)), a.nan & ~quiet, a.nan & quiet)
