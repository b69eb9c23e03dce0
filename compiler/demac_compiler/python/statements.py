"""Statements, and the translator that brings them together with expressions."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from . import arithmetic, elementwise, expressions, hints, markers, members, mixing, sequences, syntax
from .body import Body, Exit
from .flow import Unreachable
from .numeric import Type
from .shapes import admit, contents, general
from .source import Refusal
from .values import NONE, Array, Cell, List, Number, Pending, Scalar, Static, Value, as_number


class Translator(Body):
    _line = 0
    """That of the latest statement."""

    @contextmanager
    def at(self, node: Any) -> Iterator[None]:
        """Ties the code that is written meanwhile, and any refusal, to a node."""
        outer = self.node, self.code.number
        self.node, self.code.number = node, node.lineno
        try:
            with self.definition.blaming(node):
                yield
        finally:
            self.node, self.code.number = outer

    def evaluate(self, node: ast.expr) -> Value:
        with self.at(node):
            value = expressions.evaluate(self, node)
            # What can fault must be written out at its own line.
            is_apart = node.lineno != self._line and isinstance(value, Scalar) and not value.low_bits
            return self.code.settled(value) if is_apart else value

    def test(self, node: ast.expr) -> Scalar:
        with self.at(node):
            return expressions.test(self, node)

    def assign(self, target: ast.expr, value: Value) -> None:
        with self.at(target):
            match target:
                case ast.Name(id=name):
                    self._bind(name, value)
                case ast.Subscript():
                    value, container = self.code.settled(value), self.evaluate(target.value)
                    members.put(self, container, expressions.indices(self, target.slice), value)
                case ast.Tuple(elts=targets) | ast.List(elts=targets):
                    if any(isinstance(each, ast.Starred) for each in targets):
                        raise Refusal("`*` is not supported in an assignment")
                    for each, item in zip(
                        targets, sequences.unpacked(self, value, len(targets)), strict=True
                    ):
                        self.assign(each, item)
                case _:
                    raise Refusal("an attribute cannot be assigned")

    def _bind(self, name: str, value: Value) -> None:
        if name in self.declared:
            value = hints.converted(self, value, self.declared[name], f"`{name}`")
        value = self.code.settled(value, name)
        cell = self.variables.get(self.key_of(name) or name)
        if not isinstance(cell, Cell) or name not in syntax.nonlocals(self.definition.node):
            self.variables[name] = value
        elif admit(cell.holder, general(as_number(value))) == cell.shape:
            self.code.emit(
                *(f"{a} = {b};" for a, b in zip(cell.codes, contents(cell.shape, value), strict=True))
            )

    def execute(self, statements: Iterable[ast.stmt]) -> None:
        for statement in statements:
            self._line = statement.lineno
            with self.at(statement):
                self._execute(statement)

    def _execute(self, node: ast.stmt) -> None:
        match node:
            case ast.Expr():
                if isinstance(value := self.evaluate(node.value), Pending):
                    how = "put `await` before it" + ", in an `async def`" * (not self.definition.is_async)
                    raise Refusal(f"this call would never run; {how}")
                self.code.settled(value)
            case ast.Assign():
                value = self._new_value(node.targets, node.value)
                for target in node.targets:
                    self.assign(target, self.code.settled(value) if node.targets[1:] else value)
            case ast.AnnAssign():
                self._declare(node)
            case ast.AugAssign():
                self._update(node)
            case ast.If():
                then, otherwise = (partial(self._branch, each) for each in (node.body, node.orelse))
                self.choose(self.test(node.test), then, otherwise)
            case ast.While():
                turn, otherwise = (partial(self._branch, each) for each in (node.body, node.orelse))
                carried = syntax.assigned([node.test, *node.body])
                self.repeat(node, carried, partial(self.test, node.test), turn, otherwise=otherwise)
            case ast.For():
                self._for(node)
            case ast.Break() | ast.Continue():
                self.jump(type(node).__name__.lower())
            case ast.Return():
                self.leave(NONE if node.value is None else self.evaluate(node.value))
            case ast.Assert():
                text = f"AssertionError: {_message(node.msg) if node.msg else ast.unparse(node.test)}"
                if (fails := arithmetic.negation(self.test(node.test))).constant:
                    self.fail(text)
                if fails.constant is None:
                    self.code.fail_if(fails.code, text)
            case ast.Raise(exc=ast.Call(func=kind, args=[message])):
                self.fail(f"{ast.unparse(kind)}: {_message(message)}")
            case ast.Raise():
                self.fail(ast.unparse(node.exc or node))
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                self._define(node)
            case ast.Nonlocal() if not self.frame:
                raise Refusal("only a codelet can use `nonlocal`; return the value, or keep it in an array")
            case ast.Pass() | ast.Nonlocal():
                pass
            case _:
                raise Refusal("this statement is not supported")

    def _branch(self, statements: list[ast.stmt]) -> Value:
        self.execute(statements)
        return NONE

    def _new_value(self, targets: list[ast.expr], node: ast.expr) -> Value:
        function, target = self.definition.node, targets[0]
        if not isinstance(target, ast.Name) or targets[1:]:
            return expressions.passing(self, node) if isinstance(target, ast.Tuple) else self.evaluate(node)
        if isinstance(node, ast.List) and syntax.is_only_read(target.id, function):
            return expressions.passing(self, node)
        if target.id not in syntax.mentioned([node]) and not self.definition.has_inner:
            self.variables.pop(target.id, None)  # so that its old memory can be used again
        return self.evaluate(node)

    def _declare(self, node: ast.AnnAssign) -> None:
        with self.at(node.annotation):
            kind = hints.kind_of(self.definition, node.annotation)
        if isinstance(kind, Type) and isinstance(node.target, ast.Name):
            self.declared[node.target.id] = kind
        if node.value:
            value = self._new_value([node.target], node.value)
            self.assign(node.target, hints.converted(self, value, kind, f"`{ast.unparse(node.target)}`"))

    def _update(self, node: ast.AugAssign) -> None:
        target, symbol = node.target, expressions.OPERATORS[type(node.op)]
        if isinstance(target, ast.Subscript):
            container, indices = self.evaluate(target.value), expressions.indices(self, target.slice)
            old, put = members.get(self, container, indices), partial(members.put, self, container, indices)
        else:
            old, put = self.evaluate(target), partial(self.assign, target)
        operand = expressions.passing(self, node.value)
        if isinstance(old, Array) and symbol != "@":
            elementwise.update(self, symbol, old, operand)
        elif isinstance(old, List) and symbol == "+":
            sequences.extend(self, old, operand)
        elif isinstance(old, Array | List) or getattr(old, "is_list", False):
            raise Refusal(f"`{symbol}=` is not supported for this")
        elif isinstance(old, Number) and isinstance(operand, Number) and symbol != "@":
            put(mixing.apply(self.code, partial(arithmetic.stepped, symbol), old, operand))
        else:
            put(expressions.binary(self, symbol, old, operand))

    def _for(self, node: ast.For) -> None:
        def takes(item: Value) -> None:
            self.assign(node.target, item)
            self.execute(node.body)

        consumer = sequences.Consumer(takes, tuple(syntax.assigned([node.target, *node.body])))
        source = expressions.passing(self, node.iter)
        sequences.loop(self, node, source, consumer, partial(self.execute, node.orelse))

    def _define(self, node: syntax.FunctionNode) -> None:
        for decorator in node.decorator_list:
            called = decorator.func if isinstance(decorator, ast.Call) else decorator
            if self.evaluate(called) == Static(markers.codelet):
                raise Refusal("a codelet belongs directly in a `@demac.tp` whose last parameter is `done`")
            if self.evaluate(decorator) != Static(markers.tp) or not isinstance(node, ast.AsyncFunctionDef):
                raise Refusal("an inner function cannot be decorated; an inner `async def` is a procedure")
        self.variables[node.name] = expressions.inner_function(self, node)

    def leave(self, value: Value) -> None:
        what = f"the result of `{self.definition.name}`"
        value = hints.converted(self, value, hints.result_kind(self.definition), what)
        self.exits[self.node] = Exit(value, self.code.hole(), self.node, self.code.number)
        raise Unreachable


def _message(node: ast.expr) -> str:
    return str(node.value) if isinstance(node, ast.Constant) else ast.unparse(node)
