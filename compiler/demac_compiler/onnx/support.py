"""Finds all that demac cannot run in a model, without knowing any shape."""

from collections.abc import Collection, Iterator

import numpy as np
import onnx

from demac_runtime.errors import SourceError

from .graph import Graph, Node, dtype_of
from .layers import C_TYPES
from .operators import OPERATORS
from .operators.shapes import can_cast
from .problems import Invalid, first_line, quoted, refusal
from .views import FLOAT

_DESCRIBING = ("Shape", "Size")
_RANDOM = ("Random", "Bernoulli", "Multinomial")
_GRAPHS = (onnx.AttributeProto.GRAPH, onnx.AttributeProto.GRAPHS)

Types = dict[str, np.dtype | None]
"""The type of each value that exists only at run time, or None if an unsupported node hides it."""


def settings(graph: Graph) -> frozenset[str]:
    """The inputs that decide shapes, and so are built into the program. Floats must do so directly."""
    direct = {name for node in graph.nodes for name in _settings_of(node)}
    needed = set(direct)
    for node in reversed(graph.nodes):
        if node.operator not in _DESCRIBING and needed.intersection(node.outputs):
            needed.update(node.inputs)
    return frozenset(
        each.name
        for each in graph.inputs
        if each.name in (direct if each.dtype == FLOAT else needed)
        and (each.name in direct or each.shape is None or len(each.shape) <= 1)
    )


def check(graph: Graph, settings: Collection[str], given: Collection[str]) -> None:
    """Raises one error with every reason, for a run that is given these inputs."""
    types: Types = {}
    reasons = []
    for each in (each for each in graph.inputs if each.name in given):
        is_supported = each.dtype is not None and each.dtype.name in C_TYPES
        if not is_supported:
            kind = "is not a tensor" if each.dtype is None else f"is {each.dtype}, and not float32"
            reasons.append(f"the input {quoted(each.name)} {kind}")
        if each.name not in settings:
            types[each.name] = each.dtype if is_supported else None
    for node in graph.nodes:
        try:
            _check_form(node, graph.opset)
            is_known = node.operator in _DESCRIBING or not any(name in types for name in node.inputs)
            found = [] if is_known and _can_fold(node, graph.opset) else list(_reasons(node, types))
            if found or not is_known:
                types.update(dict.fromkeys(filter(None, node.outputs)) if found else _results(node, types))
        except Invalid as problem:
            raise SourceError(f"{graph.file}: {node.title} is not valid: {problem}") from None
        reasons += [f"{node.title}: {reason}" for reason in found[:1]]
    if reasons:
        raise refusal(graph.file, reasons)


def _settings_of(node: Node) -> list[str]:
    indices = OPERATORS[node.operator].settings if node.operator in OPERATORS else ()
    return [name for index, name in enumerate(node.inputs) if name and index in indices]


def _check_form(node: Node, opset: int) -> None:
    """Has onnx check the number of inputs and outputs, and the attributes' names and types."""
    if node.operator not in OPERATORS or not onnx.defs.has(node.operator, opset):
        return
    if onnx.defs.get_schema(node.operator, opset).deprecated:
        return
    context = onnx.checker.C.CheckerContext()
    context.ir_version, context.opset_imports = 1, {"": opset, "ai.onnx": opset}
    try:
        onnx.checker.check_node(node.proto, context)
    except (onnx.checker.ValidationError, ValueError) as error:
        raise Invalid(first_line(error)) from None


def _can_fold(node: Node, opset: int) -> bool:
    if node.operator in OPERATORS:
        return True
    if node.operator.startswith(_RANDOM) or any(each.type in _GRAPHS for each in node.proto.attribute):
        return False
    return onnx.defs.has(node.operator, opset)


def _reasons(node: Node, types: Types) -> Iterator[str]:
    if node.operator not in OPERATORS:
        yield "there is no such operator in demac"
        return
    for name in _settings_of(node):
        if name in types:
            yield f"{quoted(name)} decides a shape, and is known only at run time"
    whole = OPERATORS[node.operator].whole
    for index, name in enumerate(node.inputs):
        if (dtype := types.get(name)) is not None and dtype != FLOAT and index not in whole:
            yield f"it computes with {dtype} at run time, where only float32 is supported"
    if node.operator == "Cast":
        dtype, wanted = types.get(node.inputs[0]), dtype_of(node.attributes().get("to"))
        if not can_cast(wanted if dtype is None else dtype, wanted):
            yield f"it converts {'a tensor' if dtype is None else dtype} to {wanted} at run time"


def _results(node: Node, types: Types) -> Types:
    first: np.dtype | None = FLOAT
    if node.operator == "Cast":
        first = dtype_of(node.attributes().get("to"))
    elif node.operator in ("ArgMax", "ArgMin"):
        first = np.dtype(np.int64)
    elif 0 in OPERATORS[node.operator].whole:
        first = types.get(node.inputs[node.operator == "CastLike"])
    results = dict.fromkeys(node.outputs, first)
    if node.operator == "MaxPool":
        results.update(dict.fromkeys(node.outputs[1:], np.dtype(np.int64)))
    if node.operator == "Dropout":  # its mask is constant
        results = dict.fromkeys(node.outputs[:1], first)
    return {name: dtype for name, dtype in results.items() if name}
