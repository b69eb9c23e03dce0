"""Normalisations. Each is a scale and a shift, which fusion folds into a product when they are constant."""

from collections.abc import Sequence

from ..builder import Builder, expand, scalar
from ..problems import Invalid, Unsupported
from ..views import Tensor
from .elementwise import raised
from .table import Call, axis_of, operator


def _per_channel(build: Builder, values: Tensor, x: Tensor) -> Tensor:
    """Before opset 9, a batch normalisation could also have a value for each element of a sample."""
    shape = x.shape[1:] if values.ndim > 1 else (*x.shape[1:2], *[1] * (x.ndim - 2))
    return build.reshape(values, shape)


def _deviation(build: Builder, call: Call, variance: Tensor) -> Tensor:
    return build.map("sqrt", build.map("add", variance, scalar(call.get("epsilon", 1e-5))))


def _moments(build: Builder, x: Tensor, axes: Sequence[int]) -> tuple[Tensor, Tensor, Tensor]:
    """The mean, the distances from it, and the variance."""
    mean = build.mean(x, axes)
    centred = build.map("subtract", x, mean)
    return mean, centred, build.mean(raised(build, centred, 2), axes)


def _affine(build: Builder, x: Tensor, scale: Tensor, shift: Tensor | None) -> Tensor:
    scaled = build.map("multiply", x, expand(scale, x.shape))
    return scaled if shift is None else build.map("add", scaled, expand(shift, x.shape))


@operator("BatchNormalization")
def batch_normalisation(build: Builder, call: Call) -> list[Tensor]:
    x = call.of_rank(0, 1)
    scale, shift, mean, variance = (_per_channel(build, call[index], x) for index in range(1, 5))
    running = []
    if call.get("training_mode"):
        before, momentum = (mean, variance), call.get("momentum", 0.9)
        mean, _, variance = _moments(build, x, [axis for axis in range(x.ndim) if axis != 1])
        for old, new in zip(before, (mean, variance), strict=True):
            blend = _affine(build, new, scalar(1 - momentum), build.map("multiply", old, scalar(momentum)))
            running.append(build.reshape(blend, call[3].shape))
    elif any(call.wanted[1:]):
        raise Unsupported("its statistics are outputs only with `training_mode`, from opset 14 on")
    factor = build.map("divide", scale, _deviation(build, call, variance))
    return [
        _affine(build, x, factor, build.map("subtract", shift, build.map("multiply", mean, factor))),
        *running,
    ]


@operator("InstanceNormalization", "GroupNormalization")
def group_normalisation(build: Builder, call: Call) -> Tensor:
    x = call.of_rank(0, 2)
    groups = call.get("num_groups", x.shape[1])
    if groups < 1 or x.shape[1] % groups:
        raise Invalid(f"{x.shape[1]} channels do not make {groups} groups")
    grouped = build.reshape(x, (x.shape[0], groups, x.shape[1] // groups, *x.shape[2:]))
    _, centred, variance = _moments(build, grouped, range(2, grouped.ndim))
    each = 1 if call.operator == "GroupNormalization" and call.opset < 21 else grouped.shape[2]
    scale, shift = (build.reshape(call[index], (groups, each, *[1] * (x.ndim - 2))) for index in (1, 2))
    factor = build.map("divide", scale, _deviation(build, call, variance))
    return build.reshape(_affine(build, centred, factor, shift), x.shape)


@operator("LayerNormalization")
def layer_normalisation(build: Builder, call: Call) -> list[Tensor]:
    x = call[0]
    mean, centred, variance = _moments(build, x, range(axis_of(call.get("axis", -1), x.ndim), x.ndim))
    factor = build.map("divide", scalar(1), _deviation(build, call, variance))
    return [_affine(build, build.map("multiply", centred, factor), call[1], call.optional(2)), mean, factor]
