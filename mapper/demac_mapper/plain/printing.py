"""Plain C as readable text that needs nothing of the user's, and means the same on every machine."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import PurePath

import numpy as np

from ..meta.nodes import Node
from ..meta.types import Array, Integer, Pointer, Real, Record, Type, Void, is_number
from . import library, tree
from .effects import changed, named
from .naming import Names
from .tree import Expression, Function, Statement, Variable

INDENT = "    "

_LEVELS = [",", "=", "?", "||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %"]
_BINDING = {operator: level for level, operators in enumerate(_LEVELS) for operator in operators.split()}
_ASSIGNMENT, _CONDITIONAL, _PREFIX, _POSTFIX = 1, 2, len(_LEVELS), len(_LEVELS) + 1
_UNCLEAR = ("||", "|", "^", "&", "<<", ">>")


class Printer:
    """It notes the headers, constants, structs and functions that its text needs, which `preamble` gives.

    A function is handed the captures that it uses. The variables in `indirect` are spelt as pointers to them.
    """

    def __init__(self, tables: Iterable[tree.Declare] = (), taken: Iterable[str] = ()) -> None:
        self.names = Names(taken)
        self.indirect: set[Variable] = set()
        self.headers: set[str] = set()
        self._tables = {table.variable: table for table in tables}
        self._constants: dict[str, str] = {}
        self._records: dict[Record, str] = {}
        self._prototypes: dict[Function, str] = {}
        self._definitions: dict[object, str] = {}

    def preamble(self) -> str:
        includes = "\n".join(f"#include <{header}>" for header in sorted(self.headers))
        constants = "\n".join(f"#define {name} {text}" for name, text in self._constants.items())
        cyclic = (text for f, text in self._prototypes.items() if f.body in _callees(f))
        parts = [includes, constants, *self._records.values(), "\n".join(cyclic), *self._definitions.values()]
        return "".join(f"{part}\n\n" for part in parts if part)

    def declaration(self, c_type: Type, name: str = "") -> str:
        if isinstance(c_type, Pointer):
            inner = "*" + "restrict " * (c_type.restrict and bool(name)) + name
            return self.declaration(c_type.to, f"({inner})" if isinstance(c_type.to, Array) else inner)
        if isinstance(c_type, Array):
            length = c_type.length
            return self.declaration(
                c_type.of, f"{name}[{self.expression(length) if isinstance(length, Expression) else length}]"
            )
        return f"{'const ' * c_type.const}{self._base(c_type)} {name}".rstrip()

    def parameter(self, variable: Variable) -> str:
        c_type = variable.type
        c_type = Pointer(c_type.of) if isinstance(c_type, Array) else c_type
        return self.declaration(
            Pointer(c_type) if variable in self.indirect else c_type, self.names.of(variable)
        )

    def expression(self, made: Expression, binding: int = 0) -> str:
        """In parentheses, if it binds less tightly than `binding`."""
        text, own = self._expression(made)
        return f"({text})" if own < binding else text

    def statements(self, statements: Sequence[Statement], depth: int = 1) -> str:
        return "".join(f"{INDENT * depth}{line}\n" for each in statements for line in self._lines(each))

    def _base(self, c_type: Type) -> str:
        match c_type:
            case Integer(1):
                return "_Bool"
            case Integer(32, signed):
                return "int" if signed else "unsigned"
            case Integer(64, signed):
                return "long long" if signed else "unsigned long long"
            case Integer(bits, signed):
                self.headers.add("stdint.h")
                return f"{'' if signed else 'u'}int{bits}_t"
            case Real(bits):
                return "float" if bits == 32 else "double"
            case Record() if c_type.is_plain:
                return self._record(c_type)
        return "void"

    def _record(self, record: Record) -> str:
        is_new = not self.names.has(record)
        name = f"{'union' if record.is_union else 'struct'} {self.names.of_global(record, record.name)}"
        if is_new:
            lines = []
            for member in record.members:
                c_type = member.type
                c_type = replace(c_type, const=False) if is_number(c_type) else c_type
                lines.append(f"{INDENT}{self.declaration(c_type, self.names.of_member(member.name))};\n")
            self._records[record] = f"{name} {{\n{''.join(lines)}}};"
        return name

    def _expression(self, made: Expression) -> tuple[str, int]:
        show = self.expression
        match made:
            case tree.Constant():
                return self._constant(made)
            case tree.String(literal=literal):
                return literal, _POSTFIX
            case tree.Use(variable=variable) if variable in self._tables:
                return self._table(variable), _POSTFIX
            case tree.Use(variable=variable):
                name = self.names.of(variable)
                return (f"*{name}", _PREFIX) if variable in self.indirect else (name, _POSTFIX)
            case tree.Element(base=base, index=index):
                return f"{show(base, _POSTFIX)}[{show(index)}]", _POSTFIX
            case tree.Field(base=tree.Deref(pointer=pointer), name=name):
                self._base(made.base.type)
                return f"{show(pointer, _POSTFIX)}->{self.names.of_member(name)}", _POSTFIX
            case tree.Field(base=base, name=name):
                return f"{show(base, _POSTFIX)}.{self.names.of_member(name)}", _POSTFIX
            case tree.Deref(pointer=pointer):
                return f"*{show(pointer, _PREFIX)}", _PREFIX
            case tree.Address(place=tree.Use(variable=variable)) if variable in self.indirect:
                return self.names.of(variable), _POSTFIX
            case tree.Address(place=place):
                return f"&{show(place, _PREFIX)}", _PREFIX
            case tree.Temporary(value=value):
                return f"({self.declaration(Array(value.type, 1))}){{{self._initialiser(value)}}}", _POSTFIX
            case tree.Unary(operator=operator, operand=operand):
                text = show(operand, _PREFIX)
                return operator + (f"({text})" if text[0] in "+-" else text), _PREFIX
            case tree.Binary():
                return self._binary(made), _BINDING[made.operator]
            case tree.Assign(operator=operator, target=target, value=value):
                return f"{show(target, _PREFIX)} {operator} {show(value, _ASSIGNMENT)}", _ASSIGNMENT
            case tree.Step(operator=operator, target=target, is_prefix=is_prefix):
                text = show(target, _POSTFIX)
                return (operator + text, _PREFIX) if is_prefix else (text + operator, _POSTFIX)
            case tree.Conditional(condition=condition, left=left, right=right):
                parts = show(condition, _CONDITIONAL + 1), show(left, _CONDITIONAL), show(right, _CONDITIONAL)
                return "{} ? {} : {}".format(*parts), _CONDITIONAL
            case tree.Cast(operand=operand, implicit=True):
                return self._expression(operand)
            case tree.Cast(operand=operand):
                return f"({self.declaration(made.type)}){show(operand, _PREFIX)}", _PREFIX
            case tree.Braces():
                return f"({self.declaration(made.type)}){self._initialiser(made)}", _POSTFIX
        assert isinstance(made, tree.Call)
        return self._call(made), _POSTFIX

    def _binary(self, made: tree.Binary) -> str:
        def side(operand: Expression, binding: int) -> str:
            inner = tree.bare(operand)
            is_unclear = (
                made.operator in _UNCLEAR
                and isinstance(inner, tree.Binary)
                and inner.operator != made.operator
            )
            is_test = made.operator == "||" and getattr(inner, "operator", "") != "&&"
            return self.expression(operand, _PREFIX if is_unclear and not is_test else binding)

        own = _BINDING[made.operator]
        return (
            f"{side(made.left, own)}{' ' * (made.operator != ',')}{made.operator} {side(made.right, own + 1)}"
        )

    def _constant(self, made: tree.Constant) -> tuple[str, int]:
        text = made.spelling or self._number(made)
        binding = _PREFIX if text[0] in "-(" else _POSTFIX
        if not made.name or text == made.name:
            return text, binding
        name = self.names.of_global((made.name, text), made.name)
        self._constants[name] = f"({text})" if binding == _PREFIX else text
        return name, _POSTFIX

    def _number(self, made: tree.Constant) -> str:
        c_type, value = made.type, made.value
        if isinstance(c_type, Real):
            suffix = "f" * (c_type.bits == 32)
            if not math.isfinite(value):
                return (
                    f'__builtin_nan{suffix}("")'
                    if math.isnan(value)
                    else f"{'-' * (value < 0)}__builtin_inf{suffix}()"
                )
            return _shortest(float(value), c_type.bits) + suffix
        if not isinstance(c_type, Integer):
            return "(void *)0"
        suffix = "" if c_type.bits < 32 else "u" * (not c_type.signed) + "LL" * (c_type.bits == 64)
        is_least = c_type.bits >= 32 and c_type.signed and value == c_type.range[0]
        return f"({value + 1}{suffix} - 1)" if is_least else f"{value}{suffix}"

    def _initialiser(self, made: Expression) -> str:
        if isinstance(made, tree.Braces):
            return "{" + (", ".join(map(self._initialiser, made.items)) or "0") + "}"
        return self.expression(made, _ASSIGNMENT)

    def _table(self, variable: Variable) -> str:
        name = self.names.of_global(variable, variable.name)
        value = self._tables[variable].value
        if variable not in self._definitions and value is not None:
            self._definitions[variable] = (
                f"static {self.declaration(variable.type, name)} = {self._initialiser(value)};"
            )
        return name

    def _call(self, made: tree.Call) -> str:
        callee = made.callee
        if isinstance(callee, str):
            self.headers.update(filter(None, [library.header(callee)]))
            # C++ chooses among overloads by converting, where C's macros would take what they are given.
            shown = (
                tree.Cast(a.type, a.operand) if isinstance(a, tree.Cast) and callee.startswith("is") else a
                for a in made.arguments
            )
            return f"{callee}({', '.join(self.expression(each, _ASSIGNMENT) for each in shown)})"
        captures, written = self._handed(callee)
        handed = (tree.Address(Void(), tree.use(v)) if v in written else tree.use(v) for v in captures)
        arguments = [self.expression(each, _ASSIGNMENT) for each in (*handed, *made.arguments)]
        return f"{self._function(callee)}({', '.join(arguments)})"

    @staticmethod
    def _handed(function: Function) -> tuple[list[Variable], set[Variable]]:
        captures = [variable for variable in named(function.body) if variable.capture is not None]
        return captures, {
            v for v in changed(function.body).intersection(captures) if not isinstance(v.type, Array)
        }

    def _function(self, function: Function) -> str:
        is_new = not self.names.has(function)
        name = self.names.of_global(function, function.name)
        if is_new:
            captures, written = self._handed(function)
            outer, self.indirect = self.indirect, written
            with self.names.function():
                parameters = ", ".join(map(self.parameter, (*captures, *function.parameters))) or "void"
                head = "static inline " + self.declaration(function.result, f"{name}({parameters})")
                self._prototypes[function] = f"{head};"
                self._definitions[function] = f"{head}\n{{\n{self.statements(function.body.statements)}}}"
            self.indirect = outer
        return name

    def _lines(self, made: Statement) -> list[str]:
        comments = (
            text.encode(errors="replace").decode().replace("*/", "* /").replace("/*", "/ *")
            for text in made.comments
        )
        return [*(f"/* {text} */" for text in comments), *self._statement(made)]

    def _statement(self, made: Statement) -> list[str]:
        show = self.expression
        match made:
            case tree.Declare() | tree.Evaluate():
                return [f"{self._simple(made)};"]
            case tree.Block():
                return self._braced("", made)
            case tree.If(condition=condition, body=body, otherwise=otherwise):
                lines = self._braced(f"if ({show(condition)}) ", body)
                if otherwise is None:
                    return lines
                only = otherwise.statements[0] if len(otherwise.statements) == 1 else None
                rest = self._statement(only) if isinstance(only, tree.If) else self._braced("", otherwise)
                return [*lines[:-1], f"}} else {rest[0]}", *rest[1:]]
            case tree.Loop():
                return self._loop(made)
            case tree.Switch(value=value, body=body):
                return self._braced(f"switch ({show(value)}) ", body)
            case tree.Case(value=value):
                return ["default:;" if value is None else f"case {show(value)}:;"]
            case tree.Return(value=value):
                return ["return;" if value is None else f"return {show(value)};"]
        return ["break;" if isinstance(made, tree.Break) else "continue;"]

    def _simple(self, made: Statement) -> str:
        if isinstance(made, tree.Evaluate):
            return self.expression(made.expression)
        assert isinstance(made, tree.Declare)
        value = "" if made.value is None else f" = {self._initialiser(made.value)}"
        return self.declaration(made.variable.type, self.names.declare(made.variable)) + value

    def _braced(self, head: str, body: tree.Block) -> list[str]:
        with self.names.block():
            return [
                f"{head}{{",
                *(INDENT + line for each in body.statements for line in self._lines(each)),
                "}",
            ]

    def _loop(self, loop: tree.Loop) -> list[str]:
        if len(loop.init) > 1:
            alone = tree.Loop((), loop.condition, loop.step, loop.body, pragmas=loop.pragmas)
            return self._braced("", tree.Block((*loop.init, alone)))
        with self.names.block():
            init = "".join(map(self._simple, loop.init))
            condition, step = (
                "" if each is None else self.expression(each) for each in (loop.condition, loop.step)
            )
            if loop.tests_last:
                lines = [*self._braced("do ", loop.body)[:-1], f"}} while ({condition});"]
            elif condition and not init and not step:
                lines = self._braced(f"while ({condition}) ", loop.body)
            else:
                lines = self._braced(f"for ({init}; {condition}; {step}) ", loop.body)
        if loop.origin is not None:
            lines[0] += f" /* {label(loop.origin)} */"
        return [*(f"#pragma {pragma}" for pragma in loop.pragmas), *lines]


def label(node: Node) -> str:
    """Where a loop came from, as it is written beside it."""
    place = node.location
    twins = [each for each in (node.function or node).walk("Loop") if each.line == place.line]
    rank = f".{twins.index(node) + 1}" if node in twins[1:] else ""
    return re.sub(r"[^\w.+-]", "_", PurePath(place.file).name, flags=re.ASCII) + f":{place.line}{rank}"


def _callees(function: Function) -> list[tree.Block]:
    calls = (each for each in tree.reach(function.body) if isinstance(each, tree.Call))
    return [call.callee.body for call in calls if isinstance(call.callee, Function)]


def _shortest(value: float, bits: int) -> str:
    text = str(np.float32(value)) if bits == 32 else repr(value)
    return text if "." in text or "e" in text else f"{text}.0"
