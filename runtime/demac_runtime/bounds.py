"""Section bounds: C expressions as data, and their evaluation on the host."""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from .errors import ArgumentError
from .types import Scalar


@dataclass(frozen=True)
class Expression:
    """One node of a bound. The compiler has made C's implicit conversions explicit as `cast`.

    | `op`                | meaning                                                        |
    |---------------------|----------------------------------------------------------------|
    | `constant`          | `value`                                                        |
    | `parameter`         | the by-value parameter named `value`                           |
    | `load`              | element `operands[0]` of the pointer parameter named `value`   |
    | `member`, `index`   | `operands[0].value`, and `operands[0][operands[1]]` on arrays  |
    | `table`             | a constant array of `operands`                                 |
    | `cast`              | `operands[0]` as `type`                                        |
    | `?:`, `+`, `!`, ... | C's operator, computed in `type`                               |
    | `nodes`             | `codir_nodes()`                                                |
    | `unknown`           | the C text `value`, which only compiled code could evaluate    |
    """

    op: str
    operands: tuple[Expression, ...] = ()
    value: int | float | str | None = None
    type: Scalar | None = None

    @property
    def is_known(self) -> bool:
        """Whether a call's arguments give its value."""
        return self.op not in ("unknown", "nodes") and all(operand.is_known for operand in self.operands)

    def among(self, nodes: int) -> Expression:
        """The same, in a cluster of that size."""
        if self.op == "nodes":
            return Expression("constant", value=nodes, type=self.type)
        return replace(self, operands=tuple(operand.among(nodes) for operand in self.operands))


def _divide(a: Any, b: Any) -> Any:
    if isinstance(a, float):
        return a / b
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _shift_count(count: int) -> int:
    if not 0 <= count < 64:
        raise ArithmeticError(f"shift by {count}")
    return count


_UNARY: dict[str, Callable[[Any], Any]] = {
    "+": operator.pos,
    "-": operator.neg,
    "~": operator.invert,
    "!": operator.not_,
    "cast": lambda a: a,
}
_BINARY: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide,
    "%": lambda a, b: a - _divide(a, b) * b,
    "<<": lambda a, b: a << _shift_count(b),
    ">>": lambda a, b: a >> _shift_count(b),
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    ",": lambda _, b: b,
}


def evaluate(node: Expression, parameter: Callable[[str], Any], load: Callable[[str, int], Any]) -> Any:
    """The value of a bound. Raises `ArithmeticError` where C's result would be undefined."""

    def operand(position: int) -> Any:
        return evaluate(node.operands[position], parameter, load)

    result: Any
    match node.op:
        case "constant":
            result = node.value
        case "parameter":
            result = parameter(str(node.value))
        case "load":
            result = load(str(node.value), operand(0))
        case "member":
            result = operand(0)[node.value]
        case "index":
            array, index = operand(0), operand(1)
            if not 0 <= index < len(array):
                raise ArithmeticError(f"index {index} is outside an array of {len(array)}")
            result = array[index]
        case "table":
            result = [operand(position) for position in range(len(node.operands))]
        case "?:":
            result = operand(1) if operand(0) else operand(2)
        case "&&":
            result = bool(operand(0) and operand(1))
        case "||":
            result = bool(operand(0) or operand(1))
        case "unknown" | "nodes":
            raise ArgumentError(f"the expression `{node.value}` cannot be evaluated before the run")
        case op if len(node.operands) == 1:
            result = _UNARY[op](operand(0))
        case op:
            result = _BINARY[op](operand(0), operand(1))
    if getattr(result, "shape", None) == () and result.dtype.names is None:
        result = result.item()
    return result if node.type is None else _as_type(result, node.type, wraps=node.op == "cast")


def _as_type(value: Any, scalar: Scalar, *, wraps: bool) -> int | float:
    dtype = scalar.dtype
    if dtype.kind == "b":
        return int(bool(value))
    if dtype.kind == "f":
        return float(dtype.type(value))
    if value != value:
        raise ArithmeticError("not a number")
    span = 1 << 8 * dtype.itemsize
    lowest = -span // 2 if dtype.kind == "i" else 0
    wrapped = (int(value) - lowest) % span + lowest
    if wrapped != int(value) and dtype.kind == "i" and not wraps:
        raise ArithmeticError(f"{int(value)} overflows `{scalar.name}`")
    return wrapped
