"""Seeded random networks. onnxruntime says what each step gives, and a step that it refuses is left out."""

from math import prod

import numpy as np

from tests.compiler.onnx.models import Graph, reference

LARGEST = 6000


class Grower:
    """Grows a graph from an input with `batch` samples. If `apart`, no step mixes the samples."""

    def __init__(self, seed, batch, apart):
        self.random, self.graph, self.batch = np.random.default_rng(seed), Graph(), batch
        self.first_axis = int(apart)
        sizes = self.random.integers(3, 11, self.pick(1, 2, 2, 2, 2, 3))
        shape = (batch, self.pick(1, 3, 4, 8, 10, 17), *map(int, sizes))
        self.shapes = {self.graph.input("x", self.noise(*shape), ["batch", *shape[1:]]): shape}

    def grow(self, steps):
        """Gives the names of the outputs."""
        kinds = [self.conv] * 4 + [self.pool, self.activation, self.arithmetic] * 2
        kinds += [
            self.normalise,
            self.concat,
            self.product,
            self.rearrange,
            self.along,
            self.pad,
            self.resample,
        ]
        while len(self.shapes) <= steps:
            names, count = list(self.shapes), len(self.graph.nodes)
            x = names[-1] if self.chance(0.8) else self.pick(*names)
            result = self.pick(*kinds)(x, self.shapes[x])
            value = self.value_of(result) if result else None
            if value is not None and 0 < value.size <= LARGEST * self.batch and abs(value).max() < 100:
                self.shapes[result] = value.shape
            else:
                del self.graph.nodes[count:]
        read = {name for node in self.graph.nodes for name in node.input}
        return [name for name in list(self.shapes)[1:] if name not in read or self.chance(0.1)]

    def value_of(self, name):
        try:
            return reference(self.graph.model(name), self.graph.inputs)[name]
        except Exception:  # onnxruntime's errors have no common base
            return None

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def chance(self, probability):
        return self.random.random() < probability

    def some(self, count, *choices):
        return [self.pick(*choices) for _ in range(count)]

    def axis(self, shape):
        return self.pick(*range(self.first_axis, len(shape)))

    def noise(self, *shape, scale=1):
        return (scale * self.random.standard_normal(shape)).astype(np.float32)

    def weight(self, *shape, scale=1):
        value = np.asarray(self.noise(*shape, scale=scale))
        return self.graph.input(f"v{len(self.graph.inputs)}", value) if self.chance(0.12) else value

    def window(self, shape, kernel):
        rank = len(shape) - 2
        if self.chance(0.2):
            return {
                "auto_pad": self.pick("SAME_UPPER", "SAME_LOWER", "VALID"),
                "strides": [min(k, self.pick(1, 2)) for k in kernel],
            }
        pads = [self.pick(0, self.pick(*range(size))) for size in kernel * 2]
        return {
            "pads": pads,
            "strides": self.some(rank, 1, 1, 2, 3),
            "dilations": self.some(rank, 1, 1, 1, 2),
        }

    def conv(self, x, shape):
        if len(shape) < 3:
            return None
        groups = self.pick(1, 1, 1, shape[1], self.pick(*(n for n in range(1, 9) if shape[1] % n == 0)))
        own, filters = (
            shape[1] // groups,
            self.pick(*((1, 2, 5, 8, 16, 19, 40, 70) if groups < 3 else (1, 1, 2, 3))),
        )
        kernel = self.some(len(shape) - 2, 1, 2, 3, 3)
        is_transposed = self.chance(0.12)
        sizes = (shape[1], filters) if is_transposed else (groups * filters, own)
        weights = self.weight(*sizes, *kernel, scale=(own * prod(kernel)) ** -0.5)
        bias = [self.weight(groups * filters)] * self.chance(0.6)
        window = self.window(shape, kernel)
        return self.graph(
            "ConvTranspose" if is_transposed else "Conv", x, weights, *bias, group=groups, **window
        )

    def pool(self, x, shape):
        if len(shape) < 3:
            return None
        if self.chance(0.1):
            return self.graph(self.pick("GlobalAveragePool", "GlobalMaxPool"), x)
        kernel = [min(size, self.pick(1, 2, 2, 3)) for size in shape[2:]]
        window = self.window(shape, kernel) | {"kernel_shape": kernel}
        if self.chance(0.5):
            return self.graph("MaxPool", x, ceil_mode=int("pads" in window and self.chance(0.3)), **window)
        window.pop("dilations", None)
        return self.graph("AveragePool", x, count_include_pad=self.pick(0, 1), **window)

    def activation(self, x, shape):
        name = self.pick(
            "Relu", "Relu", "LeakyRelu", "Sigmoid", "Tanh", "HardSwish", "Elu", "Neg", "Clip", "PRelu", "Mul"
        )
        if name == "Clip":
            return self.graph(name, x, np.float32(-0.5), np.float32(self.pick(0.7, 6)))
        if name == "PRelu":
            return self.graph(name, x, self.weight(shape[1], *[1] * (len(shape) - 2)))
        return self.graph(name, x, *[self.graph("Sigmoid", x)] * (name == "Mul"))

    def arithmetic(self, x, shape):
        name = self.pick("Add", "Add", "Mul", "Sub", "Max", "Div")
        sizes = [self.pick(1, size) for size in shape[self.first_axis :]][self.pick(0, 0, 1) :]
        if self.chance(0.4):
            sizes = [shape[1], *[1] * (len(shape) - 2)]
        if name == "Div":
            return self.graph(name, x, np.asarray(1 + abs(self.noise(*sizes))))
        alike = [other for other, its in self.shapes.items() if its == shape]
        y = self.pick(*alike) if self.chance(0.5) else self.weight(*sizes)
        return self.graph(name, *((x, y) if self.chance(0.7) else (y, x)))

    def normalise(self, x, shape):
        scale, shift, mean, variance = (self.noise(shape[1]) for _ in range(4))
        if self.chance(0.2):
            return self.graph("InstanceNormalization", x, scale, shift, epsilon=0.1)
        return self.graph("BatchNormalization", x, scale, shift, mean, 1 + abs(variance))

    def concat(self, x, shape):
        axis = self.pick(1, self.axis(shape))
        rest = shape[:axis], shape[axis + 1 :]
        alike = [other for other, its in self.shapes.items() if (its[:axis], its[axis + 1 :]) == rest]
        return self.graph("Concat", x, *self.some(self.pick(1, 2), *alike), axis=axis)

    def product(self, x, shape):
        columns = self.pick(1, 7, 16, 33, 70)
        if self.chance(0.3):
            weights = self.weight(columns, prod(shape[1:]), scale=prod(shape[1:]) ** -0.5)
            return self.graph(
                "Gemm", self.graph("Flatten", x), weights, self.weight(columns), transB=1, alpha=0.5
            )
        if len(shape) > 2 and self.chance(0.3):
            axes = list(range(len(shape)))
            return self.graph("MatMul", x, self.graph("Transpose", x, perm=axes[:-2] + axes[:-3:-1]))
        return self.graph("MatMul", x, self.weight(shape[-1], columns, scale=shape[-1] ** -0.5))

    def rearrange(self, x, shape):
        first = self.first_axis
        if self.chance(0.5):
            axes = [*range(first), *map(int, self.random.permutation(range(first, len(shape))))]
            return self.graph("Transpose", x, perm=axes)
        sizes, left = [], prod(shape[first:])
        for _ in range(self.pick(1, 2, 2, 3)):
            sizes.append(self.pick(*(n for n in range(1, 20) if left % n == 0)))
            left //= sizes[-1]
        return self.graph("Reshape", x, np.array([*[0] * first, *sizes, -1]))

    def along(self, x, shape):
        axis, name = (
            self.axis(shape),
            self.pick("Softmax", "LogSoftmax", "ReduceMean", "ReduceMax", "Slice", "Gather"),
        )
        if name == "Slice":
            start, end, step = self.pick((1, 100, 1), (0, -1, 2), (-1, -100, -1), (0, 2, 1))
            return self.graph(name, x, *(np.array([each]) for each in (start, end, axis, step)))
        if name == "Gather":
            return self.graph(
                name, x, self.random.integers(-shape[axis], shape[axis], self.pick(2, 25)), axis=axis
            )
        if name.startswith("Reduce"):
            return self.graph(name, x, np.unique([axis, self.axis(shape)]))
        return self.graph(name, x, axis=axis)

    def pad(self, x, shape):
        half = [*[0] * self.first_axis, *[None] * (len(shape) - self.first_axis)]
        pads = np.array([self.pick(0, 0, 1, 2) if each is None else each for each in half * 2])
        return self.graph("Pad", x, pads, mode=self.pick("constant", "constant", "edge", "reflect"))

    def resample(self, x, shape):
        scales = np.array([1, 1, *self.some(len(shape) - 2, 0.5, 2, 2, 3)], np.float32)
        return self.graph("Resize", x, "", scales, mode=self.pick("nearest", "linear"))


def random_case(seed, batch, apart, steps=10):
    grower = Grower(seed, batch, apart)
    return grower.graph.case(f"seed{seed}", *grower.grow(steps))
