"""Reductions, and softmax."""

from math import prod

from ..builder import Builder, stored
from ..layers import Access, Layer
from ..views import Tensor, View, inverse
from .elementwise import raised
from .table import Call, axes_of, axis_of, operator


@operator(
    "ReduceMean",
    "ReduceSum",
    "ReduceMax",
    "ReduceMin",
    "ReduceL1",
    "ReduceL2",
    "ReduceSumSquare",
    settings=(1,),
)
def reduction(build: Builder, call: Call) -> Tensor:
    x, kind = call[0], call.operator.removeprefix("Reduce")
    every = () if call.get("noop_with_empty_axes") else range(x.ndim)
    axes = axes_of(call.integers("axes", 1) or every, x.ndim)
    if kind in ("L1", "L2", "SumSquare"):
        x = build.map("abs", x) if kind == "L1" else raised(build, x, 2)
    how = kind.lower() if kind in ("Max", "Min") else "sum"
    result: Tensor = build.mean(x, axes) if kind == "Mean" else build.reduce(how, x, axes)
    if kind == "L2":
        result = build.map("sqrt", result)
    if call.get("keepdims", 1):
        return result
    return build.reshape(result, [size for axis, size in enumerate(x.shape) if axis not in axes])


@operator("Softmax", "LogSoftmax")
def softmax(build: Builder, call: Call) -> Tensor:
    x = call[0]
    axis = axis_of(call.get("axis", -1 if call.opset >= 13 else 1), x.ndim)
    if call.opset < 13:  # it was over all the axes from this one on
        x = build.reshape(x, (*x.shape[:axis], prod(x.shape[axis:])))
    order = [*(other for other in stored(x).order() if other != axis), axis]
    lines = build.with_lines(x.transpose(order))
    result = View.fresh(lines.shape)
    kernel = "softmax" if call.operator == "Softmax" else "log_softmax"
    build.add(
        Layer(kernel, lines.shape[:-1], Access.of(result, 1), Access.of(lines, 1), columns=lines.shape[-1])
    )
    return build.reshape(result.transpose(inverse(order)), call[0].shape)
