"""What lets a network be written once, for NumPy's arrays and for torch's tensors. `xp` is that module."""

from __future__ import annotations

from typing import Any

import numpy as np


def relu(x: Any) -> Any:
    return x * (x > 0)


def rows(xp: Any, table: Any, places: Any) -> Any:
    """torch's plain subscript is several times slower to differentiate."""
    return table[places] if xp is np else table.index_select(0, places)


def gathered(xp: Any, values: Any, targets: Any, count: int) -> Any:
    """The sum of the rows that go to each target."""
    total = xp.zeros((count, values.shape[1]), dtype=values.dtype)
    if xp is not np:
        return total.index_add(0, targets, values)
    np.add.at(total, targets, values)
    return total
