"""The names that a Python program uses to speak to the compiler. `demac` exports them."""

from __future__ import annotations

import functools
import linecache
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import FunctionType
from typing import Any, NoReturn

from demac_runtime.errors import RequestError, listing

_PLACES = ("host", "cores", "accelerator")
IMPORTED = time.time()
"""A file that is older than this still holds the source of the functions that were made from it."""


@dataclass(frozen=True)
class Section:
    """An array's annotation. Each of its `sizes` is a number, an expression in a string, or None for any."""

    access: str
    element: Any = None
    sizes: tuple[Any, ...] = ()

    def __getitem__(self, key: Any) -> Section:
        element, *sizes = key if isinstance(key, tuple) and key else (key,)
        sizes = list(sizes[0]) if len(sizes) == 1 and isinstance(sizes[0], tuple) else sizes
        return Section(self.access, element, tuple(None if size == slice(None) else size for size in sizes))

    def __call__(self) -> NoReturn:  # `typing` accepts only what is callable as a type
        raise RequestError(f"{self!r} is an annotation, and cannot be called")

    def __repr__(self) -> str:
        given = [getattr(part, "__name__", repr(part)) for part in (self.element, *self.sizes)]
        name = {"in": "In", "out": "Out", "inout": "InOut"}[self.access]
        return f"demac.{name}" + f"[{', '.join(given)}]" * (self.element is not None)


In: Any = Section("in")
Out: Any = Section("out")
InOut: Any = Section("inout")


class Slot:
    """A sync slot. A procedure whose last parameter is `done: demac.Slot` has the explicit form."""

    def signal(self) -> None:
        """Lowers the count by one."""
        _only_compiled("Slot.signal")

    def expect(self, count: int) -> None:
        """Raises the count."""
        _only_compiled("Slot.expect")


def gather(*calls: Any) -> Any:
    """Runs calls of procedures at the same time. Awaiting it gives their results, in order."""
    _only_compiled("gather")


def codelet(count: Any = 0, reset: Any = 0, *, each: Any = None) -> Any:
    """Makes a function inside an explicit procedure a codelet, which fires after `count` signals."""
    _only_compiled("codelet")


def _only_compiled(name: str) -> NoReturn:
    raise RequestError(f"demac.{name} works only in compiled code; give the function to `machine.run`")


class Decorated:
    """A function under `@demac.tp`, with its file's text and the enclosing names as they were then."""

    def __init__(
        self, function: Callable[..., Any], scope: Mapping[str, Any], on: str | None, node: int | str | None
    ) -> None:
        if not isinstance(function, FunctionType):
            raise RequestError(f"@demac.tp goes directly above a `def` or `async def`, not on {function!r}")
        self.function, self.scope, self.lines = function, scope, current_lines(function)
        self.on, self.node = on, node
        functools.update_wrapper(self, function, updated=())

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        name = self.function.__name__
        raise RequestError(
            f"`{name}` is a threaded procedure, which is compiled and never interpreted; "
            f"run it with `demac.connect().run({name}, ...)`"
        )

    def __repr__(self) -> str:
        return f"<demac.tp {self.function.__qualname__}>"


def tp(function: Any = None, /, *, on: str | None = None, node: int | str | None = None) -> Any:
    """Makes a function a threaded procedure. `on` and `node` are the clauses of those names.

    It is compiled when a machine first runs it, so it may call what is defined after it.
    """
    caller = sys._getframe(1)
    scope = {} if caller.f_locals is caller.f_globals else dict(caller.f_locals)
    if on not in (None, *_PLACES):
        raise RequestError(f"`on` takes {listing(_PLACES)}, not {on!r}")
    if function is None:
        return lambda later: Decorated(later, scope, on, node)
    return Decorated(function, scope, on, node)


def current_lines(function: FunctionType) -> list[str]:
    """The text of the file or notebook cell that defined a function, or nothing."""
    if "__demac_lines__" in function.__globals__:  # see loading.py
        file, lines = function.__globals__["__demac_lines__"]
        if file == function.__code__.co_filename:
            return lines
    linecache.checkcache(function.__code__.co_filename)
    return linecache.getlines(function.__code__.co_filename, function.__globals__)
