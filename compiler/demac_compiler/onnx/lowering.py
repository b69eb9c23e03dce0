"""Takes a graph's nodes in turn, and either folds each into a constant or makes layers of it."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import onnx

from demac_runtime.errors import SourceError

from .builder import Builder, moved
from .graph import Graph, Node
from .layers import C_TYPES, Network, Port
from .operators import OPERATORS, Call
from .problems import Invalid, Unsupported, first_line, quoted, refusal, shape_text
from .views import FLOAT, Tensor, View, dense


def lower(graph: Graph, inputs: tuple[Port, ...]) -> Network:
    """A node that cannot be lowered hides only the nodes that depend on it."""
    build, reasons = Builder(), []
    values: dict[str, Tensor] = {**graph.constants, **{port.name: _enter(build, port) for port in inputs}}
    wanted = {*graph.outputs, *(name for node in graph.nodes for name in node.inputs)} - {""}
    for node in graph.nodes:
        if any(name and name not in values for name in node.inputs):
            continue
        operands = [values[name] if name else None for name in node.inputs]
        build.node = node.label
        try:
            results = _results(build, node, graph.opset, operands, [name in wanted for name in node.outputs])
            if lacking := wanted.intersection(node.outputs[len(results) :]):
                raise Invalid(f"it cannot give {quoted(min(lacking))}")
            values.update(zip(node.outputs, results, strict=False))
        except Unsupported as problem:
            reasons.append(f"{node.title}: {problem}")
        except MemoryError:
            reasons.append(f"{node.title}: its constants do not fit in memory")
        except (Invalid, ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as problem:
            shapes = ", ".join(f"{port.label} {shape_text(port.shape)}" for port in inputs[:4])
            with_inputs = f" with {quoted(shapes)[1:-1]}" * bool(inputs)
            cause = first_line(problem)
            raise SourceError(f"{graph.file}: {node.title} is not valid{with_inputs}: {cause}") from None

    given = {port.name for port in inputs}
    names = [name for name in graph.outputs if name in values and name not in given]
    for name in (name for name in names if values[name].dtype.name not in C_TYPES):
        reasons.append(f"the output {quoted(name)} is {values[name].dtype}, and not float32")
    if reasons:
        raise refusal(graph.file, reasons)
    outputs = tuple(_leave(build, name, values[name]) for name in names)
    inputs = tuple(replace(port, is_returned=port.name in graph.outputs) for port in inputs)
    return Network(tuple(build.layers), inputs, outputs)


def _enter(build: Builder, port: Port) -> Tensor:
    if port.buffer is None:
        assert port.value is not None
        return port.value
    view = View(port.buffer, port.shape, dense(port.shape))
    if port.dtype == FLOAT:
        return view
    build.node, floats = port.name, View.fresh(port.shape)
    build.write(floats, view, kernel=f"from_{port.dtype.name}")
    return replace(floats, dtype=port.dtype)


def _leave(build: Builder, name: str, value: Tensor) -> Port:
    """An output has a buffer of its own, which no layer reads."""
    if not isinstance(value, View):
        return Port(name, name, value.shape, value.shape, value.dtype, value=value)
    build.node, result = name, View.fresh(value.shape)
    build.write(result, moved(value), kernel="copy" if value.dtype == FLOAT else f"to_{value.dtype.name}")
    return Port(name, name, value.shape, value.shape, value.dtype, result.buffer)


def _results(
    build: Builder, node: Node, opset: int, operands: Sequence[Tensor | None], wanted: Sequence[bool]
) -> Sequence[Tensor]:
    operator = OPERATORS.get(node.operator)
    is_constant = not any(isinstance(operand, View) for operand in operands)
    with np.errstate(all="ignore"):
        if is_constant and not (operator and operator.folds):
            return _evaluated(node, opset, operands)
        if operator is None:
            raise Unsupported("there is no such operator in demac")
        results = operator.lower(build, Call(node.operator, opset, operands, node.attributes(), wanted))
    listed = results if isinstance(results, list | tuple) else [results]
    return [result if isinstance(result, View) else np.asarray(result) for result in listed]


def _evaluated(node: Node, opset: int, operands: Sequence[Tensor | None]) -> list[np.ndarray]:
    from onnx.reference import ReferenceEvaluator  # which is slow to import

    feeds = {name: value for name, value in zip(node.inputs, operands, strict=True) if name}
    inputs, outputs = (
        [onnx.ValueInfoProto(name=name) for name in names if name] for names in (feeds, node.outputs)
    )
    proto = onnx.NodeProto()
    proto.CopyFrom(node.proto)
    proto.domain = ""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            graph = onnx.helper.make_graph([proto], "constant", inputs, outputs)
            results = iter(ReferenceEvaluator(graph, opsets={"": opset}).run(None, feeds))
    except Exception as error:  # each operator has errors of its own
        raise Unsupported(f"its constant value cannot be worked out: {first_line(error)}") from None
    values = [next(results) if name else np.zeros(0) for name in node.outputs]
    if not all(isinstance(value, np.ndarray | np.generic) for value in values):
        raise Unsupported("its result is not a tensor")
    return [np.asarray(value) for value in values]
