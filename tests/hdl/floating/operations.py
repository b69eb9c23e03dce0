"""Each operation: its encoding, the operator that also does it, and what it should give."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from tests.hdl.floating import exact, operands
from tests.hdl.floating.exact import NAN, SIGN


@dataclass(frozen=True)
class Operation:
    """`numpy` takes arrays of floats and rounds as `funct3` says. `exact` takes words and any mode."""

    function: int
    numpy: Callable
    exact: Callable | None = None
    operator: str | None = None
    funct3: int = 0
    option: int = 0
    draw: Callable = operands.pairs

    def expected(self, a, b):
        with np.errstate(all="ignore"):
            result = self.numpy(a.view(np.float32), b.view(np.float32))
        if result.dtype == np.float32:
            return np.where(np.isnan(result), NAN, result.view(np.uint32))
        return result.astype(np.uint32)


def _bits(array):
    return array.view(np.uint32)


def _extreme(pick, join_zeros):
    """NumPy leaves the order of zeros open, and does not skip a signalling NaN."""

    def extreme(a, b):
        a, b = np.where(np.isnan(a), b, a), np.where(np.isnan(b), a, b)
        return np.where(a == b, join_zeros(_bits(a), _bits(b)).view(np.float32), pick(a, b))

    return extreme


def _truncate(kind):
    def truncate(a, _):
        limits = np.iinfo(kind)
        return (
            np.where(np.isnan(a), np.inf, a).astype(np.float64).clip(limits.min, limits.max).astype(np.int64)
        )

    return truncate


def _classify(a, _):
    size = np.select([np.isinf(a), abs(a) >= np.finfo(np.float32).smallest_normal, a != 0], [3, 2, 1])
    return 1 << np.where(np.isnan(a), 8 + (_bits(a) >> 22 & 1), np.where(np.signbit(a), 3 - size, 4 + size))


def _single(draw):
    return lambda random, count: (draw(random, count), operands.pairs(random, count)[1])


def _to_integer(kind, unsigned):
    model = partial(exact.to_integer, unsigned=unsigned)
    return Operation(0b11000, _truncate(kind), model, "to_integer", funct3=1, option=unsigned)


def _from_integer(kind, unsigned):
    def convert(a, _):
        return a.view(kind).astype(np.float32)

    model = partial(exact.from_integer, unsigned=unsigned)
    return Operation(
        0b11010, convert, model, "from_integer", option=unsigned, draw=_single(operands.integers)
    )


OPERATIONS = {
    "fadd": Operation(0b00000, np.add, exact.add, "adder"),
    "fsub": Operation(0b00001, np.subtract, exact.subtract, "adder", option=1),
    "fmul": Operation(0b00010, np.multiply, exact.multiply, "multiplier"),
    "fdiv": Operation(0b00011, np.divide, exact.divide, "divider"),
    "fsqrt": Operation(
        0b01011, lambda a, _: np.sqrt(a), exact.square_root, "square_root", draw=_single(operands.radicands)
    ),
    "fcvt.w.s": _to_integer(np.int32, 0),
    "fcvt.wu.s": _to_integer(np.uint32, 1),
    "fcvt.s.w": _from_integer(np.int32, 0),
    "fcvt.s.wu": _from_integer(np.uint32, 1),
    "fsgnj": Operation(0b00100, lambda a, b: _bits(np.copysign(a, b))),
    "fsgnjn": Operation(0b00100, lambda a, b: _bits(np.copysign(a, -b)), funct3=1),
    "fsgnjx": Operation(0b00100, lambda a, b: _bits(a) ^ (_bits(b) & SIGN), funct3=2),
    "fmin": Operation(0b00101, _extreme(np.minimum, np.bitwise_or)),
    "fmax": Operation(0b00101, _extreme(np.maximum, np.bitwise_and), funct3=1, option=1),
    "fle": Operation(0b10100, np.less_equal),
    "flt": Operation(0b10100, np.less, funct3=1),
    "feq": Operation(0b10100, np.equal, funct3=2),
    "fclass": Operation(0b11100, _classify, funct3=1),
}


def comparator_flags(a, b):
    """`less`, `equal` and `unordered`, from the lowest bit up."""
    x, y = a.view(np.float32), b.view(np.float32)
    return ((x < y) + 2 * (x == y) + 4 * (np.isnan(x) | np.isnan(y))).astype(np.uint64)
