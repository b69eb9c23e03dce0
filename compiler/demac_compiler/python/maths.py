"""The functions of numbers: Python's, those of `math`, and NumPy's of the same names."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

from . import arithmetic, conversions
from .conversions import promoted, signed
from .numeric import BOOL, F32, F64, FLOAT, I32, I64, INT, TRUTH, U64, Span, Type, promote
from .source import Refusal
from .values import HERE, Scalar, constant, integer, literal, scalar

Operation = Callable[..., Scalar]
_NATURALS = Span(0, I64.span.high)

_REAL = (
    *("sqrt", "cbrt", "exp", "exp2", "expm1", "log2", "log10", "log1p", "fabs", "sin", "cos", "tan"),
    *("asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
)
_REAL_PAIRS = ("atan2", "hypot", "copysign", "fmod", "nextafter")


def _integer(value: Scalar) -> str:
    if value.type.is_float:
        raise Refusal(f"an integer is needed here, not `{value.type}`")
    return signed(promoted(value, INT)).c(I64)


def _real(name: str) -> Operation:
    return lambda x: scalar(FLOAT, f"codir_py_math({name}({x.c(F64)}), {_checked(x)}, 0, {HERE})")


def _real_pair(name: str) -> Operation:
    def operation(x: Scalar, y: Scalar) -> Scalar:
        return scalar(
            FLOAT, f"codir_py_math({name}({x.c(F64)}, {y.c(F64)}), {_checked(x)}, {_checked(y)}, {HERE})"
        )

    return operation


def _checked(x: Scalar) -> str:
    return x.c(F64) if x.type.is_float else "0"


def _log(x: Scalar, base: Scalar | None = None) -> Scalar:
    return _real("log")(x) if base is None else arithmetic.binary("/", _log(x), _log(base))


def _rounding(name: str) -> Operation:
    def operation(x: Scalar) -> Scalar:
        is_rounded = name in ("floor", "ceil") and not x.type.weak and not x.fits(F64)  # as in NumPy
        if not x.type.is_float and not is_rounded:
            return promoted(x, INT)
        return conversions.whole(scalar(FLOAT, f"{name}({x.c(F64)})"))

    return operation


def round_(number: Scalar, ndigits: Scalar | None = None) -> Scalar:
    if number.type is BOOL:
        raise Refusal("NumPy does not round booleans")
    if ndigits is None:
        return _rounding("rint")(number)
    if ndigits.type.is_float or ndigits.constant not in range(23):
        raise Refusal("the number of digits must be a constant from 0 to 22")
    of = number.type
    if not of.is_float:
        return promoted(number, INT) if of is TRUTH else number
    scale = literal(10**ndigits.constant, of)
    if of is FLOAT:
        return scalar(of, f"codir_py_round({number.c(F64)}, {scale})")
    return scalar(of, f"(rint{'f' * (of is F32)}({number.c(of)} * {scale}) / {scale})")


def power(base: Scalar, exp: Scalar, mod: Scalar | None = None) -> Scalar:
    if mod is None:
        return arithmetic.binary("**", base, exp)
    return integer(f"codir_py_power_modulo({', '.join(map(_integer, (base, exp, mod)))}, {HERE})", _NATURALS)


def _gcd(*numbers: Scalar) -> Scalar:
    code = "0"
    for number in numbers:
        code = f"codir_py_signed(codir_py_gcd({code}, {_integer(number)}), {HERE})"
    return integer(code, _NATURALS)


def _lcm(a: Scalar, b: Scalar) -> Scalar:
    divisor = f"codir_py_floor_divide_i64({_integer(a)}, {_gcd(a, b).code})"
    product = arithmetic.binary("*", integer(divisor, I64.span), integer(_integer(b), I64.span))
    return arithmetic.unary("abs", product)


def _arrangements(n: Scalar, k: Scalar, choose: bool) -> Scalar:
    return integer(f"codir_py_arrangements({_integer(n)}, {_integer(k)}, {int(choose)}, {HERE})", _NATURALS)


def _test(name: str, of: Type = TRUTH) -> Operation:
    return lambda x: scalar(of, f"(__builtin_{name}({x.c(F64)}) != 0)")


def _scaled(factor: float) -> Operation:
    return lambda x: arithmetic.binary("*", promoted(x, FLOAT), constant(factor))


def _ldexp(x: Scalar, i: Scalar) -> Scalar:
    exponent = f"(int)fmax(-9999, fmin(9999, (double){_integer(i)}))"
    return scalar(FLOAT, f"codir_py_math(ldexp({x.c(F64)}, {exponent}), {_checked(x)}, 0, {HERE})")


MATH: dict[str, Operation] = {
    **{name: _real(name) for name in (*_REAL, "erf", "erfc")},
    **{name: _real_pair(name) for name in (*_REAL_PAIRS, "pow", "remainder")},
    **{name: _rounding(name) for name in ("floor", "ceil", "trunc")},
    **{name: _test(name) for name in ("isnan", "isinf", "isfinite")},
    "log": _log,
    "gamma": _real("tgamma"),
    "lgamma": _real("lgamma"),
    "ldexp": _ldexp,
    "radians": _scaled(math.pi / 180),
    "degrees": _scaled(180 / math.pi),
    "gcd": _gcd,
    "lcm": _lcm,
    "isqrt": lambda n: scalar(INT, f"codir_py_isqrt({_integer(n)}, {HERE})", Span(0, 2**32 - 1)),
    "factorial": lambda n: _arrangements(n, n, False),
    "perm": lambda n, k=None: _arrangements(n, k or n, False),
    "comb": lambda n, k: _arrangements(n, k, True),
}


def bit_length(x: Scalar) -> Scalar:
    return scalar(INT, f"codir_py_bit_length({_magnitude(x)})", Span(0, 64), I32)


def bit_count(x: Scalar) -> Scalar:
    return scalar(INT, f"__builtin_popcountll({_magnitude(x)})", Span(0, 64), I32)


def _magnitude(x: Scalar) -> str:
    return x.c(U64) if x.span.low >= 0 else f"codir_py_magnitude({_integer(x)})"


def strong(x: Scalar) -> Scalar:
    return promoted(x, x.type.strong)


def _ufunc(name: str) -> Operation:
    def result(*operands: Scalar) -> Scalar:
        of = promote(operands[0].type, operands[-1].type).strong
        if of.bits == 8:
            raise Refusal(f"NumPy would compute this in float16; convert the `{of}` first")
        of = promote(of, F32)
        return scalar(of, f"{name}{'f' * (of is F32)}({', '.join(each.c(of) for each in operands)})")

    return (lambda x, y: result(x, y)) if name in _REAL_PAIRS else lambda x: result(x)


def _whole_ufunc(name: str) -> Operation:
    return lambda x: _ufunc(name)(x) if x.type.is_float else strong(x)


def _extreme(symbol: str) -> Operation:
    """A NaN wins."""

    def operation(x: Scalar, y: Scalar) -> Scalar:
        of = promote(x.type, y.type).strong
        a, b = (promoted(each, of).c(of) for each in (x, y))
        return scalar(of, f"({a} {symbol} {b}{f' || {a} != {a}' * of.is_float} ? {a} : {b})")

    return operation


def _sign(x: Scalar) -> Scalar:
    x = strong(x)
    return replace(
        x, code=f"({x.code} > 0 ? 1 : {x.code} < 0 ? -1 : {x.code})", constant=None, span=x.type.span
    )


def _operator(symbol: str) -> Operation:
    return lambda x, y: arithmetic.binary(symbol, strong(x) if y.type.weak else x, y)


NUMPY: dict[str, Operation] = {
    **{
        name.replace("a", "arc", name[0] == "a"): _ufunc(name)
        for name in (*_REAL, *_REAL_PAIRS)
        if name != "fmod"
    },
    **{name: _whole_ufunc(name) for name in ("floor", "ceil", "trunc")},
    **{name: _test(name, BOOL) for name in ("isnan", "isinf", "isfinite")},
    "log": _ufunc("log"),
    "rint": _ufunc("rint"),
    "minimum": _extreme("<"),
    "maximum": _extreme(">"),
    "power": _operator("**"),
    "sign": _sign,
    "abs": lambda x: arithmetic.unary("abs", strong(x)),
    "square": lambda x: _operator("*")(x, x),
    "clip": lambda a, low, high: _extreme("<")(_extreme(">")(a, low), high),
}
