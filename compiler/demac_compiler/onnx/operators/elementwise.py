"""Activations and broadcast arithmetic."""

from functools import reduce
from math import inf

import numpy as np

from ..builder import Builder, expand, moved, scalar
from ..layers import Step
from ..problems import Invalid
from ..views import Tensor, View
from .table import Call, operator

# Each operator's function, and its alpha and beta: a number, or an attribute with its default.
_UNARY: dict[str, tuple] = {
    "Relu": ("clamp", 0, inf),
    "LeakyRelu": ("leaky", ("alpha", 0.01)),
    "Sigmoid": ("sigmoid",),
    "Tanh": ("tanh",),
    "HardSigmoid": ("hard_sigmoid", ("alpha", 0.2), ("beta", 0.5)),
    "HardSwish": ("hard_swish", 1 / 6, 0.5),
    "Swish": ("swish", ("alpha", 1)),
    "Elu": ("elu", ("alpha", 1), 1),
    "Selu": ("elu", ("alpha", 1.6732632), ("gamma", 1.050701)),
    "Softplus": ("softplus",),
    "Softsign": ("softsign",),
    "Erf": ("erf",),
    "Exp": ("exp",),
    "Log": ("log",),
    "Sqrt": ("sqrt",),
    "Abs": ("abs",),
    "Floor": ("floor",),
    "Ceil": ("ceil",),
}


@operator(*_UNARY)
def unary(build: Builder, call: Call) -> Tensor:
    function, *parameters = _UNARY[call.operator]
    return build.map(
        Step(function, *(call.get(*p) if isinstance(p, tuple) else p for p in parameters)), call[0]
    )


@operator("Gelu")
def gelu(build: Builder, call: Call) -> Tensor:
    return build.map("gelu_tanh" if call.get("approximate") == "tanh" else "gelu", call[0])


@operator("Mish")
def mish(build: Builder, call: Call) -> Tensor:
    return build.map("multiply", call[0], build.map("tanh", build.map("softplus", call[0])))


@operator("Neg")
def negate(build: Builder, call: Call) -> Tensor:
    return build.map("multiply", call[0], scalar(-1))


@operator("Reciprocal")
def reciprocal(build: Builder, call: Call) -> Tensor:
    return build.map("divide", scalar(1), call[0])


@operator("Clip")
def clip(build: Builder, call: Call) -> Tensor:
    x, bounds = call[0], []
    for index, name, default in ((1, "min", -inf), (2, "max", inf)):
        bound = call.optional(index)
        bounds.append(scalar(call.get(name, default)) if bound is None else build.reshape(bound, ()))
    low, high = bounds
    if isinstance(low, View) or isinstance(high, View):
        return build.map("minimum", build.map("maximum", x, low), high)
    return build.map(Step("clamp", float(low), float(high)), x)


@operator("PRelu")
def prelu(build: Builder, call: Call) -> Tensor:
    x, slope = call[0], call[1]
    if call.opset < 7 and slope.ndim == 1 and x.ndim > 1:  # a slope for each channel
        slope = build.reshape(slope, (slope.size, *[1] * (x.ndim - 2)))
    return build.map("prelu", x, expand(slope, x.shape))


def _pair(build: Builder, call: Call) -> tuple[Tensor, Tensor]:
    """Before opset 7, `axis` said where the second operand lines up with the first."""
    x, y = call[0], call[1]
    if call.get("broadcast") and "axis" in call.attributes:
        y = build.reshape(y, (*y.shape, *[1] * (x.ndim - y.ndim - call.get("axis") % max(x.ndim, 1))))
    if x.dtype != y.dtype and call.operator != "Pow":
        raise Invalid(f"its inputs have different types, {x.dtype} and {y.dtype}")
    return x, y


@operator("Add", "Div", folds=True)
def arithmetic(build: Builder, call: Call) -> Tensor:
    return build.map("add" if call.operator == "Add" else "divide", *_pair(build, call))


@operator("Sub", folds=True)
def subtract(build: Builder, call: Call) -> Tensor:
    x, y = _pair(build, call)
    if isinstance(x, View) and isinstance(y, np.ndarray) and y.dtype == np.float32:
        return build.map("add", x, np.asarray(-y))  # which can become a bias
    return build.map("subtract", x, y)


@operator("Mul", folds=True)
def multiply(build: Builder, call: Call) -> Tensor:
    """Exporters write SiLU and hard swish as a product with a gate."""
    x, y = _pair(build, call)
    for value, gate in ((x, y), (y, x)):
        step, source = build.source_of_map(gate) or (None, None)
        if step and isinstance(value, View) and source == value.expand(value.shape):
            if step.function == "sigmoid":
                return build.map(Step("swish", 1), value)
            if step.function == "hard_sigmoid":
                return build.map(Step("hard_swish", step.alpha, step.beta), value)
    return build.map("multiply", x, y)


def raised(build: Builder, x: Tensor, exponent: float) -> Tensor:
    if exponent == 1:
        return x
    return build.map("multiply", x, x) if exponent == 2 else build.map("power", x, scalar(exponent))


@operator("Pow", folds=True, whole=(1,))
def power(build: Builder, call: Call) -> Tensor:
    x, y = _pair(build, call)
    if isinstance(x, View) and isinstance(y, np.ndarray):
        if y.size == 1 and y.ndim <= x.ndim:
            return raised(build, x, y.item())
        y = y.astype(np.float32)
    return build.map("power", x, moved(y) if isinstance(y, View) else y)


@operator("Sum", "Mean", "Max", "Min", folds=True)
def variadic(build: Builder, call: Call) -> Tensor:
    function = {"Max": "maximum", "Min": "minimum"}.get(call.operator, "add")
    result = reduce(lambda x, y: build.map(function, x, y), call.all)
    return build.map("divide", result, scalar(len(call.inputs))) if call.operator == "Mean" else result
