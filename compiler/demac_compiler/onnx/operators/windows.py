"""The geometry of a sliding window, and the layer that slides one over channels that lie side by side."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod

import numpy as np

from ..builder import Builder
from ..layers import MOST_ELEMENTS, Access, Layer, Taps, Window
from ..problems import Invalid, Unsupported, shape_text
from ..views import Tensor, View, dense, offsets, span
from .table import Call


@dataclass(frozen=True)
class Slide:
    """A window along one axis: `count` places over `size` elements, with padding `before` and `after`."""

    size: int
    kernel: int
    stride: int
    dilation: int
    before: int
    after: int
    count: int

    def kinds(self) -> tuple[np.ndarray, list[tuple[range, int]]]:
        """Each place's kind: the taps that are in the input, and how many are in it or its padding."""
        starts = np.arange(self.count) * self.stride - self.before
        ends = [
            (-((starts - end) // self.dilation)).clip(0, self.kernel)
            for end in (0, self.size, self.size + self.after)
        ]
        kinds, which = np.unique(np.stack(ends, 1), axis=0, return_inverse=True)
        return which.ravel(), [(range(first, last), padded) for first, last, padded in kinds.tolist()]


def per_axis(call: Call, name: str, count: int, least: int) -> list[int]:
    values = call.get(name) or [least] * count
    if len(values) != count or min(values) < least:
        raise Invalid(f"`{name}` is {values}; expected {count} numbers of at least {least}")
    return values


def slides(call: Call, sizes: Sequence[int], kernel: Sequence[int]) -> list[Slide]:
    rank, padding = len(sizes), call.get("auto_pad") or "NOTSET"
    if len(kernel) != rank or min(kernel) < 1:
        raise Invalid(f"a window of {shape_text(kernel)} cannot slide over {shape_text(sizes)}")
    if padding not in ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"):
        raise Invalid(f"`auto_pad` cannot be {padding!r}")
    strides, dilations = per_axis(call, "strides", rank, 1), per_axis(call, "dilations", rank, 1)
    pads = per_axis(call, "pads", 2 * rank, 0) if padding == "NOTSET" else [0] * 2 * rank
    result = []
    for size, taps, stride, dilation, before, after in zip(
        sizes, kernel, strides, dilations, pads, pads[rank:], strict=False
    ):
        extent = (taps - 1) * dilation + 1
        if padding.startswith("SAME"):
            total = max((-(-size // stride) - 1) * stride + extent - size, 0)
            before = (total + (padding == "SAME_LOWER")) // 2
            after = total - before
        room = size + before + after - extent
        count = room // stride + 1
        # A window may overhang the end, but it must not start past the input.
        if call.get("ceil_mode") and room % stride:
            count += 1
        if call.get("ceil_mode") and (count - 1) * stride >= size + before:
            count -= 1
        if count < 1 and size:
            raise Invalid(f"a window of {shape_text(kernel)} does not fit in an input of {shape_text(sizes)}")
        if count > MOST_ELEMENTS:
            raise Unsupported(f"its window has {count:,} places, and the limit is {MOST_ELEMENTS:,}")
        result.append(Slide(size, taps, stride, dilation, before, after, max(count, 0)))
    return result


def channels_last(x: Tensor) -> Tensor:
    return x.transpose((0, *range(2, x.ndim), 1))


def channels_first(x: View) -> View:
    return x.transpose((0, x.ndim - 1, *range(1, x.ndim - 1)))


def slide(
    build: Builder,
    kernel: str,
    x: Tensor,
    axes: Sequence[Slide],
    *,
    weights: View | None = None,
    tags: Sequence[int] | None = None,
    scale: Callable[[int, int], float] = lambda inside, padded: 1,
) -> View:
    """Runs a kernel of <codir_nn_window.h> over `x`, which is [batch, ..., channel], as the result is.

    `weights` are [tap, channel]. Without them, a tap's `y` is its place in the window, by strides of `tags`.
    `scale` is given the number of taps in the input, and of those in it or its padding.
    """
    x = build.with_lines(x)
    result = View.fresh((x.shape[0], *(axis.count for axis in axes), x.shape[-1]))
    if not result.size:
        return result
    sizes, pairs = [axis.kernel for axis in axes], list(zip(axes, x.strides[1:-1], strict=True))
    x_steps = [axis.dilation * stride for axis, stride in pairs]
    y_steps = [step * weights.strides[0] for step in dense(sizes)] if weights else tags or [0] * len(axes)
    which, options = zip(*(axis.kinds() for axis in axes), strict=True)
    kinds = []
    for choice in product(*options):
        counts, firsts = [len(taps) for taps, _ in choice], [taps.start for taps, _ in choice]
        xs, ys = (offsets(counts, steps) + np.dot(firsts, steps) for steps in (x_steps, y_steps))
        kinds.append(Taps(xs, ys, scale(prod(counts), prod(padded for _, padded in choice))))
    lines = np.zeros(1, np.int64)
    for kind, step in zip(which[:-1], dense([len(each) for each in options]), strict=False):
        lines = np.add.outer(lines, kind * step).ravel()

    shift = sum(axis.before * stride for axis, stride in pairs)
    steps = [axis.stride * stride for axis, stride in pairs]
    reach = span([*sizes, x.shape[-1]], [*x_steps, 1])
    (low, high), (least, most) = span(result.shape[1:-1], steps), span(x.shape[1:], x.strides[1:])
    slack = max(least - (low + reach[0] - shift), 0), max(high + reach[1] - shift - most, 0)
    source = Access(x.buffer, x.offset - shift, (x.strides[0], *steps), reach, slack)
    y = Access.of(weights.expand((*result.shape[:-1], *weights.shape)), 2) if weights else None
    window = Window(lines, which[-1], tuple(kinds))
    build.add(
        Layer(kernel, result.shape[:-1], Access.of(result, 1), source, y, columns=x.shape[-1], detail=window)
    )
    return result
