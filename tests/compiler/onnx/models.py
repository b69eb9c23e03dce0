"""Small models for the tests, and ways to run and judge them."""

from dataclasses import dataclass, field

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

import demac


@dataclass(frozen=True)
class Case:
    name: str
    model: onnx.ModelProto
    inputs: dict[str, np.ndarray]
    outputs: dict[str, np.ndarray]
    tolerances: dict[str, tuple[float, float]] = field(default_factory=dict)  # relative and absolute

    @property
    def opset(self):
        return self.model.opset_import[0].version


class Graph:
    """Builds a model node by node. An array among a node's inputs becomes a weight."""

    def __init__(self, opset=18):
        self.opset, self.nodes, self.weights, self.declared, self.inputs = opset, [], [], [], {}

    def input(self, name, value, shape=None):
        kind = helper.np_dtype_to_tensor_dtype(value.dtype)
        self.declared.append(helper.make_tensor_value_info(name, kind, shape or value.shape))
        self.inputs[name] = value
        return name

    def weight(self, value):
        self.weights.append(numpy_helper.from_array(np.asarray(value), f"w{len(self.weights)}"))
        return self.weights[-1].name

    def __call__(self, operator, *inputs, output=None, **attributes):
        names = [each if isinstance(each, str) else self.weight(each) for each in inputs]
        output = output or f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def model(self, *outputs):
        results = [onnx.ValueInfoProto(name=name) for name in outputs]
        graph = helper.make_graph(self.nodes, "test", self.declared, results, self.weights)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", self.opset)], ir_version=8)

    def case(self, name, *outputs):
        model = self.model(*outputs)
        return Case(name, model, self.inputs, reference(model, self.inputs))


def noise(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(np.float32)


def reference(model, inputs):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return dict(zip((each.name for each in model.graph.output), session.run(None, inputs), strict=True))


def loaded(model, folder):
    onnx.save(model, folder / "model.onnx")
    return demac.load(folder / "model.onnx")


def merged(cases):
    """Cases of one opset side by side in one model, which is compiled once. Names get a prefix."""
    graph = onnx.GraphProto(name="merged")
    inputs, outputs, tolerances = {}, {}, {}
    for case in cases:
        prefix = f"{case.name}/"
        graph.MergeFrom(onnx.compose.add_prefix_graph(case.model.graph, prefix))
        inputs |= {prefix + name: value for name, value in case.inputs.items()}
        outputs |= {prefix + name: value for name, value in case.outputs.items()}
        tolerances |= {prefix + name: pair for name, pair in case.tolerances.items()}
    model = helper.make_model(graph, opset_imports=cases[0].model.opset_import)
    return Case("merged", model, inputs, outputs, tolerances)


def mismatches(case, outputs):
    """The names of the outputs that are wrong in shape, type or value."""

    def agrees(name, expected):
        got = np.asarray(outputs[name], None if expected.ndim else expected.dtype)
        same_form = (got.shape, got.dtype) == (expected.shape, expected.dtype)
        return same_form and np.allclose(
            got, expected, *case.tolerances.get(name, (1e-4, 1e-4)), equal_nan=True
        )

    assert outputs.keys() == case.outputs.keys()
    return [name for name, expected in case.outputs.items() if not agrees(name, expected)]


def check(case, machine, folder):
    run = machine.run(loaded(case.model, folder), case.inputs, timeout=500)
    wrong = mismatches(case, run.outputs)
    assert not wrong, f"these outputs are wrong: {wrong}"
    return run
