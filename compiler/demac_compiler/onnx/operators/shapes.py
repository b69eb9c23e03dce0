"""Operators that rearrange a tensor or describe it. Most become a view, and cost nothing at run time."""

from dataclasses import replace
from itertools import accumulate, pairwise
from math import prod

import numpy as np

from ..builder import Builder, along, broadcast, expand
from ..graph import dtype_of
from ..layers import C_TYPES
from ..problems import Invalid, Unsupported, shape_text
from ..views import Tensor, View
from .table import Call, axes_of, axis_of, operator

_MOST_PIECES = 8


@operator("Constant", folds=True)
def constant(build: Builder, call: Call) -> Tensor:
    ((kind, value),) = call.attributes.items()
    return np.asarray(value, np.float32 if "float" in kind else np.int64 if "int" in kind else None)


@operator("ConstantOfShape", settings=(0,), folds=True)
def constant_of_shape(build: Builder, call: Call) -> Tensor:
    return np.broadcast_to(call.get("value", np.float32(0)).reshape(()), call.integers("", 0) or ())


@operator("Shape", folds=True)
def shape(build: Builder, call: Call) -> Tensor:
    return np.array(call[0].shape[call.get("start") : call.get("end")], np.int64)


@operator("Size", folds=True)
def size(build: Builder, call: Call) -> Tensor:
    return np.array(call[0].size, np.int64)


@operator("Identity", folds=True, whole=(0,))
def identity(build: Builder, call: Call) -> Tensor:
    return call[0]


@operator("Dropout", settings=(1, 2), folds=True)
def dropout(build: Builder, call: Call) -> tuple[Tensor, Tensor]:
    if call.known(2) and ((ratio := call.known(1)) is None or ratio):
        raise Unsupported("in training mode it is random")
    return call[0], np.broadcast_to(np.array(1, bool if call.opset >= 10 else call[0].dtype), call[0].shape)


def can_cast(source: np.dtype | None, target: np.dtype | None) -> bool:
    """Whether a conversion changes no value that a tensor can hold at run time."""
    if source is None or target is None or target.name not in C_TYPES:
        return False
    return (
        target.name == "float32"
        or np.can_cast(source, target)
        or (source.kind in "iu" and target.name in ("int32", "int64"))
    )


@operator("Cast", "CastLike", folds=True, whole=(0, 1))
def cast(build: Builder, call: Call) -> Tensor:
    x, dtype = call[0], call[1].dtype if call.operator == "CastLike" else dtype_of(call.get("to"))
    if dtype is None or dtype.kind == "O" or (isinstance(x, View) and not can_cast(x.dtype, dtype)):
        raise Unsupported(f"it converts {x.dtype} to {dtype}" + " at run time" * isinstance(x, View))
    return replace(x, dtype=dtype) if isinstance(x, View) else x.astype(dtype)


@operator("Reshape", settings=(1,), folds=True, whole=(0,))
def reshape(build: Builder, call: Call) -> Tensor:
    x, asked = call[0], call.integers("shape", 1) or []
    sizes = list(asked)
    if not call.get("allowzero"):
        sizes = [size or (x.shape[axis] if axis < x.ndim else -2) for axis, size in enumerate(sizes)]
    if sizes.count(-1) == 1 and (rest := -prod(sizes)) > 0:
        sizes[sizes.index(-1)] = x.size // rest
    if min(sizes, default=0) < 0 or prod(sizes) != x.size:
        raise Invalid(f"a tensor of shape {shape_text(x.shape)} cannot take the shape {shape_text(asked)}")
    return build.reshape(x, sizes)


@operator("Flatten", folds=True, whole=(0,))
def flatten(build: Builder, call: Call) -> Tensor:
    x, axis = call[0], call.get("axis", 1)
    axis = axis if axis == x.ndim else axis_of(axis, x.ndim)
    return build.reshape(x, (prod(x.shape[:axis]), prod(x.shape[axis:])))


@operator("Squeeze", settings=(1,), folds=True, whole=(0,))
def squeeze(build: Builder, call: Call) -> Tensor:
    x, axes = call[0], call.integers("axes", 1)
    axes = axes_of(axes, x.ndim) if axes else [axis for axis, size in enumerate(x.shape) if size == 1]
    if any(x.shape[axis] != 1 for axis in axes):
        raise Invalid(f"the axes {axes} of the shape {shape_text(x.shape)} do not all have the size 1")
    return build.reshape(x, [size for axis, size in enumerate(x.shape) if axis not in axes])


@operator("Unsqueeze", settings=(1,), folds=True, whole=(0,))
def unsqueeze(build: Builder, call: Call) -> Tensor:
    x, axes = call[0], call.integers("axes", 1) or []
    sizes = list(x.shape)
    for axis in sorted(axes_of(axes, x.ndim + len(axes))):
        sizes.insert(axis, 1)
    return build.reshape(x, sizes)


@operator("Transpose", folds=True, whole=(0,))
def transpose(build: Builder, call: Call) -> Tensor:
    x = call[0]
    axes = call.get("perm", range(x.ndim)[::-1])
    if sorted(axes) != list(range(x.ndim)):
        raise Invalid(f"{list(axes)} is not an order of the axes of the shape {shape_text(x.shape)}")
    return x.transpose(axes)


@operator("Expand", settings=(1,), folds=True, whole=(0,))
def expand_to(build: Builder, call: Call) -> Tensor:
    return expand(call[0], broadcast(call[0].shape, tuple(call.integers("", 1) or ())))


@operator("Tile", settings=(1,), folds=True, whole=(0,))
def tile(build: Builder, call: Call) -> Tensor:
    x, repeats = call[0], call.integers("", 1) or []
    if len(repeats) != x.ndim:
        raise Invalid(f"it has {len(repeats)} repeats for {x.ndim} dimensions")
    pairs = list(zip(repeats, x.shape, strict=True))
    spread = build.reshape(x, [size for _, own in pairs for size in (1, own)])
    return build.reshape(expand(spread, sum(pairs, ())), [prod(pair) for pair in pairs])


@operator("Concat", folds=True, whole=range(1 << 31))
def concat(build: Builder, call: Call) -> Tensor:
    return build.concatenate(call.all, axis_of(call.get("axis", 1), call[0].ndim))


@operator("Split", settings=(1,), folds=True, whole=(0,))
def split(build: Builder, call: Call) -> list[Tensor]:
    x, sizes, parts = call[0], call.integers("split", 1), len(call.wanted)
    axis = axis_of(call.get("axis", 0), x.ndim)
    if not sizes:
        each = -(-x.shape[axis] // parts)
        sizes = [min(each, max(x.shape[axis] - part * each, 0)) for part in range(parts)]
    if len(sizes) != parts or sum(sizes) != x.shape[axis] or min(sizes) < 0:
        raise Invalid(f"{sizes} does not split {x.shape[axis]} elements into {parts} outputs")
    return [along(x, axis, slice(*ends)) for ends in pairwise(accumulate(sizes, initial=0))]


@operator("Slice", settings=(1, 2, 3, 4), folds=True, whole=(0,))
def slice_of(build: Builder, call: Call) -> Tensor:
    x, starts, ends = call[0], call.integers("starts", 1) or [], call.integers("ends", 2) or []
    axes = axes_of(call.integers("axes", 3) or range(len(starts)), x.ndim)
    for axis, start, end, step in zip(
        axes, starts, ends, call.integers("", 4) or [1] * len(axes), strict=True
    ):
        x = along(x, axis, slice(max(start, -x.shape[axis]), end, step))
    return x


def take(build: Builder, x: Tensor, indices: np.ndarray, axis: int) -> Tensor:
    """Elements along an axis, by a list of indices. A few runs with constant steps are that many views."""
    if not isinstance(x, View):
        return np.take(x, indices, axis)
    rest, pieces = indices.astype(np.int64), list[Tensor]()
    while rest.size and len(pieces) <= _MOST_PIECES:
        steps = np.diff(rest)
        step = int(steps[0]) if steps.size else 0
        count = 1 + int(np.argmax(np.append(steps != step, True)))
        first = along(x, axis, slice(int(rest[0]), None if step else int(rest[0]) + 1, step or None))
        shape = (*x.shape[:axis], count, *x.shape[axis + 1 :])
        pieces.append(along(first, axis, slice(count)) if step else expand(first, shape))
        rest = rest[count:]
    if len(pieces) > _MOST_PIECES:
        return build.lookup(x, indices, axis)
    return (
        build.concatenate(pieces, axis)
        if len(pieces) > 1
        else pieces[0]
        if pieces
        else along(x, axis, slice(0))
    )


@operator("Gather", folds=True, whole=(0, 1))
def gather(build: Builder, call: Call) -> Tensor:
    x, indices = call[0], build.reshape(call[1], (call[1].size,))
    axis = axis_of(call.get("axis", 0), x.ndim)
    size = x.shape[axis]
    if indices.dtype.kind != "i":
        raise Invalid(f"its indices are {indices.dtype}")
    if isinstance(indices, View):
        taken: Tensor = build.lookup(x, indices, axis)
    elif (outside := indices[(indices < -size) | (indices >= size)]).size:
        raise Invalid(f"the index {outside[0]} is outside an axis of {size}")
    else:
        taken = take(build, x, indices + size * (indices < 0), axis)
    return build.reshape(taken, (*x.shape[:axis], *call[1].shape, *x.shape[axis + 1 :]))


@operator("Pad", settings=(1, 3), folds=True)
def pad(build: Builder, call: Call) -> Tensor:
    x, mode = call[0], call.get("mode", "constant")
    amounts = call.get("paddings") or call.integers("pads", 1) or []
    axes = axes_of(call.integers("", 3) or range(x.ndim), x.ndim)
    if len(amounts) != 2 * len(axes) or mode not in ("constant", "edge", "reflect", "wrap"):
        raise Invalid(f"it cannot pad {len(axes)} axes by {amounts} in the mode {mode!r}")
    widths = [(0, 0)] * x.ndim
    for axis, before, after in zip(axes, amounts, amounts[len(axes) :], strict=False):
        x = along(x, axis, slice(max(-before, 0), max(x.shape[axis] + min(after, 0), 0)))
        widths[axis] = max(before, 0), max(after, 0)
    if mode == "constant":
        value = call.optional(2)
        value = np.array(call.get("value", 0), x.dtype) if value is None or not value.size else value
        return build.pad(x, widths, build.reshape(value, ()))
    for axis, pair in enumerate(widths):
        x = take(build, x, np.pad(np.arange(x.shape[axis]), pair, mode), axis)
    return x


@operator("DepthToSpace", "SpaceToDepth", folds=True)
def blocks(build: Builder, call: Call) -> Tensor:
    x, side = call.of_rank(0, 4, 4), call.get("blocksize")
    (n, c, h, w), channels_first = x.shape, call.get("mode") == "CRD"
    if call.operator == "SpaceToDepth":
        parts = build.reshape(x, (n, c, h // side, side, w // side, side))
        parts = parts.transpose((0, 1, 3, 5, 2, 4) if channels_first else (0, 3, 5, 1, 2, 4))
        return build.reshape(parts, (n, c * side**2, h // side, w // side))
    c //= side**2
    parts = build.reshape(x, (n, c, side, side, h, w) if channels_first else (n, side, side, c, h, w))
    parts = parts.transpose((0, 4, 2, 5, 3, 1) if channels_first else (0, 4, 1, 5, 2, 3))
    return build.reshape(parts, (n, h * side, w * side, c)).transpose((0, 3, 1, 2))
