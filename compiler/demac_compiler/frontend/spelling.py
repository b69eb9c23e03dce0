"""Spells clang's types as C again, with the names that the user gave them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ..libclang import ARRAYS, FUNCTIONS, Type, TypeKind, is_variably_modified

_NEEDS_ITS_SCOPE = re.compile(r"\b(typeof|typeof_unqual|__auto_type|__size_t|__ptrdiff_t)\b")
POINTER, VARIABLE = "*", "?"


@dataclass(frozen=True)
class Spelling:
    """A type: `base`, inside `layers`, from the outermost. Each is a `POINTER`, a length, or `VARIABLE`."""

    base: str
    layers: tuple[str, ...] = ()
    is_const: bool = field(default=False, compare=False)

    def declare(self, name: str = "") -> str:
        for layer in self.layers:
            if layer == POINTER:
                name = f"*{name}"
            else:
                name = f"({name})[{layer}]" if name.startswith("*") else f"{name}[{layer}]"
        base = f"__typeof__({self.base})" if re.search(r"[(\[]", self.base) else self.base
        return f"{base} {name}".strip()

    @property
    def pointer(self) -> Spelling:
        return replace(self, layers=(POINTER, *self.layers))

    @property
    def element(self) -> Spelling:
        return replace(self, layers=self.layers[1:])

    @property
    def is_variable(self) -> bool:
        return VARIABLE in self.layers

    @property
    def writable(self) -> Spelling:
        """Without the `const` that would keep it from being given a value."""
        if POINTER in self.layers or not self.is_const:
            return self
        return replace(self, base=f"__typeof_unqual__({self.base})", is_const=False)

    def lengths(self, value: str) -> list[str]:
        """C for the lengths that are not constant, given an expression of this type."""
        found = []
        for layer in self.layers:
            inner = f"{value}[0]"
            if layer == VARIABLE:
                found.append(f"(sizeof {inner} ? sizeof {value} / sizeof {inner} : 0)")
            value = inner
        return found

    def sized(self, lengths: Sequence[str]) -> Spelling:
        given = iter(lengths)
        return replace(self, layers=tuple(next(given) if each == VARIABLE else each for each in self.layers))


def spelling_of(c_type: Type, *, decays: bool = False) -> Spelling:
    """With `decays`, an array or a function is the pointer that a parameter of this type is."""
    layers: list[str] = []
    kind = c_type.get_canonical().kind
    if decays and kind in FUNCTIONS:
        return Spelling(_base(c_type), (POINTER,))
    while (kind := c_type.get_canonical().kind) in ARRAYS or _is_opened(c_type, outermost=not layers):
        opened = _desugared(c_type, kind)
        if kind == TypeKind.POINTER:
            layers.append(POINTER)
            c_type = opened.get_pointee()
            continue
        length = {TypeKind.VARIABLEARRAY: VARIABLE, TypeKind.INCOMPLETEARRAY: ""}.get(kind)
        layers.append(
            POINTER if decays and not layers else str(opened.element_count) if length is None else length
        )
        is_const = opened.is_const_qualified() or opened.get_canonical().is_const_qualified()
        c_type = opened.element_type
        if is_const and c_type.get_canonical().kind not in ARRAYS and not c_type.is_const_qualified():
            return Spelling(f"const __typeof__({_base(c_type)})", tuple(layers), True)
    return Spelling(_base(c_type), tuple(layers), c_type.get_canonical().is_const_qualified())


def _is_opened(c_type: Type, *, outermost: bool) -> bool:
    canonical = c_type.get_canonical()
    return canonical.kind == TypeKind.POINTER and (outermost or is_variably_modified(canonical))


def _desugared(c_type: Type, kind: TypeKind) -> Type:
    """The type without the typedefs around it, but with those inside."""
    while c_type.kind != kind:
        if c_type.kind == TypeKind.ELABORATED:
            c_type = c_type.get_named_type()
        elif c_type.kind == TypeKind.TYPEDEF and not c_type.is_const_qualified():
            c_type = c_type.get_declaration().underlying_typedef_type
        else:
            return c_type.get_canonical()
    return c_type


def _base(c_type: Type) -> str:
    return (c_type.get_canonical() if _NEEDS_ITS_SCOPE.search(c_type.spelling) else c_type).spelling
