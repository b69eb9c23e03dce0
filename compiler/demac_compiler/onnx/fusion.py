"""Has a layer take over the activations, arithmetic and copies that follow it, and drops unused layers."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from math import inf

import numpy as np

from .layers import PANEL, Access, Layer, Network, Step
from .views import Buffer, Shape, is_dense, offsets, restride

_COLUMNWISE = ("product", "depthwise", "sum_pool", "max_pool")
"""The kernels that apply `bias`, `slopes` and `bounds`."""

_OPEN = (-inf, inf)


def fused(network: Network) -> Network:
    layers = [layer.simplified() if layer.is_elementwise else layer for layer in _used(network)]
    reads = Counter(buffer for layer in layers for buffer in {access.buffer for access in layer.inputs})
    writes = Counter(layer.out.buffer for layer in layers)
    result: dict[Layer, None] = {}
    makers: dict[Buffer, Layer] = {}
    for layer in layers:
        for follower in _readings(layer):
            buffer = follower.x.buffer
            maker = makers.get(buffer) if reads[buffer] == writes[buffer] == 1 else None
            # The pair takes the follower's place, where its other operand is ready too.
            if maker and (pair := _joined(maker, follower)):
                del result[maker]
                layer = replace(pair, nodes=tuple(dict.fromkeys(maker.nodes + follower.nodes)))
                break
        result[layer] = None
        makers[layer.out.buffer] = layer
    return replace(network, layers=tuple(result))


def _used(network: Network) -> list[Layer]:
    needed, layers = {port.buffer for port in network.outputs}, []
    for layer in reversed(network.layers):
        if layer.out.buffer in needed:
            needed.update(access.buffer for access in layer.inputs)
            layers.append(layer)
    return layers[::-1]


def _readings(layer: Layer) -> list[Layer]:
    """The layer with each operand as `x` through which it could be fused."""
    if not layer.is_elementwise or (layer.y and layer.y.buffer is layer.x.buffer):
        return []
    if layer.y and layer.detail in (Step("add"), Step("multiply")):
        return [layer, replace(layer, x=layer.y, y=layer.x)]
    return [layer]


def _covers(access: Access, shape: Shape, strides: Shape) -> bool:
    """Whether the loops go through the whole of a buffer in order."""
    return not access.offset and is_dense(shape, strides) and np.prod(shape) == access.buffer.size


def _joined(maker: Layer, follower: Layer) -> Layer | None:
    if not _covers(follower.x, follower.shape, follower.x.strides):
        return None
    if not _covers(maker.out, (*maker.shape, maker.columns), (*maker.out.strides, 1)):
        return None
    if maker.is_elementwise:  # it can take the follower's loops, if those are finer
        finer = {access: restride(maker.shape, access.strides, follower.shape) for access in maker.operands}
        if all(strides is not None for strides in finer.values()):
            maker = maker.looped(follower.shape, lambda access: finer[access] or ())
    elif maker.kernel not in _COLUMNWISE and not maker.kernel.startswith(
        ("reduce", "softmax", "log_softmax")
    ):
        return None
    out = _in_rows(maker, follower, follower.out)
    if out is None:
        return None
    changed = maker if follower.kernel == "copy" else _followed(maker, follower)
    return changed and replace(changed, out=out)


def _strides(maker: Layer, follower: Layer, access: Access) -> Shape | None:
    """The strides of a follower's operand in the maker's loops, and then from column to column."""
    return restride(follower.shape, access.strides, (*maker.shape, maker.columns))


def _in_rows(maker: Layer, follower: Layer, access: Access) -> Access | None:
    """A follower's operand as the maker's, if its columns are side by side."""
    strides = _strides(maker, follower, access)
    if strides is None or (maker.columns > 1 and strides[-1] != 1):
        return None
    return Access(access.buffer, access.offset, strides[:-1], (0, maker.columns - 1))


def _per_column(maker: Layer, follower: Layer) -> np.ndarray | None:
    """The follower's second operand, if it is constant and the same for all of the maker's items."""
    y = follower.y
    if y is None or y.buffer.data is None or maker.kernel not in _COLUMNWISE:
        return None
    strides = _strides(maker, follower, y)
    if strides is None or any(step and size > 1 for size, step in zip(maker.shape, strides, strict=False)):
        return None
    return y.buffer.data[y.offset + offsets([maker.columns], strides[-1:])]


def _followed(maker: Layer, follower: Layer) -> Layer | None:
    """The maker with the follower's function among its last steps, if that keeps them in order."""
    step = follower.detail
    assert isinstance(step, Step)
    if maker.activation or maker.kernel not in (*_COLUMNWISE, "map"):
        return None
    is_open = maker.kernel in _COLUMNWISE and maker.bounds == _OPEN
    is_linear = maker.bounds == _OPEN and maker.slopes is None
    if follower.y is None:
        if is_open and step.function == "clamp":
            return replace(maker, bounds=(step.alpha, step.beta))
        if is_open and is_linear and step.function == "leaky":
            return replace(maker, slopes=np.full(maker.columns, step.alpha, np.float32))
        return replace(maker, activation=step)
    if not is_linear:
        return None
    if (values := _per_column(maker, follower)) is not None:
        if step.function == "prelu":
            return replace(maker, slopes=values)
        if step.function == "add":
            return replace(maker, bias=values if maker.bias is None else maker.bias + values)
        if step.function in ("multiply", "divide"):
            with np.errstate(all="ignore"):
                return _scaled(maker, values if step.function == "multiply" else 1 / values)
    if step.function == "add" and maker.kernel in ("product", "map") and maker.z is None:
        z = _in_rows(maker, follower, follower.y)
        return replace(maker, z=z) if z else None
    return None


def _scaled(maker: Layer, factors: np.ndarray) -> Layer | None:
    """Folds a factor for each column into constant weights."""
    y = maker.y
    if y is None or y.buffer.data is None or maker.z or not np.isfinite(factors).all():
        return None
    panels = maker.padded(factors)
    depth = maker.depth if maker.kernel == "product" else 1
    weights = y.buffer.data.reshape(-1, *panels.shape[:2], depth, PANEL) if depth else None
    if weights is None:
        return None
    scaled = Buffer(y.buffer.size, (weights * panels[:, :, None]).ravel())
    return replace(
        maker, y=replace(y, buffer=scaled), bias=None if maker.bias is None else maker.bias * factors
    )
