"""The functions of a file, or one function, as a program with entries."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from types import CodeType, FunctionType, ModuleType
from typing import Any

from demac_runtime.errors import ArgumentError, Location, listing

from ..diagnostics import source_error
from ..translation import Translation
from .entries import Entry
from .markers import Decorated
from .source import Definition, Observations

Function = Decorated | FunctionType


class Program:
    def __init__(self, file: str, functions: Mapping[str, Function]) -> None:
        self.file, self.entries, self._functions = file, tuple(functions), functions
        self._entries = {name: Entry(function) for name, function in functions.items()}

    def default_entry(self) -> str:
        """The one procedure that no other function calls, or else the one such typed function, or `main`."""
        plain = {name: _plain(function) for name, function in self._functions.items()}
        names = [name for name, function in self._functions.items() if _is_procedure(function)]
        names = names or [name for name, function in plain.items() if _is_typed(function)] or list(plain)
        called = {other for name in names for other in _names(plain[name].__code__) if other != name}
        candidates = [name for name in names if name not in called] or names
        if len(candidates) > 1 and "main" not in candidates:
            raise ArgumentError(f"name the entry: it could be {listing(candidates)}")
        return "main" if "main" in candidates else candidates[0]

    def translate(self, entry: str, arguments: Mapping[str, Any] | None) -> Translation:
        return self._entries[entry].translate(arguments)


def of_module(module: ModuleType, file: str) -> Program:
    """Every procedure is checked for what is never supported. Types are checked when an entry is chosen."""
    functions = {
        name: value
        for name, value in vars(module).items()
        if isinstance(value, Decorated)
        or (isinstance(value, FunctionType) and value.__globals__ is vars(module))
    }
    if not functions:
        raise source_error(
            Location(file, 1), "the file defines no function; write one, such as a `@demac.tp`"
        )
    for function in functions.values():
        if isinstance(function, Decorated):
            Definition(function, Observations())
    return Program(file, functions)


def of_function(function: Function) -> Program:
    code = _plain(function).__code__
    return Program(code.co_filename, {code.co_name: function})


def _plain(function: Function) -> FunctionType:
    return function.function if isinstance(function, Decorated) else function


def _is_procedure(function: Function) -> bool:
    return isinstance(function, Decorated) or (inspect.iscoroutinefunction(function) and _is_typed(function))


def _is_typed(function: FunctionType) -> bool:
    return any(kind not in (None, "None") for kind in function.__annotations__.values())


def _names(code: CodeType) -> set[str]:
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*map(_names, inner))
