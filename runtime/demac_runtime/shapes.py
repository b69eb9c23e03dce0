"""The shapes of an entry's arrays, which give values to the parameters that hold their sizes."""

from __future__ import annotations

import os
from collections.abc import Mapping
from math import prod
from typing import Any

import numpy as np

from .errors import ArgumentError
from .image import Parameter, Procedure


def size_names(procedure: Procedure) -> set[str]:
    """The parameters that users never give."""
    shapes = (shape for parameter in procedure.parameters for shape in parameter.shapes)
    return {size for shape in shapes for size in shape if isinstance(size, str)}


def packed_words(name: str, words: Any) -> np.ndarray:
    """Strings as the characters of C's, one after another."""
    if not isinstance(words, list | tuple) or not all(
        isinstance(w, str | bytes | os.PathLike) for w in words
    ):
        raise ArgumentError(f"`{name}` must be a list of strings, not {words!r}")
    encoded = [os.fsencode(word) for word in words]
    if any(b"\0" in word for word in encoded):
        raise ArgumentError(f"a string in `{name}` has a zero byte, which C cannot hold")
    return np.frombuffer(b"".join(word + b"\0" for word in encoded), np.int8)


def sizes_from(procedure: Procedure, shapes: Mapping[str, tuple[int, ...]]) -> dict[str, int]:
    """Checks the shapes that the arrays came with, by their names, and gives the sizes that they settle."""
    found: dict[str, tuple[int, str]] = {}
    for parameter in (parameter for parameter in procedure.parameters if parameter.name in shapes):
        for wanted in parameter.shapes:
            for size, length in zip(wanted, _fitted(parameter, wanted, shapes[parameter.name]), strict=True):
                if isinstance(size, str) and found.setdefault(size, (length, parameter.name))[0] != length:
                    expected, other = found[size]
                    raise ArgumentError(
                        f"`{parameter.name}` has the shape {shapes[parameter.name]}, where {length} "
                        f"should be {expected} to agree with `{other}`"
                    )
    for parameter in procedure.parameters:
        if any(isinstance(size, str) and size not in found for shape in parameter.shapes for size in shape):
            raise ArgumentError(
                f"`{procedure.name}` is missing a value for `{parameter.name}`: "
                "give an array of the shape that this output should have"
            )
    return {size: length for size, (length, _) in found.items()}


def _fitted(parameter: Parameter, wanted: tuple[int | str, ...], given: tuple[int, ...]) -> tuple[Any, ...]:
    numbers = [size for size in wanted if isinstance(size, int)]
    if len(numbers) == len(wanted) and len(given) <= 1 and prod(given) == prod(numbers):
        return wanted
    given = (1,) if len(wanted) == 1 and not given else given
    if len(given) != len(wanted):
        expected = f"{len(wanted)} dimension{'s' * (len(wanted) != 1)}"
    elif any(isinstance(size, int) and size != length for size, length in zip(wanted, given, strict=True)):
        expected = f"({', '.join(str(size) if isinstance(size, int) else 'any' for size in wanted)})"
    else:
        return given
    raise ArgumentError(f"`{parameter.name}` has the shape {given}; expected {expected}")
