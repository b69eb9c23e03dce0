"""Random networks against onnxruntime, several in each program."""

import pytest

from demac_compiler.onnx import tiling
from tests.compiler.onnx.models import check, merged
from tests.compiler.onnx.random_graphs import random_case
from tests.suite.targets import CHECKED


def program(seed, count):
    """With an odd seed, the samples of the batch stay apart and so run in groups."""
    print(f"seed {seed}")
    batch, apart = (1, 3, 2, 19, 1, 5)[seed % 6], seed % 2
    return merged([random_case(100 * seed + number, batch, apart) for number in range(count)])


@pytest.fixture
def small_tiles(monkeypatch):
    """Gives these small layers as many tiles on a CPU as large ones have."""
    monkeypatch.setattr(tiling, "COARSE", tiling.Grain(cost=500, most=8, rows=6))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(18))
def test_on_cpus(seed, small_tiles, machines, tmp_path):
    """The checking mode has the portable kernels, and finds any wait that is missing."""
    case = program(seed, 6)
    for target in ("cpu:workers=2", CHECKED):
        check(case, machines(target), tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [18, 19, 20])
def test_on_the_fpga(seed, machines, tmp_path):
    check(program(seed, 4), machines("sim:cores=4"), tmp_path)
