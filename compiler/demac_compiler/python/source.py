"""A live function's syntax tree and the names around it. Every read of those is noted, to be made again."""

from __future__ import annotations

import ast
import builtins
import inspect
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property, lru_cache
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from demac_runtime.errors import Location, SourceError, suggest

from ..diagnostics import source_error
from . import syntax
from .markers import IMPORTED, Decorated, current_lines
from .syntax import FunctionNode

_MISSING = object()


class Refusal(Exception):
    """Something outside the subset. Whoever knows its place turns it into a `SourceError`."""


class Observations:
    """What a translation has read from the running interpreter."""

    def __init__(self) -> None:
        self._seen: dict[object, tuple[Callable[[], Any], object]] = {}

    def read(self, key: object, getter: Callable[[], Any]) -> Any:
        value = getter()
        if key not in self._seen:
            self._seen[key] = getter, _fingerprint(value)
        return value

    def still_hold(self) -> bool:
        try:
            return all(_fingerprint(getter()) == seen for getter, seen in self._seen.values())
        except Exception:  # translating again will report it
            return False


def _fingerprint(value: Any) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return type(value), value.dtype, value.shape, value.tobytes()
    if isinstance(value, tuple | list):
        return type(value), [_fingerprint(item) for item in value]
    if isinstance(value, float):
        return value.hex()
    if isinstance(value, FunctionType):  # a reloader replaces the parts and keeps the function
        defaults = value.__defaults__, [*(value.__kwdefaults__ or {}).values()]
        return value, value.__code__, _fingerprint(defaults)
    if isinstance(value, Decorated):
        return value, _fingerprint(value.function)
    return type(value), value if isinstance(value, int | str | range) else _Same(value)


class _Same:
    """Compares by identity, whatever the object's own `==` does."""

    def __init__(self, value: object) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and self.value is other.value


class Definition:
    """One `def` or `lambda`. `lines` are those of its whole file or cell.

    One that is inside a compiled function has that as its `parent`, and shares its live `function`.
    """

    def __init__(
        self,
        subject: Decorated | FunctionType,
        seen: Observations,
        inside: tuple[Definition, FunctionNode] | None = None,
    ) -> None:
        self.subject, self._seen = subject, seen
        self.decorated = subject if isinstance(subject, Decorated) and not inside else None
        self.function = subject.function if isinstance(subject, Decorated) else subject
        self.scope: Mapping[str, Any] = subject.scope if isinstance(subject, Decorated) else {}
        self.file = self.function.__code__.co_filename
        self.parent: Definition | None = inside[0] if inside else None
        self.lines: list[str]
        if inside:
            self.lines, self.node = inside[0].lines, inside[1]
        else:
            seen.read(subject, lambda: subject)
            self.lines, self.node = _find(self.function, getattr(subject, "lines", []))
        self.name = self.node.name
        self.locals = syntax.local_names(self.node)
        self._inner: dict[ast.AST, Definition] = {}
        if found := syntax.first_unsupported(self.node):
            raise self.error(*found)

    @property
    def is_async(self) -> bool:
        return isinstance(self.node, ast.AsyncFunctionDef)

    @property
    def is_procedure(self) -> bool:
        return bool(self.decorated) or self.is_async

    @cached_property
    def has_inner(self) -> bool:
        return any(isinstance(node, FunctionNode | ast.Lambda) for node in syntax.walk(self.node.body))

    @cached_property
    def is_explicit(self) -> bool:
        return bool(self.decorated) and [each.arg for each in self.parameters][-1:] == ["done"]

    @cached_property
    def parameters(self) -> list[ast.arg]:
        return syntax.parameters(self.node)

    @cached_property
    def signature(self) -> inspect.Signature:
        """Without `done`. An inner function's defaults are still syntax."""
        found = syntax.signature(self.node) if self.parent else _live_signature(self.function)
        return found.replace(parameters=list(found.parameters.values())[: -1 if self.is_explicit else None])

    def inner(self, node: FunctionNode | ast.Lambda) -> Definition:
        if node not in self._inner:
            self._inner[node] = Definition(self.subject, self._seen, (self, syntax.as_function(node)))
        return self._inner[node]

    @cached_property
    def captures(self) -> tuple[str, ...]:
        """The parent's variables that this reads, itself or through other inner functions."""
        return syntax.captures(self.node, self.parent.node) if self.parent else ()

    def error(self, node: ast.AST, cause: str) -> SourceError:
        line, offset = getattr(node, "lineno", self.node.lineno), getattr(node, "col_offset", 0)
        column = len(self.lines[line - 1].encode()[:offset].decode(errors="ignore")) + 1
        return source_error(Location(self.file, line, column), cause, self.lines)

    @contextmanager
    def blaming(self, node: ast.AST) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            raise self.error(node, str(refusal)) from None

    def outer(self, name: str) -> Any:
        """The value of a name from a closure, the module or the builtins."""
        value = self._seen.read((self.function, name), lambda: self._lookup(name))
        if value is _MISSING:
            known = [*self.locals, *self.function.__globals__]
            raise Refusal(f"the name `{name}` is not defined.{suggest(name, known)}")
        return value

    def _lookup(self, name: str) -> Any:
        free = self.function.__code__.co_freevars
        if name in free and self.function.__closure__:
            with suppress(ValueError):
                return self.function.__closure__[free.index(name)].cell_contents
            return _MISSING
        return self.function.__globals__.get(name, vars(builtins).get(name, _MISSING))

    def annotation(self, written: Any) -> Any:
        """What an annotation stands for, if it is still text or a tree."""
        while isinstance(written, str | ast.expr):
            text = written if isinstance(written, str) else ast.unparse(written)
            try:
                value = eval(text, {}, _Namespace(self))
            except Refusal:
                raise
            except Exception as error:
                raise Refusal(f"`{text}` is not a type: {error}") from None
            if isinstance(value, str) and len(value) >= len(text):
                raise Refusal(f"`{text}` is not a type")
            written = value
        return written


class _Namespace(dict[str, Any]):
    """A name that only annotations mention is in no closure, so it comes from the decorator's caller."""

    def __init__(self, definition: Definition) -> None:
        self._definition = definition

    def __missing__(self, name: str) -> Any:
        scope = self._definition.scope
        is_free = name in self._definition.function.__code__.co_freevars
        return scope[name] if name in scope and not is_free else self._definition.outer(name)


def _live_signature(function: FunctionType) -> inspect.Signature:
    return inspect.signature(function, follow_wrapped=False)


def _find(function: FunctionType, earlier: list[str]) -> tuple[list[str], FunctionNode]:
    """The function's `def`: in the `earlier` text of its file if that is what was run, or else in today's."""
    code = function.__code__
    place = f"{code.co_filename}:{code.co_firstlineno}:1"
    if code.co_name == "<lambda>":
        raise SourceError(f"{place}: a lambda cannot be compiled; write it with `def`")
    texts = [lines for lines in (earlier, current_lines(function), *_unfiled(function)) if lines]
    if not texts:
        raise SourceError(
            f"{place}: the source of `{code.co_name}` is not available; "
            "define it in a file or a notebook cell, not at Python's prompt or through `exec`"
        )
    for lines in texts:
        functions, codes = _parse("".join(lines))
        node = functions.get((code.co_name, code.co_firstlineno))
        if node and (code in codes or not _may_be_stale(code)):
            return lines, node
    raise SourceError(f"{place}: the file has changed since `{code.co_name}` was defined; import it again")


def _unfiled(function: FunctionType) -> list[list[str]]:
    """Texts that have no file: that of `python -c`, and those of a notebook's `%%time` cells."""
    file, texts = function.__code__.co_filename, []
    if file == "<string>" and sys.argv[:1] == ["-c"]:
        texts.append(sys.orig_argv[-len(sys.argv)])
    for cell in function.__globals__.get("_ih", ()) if file.startswith("<timed") else ():
        with suppress(SyntaxError, ValueError):
            texts.append(ast.literal_eval(cell.removeprefix("get_ipython().run_cell_magic"))[-1])
    return [text.splitlines(keepends=True) for text in texts]


def _may_be_stale(code: CodeType) -> bool:
    """Notebooks and pytest compile in their own ways, so only a file that was just written is suspect."""
    if code.co_filename.startswith(("<string>", "<timed")):
        return True
    with suppress(OSError, ValueError):
        return Path(code.co_filename).stat().st_mtime > IMPORTED and "@pytest_ar" not in code.co_names
    return False


@lru_cache(maxsize=32)
def _parse(text: str) -> tuple[dict[tuple[str, int], FunctionNode], list[CodeType]]:
    """A text's functions by name and first line, and the code that they compile to."""
    codes: list[CodeType] = []
    tree = ast.Module([], [])
    with warnings.catch_warnings(action="ignore"), suppress(SyntaxError, ValueError):
        tree = ast.parse(text)
        codes.append(compile(tree, "", "exec", dont_inherit=True))
    for code in codes:
        codes.extend(constant for constant in code.co_consts if isinstance(constant, CodeType))
    functions = {
        (node.name, min(each.lineno for each in [node, *node.decorator_list])): node
        for node in ast.walk(tree)
        if isinstance(node, FunctionNode)
    }
    return functions, codes
