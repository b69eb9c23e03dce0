"""Reads a .onnx file into a graph whose nodes are in order, or says what is wrong with it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from demac_runtime.errors import RequestError, SourceError, suggest

from .problems import Invalid, first_line, quoted

_STANDARD = ("", "ai.onnx")


@dataclass(frozen=True)
class Declared:
    """An input. A size is a number, or a name that may be empty. `shape` is None if even the rank is open."""

    name: str
    dtype: np.dtype | None
    shape: tuple[int | str, ...] | None


@dataclass(frozen=True, eq=False)
class Node:
    """An absent input or output has the name "". The `operator` of another domain has it as a prefix.

    Messages use the `title`, and codelets the shorter `label`.
    """

    title: str
    label: str
    operator: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    proto: onnx.NodeProto = field(repr=False)

    def attributes(self) -> dict[str, Any]:
        return {attribute.name: _attribute(attribute) for attribute in self.proto.attribute}


@dataclass(frozen=True)
class Graph:
    """`nodes` are those that the outputs need. An input that is also among the `constants` has a default."""

    file: str
    opset: int
    inputs: tuple[Declared, ...]
    outputs: tuple[str, ...]
    constants: Mapping[str, np.ndarray]
    nodes: tuple[Node, ...]

    @property
    def required(self) -> list[Declared]:
        return [declared for declared in self.inputs if declared.name not in self.constants]


def load(path: Path) -> Graph:
    model = _parse(path)
    try:
        return _graph(model, path)
    except Invalid as problem:
        raise SourceError(f"{path}: {problem}") from None


def _parse(path: Path) -> onnx.ModelProto:
    try:
        if not path.exists():
            nearby = [other.name for other in path.parent.glob("*.onnx")]
            raise RequestError(f"{path} does not exist.{suggest(path.name, nearby)}")
        if not path.is_file():
            raise RequestError(f"{path} is not a regular file")
        data = path.read_bytes()
    except OSError as error:
        raise RequestError(f"cannot read {path}: {error.strerror}") from None
    if not data:
        raise SourceError(f"{path}: the file is empty")
    if data.startswith(b"version https://git-lfs"):
        raise SourceError(f"{path}: this is a Git LFS pointer; `git lfs pull` fetches the model")
    try:
        model = onnx.ModelProto.FromString(data)
    except Exception:  # each implementation of protobuf has errors of its own
        model = onnx.ModelProto()
    if not model.HasField("graph"):
        raise SourceError(f"{path}: this is not an ONNX model, or it is damaged or cut short")
    return model


def _graph(model: onnx.ModelProto, path: Path) -> Graph:
    opset = next((entry.version for entry in model.opset_import if entry.domain in _STANDARD), 0)
    if not model.opset_import and model.ir_version in (1, 2):
        opset = 1
    if opset > (newest := onnx.defs.onnx_opset_version()):
        raise Invalid(
            f"the model uses opset {opset}, and the installed onnx package knows them up to {newest}"
        )
    try:
        onnx.load_external_data_for_model(model, str(path.parent))
    except Exception as error:
        raise Invalid(f"cannot read the model's external data: {first_line(error)}") from None
    if model.functions:
        model = _inlined(model)

    graph = model.graph
    constants = {_text(tensor.name): _array(tensor) for tensor in graph.initializer}
    constants |= {_text(sparse.values.name): _dense(sparse) for sparse in graph.sparse_initializer}
    inputs = tuple(map(_declared, graph.input))
    if len({declared.name for declared in inputs}) < len(inputs):
        raise Invalid("two of the model's inputs have the same name")
    outputs = tuple(dict.fromkeys(_text(value.name) for value in graph.output))
    if not outputs:
        raise Invalid("the model has no outputs")
    nodes = [_node(proto, number) for number, proto in enumerate(graph.node)]
    needed = _needed(nodes, outputs, {*constants, *(declared.name for declared in inputs)})
    if opset < 1 and any(node.proto.domain in _STANDARD for node in needed):
        raise Invalid("the model does not say which opset it uses, so it may be cut short")
    return Graph(str(path), opset, inputs, outputs, constants, needed)


def _inlined(model: onnx.ModelProto) -> onnx.ModelProto:
    from onnx import inliner

    try:
        return inliner.inline_local_functions(model)
    except Exception as error:
        raise Invalid(f"cannot expand the model's functions: {first_line(error)}") from None


def _needed(nodes: list[Node], outputs: tuple[str, ...], given: set[str]) -> tuple[Node, ...]:
    """The nodes that the outputs depend on: in the file's order, as far as they can run in that."""
    makers: dict[str, Node] = {}
    for node in nodes:
        for name in filter(None, node.outputs):
            if name in given or name in makers:
                raise Invalid(f"{node.title} defines {quoted(name)}, which is already defined")
            makers[name] = node

    def sources(names: tuple[str, ...], user: str) -> list[Node]:
        if missing := [name for name in names if name not in makers and name not in given]:
            raise Invalid(f"{user} needs {quoted(missing[0])}, which nothing defines")
        return [makers[name] for name in names if name in makers]

    live = set(pending := sources(outputs, "the model's output"))
    before: dict[Node, list[Node]] = {}
    while pending:
        node = pending.pop()
        before[node] = sources(tuple(filter(None, node.inputs)), node.title)
        pending += (fresh := set(before[node]) - live)
        live |= fresh

    ordered: dict[Node, None] = {}
    for root in filter(live.__contains__, nodes):
        path = {root: None}
        while path:
            node = next(reversed(path))
            waiting = next((source for source in before[node] if source not in ordered), None)
            if waiting in path:
                raise Invalid(f"the graph has a cycle through {node.title}")
            if waiting:
                path[waiting] = None
            else:
                ordered[path.popitem()[0]] = None
    return tuple(ordered)


def _node(proto: onnx.NodeProto, number: int) -> Node:
    operator = _text(proto.op_type)
    if proto.domain not in _STANDARD:
        operator = f"{_text(proto.domain)}.{operator}"
    inputs, outputs = tuple(map(_text, proto.input)), tuple(map(_text, proto.output))
    name = quoted(_text(proto.name)) if proto.name else f"{number}"
    result = f", which gives {quoted(outputs[0])}" if outputs and not proto.name else ""
    title = f"node {name} ({quoted(operator)[1:-1]}{result})"
    return Node(title, _text(proto.name) or operator, operator, inputs, outputs, proto)


def _declared(value: onnx.ValueInfoProto) -> Declared:
    tensor = value.type.tensor_type
    sizes = tuple(
        dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else _text(dim.dim_param)
        for dim in tensor.shape.dim
    )
    return Declared(
        _text(value.name), dtype_of(tensor.elem_type), sizes if tensor.HasField("shape") else None
    )


def dtype_of(code: Any) -> np.dtype | None:
    """Before opset 6, a Cast gave its type by name."""
    try:
        number = onnx.TensorProto.DataType.Value(code) if isinstance(code, str) else code
        return np.dtype(onnx.helper.tensor_dtype_to_np_dtype(number))
    except (KeyError, TypeError, ValueError):
        return None


def _attribute(attribute: onnx.AttributeProto) -> Any:
    value = onnx.helper.get_attribute_value(attribute)
    if isinstance(value, onnx.TensorProto):
        return _array(value)
    if isinstance(value, onnx.SparseTensorProto):
        return _dense(value)
    return _text(value) if isinstance(value, bytes) else value


def _array(tensor: onnx.TensorProto) -> np.ndarray:
    try:
        if min(tensor.dims, default=0) < 0:
            raise ValueError("a size is negative")
        return numpy_helper.to_array(tensor)
    except Exception as error:
        raise Invalid(f"the tensor {quoted(_text(tensor.name))} is damaged: {first_line(error)}") from None


def _dense(sparse: onnx.SparseTensorProto) -> np.ndarray:
    values, indices = _array(sparse.values), _array(sparse.indices)
    try:
        result = np.zeros(tuple(sparse.dims), values.dtype)
        result.flat[
            indices if indices.ndim == 1 else np.ravel_multi_index(tuple(indices.T), result.shape)
        ] = values
    except (ValueError, IndexError, TypeError, MemoryError) as error:
        raise Invalid(f"the tensor {quoted(_text(sparse.values.name))} is damaged: {error}") from None
    return result


def _text(text: str | bytes) -> str:
    """Protobuf gives bytes for a name that is not UTF-8."""
    return text if isinstance(text, str) else text.decode(errors="backslashreplace")
