"""LLVM's integer instructions and intrinsics, in the graph's few operations."""

from collections.abc import Callable

from ..graph import Graph, Node, signed


def compare(g: Graph, predicate: str, a: Node, b: Node) -> Node:
    if predicate in ("eq", "ne"):
        return g("eq", a, b) if predicate == "eq" else g.invert(g("eq", a, b))
    less, relation = f"{predicate[0]}lt", predicate[1:]
    strict = g(less, b, a) if relation in ("gt", "le") else g(less, a, b)
    return g.invert(strict) if relation in ("le", "ge") else strict


def is_negative(g: Graph, a: Node) -> Node:
    return g.false if a.highest < 1 << a.width - 1 else g.bits(a, a.width - 1)


def magnitude(g: Graph, a: Node) -> Node:
    whole = g.select(is_negative(g, a), g.negate(a), a)
    return g.resize(g.resize(whole, a.signed_bits), a.width)


def divide(g: Graph, opcode: str, a: Node, b: Node) -> Node:
    """`udiv`, `urem`, `sdiv` or `srem`. A quotient and its remainder share their hardware."""
    wants_quotient = opcode.endswith("div")
    if opcode[0] == "u":
        return _divide(g, a, b)[not wants_quotient]
    result = _divide(g, magnitude(g, a), magnitude(g, b))[not wants_quotient]
    sign = g("xor", is_negative(g, a), is_negative(g, b)) if wants_quotient else is_negative(g, a)
    return g.select(sign, g.negate(result), result)


def _divide(g: Graph, a: Node, b: Node) -> tuple[Node, Node]:
    bits = max(1, a.highest.bit_length())
    if (divisor := b.constant) and divisor & divisor - 1 == 0:
        return g("lshr", a, divisor.bit_length() - 1), g("and", a, divisor - 1)
    if divisor:
        # Granlund and Montgomery's product by a reciprocal, which is exact for every dividend of these bits.
        shift = bits + divisor.bit_length()
        product = g("mul", g.resize(g.resize(a, bits), shift + bits), -(-(1 << shift) // divisor))
        quotient = g.resize(g("lshr", product, shift), a.width)
        return quotient, g("and", g("sub", a, g("mul", quotient, b)), (1 << divisor.bit_length()) - 1)
    narrow = g.resize(b, max(1, b.highest.bit_length()))
    both = g.make("divide", bits + narrow.width, g.resize(a, bits), narrow)
    return g.resize(g.bits(both, 0, bits), a.width), g.resize(g.bits(both, bits, narrow.width), a.width)


def leading_zeros(g: Graph, a: Node) -> Node:
    def count(part: Node) -> Node:
        if part.width == 1:
            return g.resize(g.invert(part), size)
        half = 1 << (part.width - 1).bit_length() - 1
        high, low = g.bits(part, part.width - half, half), g.resize(part, part.width - half)
        return g.select(g("eq", high, 0), g("add", count(low), half), count(high))

    size = a.width.bit_length()
    return g.resize(count(a), a.width)


def _ones(g: Graph, a: Node) -> Node:
    if a.width == 1:
        return a
    halves = (g.resize(a, a.width // 2), g.bits(a, a.width // 2, a.width - a.width // 2))
    return g("add", *(g.resize(_ones(g, half), a.width.bit_length()) for half in halves))


def _reversed(g: Graph, a: Node, step: int) -> Node:
    return g.concat(*(g.bits(a, low, step) for low in reversed(range(0, a.width, step))))


def _funnel(g: Graph, high: Node, low: Node, amount: Node, *, left: bool) -> Node:
    both, by = (
        g.concat(low, high),
        g.resize(_divide(g, amount, g.const(low.width, low.width))[1], 2 * low.width),
    )
    return (
        g.bits(g("shl", both, by), low.width, low.width) if left else g.resize(g("lshr", both, by), low.width)
    )


def _widened(g: Graph, name: str, a: Node, b: Node) -> tuple[Node, Node]:
    """The exact result of an operation such as `sadd` or `umul`, and whether it overflows."""
    sign, op = name[0] == "s", name[1:]
    width = 2 * a.width if op == "mul" else a.width + 1
    exact = g(op, g.resize(a, width, sign=sign), g.resize(b, width, sign=sign))
    return exact, g.invert(g("eq", g.resize(g.resize(exact, a.width), width, sign=sign), exact))


def _saturated(g: Graph, name: str, a: Node, b: Node) -> Node:
    exact, overflows = _widened(g, name, a, b)
    top = (1 << a.width - (name[0] == "s")) - 1
    if name[0] == "s":
        limit = g.select(is_negative(g, exact), g.const(a.width, signed(top + 1, a.width)), top)
    else:
        limit = g.const(a.width, top if name == "uadd" else 0)
    return g.select(overflows, limit, g.resize(exact, a.width))


def intrinsic(g: Graph, words: list[str], width: int, args: list[Node]) -> Node | None:
    """`words` is the name after `llvm.`, split at its dots. A pair comes as one value, the flag above."""
    name, a, b = words[0], args[0], args[min(1, len(args) - 1)]
    if words[1:2] == ["with"]:
        exact, overflows = _widened(g, name, a, b)
        return g.concat(g.resize(exact, a.width), overflows)
    if words[1:2] == ["sat"] and name[1:] in ("add", "sub"):
        return _saturated(g, name, a, b)
    less = f"{name[0]}lt"
    recipes: dict[str, Callable[[], Node]] = {
        **dict.fromkeys(("smin", "umin"), lambda: g.select(g(less, a, b), a, b)),
        **dict.fromkeys(("smax", "umax"), lambda: g.select(g(less, a, b), b, a)),
        **dict.fromkeys(
            ("scmp", "ucmp"),
            lambda: g.select(g(less, a, b), g.const(width, -1), g.resize(g(less, b, a), width)),
        ),
        **dict.fromkeys(("fshl", "fshr"), lambda: _funnel(g, a, b, args[2], left=name == "fshl")),
        "abs": lambda: magnitude(g, a),
        "bswap": lambda: _reversed(g, a, 8),
        "bitreverse": lambda: _reversed(g, a, 1),
        "ctpop": lambda: g.resize(_ones(g, a), width),
        "ctlz": lambda: leading_zeros(g, a),
        "cttz": lambda: leading_zeros(g, _reversed(g, a, 1)),
        "ptrmask": lambda: g("and", a, b),
        "expect": lambda: a,
    }
    return recipes[name]() if name in recipes else None
