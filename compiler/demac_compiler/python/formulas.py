"""Sizes and nodes as C that the host can evaluate before a run, from Python expressions over parameters."""

from __future__ import annotations

import ast
from collections.abc import Mapping
from functools import reduce

import numpy as np

from .numeric import I64
from .source import Definition, Refusal
from .values import Array, Scalar, Value, literal

_PLAIN = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.LShift: "<<", ast.RShift: ">>", ast.BitAnd: "&"}


def formula(node: ast.expr, definition: Definition, parameters: Mapping[str, Value]) -> str:
    def array(name: str) -> tuple[str, ...]:
        if not isinstance(value := parameters.get(name), Array):
            raise Refusal(f"`{name}` is not an array whose size is known before `{definition.name}` runs")
        return tuple(f"(long long){each.code}" for each in value.shape)

    def convert(part: ast.expr) -> str:
        match part:
            case ast.Constant(int() as number) if number in I64.span:
                return literal(number, I64)
            case ast.Name(name) if (
                isinstance(value := parameters.get(name), Scalar) and value.type.is_integer
            ):
                return f"(long long){value.code}"
            case ast.Name(name) if name not in definition.signature.parameters:
                if isinstance(outer := definition.outer(name), int | np.integer):
                    return convert(ast.Constant(int(outer)))
            case ast.Call(ast.Name("len"), [ast.Name(name)], []):
                return array(name)[0]
            case ast.Attribute(ast.Name(name), "size"):
                return f"({' * '.join(array(name))})"
            case ast.Subscript(ast.Attribute(ast.Name(name), "shape"), ast.Constant(int() as axis)):
                if axis < len(array(name)):
                    return array(name)[axis]
            case ast.UnaryOp(ast.USub(), operand):
                return f"(-{convert(operand)})"
            case ast.BinOp(left, operator, right) if type(operator) in _PLAIN:
                return f"({convert(left)} {_PLAIN[type(operator)]} {convert(right)})"
            case ast.BinOp(left, ast.FloorDiv() | ast.Mod() as operator, right):
                a, b = convert(left), convert(right)
                rest = f"(({a} % {b} + {b}) % {b})"
                return rest if isinstance(operator, ast.Mod) else f"(({a} - {rest}) / {b})"
            case ast.BinOp(ast.Constant(2), ast.Pow(), right):
                return f"(1ll << {convert(right)})"
            case ast.BinOp(left, ast.Pow(), ast.Constant(int() as power)) if 0 < power < 5:
                return f"({' * '.join([convert(left)] * power)})"
            case ast.Call(ast.Name("min" | "max" as name), [_, _, *_] as operands, []):
                symbol = "<" if name == "min" else ">"
                return reduce(lambda a, b: f"({a} {symbol} {b} ? {a} : {b})", map(convert, operands))
        raise Refusal(
            f"`{ast.unparse(part)}` cannot be worked out before `{definition.name}` runs; use integer "
            "parameters, constants, `len`, `.shape`, `.size`, `min`, `max` and integer arithmetic"
        )

    return convert(node)


def size_formula(node: ast.expr, definition: Definition, parameters: Mapping[str, Value]) -> str:
    """A length, for which what is negative counts as zero."""
    text = formula(node, definition, parameters)
    is_length = isinstance(node, ast.Subscript) or (isinstance(node, ast.Constant) and text[0].isdecimal())
    return text if is_length else f"({text} > 0 ? {text} : 0)"


def value_of(node: ast.expr, stand_in: int | None = None) -> int | None:
    """The value of plain arithmetic, if numbers settle it. `stand_in` is each size and parameter."""
    match node:
        case ast.Constant(int() as number):
            return number
        case ast.Name() | ast.Subscript(ast.Attribute(_, "shape")):
            return stand_in
        case ast.UnaryOp(ast.USub(), operand) if (inner := value_of(operand, stand_in)) is not None:
            return -inner
        case ast.BinOp(left, operator, right):
            a, b = value_of(left, stand_in), value_of(right, stand_in)
            if isinstance(operator, ast.Mult) and 0 in (a, b):
                return 0
            if a is not None and b is not None:
                values = {
                    ast.Add: a + b,
                    ast.Sub: a - b,
                    ast.Mult: a * b,
                    ast.FloorDiv: a // b if b else None,
                }
                shifts = {ast.LShift: a << b, ast.RShift: a >> b} if 0 <= b < 64 else {}
                return {**values, **shifts}.get(type(operator))
    return None
