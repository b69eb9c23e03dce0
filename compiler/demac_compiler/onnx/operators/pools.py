"""Pools, and the other operators that are a window without weights."""

from dataclasses import replace
from math import nan, prod

import numpy as np

from ..builder import Builder, along, scalar
from ..layers import MOST_WHOLE
from ..problems import Unsupported
from ..views import Tensor, View, dense, offsets
from .elementwise import raised
from .table import Call, axis_of, operator
from .windows import Slide, channels_first, channels_last, slide, slides


def _window(call: Call) -> tuple[Tensor, list[Slide]]:
    x = call.of_rank(0, 3)
    return channels_last(x), slides(call, x.shape[2:], call.get("kernel_shape"))


def _check_indices(count: int) -> None:
    if count > MOST_WHOLE:
        raise Unsupported(f"its indices go up to {count:,}, and the limit is {MOST_WHOLE:,}")


@operator("MaxPool")
def max_pool(build: Builder, call: Call) -> list[Tensor]:
    x, axes = _window(call)
    x = build.with_lines(x)
    largest = channels_first(slide(build, "max_pool", x, axes))
    if not call.wants(1):
        return [largest]
    _check_indices(x.size)
    sizes = call[0].shape[2:]
    steps = dense(sizes[::-1])[::-1] if call.get("storage_order") else dense(sizes)
    pairs = list(zip(axes, steps, strict=True))
    inside = channels_first(
        slide(build, "index_pool", x, axes, tags=[a.dilation * step for a, step in pairs])
    )
    corners = offsets(inside.shape, [*dense(call[0].shape)[:2], *(a.stride * step for a, step in pairs)])
    corners -= sum(a.before * step for a, step in pairs)
    indices = build.map("add", inside, corners.astype(np.float32).reshape(inside.shape))
    assert isinstance(indices, View)
    return [largest, replace(indices, dtype=np.dtype(np.int64))]


@operator("AveragePool")
def average_pool(build: Builder, call: Call) -> Tensor:
    """The definitions differ on whether what `ceil_mode` lets overhang is padding. To PyTorch and onnxruntime
    it is not. PyTorch has no dilated pools, and for those onnx's own cases count it.
    """
    x, axes = _window(call)
    is_dilated = any(axis.dilation > 1 for axis in axes)

    def share(inside: int, padded: int) -> float:
        whole = prod(axis.kernel for axis in axes) if is_dilated else padded
        count = whole if call.get("count_include_pad") else inside
        return 1 / count if count else nan

    return channels_first(slide(build, "sum_pool", x, axes, scale=share))


def _powers(build: Builder, x: Tensor, p: float) -> Tensor:
    return raised(build, x if p == 2 else build.map("abs", x), p)


def _root(build: Builder, x: Tensor, p: float) -> Tensor:
    return build.map("sqrt", x) if p == 2 else raised(build, x, 1 / p)


@operator("LpPool")
def lp_pool(build: Builder, call: Call) -> Tensor:
    (x, axes), p = _window(call), call.get("p", 2)
    return _root(build, channels_first(slide(build, "sum_pool", _powers(build, x, p), axes)), p)


@operator("GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool")
def global_pool(build: Builder, call: Call) -> Tensor:
    x, p = call.of_rank(0, 2), call.get("p", 2)
    axes = range(2, x.ndim)
    if call.operator == "GlobalLpPool":
        return _root(build, build.reduce("sum", _powers(build, x, p), axes), p)
    return build.reduce("max", x, axes) if call.operator == "GlobalMaxPool" else build.mean(x, axes)


@operator("LRN")
def local_response(build: Builder, call: Call) -> Tensor:
    """The sum over neighbouring channels is one of shifted views, which keeps the channels side by side."""
    x, size = call.of_rank(0, 2), call.get("size")
    widths = [(0, 0), ((size - 1) // 2, size // 2), *[(0, 0)] * (x.ndim - 2)]
    squares = build.pad(raised(build, x, 2), widths)
    total = along(squares, 1, slice(x.shape[1]))
    for shift in range(1, size):
        total = build.map("add", total, along(squares, 1, slice(shift, shift + x.shape[1])))
    base = build.map("multiply", total, scalar(call.get("alpha", 1e-4) / size))
    base = build.map("add", base, scalar(call.get("bias", 1)))
    if call.get("beta", 0.75) != 0.75:
        return build.map("divide", x, raised(build, base, call.get("beta")))
    root = build.map("sqrt", base)
    return build.map("divide", x, build.map("multiply", root, build.map("sqrt", root)))


@operator("ArgMax", "ArgMin")
def position(build: Builder, call: Call) -> Tensor:
    x = call[0] if call.operator == "ArgMax" else build.map("multiply", call[0], scalar(-1))
    axis = axis_of(call.get("axis", 0), x.ndim)
    size, backward = x.shape[axis], call.get("select_last_index")
    _check_indices(size)
    lines = build.reshape(x, (prod(x.shape[:axis]), size, prod(x.shape[axis + 1 :])))
    lines = along(lines, 1, slice(None, None, -1 if backward else 1))
    found: Tensor = slide(build, "index_pool", lines, [Slide(size, size, 1, 1, 0, 0, 1)], tags=[1])
    if backward:
        found = build.map("subtract", scalar(size - 1), found)
    found = build.reshape(
        found, (*x.shape[:axis], *[1] * bool(call.get("keepdims", 1)), *x.shape[axis + 1 :])
    )
    assert isinstance(found, View)
    return replace(found, dtype=np.dtype(np.int64))
