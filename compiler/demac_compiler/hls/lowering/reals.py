"""LLVM's `float` instructions and intrinsics, with the bits that the cores give."""

from collections.abc import Callable

from ..graph import Graph, Node
from .integers import is_negative, leading_zeros, magnitude

_SIGN, _INFINITY, _NAN, _ONE, _HALF = 1 << 31, 0x7F80_0000, 0x7FC0_0000, 0x3F80_0000, 0x3F00_0000
_BIAS, _FRACTION = 127, 23
_ALL_WHOLE = _BIAS + _FRACTION << _FRACTION  # from this magnitude on, a float has no fraction


def negate(g: Graph, a: Node) -> Node:
    return g.concat(g.resize(a, 31), g.invert(g.bits(a, 31)))


def _size(g: Graph, a: Node) -> Node:
    return g("and", a, _SIGN - 1)


def _signed_like(g: Graph, size: Node, sign: Node) -> Node:
    return g.concat(g.resize(size, 31), g.bits(sign, 31))


def _is_nan(g: Graph, a: Node) -> Node:
    return g("ult", g.const(32, _INFINITY), _size(g, a))


def _before(g: Graph, a: Node, b: Node) -> Node:
    """The order of numbers, in which -0 comes before +0."""
    return g.select(g("and", g.bits(a, 31), g.bits(b, 31)), g("ult", b, a), g("slt", a, b))


def compare(g: Graph, predicate: str, a: Node, b: Node) -> Node:
    if predicate in ("true", "false"):
        return g.const(1, predicate == "true")
    unordered = g("or", _is_nan(g, a), _is_nan(g, b))
    zeros = g("and", g("eq", _size(g, a), 0), g("eq", _size(g, b), 0))
    equal = g("or", g("eq", a, b), zeros)
    less, greater = (g("and", _before(g, *pair), g.invert(zeros)) for pair in ((a, b), (b, a)))
    holds = {
        **{"eq": equal, "lt": less, "gt": greater, "rd": g.true},
        **{"ne": g.invert(equal), "ge": g.invert(less), "le": g.invert(greater), "no": g.false},
    }[predicate[1:]]
    return g("or", holds, unordered) if predicate[0] == "u" else g("and", holds, g.invert(unordered))


def from_integer(g: Graph, a: Node, *, sign: bool) -> Node:
    if a.width <= 32:
        return g.make("itof", 32, g.resize(a, 32, sign=sign), g.const(1, not sign))
    # The top 32 bits, with a sticky one for the rest, round as the whole would.
    size = g.resize(magnitude(g, a) if sign else a, 64)
    zeros = leading_zeros(g, size)
    normal = g("shl", size, zeros)
    top = g("or", g.bits(normal, 32, 32), g.resize(g.invert(g("eq", g.resize(normal, 32), 0)), 32))
    scale = g("shl", g("sub", g.const(32, 32), g.resize(zeros, 32)), _FRACTION)
    scaled = g.select(g("eq", a, 0), g.const(32, 0), g("add", g.make("itof", 32, top, g.true), scale))
    return g.concat(g.resize(scaled, 31), is_negative(g, a) if sign else g.false)


def to_integer(g: Graph, a: Node, width: int, *, sign: bool) -> Node:
    if width <= 32:
        return g.resize(g.make("ftoi", 32, a, g.const(1, not sign)), width)
    power, negative = g("sub", g.bits(a, _FRACTION, 8), _BIAS), g.bits(a, 31)
    digits = g.resize(g.concat(g.resize(a, _FRACTION), g.true), _FRACTION + 64)
    size = g.bits(g("shl", digits, g.resize(g.resize(power, 6), digits.width)), _FRACTION, 64)
    top = (1 << 64 - sign) - 1
    exact = g.select(negative, g.negate(size) if sign else g.const(64, 0), size)
    whole = g.select(g("ult", power, 64 - sign), exact, g.select(negative, g.const(64, top + 1), top))
    return g.resize(g.select(g("ult", _size(g, a), _ONE), g.const(64, 0), whole), width)


def _extreme(g: Graph, a: Node, b: Node, *, greatest: bool) -> Node:
    chosen = g.select(_before(g, a, b), *((b, a) if greatest else (a, b)))
    return g.select(
        _is_nan(g, a), g.select(_is_nan(g, b), g.const(32, _NAN), b), g.select(_is_nan(g, b), a, chosen)
    )


def _rounded(g: Graph, name: str, a: Node) -> Node:
    """To a whole number, by adding to the fraction's bits and then clearing them."""
    size, negative = _size(g, a), g.bits(a, 31)
    power = g.resize(g("sub", g.bits(a, _FRACTION, 5), _BIAS), 32)
    fraction = g("lshr", g.const(32, (1 << _FRACTION) - 1), power)
    unit, below_half = g("add", fraction, 1), g("lshr", fraction, 1)
    if name in ("trunc", "floor", "ceil"):
        away = {"trunc": g.false, "floor": negative, "ceil": g.invert(negative)}[name]
        added, reaches_one = g.select(away, fraction, 0), g("and", away, g.invert(g("eq", size, 0)))
    else:
        ties_up = g.true if name == "round" else g.invert(g("eq", g("and", size, unit), 0))
        added = g("add", below_half, g.resize(ties_up, 32))
        reaches_one = g("ult", g.const(32, _HALF - (name == "round")), size)
    whole = g("and", g("add", size, added), g.invert(fraction))
    whole = g.select(g("ult", size, _ONE), g.select(reaches_one, g.const(32, _ONE), 0), whole)
    return g.select(g("ult", size, _ALL_WHOLE), _signed_like(g, whole, a), a)


def _is_among(g: Graph, a: Node, classes: int) -> Node:
    size, negative = _size(g, a), g.bits(a, 31)
    zero, tiny = g("eq", size, 0), g("ult", size, 1 << _FRACTION)
    normal, quiet = g("and", g("ult", size, _INFINITY), g.invert(tiny)), g.bits(a, _FRACTION - 1)
    rising = [zero, g("and", tiny, g.invert(zero)), normal, g("eq", size, _INFINITY)]
    tests = [
        *(g("and", _is_nan(g, a), kind) for kind in (g.invert(quiet), quiet)),
        *(g("and", test, negative) for test in reversed(rising)),
        *(g("and", test, g.invert(negative)) for test in rising),
    ]
    return g.any(*(test for bit, test in enumerate(tests) if classes >> bit & 1))


def intrinsic(g: Graph, words: list[str], args: list[Node]) -> Node | None:
    """`words` is the name after `llvm.`, split at its dots."""
    name, a, b = words[0], args[0], args[-1]
    roundings = ("trunc", "floor", "ceil", "round", "rint", "nearbyint", "roundeven")
    recipes: dict[str, Callable[[], Node]] = {
        **dict.fromkeys(roundings, lambda: _rounded(g, name, a)),
        **dict.fromkeys(("minnum", "minimumnum"), lambda: _extreme(g, a, b, greatest=False)),
        **dict.fromkeys(("maxnum", "maximumnum"), lambda: _extreme(g, a, b, greatest=True)),
        "fabs": lambda: _size(g, a),
        "copysign": lambda: _signed_like(g, a, b),
        "sqrt": lambda: g.make("fsqrt", 32, a),
        "is": lambda: _is_among(g, a, b.info),
        "lrint": lambda: to_integer(g, _rounded(g, "rint", a), 32, sign=True),
        "lround": lambda: to_integer(g, _rounded(g, "round", a), 32, sign=True),
    }
    return recipes[name]() if name in recipes else None
