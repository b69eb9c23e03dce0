"""The names that Python kernels use, and a function of the running interpreter as a program."""

from collections.abc import Callable
from functools import lru_cache
from types import FunctionType
from typing import Any

import numpy as np

from demac_compiler import python
from demac_compiler.python.markers import Decorated, In, InOut, Out, Slot, codelet, gather, tp

from .program import Entry, Program

__all__ = ["In", "InOut", "Out", "Slot", "codelet", "gather", "tp"]

i8, i16, i32, i64 = np.int8, np.int16, np.int32, np.int64
u8, u16, u32, u64 = np.uint8, np.uint16, np.uint32, np.uint64
f32, f64 = np.float32, np.float64

FUNCTIONS = (Decorated, FunctionType)


@lru_cache(maxsize=256)
def entry_of(function: Callable[..., Any]) -> Entry:
    return Program(python.of_function(function))._default()
