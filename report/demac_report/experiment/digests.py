"""Short hashes for the CSV. Each starts with a letter, so that no spreadsheet takes it for a number."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from demac_toolchain import cache


def digest(*parts: str | bytes) -> str:
    return "h" + cache.key(*parts)[:15]


def outputs_digest(outputs: Mapping[str, Any]) -> str:
    """The same for the same values on any machine, whatever its `long`, its padding and its NaN."""
    parts: list[str | bytes] = []
    for name in sorted(outputs):
        parts += [name, *_values(np.asarray(outputs[name]))]
    return digest(*parts)


def _values(array: np.ndarray) -> Iterator[bytes]:
    if array.dtype.names:
        for name in array.dtype.names:
            yield from _values(array[name])
    elif array.dtype.kind == "c":
        yield from (*_values(array.real), *_values(array.imag))
    elif array.dtype.kind == "f":
        with np.errstate(all="ignore"):
            yield np.where(np.isnan(array), np.nan, array.astype("<f8")).astype("<f8").tobytes()
    else:
        yield (array.astype("<i8") if array.dtype.kind in "biu" else array).tobytes()
