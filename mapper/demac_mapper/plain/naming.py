"""Identifiers for generated C: the user's own where they are free, and otherwise those with a number."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import count

from demac_toolchain import zig

from ..meta import languages
from .library import CALLED
from .tree import Variable

_KEYWORDS = "restrict typeof asm inline register done main codir_slot"
_TYPES = frozenset(f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64))
_HEADERS = ("assert.h", "math.h", "stdint.h", "stdlib.h", "string.h", "codir.h")


@cache
def _library() -> tuple[frozenset[str], frozenset[str]]:
    """The macros of the headers that generated C may include, and every word of their declarations."""
    source = "".join(f"#include <{header}>\n" for header in _HEADERS).encode()
    text = zig.run(
        ["clang", *languages.flags(is_cpp=False), "-E", "-P", "-dD", "-"], stdin=source
    ).stdout.decode()
    macros = frozenset(re.findall(r"^#define (\w+)", text, re.MULTILINE)) | frozenset(_KEYWORDS.split())
    code = re.sub(r"^#.*", "", text, flags=re.MULTILINE)
    return macros, macros | frozenset(re.findall(r"(\w+)\s*[(;]|struct (?=\w)", code)) | frozenset(
        re.findall(r"struct (\w+)", code)
    )


class Names:
    """A local never hides another name that is in scope, so text can move between blocks."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._globals: dict[object, str] = {object(): name for name in taken}
        self._scopes: list[dict[Variable, str]] = [{}]
        self._locals: set[str] = set()
        self._members: dict[str, str] = {}

    def has(self, thing: object) -> bool:
        return thing in self._globals

    def of_global(self, thing: object, wish: str) -> str:
        """A thing that is a tuple is a macro."""
        if thing not in self._globals:
            self._globals[thing] = _free(
                wish, {*self._globals.values(), *self._locals, *self._members.values(), *_library()[1]}
            )
        return self._globals[thing]

    def of_member(self, name: str) -> str:
        if name not in self._members:
            is_macro = name in _library()[0] or any(
                isinstance(k, tuple) and v == name for k, v in self._globals.items()
            )
            self._members[name] = name + "_" * is_macro
        return self._members[name]

    def of(self, variable: Variable) -> str:
        """A variable that has not been declared is one of the function's parameters."""
        for scope in reversed(self._scopes):
            if variable in scope:
                return scope[variable]
        return self.declare(variable, self._scopes[0])

    def declare(self, variable: Variable, scope: dict[Variable, str] | None = None) -> str:
        visible = {name for each in self._scopes for name in each.values()}
        name = _free(variable.name, {*visible, *self._globals.values(), *_library()[0], *CALLED, *_TYPES})
        (self._scopes[-1] if scope is None else scope)[variable] = name
        self._locals.add(name)
        return name

    @contextmanager
    def block(self) -> Iterator[None]:
        self._scopes.append({})
        try:
            yield
        finally:
            self._scopes.pop()

    @contextmanager
    def function(self) -> Iterator[None]:
        outer, self._scopes = self._scopes, [{}]
        try:
            yield
        finally:
            self._scopes = outer


def _free(wish: str, taken: set[str]) -> str:
    stem = re.sub(r"\W", "_", wish, flags=re.ASCII)
    stem = f"my_{stem}" if stem.startswith(("codir_", "CODIR_", "demac_", "__")) else stem
    return next(name for n in count(1) if (name := stem if n == 1 else f"{stem}_{n}") not in taken)
