"""Plain C spelt as OpenCL C 1.2: with address spaces, its names for things, and no variable-length arrays."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from string import Template

from ...meta.types import INT64, Array, Integer, Pointer, Type, decayed, size_of
from ...plain import tree
from ...plain.naming import Names
from ...plain.printing import Printer
from ...plain.tree import Expression, Function, Statement, Variable
from . import builtins
from .spaces import CONSTANT, PRIVATE, Spaces, is_pointer

_HELPERS = Path(__file__).parent / "fixed" / "helpers.cl.in"
_NAMES = {1: "bool", 8: "char", 16: "short", 32: "int", 64: "long"}
_SUM, _PRODUCT, _PREFIX, _POSTFIX = 11, 12, 13, 14


class _Names(Names):
    def of_global(self, thing: object, wish: str) -> str:
        return super().of_global(thing, wish + "_" * builtins.is_taken(wish))

    def of_member(self, name: str) -> str:
        return super().of_member(name + "_" * builtins.is_reserved(name))

    def declare(self, variable: Variable, scope: dict[Variable, str] | None = None) -> str:
        scope = self._scopes[-1] if scope is None else scope
        twin = Variable(variable.name + "_" * builtins.is_reserved(variable.name), variable.type)
        scope[variable] = super().declare(twin, scope)
        return scope[variable]


class Dialect(Printer):
    """`spaces` are those of the body that is being printed. A function is made anew for each mix of them.

    A pointer to rows whose length is no constant becomes a pointer to their elements.
    """

    def __init__(self, spaces: Spaces, tables: Iterable[tree.Declare], taken: Iterable[str]) -> None:
        super().__init__(tables)
        self.names, self.spaces = _Names(taken), spaces
        self._versions: dict[object, Function] = {}
        self._temporaries: list[str] = []

    def preamble(self) -> str:
        self.headers.clear()
        return super().preamble()

    def declaration(self, c_type: Type, name: str = "") -> str:
        if isinstance(c_type, Pointer):
            c_type = replace(c_type, to=flat(c_type.to))
        return super().declaration(c_type, name)

    def qualified(self, space: str, c_type: Type, name: str = "") -> str:
        text = self.declaration(c_type, name)
        return text if space == PRIVATE else f"{space} {text}"

    def parameter(self, variable: Variable) -> str:
        if variable in self.indirect and is_pointer(variable):
            raise self.spaces.refusal(
                None, f"moves the pointer `{variable.name}` in a function that it calls"
            )
        space = self.spaces.space(self.spaces.of(tree.use(variable))) if is_pointer(variable) else PRIVATE
        return f"{space} " * (space != PRIVATE) + super().parameter(variable)

    def stride(self, c_type: Type) -> list[str]:
        """The factors of how many of `flat(c_type)` make one of the type."""
        if flat(c_type) is c_type:
            return []
        assert isinstance(c_type, Array)
        length = c_type.length
        shown = self.expression(length, _PREFIX) if isinstance(length, Expression) else str(length)
        return [shown, *self.stride(c_type.of)]

    def _base(self, c_type: Type) -> str:
        if isinstance(c_type, Integer):
            return "u" * (not c_type.signed and c_type.bits > 1) + _NAMES[c_type.bits]
        return super()._base(c_type)

    def _number(self, made: tree.Constant) -> str:
        if isinstance(made.type, Pointer):
            return "0"
        text = super()._number(made)
        if "__builtin" in text:
            return "NAN" if "nan" in text else "-" * (made.value < 0) + "INFINITY"
        return text.replace("LL", "L")

    def _table(self, variable: Variable) -> str:
        name = super()._table(variable)
        self._definitions[variable] = re.sub("^static", CONSTANT, self._definitions[variable])
        return name

    def _simple(self, made: Statement) -> str:
        if not isinstance(made, tree.Declare):
            return super()._simple(made)
        variable = made.variable
        if isinstance(variable.type, Array) and size_of(variable.type) is None:
            raise self.spaces.refusal(made, f"declares `{variable.name}`, whose length is no constant")
        space = (
            self.spaces.space(self.spaces.of(tree.use(variable)), made) if is_pointer(variable) else PRIVATE
        )
        return f"{space} " * (space != PRIVATE) + super()._simple(made)

    def _lines(self, made: Statement) -> list[str]:
        outer, self._temporaries = self._temporaries, []
        lines = super()._lines(made)
        declared, self._temporaries = self._temporaries, outer
        return [*declared, *lines]

    def _loop(self, loop: tree.Loop) -> list[str]:
        return super()._loop(replace(loop, pragmas=tuple(p for p in loop.pragmas if p.startswith("unroll"))))

    def _expression(self, made: Expression) -> tuple[str, int]:
        show = self.expression
        match made:
            case tree.Cast(operand=operand, implicit=False) if isinstance(made.type, Pointer):
                if not (origins := self.spaces.of(made)):
                    return self._expression(operand)
                return (
                    f"({self.qualified(self.spaces.space(origins), made.type)}){show(operand, _PREFIX)}",
                    _PREFIX,
                )
            case tree.Temporary(value=value):  # a compound literal is in no address space
                name = self.names.of(Variable("temporary", value.type))
                self._temporaries.append(f"{self.declaration(replace(value.type, const=False), name)};")
                return f"({name} = {show(value, 1)}, &{name})", _POSTFIX
            case tree.Braces() if isinstance(made.type, Array):
                raise self.spaces.refusal(made, "uses an array that has no name")
            case tree.Element(base=base, index=index) if _has_rows(base) or _is_row(base):
                pointer, terms = self._offset(base, index)
                text = f"{pointer}[{' + '.join(terms)}]"
                return (f"&{text}", _PREFIX) if _is_row(made) else (text, _POSTFIX)
            case tree.Deref(pointer=pointer) if _is_row(made):
                return self._expression(pointer)
            case tree.Address(place=place) if _is_row(place):
                return self._expression(place)
            case tree.Binary(operator="+" | "-" as operator, left=left, right=right) if _has_rows(made):
                pointer_first = (left, right) if is_pointer(left) else (right, left)
                return f"{show(pointer_first[0], _SUM)} {operator} {self._scaled(*pointer_first)}", _SUM
            case (
                tree.Binary(operator="-", left=moved)
                | tree.Step(target=moved)
                | tree.Assign(operator="+=" | "-=", target=moved)
            ) if _has_rows(moved):
                raise self.spaces.refusal(made, "steps a pointer through rows whose length is no constant")
        return super()._expression(made)

    def _offset(self, base: Expression, index: Expression) -> tuple[str, list[str]]:
        if isinstance(base, tree.Element) and _is_row(base):
            pointer, terms = self._offset(base.base, base.index)
        else:
            pointer, terms = self.expression(base, _POSTFIX), []
        return pointer, [*terms, self._scaled(base, index)]

    def _scaled(self, pointer: Expression, index: Expression) -> str:
        factors = self.stride(_pointee(pointer))
        if not factors:
            return self.expression(index, _PRODUCT)
        wide = index if index.type == INT64 else tree.Cast(INT64, index)
        return " * ".join([self.expression(wide, _PRODUCT), *factors])

    def _call(self, made: tree.Call) -> str:
        callee = made.callee
        if isinstance(callee, str):
            return self._of_library(made, callee)
        spaces = self.spaces.of_call(made)
        given = (*self._handed(callee)[0], *callee.parameters)
        mix = [spaces.space(spaces.of(tree.use(each)), made) for each in given if is_pointer(each)]
        if (key := (callee, *mix)) not in self._versions:
            self._versions[key] = replace(callee)
            outer, self.spaces = self.spaces, spaces
            self._define(self._versions[key])
            self.spaces = outer
        return super()._call(replace(made, callee=self._versions[key]))

    def _define(self, function: Function) -> None:
        self._function(function)
        space = self.spaces.space(self.spaces.result)
        head = "static " + f"{space} " * (space != PRIVATE)
        self._definitions[function] = self._definitions[function].replace("static inline ", head, 1)

    def _of_library(self, made: tree.Call, name: str) -> str:
        if name in ("memcpy", "memmove", "memset", "memcmp"):
            return self._of_bytes(made, name)
        # OpenCL's functions are overloaded, so each argument must have just the type that C would give it.
        shown = []
        for place, argument in enumerate(made.arguments):
            wanted, bare = builtins.parameter(name, place) or argument.type, tree.bare(argument)
            if isinstance(argument, tree.Cast) and argument.type == wanted:
                argument = replace(argument, implicit=bare.type == wanted and argument.implicit)
            shown.append(
                self.expression(argument if argument.type == wanted else tree.Cast(wanted, argument), 1)
            )
        text = builtins.spelt(name, shown)
        if text is None:
            hint = "; -DNDEBUG leaves it out" * (name == "assert")
            raise self.spaces.refusal(made, f"calls `{name}`, which OpenCL C lacks{hint}")
        if text.startswith("demac_"):
            self._helper(text.removeprefix("demac_").partition("(")[0], [])
        return text

    def _of_bytes(self, made: tree.Call, name: str) -> str:
        spaces = [
            self.spaces.space(self.spaces.of(each), made) for each in made.arguments if is_pointer(each)
        ]
        name = "memmove" if name == "memmove" and len(set(spaces)) == 1 else name.replace("move", "cpy")
        return (
            f"{self._helper(name, spaces)}({', '.join(self.expression(each, 1) for each in made.arguments)})"
        )

    def _helper(self, name: str, spaces: list[str]) -> str:
        own = "_".join(["demac", name, *(space.strip("_") for space in spaces)])
        text = next(part for part in _HELPERS.read_text().split("\n\n") if part.startswith(f"/* {name} */"))
        a, b = (spaces or [""])[0], (spaces or [""])[-1]
        self._definitions.setdefault(
            own, Template(text.partition("\n")[2].rstrip()).substitute(name=own, a=a, b=b)
        )
        return own


def flat(c_type: Type) -> Type:
    """What is left of an array without its variable lengths."""
    return flat(c_type.of) if isinstance(c_type, Array) and size_of(c_type) is None else c_type


def _pointee(pointer: Expression) -> Type:
    c_type = decayed(pointer.type)
    return c_type.to if isinstance(c_type, Pointer) else Type()


def _is_row(made: Expression) -> bool:
    return isinstance(made, tree.Element | tree.Deref) and flat(made.type) is not made.type


def _has_rows(pointer: Expression) -> bool:
    c_type = _pointee(pointer)
    return flat(c_type) is not c_type
