"""C types as the host needs them: as `ValueType`s, and by whether their values can leave a node."""

import re
from enum import Flag, auto

from demac_runtime.types import Array, Field, Opaque, Scalar, Struct, ValueType

from ..libclang import ARRAYS, SIGNED, UNSIGNED, Node, Type, TypeKind, is_slot, without_atomic

_REALS = (TypeKind.FLOAT, TypeKind.DOUBLE)


class Holds(Flag):
    """What a value holds besides numbers. A slot or a ref is a `HANDLE`."""

    NOTHING = 0
    POINTER = auto()
    HANDLE = auto()


def _is_ref(canonical: Type) -> bool:
    return canonical.kind == TypeKind.RECORD and canonical.get_declaration().spelling == "codir_ref"


def holds(c_type: Type) -> Holds:
    canonical = without_atomic(c_type.get_canonical())
    if is_slot(canonical) or _is_ref(canonical):
        return Holds.HANDLE
    if canonical.kind in ARRAYS:
        return holds(canonical.element_type)
    result = Holds.POINTER if canonical.kind == TypeKind.POINTER else Holds.NOTHING
    for field in canonical.get_fields() if canonical.kind == TypeKind.RECORD else ():
        result |= holds(field.type)
    return result


def has_atomics(c_type: Type) -> bool:
    canonical = c_type.get_canonical()
    if canonical.kind in ARRAYS:
        return has_atomics(canonical.element_type)
    fields = canonical.get_fields() if canonical.kind == TypeKind.RECORD else ()
    return canonical.kind == TypeKind.ATOMIC or any(has_atomics(field.type) for field in fields)


def _name(c_type: Type) -> str:
    name = re.sub(r"\((unnamed|anonymous)[^()]* at [^()]*\)", "{...}", c_type.spelling)
    return re.sub(r"^((const|volatile) )+", "", name)


def scalar(c_type: Type) -> Scalar | None:
    """The type as a number, if it is one that NumPy has."""
    canonical = without_atomic(c_type.get_canonical())
    if canonical.kind == TypeKind.ENUM:
        canonical = canonical.get_declaration().enum_type.get_canonical()
    kind = canonical.kind
    is_complex = kind == TypeKind.COMPLEX and canonical.element_type.kind in _REALS
    letters = {
        "i": kind in SIGNED,
        "u": kind in UNSIGNED,
        "b": kind == TypeKind.BOOL,
        "f": kind in _REALS,
        "c": is_complex,
    }
    letter = next((letter for letter, applies in letters.items() if applies), None)
    return None if letter is None else Scalar(_name(c_type), f"{letter}{canonical.get_size()}")


def value_type(c_type: Type) -> ValueType:
    """The type's layout on the machine that it was parsed for."""
    if number := scalar(c_type):
        return number
    canonical, name = c_type.get_canonical(), _name(c_type)
    size = canonical.get_size()
    if canonical.kind == TypeKind.VOID:
        return Scalar("void", "u1")
    if size < 0:
        return Opaque(name, 1, local=True)
    if canonical.kind == TypeKind.CONSTANTARRAY and size:
        element = c_type.element_type if c_type.kind == TypeKind.CONSTANTARRAY else canonical.element_type
        return Array(value_type(element), canonical.element_count)
    if canonical.kind == TypeKind.RECORD and not _is_ref(canonical) and (fields := _fields(canonical)):
        return Struct(name, size, tuple(fields))
    handle = "slot" if is_slot(without_atomic(canonical)) else "ref" if _is_ref(canonical) else ""
    return Opaque(name, size, local=bool(holds(c_type)), handle=handle)


def _fields(record: Type, start: int = 0) -> list[Field] | None:
    """A struct's members, with those of its anonymous structs. None if they are not plain runs of bytes."""
    if record.get_declaration().kind.name == "UNION_DECL":
        return None
    fields: list[Field] = []
    for cursor in record.get_fields():
        offset, member = start + cursor.get_field_offsetof() // 8, Node(cursor)
        if cursor.is_bitfield():
            return None
        if not member.name.isidentifier():
            if (inner := _fields(member.type, offset)) is None:
                return None
            fields += inner
        elif member.type.get_size() > 0:
            fields.append(Field(member.name, offset, value_type(cursor.type)))
    return fields
