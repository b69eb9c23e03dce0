"""Writes LeNet-5 as an ONNX model, with a batch of images to try it on. Both are seeded noise.

python examples/lenet.py build
demac run build/lenet.onnx input=build/images.npy
"""

import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


def lenet(seed: int = 0) -> onnx.ModelProto:
    """Takes any number of 28 by 28 images, and gives the probabilities of ten classes for each."""
    random = np.random.default_rng(seed)
    nodes, weights, last = [], [], "input"

    def add(name, operator, *shape, **attributes):
        nonlocal last
        inputs = [last]
        if shape:
            spread = np.sqrt(2 / np.prod(shape[1:]))
            for part, sizes in (("weight", shape), ("bias", shape[:1])):
                inputs.append(f"{name}.{part}")
                values = random.normal(0, spread, sizes).astype(np.float32)
                weights.append(numpy_helper.from_array(values, inputs[-1]))
        nodes.append(helper.make_node(operator, inputs, [last := name], name, **attributes))

    for number, (channels, filters, padding) in enumerate([(1, 6, 2), (6, 16, 0)], 1):
        add(f"conv{number}", "Conv", filters, channels, 5, 5, pads=[padding] * 4)
        add(f"relu{number}", "Relu")
        add(f"pool{number}", "MaxPool", kernel_shape=[2, 2], strides=[2, 2])
    add("flatten", "Flatten")
    for number, (features, neurons) in enumerate(pairwise([400, 120, 84, 10]), 3):
        add(f"dense{number}", "Gemm", neurons, features, transB=1)
        if neurons != 10:
            add(f"relu{number}", "Relu")
    add("output", "Softmax")

    images = helper.make_tensor_value_info("input", TensorProto.FLOAT, ["batch", 1, 28, 28])
    classes = helper.make_tensor_value_info("output", TensorProto.FLOAT, ["batch", 10])
    graph = helper.make_graph(nodes, "lenet", [images], [classes], weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=7)


def images(count: int, seed: int = 0) -> np.ndarray:
    return np.random.default_rng(seed).random((count, 1, 28, 28), np.float32)


if __name__ == "__main__":
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(lenet(), folder / "lenet.onnx")
    np.save(folder / "images.npy", images(8))
    print(f"wrote {folder / 'lenet.onnx'} and {folder / 'images.npy'}")
