"""Convolutions and matrix products. A bias is a separate addition here, which fusion then takes in."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod

from ..builder import Builder, along, broadcast, check_floats, expand, scalar, stored
from ..layers import PANEL, Access, Layer, Product
from ..problems import Invalid, shape_text
from ..views import Tensor, View, is_dense, offsets
from .table import Call, operator
from .windows import Slide, channels_first, channels_last, per_axis, slide, slides

_FEW_CHANNELS = 8
"""With fewer, an input is read in whatever layout it has."""


def _whole_panels(build: Builder, weights: Tensor) -> Tensor:
    widths = [*[(0, 0)] * (weights.ndim - 1), (0, -weights.shape[-1] % PANEL)]
    return build.pad(weights, widths, order=range(weights.ndim))


def _contiguous(build: Builder, x: Tensor) -> View:
    check_floats(x)
    return build.contiguous(x)


def _multiply(build: Builder, x: View, inner: int, weights: Tensor) -> View:
    """`x` is [*rows, group, *depth], with `inner` axes of depth. `weights` are [*stack, group, depth, out].

    The stack broadcasts against the rows. The result is [*rows, out], with the groups side by side.
    """
    *stack, groups, depth, own = weights.shape
    padded = _whole_panels(build, weights)
    panels = build.reshape(padded, (*padded.shape[:-1], padded.shape[-1] // PANEL, PANEL))
    last = panels.ndim - 1
    packed = _contiguous(build, panels.transpose((*range(last - 2), last - 1, last - 2, last)))
    loops = x.ndim - inner - 1
    rows = x.shape[:loops]
    result = View.fresh((*rows, groups * own))
    y = Access.of(packed.expand((*rows, *packed.shape[len(stack) :])), 4)
    detail = Product(offsets(x.shape[loops + 1 :], x.strides[loops + 1 :]), groups, x.strides[loops])
    assert detail.offsets.size == depth
    out, source = Access.of(result, 1), Access.of(x, inner + 1)
    build.add(Layer("product", rows, out, source, y, columns=groups * own, detail=detail))
    return result


def _rows(build: Builder, x: View) -> tuple[View, int]:
    """A matrix as `_multiply` takes it. One that is a flattened image is read where the image lies."""
    source = build.source_of_copy(x)
    if (
        source
        and x.ndim == 2
        and x.size == source.size
        and is_dense(x.shape, x.strides)
        and source.shape[0] == x.shape[0]
    ):
        x, loops = source, 1
    else:
        loops = x.ndim - 1
    shape, strides = (*x.shape[:loops], 1, *x.shape[loops:]), (*x.strides[:loops], 0, *x.strides[loops:])
    return replace(x, shape=shape, strides=strides), x.ndim - loops


def matrix_product(build: Builder, a: Tensor, b: Tensor) -> Tensor:
    if not (a.ndim and b.ndim) or a.shape[-1] != b.shape[-min(b.ndim, 2)]:
        raise Invalid(f"the shapes {shape_text(a.shape)} and {shape_text(b.shape)} cannot be multiplied")
    stack = broadcast(a.shape[:-2], b.shape[:-2])
    shape = (*stack, *a.shape[-2:-1], *b.shape[1:][-1:])
    left = stored(a).expand((*stack, *(1, *a.shape)[-2:]))
    right = build.reshape(b, (*b.shape[:-2], 1, 1, a.shape[-1], b.shape[-1] if b.ndim > 1 else 1))
    return build.reshape(_multiply(build, *_rows(build, left), right), shape)


@operator("MatMul")
def matmul(build: Builder, call: Call) -> Tensor:
    return matrix_product(build, call[0], call[1])


@operator("Gemm")
def gemm(build: Builder, call: Call) -> Tensor:
    def scaled(x: Tensor, name: str) -> Tensor:
        return x if call.get(name, 1) == 1 else build.map("multiply", x, scalar(call.get(name)))

    def turned(x: Tensor, flag: str) -> Tensor:
        axes = list(range(x.ndim))
        return x.transpose(axes[:-2] + axes[-2:][::-1]) if call.get(flag) else x

    a, b = turned(call.of_rank(0, 1), "transA"), turned(call.of_rank(1, 2, 2), "transB")
    if call.opset < 7 and a.ndim > 2:  # Caffe2 left the flattening to Gemm
        a = build.reshape(a, (a.shape[0], prod(a.shape[1:])))
    result, addend = scaled(matrix_product(build, a, b), "alpha"), call.optional(2)
    if addend is None or call.get("beta") == 0:
        return result
    return build.map("add", result, expand(scaled(addend, "beta"), result.shape))


def _depthwise(build: Builder, x: Tensor, weights: Tensor, axes: Sequence[Slide]) -> View:
    filters, channels = weights.shape[0], x.shape[-1]
    if filters > channels:
        repeated = expand(build.reshape(x, (*x.shape, 1)), (*x.shape, filters // channels))
        x = build.reshape(repeated, (*x.shape[:-1], filters))
    taps = build.reshape(weights, (filters, prod(weights.shape[1:]))).transpose((1, 0))
    return slide(build, "depthwise", x, axes, weights=_contiguous(build, _whole_panels(build, taps)))


def _convolve(build: Builder, x: Tensor, weights: Tensor, axes: Sequence[Slide], groups: int) -> View:
    """`x` and the result have their channels last. `weights` are [filter, channel, *taps]."""
    filters, own = weights.shape[:2]
    if own == 1 and groups > 1:
        return _depthwise(build, x, weights, axes)
    order = range(x.ndim) if x.shape[-1] >= _FEW_CHANNELS else None
    x = stored(build.pad(x, [(0, 0), *((axis.before, axis.after) for axis in axes), (0, 0)], order=order))
    x = build.with_lines(x) if order else x
    pairs = list(zip(axes, x.strides[1:-1], strict=True))
    patches = replace(
        x,
        shape=(x.shape[0], *(axis.count for axis in axes), groups, *(axis.kernel for axis in axes), own),
        strides=(
            x.strides[0],
            *(axis.stride * stride for axis, stride in pairs),
            own * x.strides[-1],
            *(axis.dilation * stride for axis, stride in pairs),
            x.strides[-1],
        ),
    )
    matrices = build.reshape(channels_last(weights), (groups, filters // groups, prod(weights.shape[1:])))
    return _multiply(build, patches, len(axes) + 1, matrices.transpose((0, 2, 1)))


def _operands(call: Call) -> tuple[Tensor, Tensor, int]:
    x, groups = call.of_rank(0, 3), call.get("group", 1)
    weights = call.of_rank(1, x.ndim, x.ndim)
    channels = weights.shape[1] * groups if call.operator == "Conv" else weights.shape[0]
    if groups < 1 or weights.shape[0] % groups or x.shape[1] != channels:
        raise Invalid(
            f"an input of shape {shape_text(x.shape)} does not fit "
            f"weights of shape {shape_text(weights.shape)}" + f" in {groups} groups" * (groups != 1)
        )
    if tuple(call.get("kernel_shape") or weights.shape[2:]) != weights.shape[2:]:
        raise Invalid(f"`kernel_shape` differs from the weights' shape, {shape_text(weights.shape)}")
    return x, weights, groups


def _biased(build: Builder, result: View, bias: Tensor | None) -> Tensor:
    result = channels_first(result)
    if bias is None:
        return result
    return build.map("add", result, build.reshape(bias, (result.shape[1], *[1] * (result.ndim - 2))))


@operator("Conv")
def conv(build: Builder, call: Call) -> Tensor:
    x, weights, groups = _operands(call)
    axes = slides(call, x.shape[2:], weights.shape[2:])
    return _biased(build, _convolve(build, channels_last(x), weights, axes, groups), call.optional(2))


@operator("ConvTranspose")
def conv_transpose(build: Builder, call: Call) -> Tensor:
    """A convolution with a filter for each phase of the stride, whose results are then interleaved."""
    x, weights, groups = _operands(call)
    rank, padding = x.ndim - 2, call.get("auto_pad") or "NOTSET"
    strides, dilations = per_axis(call, "strides", rank, 1), per_axis(call, "dilations", rank, 1)
    pads, extra = per_axis(call, "pads", 2 * rank, 0), per_axis(call, "output_padding", rank, 0)
    axes, kept = [], []
    for axis, (size, stride, dilation) in enumerate(zip(x.shape[2:], strides, dilations, strict=True)):
        extent = (weights.shape[axis + 2] - 1) * dilation + 1
        whole = (size - 1) * stride + extent + extra[axis]
        before, wanted = pads[axis], whole - pads[axis] - pads[axis + rank]
        if call.get("output_shape") or padding.startswith("SAME"):
            wanted = call.get("output_shape")[axis - rank] if call.get("output_shape") else size * stride
            before = (max(whole - wanted, 0) + (padding != "SAME_UPPER")) // 2
        if wanted < 1:
            raise Invalid(f"its padding leaves nothing of an input of shape {shape_text(x.shape)}")
        taps, count = -(-extent // stride), -(-(before + wanted) // stride)
        axes.append(Slide(size, taps, 1, 1, taps - 1, max(count - size, 0), count))
        kept.append(slice(before, before + wanted))
        weights = _phases(build, weights, axis + 2, dilation, taps * stride)

    # [group, channel, filter, tap, phase, tap, phase...] becomes [group, *phases, filter, channel, *taps].
    own, filters = x.shape[1] // groups, weights.shape[1]
    sizes = [size for axis, stride in zip(axes, strides, strict=True) for size in (axis.kernel, stride)]
    split = build.reshape(weights, (groups, own, filters, *sizes))
    split = split.transpose((0, *range(4, split.ndim, 2), 2, 1, *range(3, split.ndim, 2)))
    weights = build.reshape(split, (groups * prod(strides) * filters, own, *sizes[::2]))
    weights = weights[(slice(None), slice(None), *[slice(None, None, -1)] * rank)]
    phases = _convolve(build, channels_last(x), weights, axes, groups)

    split = build.reshape(phases, (*phases.shape[:-1], groups, *strides, filters))
    woven = [axis for place in range(1, rank + 1) for axis in (place, place + rank + 1)]
    sizes = [axis.count * stride for axis, stride in zip(axes, strides, strict=True)]
    result = build.reshape(
        split.transpose((0, *woven, rank + 1, split.ndim - 1)), (x.shape[0], *sizes, groups * filters)
    )
    return _biased(build, stored(result[(slice(None), *kept, slice(None))]), call.optional(2))


def _phases(build: Builder, weights: Tensor, axis: int, dilation: int, size: int) -> Tensor:
    """Spreads an axis's taps by the dilation, and gives it zeros up to `size`."""

    def widened(x: Tensor, where: int, amount: int) -> Tensor:
        return build.pad(x, [(0, amount * (other == where)) for other in range(x.ndim)])

    shape = weights.shape
    spread = widened(
        build.reshape(weights, (*shape[: axis + 1], 1, *shape[axis + 1 :])), axis + 1, dilation - 1
    )
    spread = build.reshape(spread, (*shape[:axis], shape[axis] * dilation, *shape[axis + 1 :]))
    spread = along(spread, axis, slice(size))
    return widened(spread, axis, size - spread.shape[axis])
