"""`Resident`: an array that stays on a machine between runs."""

from __future__ import annotations

import weakref
from typing import Any, Protocol

import numpy as np

from .errors import ArgumentError


class Storage(Protocol):
    """An array's bytes on one machine, which takes them back when nothing refers to this any more."""

    def read(self) -> bytes | bytearray: ...


class Resident:
    """Give it to a run as a pointer's value. What the run writes stays in it, and it is also that output."""

    def __init__(self, owner: object, storage: Storage, shape: tuple[int, ...], dtype: np.dtype) -> None:
        self.shape, self.dtype = shape, dtype
        self._owner = weakref.ref(owner)
        self._storage: Storage | None = storage

    def get(self) -> np.ndarray:
        """A copy of what it holds now."""
        return np.frombuffer(bytearray(self.storage().read()), self.dtype).reshape(self.shape)

    def free(self) -> None:
        """Gives its memory back, once the runs that use it have ended. So does dropping it."""
        self._storage = None

    def storage(self, owner: object = None, name: str = "the array") -> Any:
        if self._storage is None:
            raise ArgumentError(f"{name} has been freed")
        if owner is not None and owner is not self._owner():
            raise ArgumentError(f"{name} was put on another machine; `get` gives a copy to pass instead")
        return self._storage

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return self.get().astype(dtype or self.dtype, copy=False)

    def __repr__(self) -> str:
        return f"<demac.Resident {self.dtype}{list(self.shape)}{', freed' * (self._storage is None)}>"


def checked_array(value: Any, dtype: Any) -> np.ndarray:
    """An array as a machine keeps it: in C order, and little-endian."""
    try:
        array = np.asarray(value, dtype)
    except (TypeError, ValueError, OverflowError) as error:
        raise ArgumentError(f"`put` takes an array: {error}") from None
    if array.dtype.hasobject or array.dtype.kind not in "biufcV":
        raise ArgumentError(f"`put` takes an array of numbers or records, not of {array.dtype}")
    return np.asarray(array, array.dtype.newbyteorder("<"), order="C")
