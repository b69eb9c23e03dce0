"""Files, inputs and names as users bring them, and what they are told when something is wrong."""

import json
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import helper

import demac
from examples.lenet import lenet
from tests.compiler.onnx.models import Case, Graph, check, loaded, merged, mismatches, noise


def text_of(program, **arguments):
    return program._translator.translate("model", arguments).text


def test_every_unsupported_node_is_listed_at_once(tmp_path):
    graph = Graph()
    x = graph.input("x", noise(2, 3))
    wave = graph("Relu", graph("Cos", x, name="first"))
    custom = graph("Magic", wave, name="second", domain="com.example")
    shaped = graph("Reshape", custom, graph("ArgMax", x), name="third")
    counted = graph("Add", graph("ArgMin", x), np.array(1), name="fourth")
    halved = graph("Cast", shaped, to=onnx.TensorProto.FLOAT16, name="fifth")
    graph("Tan", x, name="unused")
    with pytest.raises(demac.SourceError) as caught:
        loaded(graph.model(halved, counted, graph("Sin", x, output="y")), tmp_path)
    head, *lines = str(caught.value).splitlines()
    assert head.endswith("model.onnx: 6 parts of this model are not supported")
    assert [line.split(":")[0].strip() for line in lines] == [
        "node `first` (Cos)",
        "node `second` (com.example.Magic)",
        "node `third` (Reshape)",
        "node `fourth` (Add)",
        "node `fifth` (Cast)",
        "node 9 (Sin, which gives `y`)",
    ]


def test_a_model_in_another_precision_is_refused(tmp_path):
    graph = Graph()
    with pytest.raises(demac.SourceError, match="the input `x` is float64, and not float32"):
        loaded(graph.model(graph("Relu", graph.input("x", np.zeros(3)))), tmp_path)


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"", "is empty"),
        (lenet().SerializeToString()[:5000], "damaged or cut short"),
        (lenet().SerializeToString()[:-4], "cut short"),
        (b"PK\3\4 a zip file", "not an ONNX model"),
        (b"int main(void) { return 0; }\n", "not an ONNX model"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
    ],
    ids=["empty", "cut", "no-opset", "zip", "text", "lfs"],
)
def test_a_file_that_is_no_model(contents, message, tmp_path):
    (tmp_path / "bad.onnx").write_bytes(contents)
    with pytest.raises(demac.SourceError, match=f"bad.onnx: .*{message}"):
        demac.load(tmp_path / "bad.onnx")


def test_damage_anywhere_gives_a_model_or_an_error(tmp_path):
    graph = Graph(13)
    last = graph(
        "Conv", graph.input("x", noise(2, 1, 4, 4)), noise(2, 1, 2, 2), pads=[1, 0, 1, 0], strides=[1, 2]
    )
    last = graph("Reshape", graph("MaxPool", last, kernel_shape=[2, 2]), np.array([2, -1]))
    data = graph.model(graph("Softmax", graph("Concat", last, last, axis=1))).SerializeToString()
    refused = 0
    for place in range(len(data)):
        for flip in (1, 0x84):
            damaged = data[:place] + bytes([data[place] ^ flip]) + data[place + 1 :]
            (tmp_path / "bad.onnx").write_bytes(damaged)
            try:
                assert "void model(" in text_of(demac.load(tmp_path / "bad.onnx"), **graph.inputs)
            except demac.RequestError:
                refused += 1
    assert len(data) < refused < 2 * len(data)


@pytest.mark.parametrize(
    ("operator", "weights", "attributes", "message"),
    [
        (
            "Conv",
            [noise(4, 2, 3, 3)],
            {},
            r"with x \[1, 3, 5, 5\]: .* does not fit weights of shape \[4, 2, 3, 3\]",
        ),
        ("Conv", [noise(4, 3, 7, 7)], {}, r"a window of \[7, 7\] does not fit"),
        ("Conv", [noise(4, 3, 3, 3)], {"stride": [2, 2]}, "Unrecognized attribute: stride"),
        ("Add", [noise(4)], {}, "do not broadcast"),
        ("Reshape", [np.array([2, -1])], {}, "cannot take the shape"),
        ("Add", ["nowhere"], {}, "needs `nowhere`, which nothing defines"),
        ("Add", ["t0"], {}, "cycle"),
    ],
)
def test_a_node_that_is_not_valid(operator, weights, attributes, message, tmp_path):
    graph = Graph()
    model = graph.model(
        graph(operator, graph.input("x", noise(1, 3, 5, 5)), *weights, name="bad", **attributes)
    )
    with pytest.raises(demac.SourceError, match=f"(?=.*node `bad`).*{message}"):
        text_of(loaded(model, tmp_path), **graph.inputs)


def test_a_tensor_past_the_limit(tmp_path):
    graph = Graph()
    model = graph.model(graph("Expand", graph.input("x", noise(1)), np.array([1 << 20, 1 << 20])))
    with pytest.raises(demac.LimitError, match="1,099,511,627,776 elements"):
        text_of(loaded(model, tmp_path), **graph.inputs)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, r"missing a value for `input` \(float32 \[batch, 1, 28, 28\]\)"),
        ({"inptu": 0}, "no input `inptu`.*Did you mean `input`"),
        ({"input": noise(2, 28, 28, 1)}, r"has the shape \[2, 28, 28, 1\]; expected \[batch, 1, 28, 28\]"),
        ({"input": [[1], [1, 2]]}, "rows of different lengths"),
    ],
)
def test_wrong_arguments(arguments, message, machines, tmp_path):
    with pytest.raises(demac.ArgumentError, match=message):
        machines("cpu:workers=2").run(loaded(lenet(), tmp_path), arguments)


def test_external_data(tmp_path):
    path, batch = tmp_path / "model.onnx", noise(1, 1, 28, 28)
    inside = text_of(loaded(lenet(), tmp_path), input=batch)
    onnx.save(lenet(), path, save_as_external_data=True, location="weights.bin")
    assert text_of(demac.load(path), input=batch) == inside
    (tmp_path / "weights.bin").write_bytes(bytes(100))
    with pytest.raises(demac.SourceError, match=r"external data|is damaged"):
        demac.load(path)
    (tmp_path / "weights.bin").unlink()
    with pytest.raises(demac.SourceError, match=r"external data.*weights.bin"):
        demac.load(path)


def test_an_open_shape_is_taken_from_the_input(tmp_path):
    graph = Graph()
    x = graph.input("x", noise(1, 1, 4, 4), ["n", 1, "height", "width"])
    program = loaded(graph.model(graph("MaxPool", x, kernel_shape=[2, 2])), tmp_path)
    assert "shape(out0, 1, 1, 6, 8)" in text_of(program, x=noise(1, 1, 7, 9))
    assert "shape(out0, 1, 1, 6, 8)" in text_of(program, input=noise(1, 1, 7, 9))
    with pytest.raises(demac.ArgumentError, match=r"depends on `x` \(float32 \[n, 1, height, width\]\)"):
        program._translator.translate("model", None)


def old_operators():
    """Forms that onnxruntime no longer runs, with NumPy's answers."""
    graph, x = Graph(4), noise(2, 3, 4)
    bias, slopes = noise(3), noise(3, seed=1)
    graph.input("x", x)
    exponentials = np.exp(x.reshape(2, 12))
    outputs = {
        graph("Add", "x", bias, broadcast=1, axis=1): x + bias[:, None],
        graph("PRelu", "x", slopes): np.where(x < 0, x * slopes[:, None], x),
        graph("Clip", "x", min=-0.5, max=0.25): x.clip(-0.5, 0.25),
        graph("Softmax", "x"): (exponentials / exponentials.sum(1, keepdims=True)).reshape(x.shape),
        graph("Reshape", "x", shape=[0, -1]): x.reshape(2, 12),
        graph("Squeeze", graph("Unsqueeze", "x", axes=[0, 2]), axes=[2]): x[None],
        graph("Slice", "x", starts=[1], ends=[9], axes=[2]): x[..., 1:],
        graph("Pad", "x", pads=[0, 0, 1] * 2, value=2.0): np.pad(
            x, [(0, 0), (0, 0), (1, 1)], constant_values=2
        ),
        graph("Gemm", "x", noise(12, 3), bias, broadcast=1): x.reshape(2, 12) @ noise(12, 3) + bias,
    }
    return Case("old", graph.model(*outputs), graph.inputs, outputs)


def test_old_opsets(machines, tmp_path):
    check(old_operators(), machines("cpu:workers=2"), tmp_path)


def odd_ports():
    graph = Graph()
    pixels = graph("Cast", graph.input("pixels", np.array([[0, 7, 255]], np.uint8)), to=1)
    words = graph("Gather", noise(9, 4), graph.input("tokens", np.array([[8, 0, -2]])))
    scalar = graph("ReduceSum", graph.input("scalar", np.array(3, np.float32)), keepdims=0)
    nothing = graph("Relu", graph.input("nothing", noise(0, 3)))
    both, fixed = graph.input("both", noise(2, 2)), graph("Shape", "pixels")
    graph.input("unused", noise(2))
    scaled = graph("Mul", both, graph.weight(noise(2)))
    graph.input("w1", noise(2, seed=5))  # in place of the weight of that name
    return graph.case("odd", pixels, words, scalar, nothing, both, fixed, scaled, graph("ArgMax", words))


def test_inputs_and_outputs_of_odd_kinds(machines, tmp_path):
    case, machine = merged([odd_ports()]), machines("cpu:workers=2")
    program = loaded(case.model, tmp_path)
    wide = np.asfortranarray(case.inputs["odd/both"].astype(">f8"))
    for change in ({}, {"odd/both": wide}, {"odd/both": machine.put(case.inputs["odd/both"])}):
        outputs = machine.run(program, case.inputs | change).outputs
        assert mismatches(case, outputs | {"odd/both": np.asarray(outputs["odd/both"])}) == []
    for values in ([[0, 0.5, 0]], [[0, 256, 0]], [["a", "b", "c"]]):
        with pytest.raises(demac.ArgumentError, match="odd/pixels"):
            machine.run(program, case.inputs | {"odd/pixels": values})
    with pytest.raises(demac.FaultError, match="an index of Gather lies within its axis"):
        machine.run(program, case.inputs | {"odd/tokens": [[0, 9, 0]]})


def test_the_command_takes_any_name(tmp_path):
    graph, x = Graph(), noise(4, 3)
    names = ["gpu_0/prob", "gpu_0_prob", "../up", 'a "*/\n\\?? é', "samples"]
    total = graph("Add", graph.input("gpu_0/data_0", x), graph.input("input.1", x), name='*/ "\n#error')
    total = graph("Add", total, graph.input("0", np.ones(3, np.float32)))
    for number, name in enumerate(names):
        graph("Mul", total, np.float32(number), output=name)
    model = graph.model(*names)
    helper.set_model_props(model, {"note": "*/"})
    onnx.save(model, tmp_path / "a modèl.onnx")
    np.save(tmp_path / "x.npy", x)
    words = ["a modèl.onnx", "gpu_0/data_0=x.npy", "input.1=x.npy", "0=[1,1,1]", "--out", "out", "--json"]
    done = subprocess.run([sys.executable, "-m", "demac", "run", *words], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stderr
    paths = json.loads(done.stdout)["outputs"]
    assert [paths[name] for name in names[:3]] == [
        "out/gpu_0_prob_.npy",
        "out/gpu_0_prob.npy",
        "out/.._up.npy",
    ]
    for number, name in enumerate(names):
        assert np.allclose(np.load(tmp_path / paths[name]), (2 * x + 1) * number)
