"""What a function's syntax says of numbers and shapes, as expressions over its parameters."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from . import markers, maths, syntax
from .source import Definition, Refusal

Loops = Mapping[str, tuple[ast.expr, ast.expr, ast.expr | None]]
"""The start, stop and step of each loop's variable."""
Finder = Callable[[object], Definition | None]

_SHAPED = (np.zeros, np.ones, np.empty, np.full)
_SAME_SHAPE = (
    np.zeros_like,
    np.ones_like,
    np.empty_like,
    np.full_like,
    np.copy,
    np.array,
    np.sort,
    sorted,
    list,
)
_ELEMENTWISE = (abs, np.where, *(getattr(np, name) for name in maths.NUMPY))


class Unknown(Exception):
    """It takes a run to tell."""


def expression(template: str, *parts: ast.expr | int) -> ast.expr:
    texts = (f"({ast.unparse(part)})" if isinstance(part, ast.expr) else part for part in parts)
    return ast.parse(template.format(*texts), mode="eval").body


def indices_of(node: ast.Subscript) -> list[ast.expr]:
    return node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]


def is_full(index: ast.expr) -> bool:
    return isinstance(index, ast.Slice) and not (index.lower or index.upper or index.step)


class Symbols:
    """`shapes` are those of the array parameters. `values` are the expressions of variables assigned once."""

    def __init__(self, definition: Definition, shapes: Mapping[str, list[ast.expr]], find: Finder) -> None:
        self.definition, self.shapes, self.find = definition, shapes, find
        nodes = syntax.own_nodes(definition.node.body)
        self.stores = Counter(n.id for n in nodes if isinstance(n, ast.Name) and type(n.ctx) is ast.Store)
        for node in nodes:  # an array's shape survives these
            if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
                self.stores[node.target.id] -= node.target.id in shapes
        self.values: dict[str, ast.expr] = {}
        self.firsts: dict[str, ast.expr] = {}
        for node in sorted(
            (n for n in nodes if isinstance(n, ast.Assign | ast.AnnAssign)), key=lambda n: n.lineno
        ):
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                self._note(target, node.value)
        self._depth = 0

    def _note(self, target: ast.expr, value: ast.expr | None) -> None:
        if isinstance(target, ast.Name) and value and target.id not in self.definition.signature.parameters:
            self.firsts.setdefault(target.id, value)
            if self.stores[target.id] == 1:
                self.values[target.id] = value
        elif isinstance(target, ast.Tuple) and value:
            for index, each in enumerate(target.elts):
                is_paired = isinstance(value, ast.Tuple) and len(value.elts) == len(target.elts)
                self._note(each, value.elts[index] if is_paired else expression("{}[{}]", value, index))  # type: ignore[attr-defined]

    def subject(self, node: ast.expr) -> Any:
        """The object that a name from outside the function stands for, or None."""
        with suppress(Refusal):
            if isinstance(node, ast.Name) and node.id not in self.definition.locals:
                return self.definition.outer(node.id)
        return getattr(self.subject(node.value), node.attr, None) if isinstance(node, ast.Attribute) else None

    def bound(self, node: ast.expr, loops: Loops, *, upper: bool = True) -> ast.expr:
        """The greatest or least value of an integer expression, whose factors are taken to be positive."""
        self._depth += 1
        try:
            if self._depth > 64:
                raise Unknown
            return self._bound(node, loops, upper)
        finally:
            self._depth -= 1

    def _bound(self, node: ast.expr, loops: Loops, upper: bool) -> ast.expr:
        def inner(part: ast.expr, same: bool = True) -> ast.expr:
            return self.bound(part, loops, upper=upper == same)

        match node:
            case ast.Constant(int()):
                return node
            case ast.Name(name) if name in loops:
                start, stop, step = loops[name]
                if isinstance(step, ast.UnaryOp):
                    return inner(start) if upper else expression("{} + 1", inner(stop))
                if step and upper:
                    return expression(
                        "{0} + ({1} - 1 - {0}) // {2} * {2}", inner(start), inner(stop), inner(step)
                    )
                return expression("{} - 1", inner(stop)) if upper else inner(start)
            case ast.Name(name) if name in self.values:
                return inner(self.values[name])
            case ast.Name(name) if name in self.definition.signature.parameters and not self.stores[name]:
                return node
            case ast.Name() | ast.Attribute() if isinstance(number := self.subject(node), int | np.integer):
                return expression("{}", int(number))
            case ast.Call(ast.Name("len"), [array]):
                return self._axis(array, 0, loops)
            case ast.Subscript(ast.Name(name), axis) if name in self.values:
                return inner(ast.Subscript(self.values[name], axis))
            case ast.Subscript(ast.Attribute(array, "shape"), ast.Constant(int() as axis)):
                return self._axis(array, axis, loops)
            case ast.Attribute(array, "size"):
                sizes = self.shape(array, loops)
                return expression(" * ".join(["{}"] * len(sizes)) or "1", *sizes)
            case ast.UnaryOp(ast.USub(), operand):
                return expression("-{}", inner(operand, False))
            case ast.BinOp(left, ast.Mod() | ast.BitAnd() as operator, right) if self._varies(left, loops):
                most = expression("{} - {}", inner(right), int(isinstance(operator, ast.Mod)))
                return most if upper else ast.Constant(0)
            case ast.BinOp(left, operator, right) if not isinstance(
                operator, ast.Div | ast.BitAnd | ast.BitXor
            ):
                falls = isinstance(operator, ast.Sub | ast.FloorDiv | ast.RShift)
                return ast.BinOp(inner(left), operator, inner(right, not falls))
            case ast.Call(ast.Name("min" | "max"), [_, _, *_]):
                return ast.Call(node.func, [inner(each) for each in node.args], [])
            case ast.Call(function, [operand]) if self.subject(function) in (int, np.int32, np.int64):
                return inner(operand)
        raise Unknown

    def _varies(self, node: ast.expr, loops: Loops) -> bool:
        with suppress(Unknown):
            return len({ast.unparse(self.bound(node, loops, upper=upper)) for upper in (False, True)}) > 1
        return True

    def _axis(self, array: ast.expr, axis: int, loops: Loops) -> ast.expr:
        if axis >= len(sizes := self.shape(array, loops)):
            raise Unknown
        return sizes[axis]

    def shape(self, node: ast.expr, loops: Loops, depth: int = 0) -> list[ast.expr]:
        """The sizes of an array or a list. A number has none."""

        def inner(part: ast.expr) -> list[ast.expr]:
            return self.shape(part, loops, depth + 1)

        match node:
            case _ if depth > 32:
                raise Unknown
            case ast.Name(name) if name in self.shapes and not self.stores[name]:
                return self.shapes[name]
            case ast.Name(name) if name in self.firsts and name not in loops:
                return inner(self.firsts[name])
            case ast.Constant() | ast.Name():
                return []
            case ast.Attribute(array, "T"):
                return inner(array)[::-1]
            case ast.Subscript(array):
                return self._subscripted(inner(array), indices_of(node), loops)
            case ast.List(items) if items and not any(isinstance(item, ast.Starred) for item in items):
                return [ast.Constant(len(items)), *inner(items[0])]
            case ast.ListComp(item, [ast.comprehension(iter=source, ifs=[])]) if inner(source):
                return [inner(source)[0], *inner(item)]
            case ast.BinOp(ast.List([item]), ast.Mult(), count):
                return [self.bound(count, loops), *inner(item)]
            case ast.BinOp(left, ast.MatMult(), right):
                return [*inner(left)[:-1], *inner(right)[1:]]
            case ast.BinOp(left, _, right) | ast.Compare(left, _, [right]):
                return max(inner(left), inner(right), key=len)
            case ast.UnaryOp(_, operand) | ast.Await(operand):
                return inner(operand)
            case ast.Call():
                return self._made(node, loops, inner)
        raise Unknown

    def _subscripted(self, sizes: list[ast.expr], indices: list[ast.expr], loops: Loops) -> list[ast.expr]:
        kept = []
        for size, index in zip(sizes, indices, strict=False):
            if isinstance(index, ast.Slice):
                ends = [end and self.bound(end, loops) for end in (index.lower, index.upper, index.step)]
                start, stop = self._end(ends[0], size, 0), self._end(ends[1], size, size)
                count = expression("({0} - {1} + {2} - 1) // {2}", stop, start, ends[2] or 1)
                is_reversed = ast.unparse(index) == "::-1"
                kept.append(size if is_full(index) or is_reversed else count)
        return kept + sizes[len(indices) :]

    @staticmethod
    def _end(end: ast.expr | None, size: ast.expr, default: ast.expr | int) -> ast.expr | int:
        if isinstance(end, ast.UnaryOp):
            return expression("{} + {}", size, end)
        return default if end is None else expression("min({}, {})", end, size)

    def _made(
        self, call: ast.Call, loops: Loops, inner: Callable[[ast.expr], list[ast.expr]]
    ) -> list[ast.expr]:
        function, given = self.subject(call.func), [*call.args, *(each.value for each in call.keywords)]
        if isinstance(call.func, ast.Attribute) and call.func.attr in ("copy", "astype") and not function:
            return inner(call.func.value)
        if given and any(function is each for each in _SHAPED):
            sizes = self.values.get(getattr(given[0], "id", ""), given[0])
            if isinstance(sizes, ast.Attribute) and sizes.attr == "shape":
                return inner(sizes.value)
            return [self.bound(size, loops) for size in getattr(sizes, "elts", [sizes])]
        if given and any(function is each for each in _SAME_SHAPE):
            return inner(given[0])
        if given and any(function is each for each in _ELEMENTWISE):
            return max(map(inner, given), key=len)
        if (function is range or function is np.arange) and 0 < len(call.args) < 3:
            return [expression("{} - {}", *[self.bound(each, loops) for each in call.args[::-1]], 0)]
        if function is markers.gather and len(given) == 1:
            source = getattr(given[0], "value", given[0])
            if isinstance(source, ast.GeneratorExp | ast.ListComp):
                return inner(ast.ListComp(ast.Constant(0), source.generators))
        if (callee := self.find(function)) and callee is not self.definition and self._depth < 8:
            other, arguments = self.entered(callee, call, loops)
            return [self.substituted(size, arguments, loops) for size in other.returned(None)]
        return []

    def entered(
        self, callee: Definition, call: ast.Call, loops: Loops
    ) -> tuple[Symbols, dict[str, ast.expr]]:
        """The callee's symbols, and the call's arguments by name."""
        named = {str(each.arg): each.value for each in call.keywords if each.arg != "done"}
        try:
            given = callee.signature.bind_partial(*call.args[: len(callee.signature.parameters)], **named)
        except TypeError:
            raise Unknown from None
        defaults = {
            n: p.default for n, p in callee.signature.parameters.items() if isinstance(p.default, int)
        }
        arguments = {name: ast.Constant(value) for name, value in defaults.items()} | given.arguments
        shapes = {}
        for name, argument in arguments.items():
            with suppress(Unknown):
                if rank := self.rank(argument):
                    shapes[name] = own_shape(name, rank)
        other = Symbols(callee, shapes, self.find)
        other._depth = self._depth + 1
        return other, arguments

    def rank(self, node: ast.expr) -> int:
        if isinstance(node, ast.Subscript):
            return max(0, self.rank(node.value) - sum(not isinstance(i, ast.Slice) for i in indices_of(node)))
        return len(self.shape(node, {}))

    def substituted(self, node: ast.expr, arguments: Mapping[str, ast.expr], loops: Loops) -> ast.expr:
        """An expression over a callee's parameters, as one over this function's."""

        class Substitution(ast.NodeTransformer):
            def visit_Name(self, name: ast.Name) -> ast.expr:
                if name.id not in arguments and name.id not in ("len", "min", "max"):
                    raise Unknown
                return arguments.get(name.id, name)

        return self.bound(Substitution().visit(expression("{}", node)), loops)

    def returned(self, index: int | None) -> list[ast.expr]:
        """The shape of the result, or of one item of it, by the last `return` that tells."""
        returns = [
            n for n in syntax.own_nodes(self.definition.node.body) if isinstance(n, ast.Return) and n.value
        ]
        for node in sorted(returns, key=lambda each: -each.lineno):
            items = [node.value] if index is None else getattr(node.value, "elts", [])[index : index + 1]
            with suppress(Unknown):
                if items and items[0] and (sizes := self.shape(items[0], {})):
                    return sizes
        return []


def own_shape(name: str, rank: int) -> list[ast.expr]:
    return [expression("{}.shape[{}]", ast.Name(name), axis) for axis in range(rank)]
