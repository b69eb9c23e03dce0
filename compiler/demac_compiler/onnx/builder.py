"""Operations on tensors. Each is done at once if its operands are constant, and otherwise becomes layers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import prod

import numpy as np

from .layers import MOST_WHOLE, Access, Layer, Reduction, Step
from .problems import Invalid, Unsupported, shape_text
from .views import FLOAT, Buffer, Shape, Tensor, View, inverse, is_dense, picked


def _divide(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return x / y if x.dtype.kind == "f" else (x - np.fmod(x, y)) // y


_FOLDS: dict[str, Callable[..., np.ndarray]] = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "divide": _divide,
    "maximum": np.maximum,
    "minimum": np.minimum,
    "power": np.power,
    "sqrt": np.sqrt,
}


def broadcast(*shapes: Shape) -> Shape:
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        raise Invalid(f"the shapes {' and '.join(map(shape_text, shapes))} do not broadcast") from None


def expand(x: Tensor, shape: Shape) -> Tensor:
    if broadcast(x.shape, shape) != shape:
        raise Invalid(f"the shape {shape_text(x.shape)} does not broadcast to {shape_text(shape)}")
    return x.expand(shape) if isinstance(x, View) else np.broadcast_to(x, shape)


def along(x: Tensor, axis: int, part: slice) -> Tensor:
    return x[tuple(part if other == axis else slice(None) for other in range(x.ndim))]


def check_floats(x: Tensor) -> None:
    if x.dtype != FLOAT:
        raise Unsupported(f"it computes with {x.dtype} at run time, where only float32 is supported")


def stored(x: Tensor) -> View:
    """A tensor as a kernel's operand."""
    check_floats(x)
    return x if isinstance(x, View) else View.constant(x)


def moved(x: Tensor) -> View:
    """A tensor as an operand that is only copied, and so may hold whole numbers."""
    if isinstance(x, View):
        return replace(x, dtype=FLOAT)
    is_exact = x.dtype.kind in "biu" and bool(
        ((x >= -MOST_WHOLE * (x.dtype.kind == "i")) & (x <= MOST_WHOLE)).all()
    )
    return View.constant(x) if is_exact else stored(x)


def scalar(value: float) -> np.ndarray:
    return np.array(value, np.float32)


class Builder:
    """Collects layers. `node` is what they will say that they came from."""

    def __init__(self) -> None:
        self.layers: list[Layer] = []
        self.node = ""
        self._made: set[Buffer] = set()
        self._copied: dict[Buffer, View] = {}
        self._mapped: dict[View, tuple[Step, View]] = {}

    def add(self, layer: Layer) -> None:
        if layer.items and layer.columns:
            self.layers.append(replace(layer, nodes=(self.node,)))
            self._made.add(layer.out.buffer)

    def source_of_copy(self, x: View) -> View | None:
        """The tensor that `reshape` had to copy into x's buffer, if it did."""
        return self._copied.get(x.buffer)

    def source_of_map(self, x: Tensor) -> tuple[Step, View] | None:
        """The function and the argument that gave x, if a function of one argument did."""
        return self._mapped.get(x) if isinstance(x, View) else None

    def write(self, target: View, x: Tensor, *, kernel: str = "copy") -> None:
        """Follows the order of a source that a layer makes, which can then take the copy over. Any other
        copy follows the target's, so that a reader needs few of its tiles.
        """
        source = moved(x).expand(target.shape)
        order = (source if source.buffer in self._made and source.own_size == source.size else target).order()
        out, read = (Access.of(view.transpose(order)) for view in (target, source))
        self.add(Layer(kernel, picked(target.shape, order), out, read))

    def copy(self, x: View, order: Sequence[int] | None = None) -> View:
        result = replace(View.fresh(x.shape, order), dtype=x.dtype)
        self.write(result, x)
        return result

    def with_lines(self, x: Tensor) -> View:
        """The tensor with its last axis contiguous."""
        x = stored(x)
        return x if x.shape[-1] == 1 or x.strides[-1] == 1 else self.copy(x)

    def contiguous(self, x: Tensor) -> View:
        view = x if isinstance(x, View) else moved(np.ascontiguousarray(x).reshape(x.shape))
        return view if is_dense(view.shape, view.strides) or not view.size else self.copy(view)

    def reshape(self, x: Tensor, shape: Sequence[int]) -> Tensor:
        if prod(shape) != x.size:
            raise Invalid(
                f"a tensor of shape {shape_text(x.shape)} cannot take the shape {shape_text(shape)}"
            )
        if not isinstance(x, View):
            return x.reshape(shape)
        if result := x.reshaped(tuple(shape)):
            return result
        copy = self.copy(x)
        self._copied[copy.buffer] = x
        return self.reshape(copy, shape)

    def map(self, step: Step | str, x: Tensor, y: Tensor | None = None) -> Tensor:
        """A function of each element, or of each pair. The result is laid out like the larger operand."""
        step = Step(step) if isinstance(step, str) else step
        operands = [x] if y is None else [x, y]
        shape = broadcast(*(operand.shape for operand in operands))
        if step.function in _FOLDS and not any(isinstance(operand, View) for operand in operands):
            return np.asarray(_FOLDS[step.function](*operands), x.dtype)
        views = [stored(operand).expand(shape) for operand in operands]
        order = max(views, key=lambda view: (view.buffer.data is None, view.own_size)).order()
        result = View.fresh(shape, order)
        out, first, *others = (Access.of(view.transpose(order)) for view in (result, *views))
        self.add(Layer("map", picked(shape, order), out, first, others[0] if others else None, detail=step))
        if y is None:
            self._mapped[result] = step, views[0]
        return result

    def concatenate(self, parts: Sequence[Tensor], axis: int) -> Tensor:
        if len({(part.ndim, part.shape[:axis], part.shape[axis + 1 :]) for part in parts}) > 1:
            shapes = ", ".join(shape_text(part.shape) for part in parts)
            raise Invalid(f"the shapes {shapes} differ in more than axis {axis}")
        if len({part.dtype for part in parts}) > 1:
            raise Invalid("its inputs have different types")
        views = [part for part in parts if isinstance(part, View)]
        if not views:
            return np.concatenate([np.asarray(part) for part in parts], axis)
        shape = list(parts[0].shape)
        shape[axis] = sum(part.shape[axis] for part in parts)
        result, start = View.fresh(shape, max(views, key=lambda view: view.own_size).order()), 0
        for part in parts:
            self.write(stored(along(result, axis, slice(start, start + part.shape[axis]))), part)
            start += part.shape[axis]
        return replace(result, dtype=views[0].dtype)

    def lookup(self, x: Tensor, indices: Tensor, axis: int) -> View:
        """Elements along an axis, by a line of indices that the kernel reads."""
        if x.shape[axis] > MOST_WHOLE:
            raise Unsupported(f"it indexes {x.shape[axis]:,} elements, and the limit is {MOST_WHOLE:,}")
        order = x.order() if isinstance(x, View) else list(range(x.ndim))
        table, place, listed = self.contiguous(x.transpose(order)), order.index(axis), moved(indices)
        outer, size, inner = prod(table.shape[:place]), x.shape[axis], prod(table.shape[place + 1 :])
        result = View.fresh((*x.shape[:axis], listed.size, *x.shape[axis + 1 :]), order)
        out = Access(result.buffer, 0, (listed.size * inner, inner), (0, inner - 1))
        rows = Access(table.buffer, table.offset, (size * inner, 0), (0, size * inner - 1))
        which = Access(listed.buffer, listed.offset, (0, *listed.strides))
        self.add(
            Layer("lookup", (outer, listed.size), out, rows, which, None, inner, Reduction(size, inner, 1))
        )
        return replace(result, dtype=x.dtype)

    def pad(
        self,
        x: Tensor,
        widths: Sequence[tuple[int, int]],
        value: Tensor | None = None,
        order: Sequence[int] | None = None,
    ) -> Tensor:
        """Puts `value`, or zeros, before and after each axis."""
        if not any(before or after for before, after in widths):
            return x
        if not isinstance(x, View) and not isinstance(value, View):
            return np.pad(x, widths, constant_values=0 if value is None else value)
        x = stored(x)
        order = order or x.order()
        result = rest = View.fresh(
            [size + sum(pair) for size, pair in zip(x.shape, widths, strict=True)], order
        )
        for axis in order:
            before, end = widths[axis][0], widths[axis][0] + x.shape[axis]
            for border in (slice(before), slice(end, None)):
                self.write(stored(along(rest, axis, border)), scalar(0) if value is None else value)
            rest = stored(along(rest, axis, slice(before, end)))
        self.write(rest, x)
        return result

    def reduce(self, how: str, x: Tensor, axes: Sequence[int], scale: float = 1) -> View:
        """The `sum`, `max` or `min` over axes, which stay with a size of 1. Each run of them is a layer."""
        x = stored(x)
        pending = [axis for axis in x.order() if axis in axes and x.shape[axis] != 1]
        while True:
            run, length, step = pending[-1:], 1, 0
            for count in range(1, len(pending) + 1):
                inner = View(x.buffer, picked(x.shape, pending[-count:]), picked(x.strides, pending[-count:]))
                if not (line := inner.reshaped((inner.size,))):
                    break
                run, length, step = pending[-count:], line.size, line.strides[0]
            pending = [axis for axis in pending if axis not in run]
            kept = [axis for axis in x.order() if axis not in run]
            order = [*kept, *run]
            result = View.fresh(picked([*picked(x.shape, kept), *[1] * len(run)], inverse(order)), order)
            out, source = (Access.of(view.transpose(order), len(run)) for view in (result, x))
            detail = Reduction(length, step, 1 if pending else scale)
            self.add(Layer(f"reduce_{how}", picked(x.shape, kept), out, source, detail=detail))
            if not pending:
                return result
            x = result

    def mean(self, x: Tensor, axes: Sequence[int]) -> View:
        count = prod(picked(x.shape, axes))
        return self.reduce("sum", x, axes, 1 / count if count else float("nan"))
