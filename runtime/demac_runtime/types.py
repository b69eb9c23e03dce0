"""C types as one architecture lays them out, so that the host can read and write values of them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Scalar:
    """An integer, enum, `_Bool`, real or complex type. `code` is NumPy's: `i4`, `u1`, `b1`, `f8`, `c8`."""

    name: str
    code: str

    @property
    def dtype(self) -> np.dtype:
        return np.dtype("<" + self.code)


@dataclass(frozen=True)
class Array:
    """An array of constant length."""

    element: ValueType
    length: int

    @property
    def name(self) -> str:
        return f"{self.element.name}[{self.length}]"

    @property
    def dtype(self) -> np.dtype:
        base, shape = self.element.dtype.subdtype or (self.element.dtype, ())
        return np.dtype((base, (self.length, *shape)))


@dataclass(frozen=True)
class Field:
    """A member of a struct."""

    name: str
    offset: int
    type: ValueType


@dataclass(frozen=True)
class Struct:
    """A struct whose members all have a byte offset."""

    name: str
    size: int
    fields: tuple[Field, ...]

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(
            {
                "names": [field.name for field in self.fields],
                "formats": [field.type.dtype for field in self.fields],
                "offsets": [field.offset for field in self.fields],
                "itemsize": self.size,
            }
        )


@dataclass(frozen=True)
class Opaque:
    """Bytes that the host does not interpret: a union, a struct with bit-fields, `long double`, and so on.

    `local` marks what only the program can make: a pointer, a slot or a ref. `handle` is `slot` or `ref` for
    exactly one of those.
    """

    name: str
    size: int
    local: bool = False
    handle: str = ""

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(f"V{self.size}")


ValueType = Scalar | Array | Struct | Opaque


def is_local(value_type: ValueType) -> bool:
    """Whether a value of the type holds an address, and so cannot enter or leave a machine."""
    if isinstance(value_type, Array):
        return is_local(value_type.element)
    if isinstance(value_type, Struct):
        return any(is_local(field.type) for field in value_type.fields)
    return isinstance(value_type, Opaque) and value_type.local
