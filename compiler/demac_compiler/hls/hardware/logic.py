"""The graph's combinational operations as Amaranth values."""

import operator
from collections.abc import Callable

from amaranth import Cat, Const, Mux, Value

from ..graph import Node

_BINARY: dict[str, Callable[[Value, Value], Value]] = {
    "add": operator.add,
    "sub": operator.sub,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "eq": operator.eq,
    "ult": operator.lt,
    "slt": lambda a, b: a.as_signed() < b.as_signed(),
}


def fit(value: Value, width: int, *, sign: bool = False) -> Value:
    if len(value) >= width:
        return value[:width]
    return Cat(value, value[-1].replicate(width - len(value)) if sign else Const(0, width - len(value)))


def combine(node: Node, args: list[Value]) -> Value:
    """High bits that are known to be zero are tied off, so that no logic is spent on them."""
    if node.op == "const":
        return Const(node.info, node.width)
    if node.op in ("zext", "sext", "trunc"):
        return fit(args[0], node.width, sign=node.op == "sext")
    if node.op == "concat":
        return Cat(args)
    if node.op == "select":
        value = Mux(*args)
    elif node.op in _BINARY:
        value = _BINARY[node.op](*args)
    else:
        value = _shift(node, *args)
    return fit(fit(value, node.highest.bit_length(), sign=value.shape().signed), node.width)


def _shift(node: Node, value: Value, amount: Value) -> Value:
    """As on the cores, only the amount's low bits count."""
    shifted, fixed = value.as_signed() if node.op == "ashr" else value, node.args[1].constant
    if fixed is not None:
        return shifted.shift_left(min(fixed, node.width)) if node.op == "shl" else shifted.shift_right(fixed)
    amount = amount[: (node.width - 1).bit_length()]
    return shifted << amount if node.op == "shl" else shifted >> amount
