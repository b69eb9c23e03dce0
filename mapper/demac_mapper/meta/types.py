"""C and C++ types, with every typedef and template resolved."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from demac_compiler.libclang import SIGNED, UNSIGNED, Kind, TypeKind


@dataclass(frozen=True)
class Type:
    """Qualifiers take no part in equality."""

    const: bool = field(default=False, kw_only=True, compare=False)
    volatile: bool = field(default=False, kw_only=True, compare=False)


@dataclass(frozen=True)
class Void(Type):
    pass


@dataclass(frozen=True)
class Integer(Type):
    """An enum too. `bool` has one bit."""

    bits: int
    signed: bool

    @property
    def range(self) -> tuple[int, int]:
        """Its least and its greatest value."""
        return (-(1 << self.bits - 1), (1 << self.bits - 1) - 1) if self.signed else (0, (1 << self.bits) - 1)


@dataclass(frozen=True)
class Real(Type):
    bits: int


@dataclass(frozen=True)
class Pointer(Type):
    to: Type
    restrict: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class Reference(Type):
    to: Type


@dataclass(frozen=True)
class Array(Type):
    """A `std::array` too. A `length` that is no constant is None, or in `plain` an expression."""

    of: Type
    length: Any


@dataclass(frozen=True)
class Vector(Type):
    """A `std::vector`."""

    of: Type


@dataclass(frozen=True)
class Member:
    """`offset` is in bytes."""

    name: str
    type: Type
    offset: int


@dataclass(frozen=True)
class Record(Type):
    """A struct, class or union of the user's."""

    spelling: str
    size: int
    raw: Any = field(compare=False, repr=False)

    @property
    def name(self) -> str:
        """An identifier that resembles its name."""
        if "(unnamed" in self.spelling or "(anonymous)" in self.spelling:
            return "record"
        return "_".join(w for w in re.findall(r"\w+", self.spelling) if w not in ("struct", "class", "union"))

    @property
    def is_union(self) -> bool:
        return self.raw.get_declaration().kind == Kind.UNION_DECL

    @cached_property
    def members(self) -> tuple[Member, ...]:
        return tuple(
            Member(each.spelling, convert(each.type), each.get_field_offsetof() // 8)
            for each in self.raw.get_fields()
        )

    @cached_property
    def is_plain(self) -> bool:
        """Whether a C struct with the same members has the same bytes."""
        if self.size <= 0 or not self.members or any(True for _ in self.raw.get_bases()):
            return False
        if any(each.is_bitfield() or not each.spelling.isidentifier() for each in self.raw.get_fields()):
            return False
        end = 0
        for member in self.members:
            size = size_of(member.type)
            start = 0 if self.is_union else end + -end % alignment_of(member.type)
            if size is None or member.offset != start:
                return False
            end = max(end, start + size)
        return self.size == end + -end % alignment_of(self)


@dataclass(frozen=True)
class Opaque(Type):
    """Any other type, such as a function, a library's class, `long double` or a template's parameter."""

    spelling: str


BOOL, INT, INT64 = Integer(1, False), Integer(32, True), Integer(64, True)
SIZE, FLOAT, DOUBLE = Integer(64, False), Real(32), Real(64)


def is_number(c_type: Type) -> bool:
    return isinstance(c_type, Integer | Real)


def referent(c_type: Type) -> Type:
    return c_type.to if isinstance(c_type, Reference) else c_type


def decayed(c_type: Type) -> Type:
    return Pointer(c_type.of) if isinstance(c_type, Array) else c_type


def innermost(c_type: Type) -> Type:
    """An array's element, through all its dimensions, and any other type itself."""
    return innermost(c_type.of) if isinstance(c_type, Array) else c_type


def size_of(c_type: Type) -> int | None:
    """Bytes on this computer, if that is a constant."""
    match c_type:
        case Integer(bits) | Real(bits):
            return max(bits // 8, 1)
        case Pointer():
            return 8
        case Array(of, int(length)):
            each = size_of(of)
            return None if each is None else each * length
        case Record(size=size) if size > 0:
            return size
    return None


def alignment_of(c_type: Type) -> int:
    c_type = innermost(c_type)
    if isinstance(c_type, Record):
        return max((alignment_of(member.type) for member in c_type.members), default=1)
    return size_of(c_type) or 8


def holds_pointers(c_type: Type) -> bool:
    """Whether a value of the type is more than numbers."""
    c_type = innermost(c_type)
    if isinstance(c_type, Record):
        return any(holds_pointers(member.type) for member in c_type.members)
    return not is_number(c_type)


def convert(written: Any) -> Type:
    """One of libclang's types."""
    raw = written.get_canonical()
    made = _unqualified(raw)
    return _qualified(made, raw.is_const_qualified(), raw.is_volatile_qualified())


def _qualified(c_type: Type, const: bool, volatile: bool) -> Type:
    if not (const or volatile):
        return c_type
    if isinstance(c_type, Array | Vector):
        c_type = replace(c_type, of=_qualified(c_type.of, const, volatile))
    return replace(c_type, const=const or c_type.const, volatile=volatile or c_type.volatile)


def _unqualified(raw: Any) -> Type:
    try:
        kind = raw.kind
    except ValueError:  # the library knows kinds that its bindings do not
        return Opaque(raw.spelling)
    if kind in SIGNED or kind in UNSIGNED:
        return Integer(8 * raw.get_size(), kind in SIGNED)
    if kind in _SIMPLE:
        return _SIMPLE[kind]
    if kind == TypeKind.ENUM:
        return convert(raw.get_declaration().enum_type)
    if kind == TypeKind.POINTER:
        return Pointer(convert(raw.get_pointee()), raw.is_restrict_qualified())
    if kind in (TypeKind.LVALUEREFERENCE, TypeKind.RVALUEREFERENCE):
        return Reference(convert(raw.get_pointee()))
    if kind == TypeKind.CONSTANTARRAY:
        return Array(convert(raw.element_type), raw.element_count)
    if kind in (TypeKind.INCOMPLETEARRAY, TypeKind.VARIABLEARRAY):
        return Array(convert(raw.element_type), None)
    return _record(raw) if kind == TypeKind.RECORD else Opaque(raw.spelling)


def _record(raw: Any) -> Type:
    declaration = raw.get_declaration()
    spelling = declaration.type.spelling
    if not declaration.location.is_in_system_header:
        return Record(spelling, raw.get_size(), raw)
    if spelling.startswith(("std::vector<", "std::array<")):
        element = convert(raw.get_template_argument_type(0))
        if declaration.spelling == "array":
            return Array(element, declaration.get_template_argument_unsigned_value(1))
        if declaration.spelling == "vector" and element != BOOL:
            return Vector(element)
    return Opaque(spelling)


_SIMPLE = {TypeKind.VOID: Void(), TypeKind.BOOL: BOOL, TypeKind.FLOAT: FLOAT, TypeKind.DOUBLE: DOUBLE}
