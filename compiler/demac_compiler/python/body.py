"""The state of one function or codelet that is being translated, and the names that it sees."""

from __future__ import annotations

import ast
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from ..diagnostics import c_string
from .code import Block, Code
from .flow import Flow, Unreachable
from .memory import Memory
from .numeric import Type, of_dtype
from .shapes import filled, pointers
from .source import Definition, Refusal
from .unit import Unit
from .values import (
    HERE,
    ONE,
    Array,
    Cell,
    Clash,
    Maybe,
    Pointer,
    Range,
    Scalar,
    Slot,
    Static,
    Tuple,
    Value,
    constant,
    literal,
)

CAPTURED = "^"
"""What precedes the name of an enclosing function's variable, among an inner function's."""
_LARGEST_TABLE = 1 << 18


@dataclass(frozen=True)
class Exit:
    """A `return`. Its C goes into `hole` once all of them are known."""

    value: Value
    hole: Block
    node: ast.AST
    number: int


class Body(Flow, ABC):
    """`node` is the innermost expression or statement, and `held` what the loops around it go through.

    `written` are the owners of the pointers that have been stored through, and `fetched` those that have
    been loaded through. `reads` and `writes` count the
    uses of memory that can change. A codelet has the memory of its `frame`, and a flag for whether it
    `gave_done`.
    """

    def __init__(self, unit: Unit, definition: Definition, code: Code) -> None:
        super().__init__(code)
        self.unit, self.definition, self.memory = unit, definition, Memory(code, self.loops)
        self.node: ast.AST = definition.node
        self.held: list[Value] = []
        self.exits: dict[ast.AST, Exit] = {}
        self.declared: dict[str, Type] = {}
        self.written: set[str] = set()
        self.fetched: set[str] = set()
        self.reads = self.writes = 0
        self.frame: Memory | None = None
        self.gave_done = ""

    @abstractmethod
    def evaluate(self, node: ast.expr) -> Value: ...

    @abstractmethod
    def test(self, node: ast.expr) -> Scalar:
        """An expression as a condition."""

    @abstractmethod
    def assign(self, target: ast.expr, value: Value) -> None: ...

    @abstractmethod
    def execute(self, statements: Iterable[ast.stmt]) -> None: ...

    @property
    def live(self) -> list[Value]:
        return [*self.variables.values(), *self.held]

    def write(self, *values: Value) -> None:
        self.writes += 1
        self.written.update(owner for each in pointers(*values) if each.writable for owner in each.owners)

    def fetch(self, value: Value) -> None:
        self.fetched.update(owner for each in pointers(value) for owner in each.owners)

    def gives(self, slot: Slot) -> None:
        if slot.code == "done" and self.gave_done:
            self.code.move(self.gave_done, "1")

    def fail(self, text: str) -> NoReturn:
        self.code.emit(f"codir_py_raise({c_string(text)}, {HERE});")
        raise Unreachable

    def key_of(self, name: str) -> str | None:
        """Where a name is among the variables, unless it is from outside."""
        if name in self.variables or name in self.definition.locals:
            return name
        parent = self.definition.parent
        return CAPTURED + name if parent and name in parent.locals else None

    def look_up(self, name: str) -> Value:
        key = self.key_of(name)
        if key is None:
            return self.imported(self.definition.outer(name))
        value = self.variables.get(key)
        if value is None:
            raise Refusal(f"`{name}` has no value yet")
        if isinstance(value, Maybe):
            self.code.fail_if(
                f"!{value.bound.code}", f"UnboundLocalError: {name} has no value yet, or is None"
            )
            value = value.value
        if isinstance(value, Clash):
            raise Refusal(f"`{name}` {value.why}")
        return self.loaded(value)

    def loaded(self, value: Value) -> Value:
        """What a variable holds now, if codelets can assign it."""
        if not isinstance(value, Cell):
            return value
        return self.code.settled(filled(value.shape, [f"({each})" for each in value.codes]))

    def imported(self, subject: Any) -> Value:
        """An object of the running interpreter, as a constant."""
        if isinstance(subject, np.ndarray | np.generic) and not isinstance(subject, str):
            return self._numpy_constant(np.asarray(subject))
        for kind in (bool, int, float):
            if isinstance(subject, kind):
                return constant(kind(subject))
        if isinstance(subject, tuple | list):
            _check_table(len(subject))
            return Tuple(tuple(map(self.imported, subject)), isinstance(subject, list))
        if isinstance(subject, range):
            return Range(*map(constant, (subject.start, subject.stop, subject.step)))
        return Static(subject)

    def _numpy_constant(self, array: np.ndarray) -> Value:
        element = of_dtype(array.dtype)
        if element is None or array.ndim > 2:
            raise Refusal(f"this holds {array.dtype} in {array.ndim} dimensions, which is not supported")
        if array.ndim == 0:
            return constant(array.item(), element)
        _check_table(array.size)
        table = self.unit.table(element.c, [literal(item, element) for item in array.ravel().tolist()])
        shape = tuple(map(constant, array.shape))
        return Array(element, Pointer(table, element.c, False), shape, (*shape[1:], ONE))


def _check_table(size: int) -> None:
    if size > _LARGEST_TABLE:
        raise Refusal(f"a constant can have {_LARGEST_TABLE:,} elements at most; pass this as an argument")
