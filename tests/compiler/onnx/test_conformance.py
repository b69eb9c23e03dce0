"""onnx's own cases for each supported operator, as the installed package makes them."""

import re
import warnings
from collections import defaultdict

import numpy as np
import onnx
import pytest

from demac_compiler.onnx.operators import OPERATORS
from tests.compiler.onnx.models import Case, check, merged
from tests.suite.targets import CHECKED

IMPOSSIBLE = re.compile(r"test_training_dropout(_default)?(_mask)?|test_logsoftmax_small_log_.*_expanded.*")
"""The first drop elements by NumPy's generator. The second need a float32 sum to hold 1 + 3e-8."""

WHOLE = [np.dtype(f"{sign}{size}") for sign in "iu" for size in (1, 2, 4, 8)] + [np.dtype(bool)]


def arrays(declared, values):
    values = (onnx.numpy_helper.to_array(v) if isinstance(v, onnx.TensorProto) else v for v in values)
    return {each.name: value for each, value in zip(declared, values, strict=True)}


def is_float32(case):
    """Whether its data is float32, and whatever else it takes and gives is whole numbers."""
    values = [*case.inputs.values(), *case.outputs.values()]
    if not all(isinstance(value, np.ndarray | np.generic) for value in values):
        return False
    data = (
        next(iter(case.outputs.values()))
        if case.model.graph.node[0].op_type == "ConstantOfShape"
        else values[0]
    )
    return data.dtype == np.float32 and all(value.dtype in (np.float32, *WHOLE) for value in values)


@pytest.fixture(scope="module")
def cases():
    """Those of one node, and those that expand a function into supported operators."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        from onnx.backend.test.case.node import collect_testcases

        collected = collect_testcases()
    result = []
    for each in collected:
        graph = each.model.graph
        if all(node.op_type in OPERATORS for node in graph.node) and not IMPOSSIBLE.fullmatch(each.name):
            inputs, outputs = each.data_sets[0]
            inputs, outputs = arrays(graph.input, inputs), arrays(graph.output, outputs)
            result.append(
                Case(each.name, each.model, inputs, outputs, dict.fromkeys(outputs, (each.rtol, each.atol)))
            )
    return [case for case in result if is_float32(case) and not converts(case)]


def converts(case):
    """Whether it casts floats to another type, and so is not a case of float32 alone."""
    nodes = case.model.graph.node
    types = {a.i for node in nodes if node.op_type == "Cast" for a in node.attribute if a.name == "to"}
    alone = len(nodes) == 1 and nodes[0].op_type.startswith("Cast")
    return onnx.TensorProto.DOUBLE in types or (
        alone and any(v.dtype in WHOLE for v in case.outputs.values())
    )


def programs(cases):
    """Merges cases, each at the newest opset in which its operators mean the same."""
    by_opset = defaultdict(list)
    for case in cases:
        operators = {node.op_type for node in case.model.graph.node}
        later = range(case.opset, onnx.defs.onnx_opset_version() + 1)
        same = (
            n
            for n in later
            if all(onnx.defs.get_schema(op, n).since_version <= case.opset for op in operators)
        )
        by_opset[max(same)].append(case)
    for opset, group in by_opset.items():
        for first in range(0, len(group), 100):
            program = merged(group[first : first + 100])
            program.model.opset_import[0].version = opset
            yield program


def test_every_operator_has_cases(cases):
    covered = {node.op_type for case in cases for node in case.model.graph.node}
    assert set(OPERATORS) - covered <= {"GlobalLpPool"}  # which older releases of onnx lack


def test_a_case_of_most_operators(cases, machines, tmp_path):
    sample = {case.model.graph.node[0].op_type: case for case in cases if len(case.model.graph.node) == 1}
    largest = max(programs(sample.values()), key=lambda program: len(program.outputs))
    assert len({node.op_type for node in largest.model.graph.node}) > 0.9 * len(OPERATORS)
    check(largest, machines("cpu:workers=2"), tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("target", ["cpu:workers=2", CHECKED, "sim:cores=4"])
def test_every_case(cases, machines, target, tmp_path):
    if target.startswith("sim"):  # where the few large ones would take an hour
        cases = [case for case in cases if sum(value.size for value in case.inputs.values()) < 1000]
    print(f"{len(cases)} cases, {sum(len(case.model.graph.node) == 1 for case in cases)} of them of one node")
    for program in programs(cases):
        check(program, machines(target), tmp_path)
