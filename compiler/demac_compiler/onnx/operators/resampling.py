"""Resize and Upsample. Each axis in turn becomes a weighted sum of neighbours, with constant weights."""

from collections.abc import Callable
from math import ceil, floor

import numpy as np

from ..builder import Builder, expand, scalar
from ..problems import Invalid
from ..views import Tensor
from .shapes import take
from .table import Call, axes_of, operator

_ROUNDINGS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "round_prefer_floor": lambda places: np.ceil(places - 0.5),
    "round_prefer_ceil": lambda places: np.floor(places + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
}


def _targets(call: Call, sizes: list[int]) -> list[tuple[int, float]]:
    """Each axis's new size and its scale."""
    if wanted := call.integers("", 3):
        scales = [new / old for new, old in zip(wanted, sizes, strict=True)]
        if (policy := call.get("keep_aspect_ratio_policy", "stretch")) == "stretch":
            return list(zip(wanted, scales, strict=True))
        scale = min(scales) if policy == "not_larger" else max(scales)
        return [(floor(scale * size + 0.5), scale) for size in sizes]
    given = call.get("scales", call.known(1 if call.opset < 11 else 2))
    if given is None or len(given) != len(sizes) or min(given) <= 0:
        raise Invalid(f"it needs a size or a positive scale for each of {len(sizes)} axes")
    return [
        (int(np.float32(scale) * np.float32(size)), float(scale))
        for scale, size in zip(given, sizes, strict=True)
    ]


def _places(mode: str, size: int, count: int, scale: float, region: tuple[float, float]) -> np.ndarray:
    """Where in the input each output lies."""
    index, exact = np.arange(count), size * scale
    start, end = region
    match mode:
        case "half_pixel" | "pytorch_half_pixel":
            return (index + 0.5) / scale - 0.5 if count > 1 or mode == "half_pixel" else np.zeros(count)
        case "half_pixel_symmetric":
            return size / 2 * (1 - count / exact) + (index + 0.5) / scale - 0.5
        case "tf_half_pixel_for_nn":
            return (index + 0.5) / scale
        case "asymmetric":
            return index / scale
        case "align_corners":
            return index * (size - 1) / (count - 1) if count > 1 else np.zeros(count)
        case "tf_crop_and_resize":
            return (start + (end - start) * (index / (count - 1) if count > 1 else index + 0.5)) * (size - 1)
    raise Invalid(f"`coordinate_transformation_mode` cannot be {mode!r}")


def _neighbours(call: Call, places: np.ndarray, size: int, scale: float) -> tuple[np.ndarray, np.ndarray]:
    """Indices and weights, each as [neighbour, output]."""
    mode = call.get("mode", "nearest")
    if mode == "nearest":
        old = "floor" if scale >= 1 else "ceil"
        rounding = call.get("nearest_mode", old if call.opset < 11 else "round_prefer_floor")
        return _ROUNDINGS[rounding](places.round(6))[None].clip(0, size - 1), np.ones((1, places.size))
    squeeze = min(scale, 1) if call.get("antialias") else 1
    radius = ceil((2 if mode == "cubic" else 1) / squeeze)
    indices = np.floor(places) + np.arange(1 - radius, 1 + radius)[:, None]
    distances = abs(indices - places) * squeeze
    if mode == "cubic":
        a = call.get("cubic_coeff_a", -0.75)
        near, far = np.polyval([a + 2, -a - 3, 0, 1], distances), a * np.polyval([1, -5, 8, -4], distances)
        weights = np.where(distances <= 1, near, far * (distances < 2))
    else:
        weights = np.maximum(1 - distances, 0)
    if call.get("exclude_outside"):
        weights *= (indices >= 0) & (indices < size)
    return indices.clip(0, size - 1), weights / weights.sum(0)


def _pick(build: Builder, x: Tensor, indices: np.ndarray, axis: int) -> Tensor:
    """Like `take`, but in a few layers when the indices repeat their pattern, as they do at a whole scale."""
    before, size, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
    times, rest = divmod(indices.size, size)
    if rest or times < 2:
        return take(build, x, indices, axis)
    phases = indices.reshape(size, times).T
    apart = (*before, size, 1, *after)
    if (phases == phases[0]).all():
        woven = expand(build.reshape(take(build, x, phases[0], axis), apart), (*before, size, times, *after))
    else:
        woven = build.concatenate(
            [build.reshape(take(build, x, phase, axis), apart) for phase in phases], axis + 1
        )
    return build.reshape(woven, (*before, indices.size, *after))


@operator("Resize", "Upsample", settings=(1, 2, 3))
def resize(build: Builder, call: Call) -> Tensor:
    x = call[0]
    axes = axes_of(call.get("axes") or range(x.ndim), x.ndim)
    mode = call.get("coordinate_transformation_mode", "asymmetric" if call.opset < 11 else "half_pixel")
    roi = call.known(1) if mode == "tf_crop_and_resize" else None
    regions = [(0, 1)] * len(axes) if roi is None else roi.reshape(2, -1).T.tolist()
    outside = np.zeros([1] * x.ndim, bool)
    for axis, (count, scale), region in zip(
        axes, _targets(call, [x.shape[a] for a in axes]), regions, strict=True
    ):
        size, spread = x.shape[axis], (count, *[1] * (x.ndim - axis - 1))
        places = _places(mode, size, count, scale, region)
        if count == size and (places.round(6) == np.arange(size)).all():
            continue
        if mode == "tf_crop_and_resize":
            outside = outside | ((places < 0) | (places > size - 1)).reshape(spread)
        total: Tensor | None = None
        for indices, weights in zip(*_neighbours(call, places, size, scale), strict=True):
            term = _pick(build, x, indices.astype(np.int64), axis)
            if (weights != 1).any():
                term = build.map("multiply", term, weights.astype(np.float32).reshape(spread))
            total = term if total is None else build.map("add", total, term)
        assert total is not None
        x = total
    if not outside.any():
        return x
    filling = np.where(outside, scalar(call.get("extrapolation_value", 0)), scalar(0))
    return build.map("add", build.map("multiply", x, (~outside).astype(np.float32)), filling)
