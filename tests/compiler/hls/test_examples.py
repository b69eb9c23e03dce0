"""The examples of accelerators, against NumPy and zlib."""

import zlib

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import demac
from benchmarks.accelerators import SOURCES, bits, workloads


def product(a, b):
    return a.reshape(32, 32) @ b.reshape(32, 32)


def sobel(image):
    windows, slope = (
        sliding_window_view(image.reshape(96, 128).astype(int), (3, 3)),
        np.outer([1, 2, 1], [-1, 0, 1]),
    )
    return np.minimum(255, sum(abs((windows * each).sum((2, 3))) for each in (slope, slope.T)))


def nbody(bodies):
    places, masses = np.split(bodies.view("f4").reshape(-1, 4).astype(float), [3], axis=1)
    gaps = places - places[:, None]
    return (gaps * masses / ((gaps**2).sum(2, keepdims=True) + 0.01) ** 1.5).sum(1)


def peaks(x, n):
    level = (x[:n] + x[1 : n + 1] + x[2:]) * np.float32(0.25)
    return ((level[1:-1] > level[:-2]) & (level[1:-1] > level[2:])).sum()


ANSWERS = {
    "gemm32": ("c", product),
    "gemm": ("c", product),
    "fir": ("y", lambda x, taps: (np.correlate(x.astype(int), taps) >> 15).astype("i2")),
    "sobel": ("edges", sobel),
    "kmeans": (
        "nearest",
        lambda points, centres: ((points.reshape(-1, 1, 4) - centres.reshape(-1, 4)) ** 2).sum(2).argmin(1),
    ),
    "nbody": ("pulls", nbody),
    "histogram": ("counts", lambda data: np.bincount(data, minlength=256)),
    "crc": ("sum", lambda data: zlib.crc32(data)),
    "smooth": ("count", peaks),
}


@pytest.fixture(scope="module")
def program():
    return demac.load(*SOURCES)


@pytest.mark.parametrize("name", ANSWERS)
def test_an_example_computes_what_it_says(machines, program, name):
    (output, answer), arguments = ANSWERS[name], workloads()[name]

    got = np.atleast_1d(machines("cpu").run(program[name], arguments).outputs[output])

    expected = np.ravel(answer(**arguments))
    if expected.dtype.kind == "f":
        np.testing.assert_allclose(got.view("f4"), expected, rtol=1e-3, atol=1e-3)
    else:
        assert got.tolist() == expected.tolist()


@pytest.mark.slow
@pytest.mark.parametrize("name", ANSWERS)
def test_its_accelerator_gives_the_same_bits_and_counts(machines, program, name):
    targets = ("cpu", "sim:cores=1,accelerators=on")

    expected, run = (machines(target).run(program[name], workloads()[name]) for target in targets)

    assert bits(run) == bits(expected)
    assert (run.stats.tps, run.stats.codelets) == (expected.stats.tps, expected.stats.codelets)
    assert sum(each.calls for each in run.stats.accelerators) == 1
