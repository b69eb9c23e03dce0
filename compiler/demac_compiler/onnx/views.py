"""Tensors as strided views of buffers, so that most changes of shape and layout move no data."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod

import numpy as np

Shape = tuple[int, ...]
FLOAT = np.dtype(np.float32)


@dataclass(eq=False)
class Buffer:
    """`size` floats, each written once. `data` holds them if they are constant."""

    size: int
    data: np.ndarray | None = None


@dataclass(frozen=True)
class View:
    """A tensor that exists only at run time. Whole numbers of any `dtype` are held as floats."""

    buffer: Buffer
    shape: Shape
    strides: Shape
    offset: int = 0
    dtype: np.dtype = FLOAT

    @staticmethod
    def fresh(shape: Sequence[int], order: Sequence[int] | None = None) -> View:
        """A new buffer, with the axes laid out in `order`, outermost first."""
        order = range(len(shape)) if order is None else order
        strides = dict(zip(order, dense([shape[axis] for axis in order]), strict=True))
        return View(Buffer(prod(shape)), tuple(shape), tuple(strides[axis] for axis in range(len(shape))))

    @staticmethod
    def constant(array: np.ndarray) -> View:
        """What NumPy has broadcast is stored once."""
        own = np.array(
            array[tuple(slice(None if stride else 1) for stride in array.strides)], np.float32, order="C"
        )
        return View(Buffer(own.size, own.ravel()), own.shape, dense(own.shape)).expand(array.shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def own_size(self) -> int:
        """The number of its elements that are not repeats."""
        return prod(size for size, stride in zip(self.shape, self.strides, strict=True) if stride)

    def order(self) -> list[int]:
        """The axes as they lie in memory, outermost first. One that could be anywhere keeps its place."""
        keys = [float("inf")]
        for size, stride in zip(self.shape, self.strides, strict=True):
            keys.append(abs(stride) if size > 1 and stride else keys[-1])
        return sorted(range(self.ndim), key=lambda axis: -keys[axis + 1])

    def transpose(self, axes: Sequence[int]) -> View:
        return replace(self, shape=picked(self.shape, axes), strides=picked(self.strides, axes))

    def expand(self, shape: Shape) -> View:
        """Broadcasts to a shape that is known to fit."""
        strides = (stride * (size != 1) for size, stride in zip(self.shape, self.strides, strict=True))
        return replace(self, shape=shape, strides=(*[0] * (len(shape) - self.ndim), *strides))

    def __getitem__(self, slices: tuple[slice, ...]) -> View:
        kept = [range(size)[part] for size, part in zip(self.shape, slices, strict=True)]
        pairs = list(zip(kept, self.strides, strict=True))
        return replace(
            self,
            shape=tuple(map(len, kept)),
            strides=tuple(part.step * stride if len(part) > 1 else stride for part, stride in pairs),
            offset=self.offset + sum(part.start * stride for part, stride in pairs if part),
        )

    def reshaped(self, shape: Shape) -> View | None:
        """The same elements in another shape, if that needs no copy."""
        strides = restride(self.shape, self.strides, shape)
        return None if strides is None else replace(self, shape=shape, strides=strides)


Tensor = View | np.ndarray
"""A value in the graph. An array is known at compile time."""


def picked(values: Sequence[int], axes: Sequence[int]) -> Shape:
    return tuple(values[axis] for axis in axes)


def inverse(axes: Sequence[int]) -> list[int]:
    return sorted(range(len(axes)), key=axes.__getitem__)


def dense(shape: Sequence[int]) -> Shape:
    """The strides of C order."""
    return tuple(prod(shape[axis + 1 :]) for axis in range(len(shape)))


def is_dense(shape: Shape, strides: Shape) -> bool:
    return all(size == 1 or a == b for size, a, b in zip(shape, strides, dense(shape), strict=True))


def merged(shape: Shape, strides: Sequence[Shape]) -> tuple[Shape, list[Shape]]:
    """The fewest loops, though at least one, that take several operands through the same addresses."""
    loops: list[tuple[int, list[int]]] = []
    for axis, size in enumerate(shape):
        steps = [each[axis] for each in strides]
        if size == 1:
            continue
        if loops and loops[-1][1] == [size * step for step in steps]:
            size *= loops.pop()[0]
        loops.append((size, steps))
    loops = loops or [(1, [0] * len(strides))]
    return tuple(size for size, _ in loops), list(zip(*(steps for _, steps in loops), strict=True))


def restride(shape: Shape, strides: Shape, wanted: Shape) -> Shape | None:
    """Strides for `wanted` that visit the same addresses in the same order, if there are any."""
    if not prod(shape):
        return dense(wanted)
    sizes, (steps,) = merged(shape, [strides])
    loops, result = list(zip(sizes, steps, strict=True)), []
    left, step = loops.pop()
    for size in reversed(wanted):
        if left == 1 and loops:
            left, step = loops.pop()
        if left % size:
            return None
        result.append(step)
        left, step = left // size, step * size
    return tuple(reversed(result))


def span(shape: Sequence[int], strides: Sequence[int]) -> tuple[int, int]:
    """The lowest and the highest offset in a nest of loops."""
    moves = [(size - 1) * stride for size, stride in zip(shape, strides, strict=True)]
    return sum(move for move in moves if move < 0), sum(move for move in moves if move > 0)


def offsets(shape: Sequence[int], strides: Sequence[int]) -> np.ndarray:
    """Every offset in a nest of loops, in order."""
    result = np.zeros(1, np.int64)
    for size, stride in zip(shape, strides, strict=True):
        result = np.add.outer(result, np.arange(size) * stride).ravel()
    return result
