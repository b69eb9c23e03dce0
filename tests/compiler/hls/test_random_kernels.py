"""Seeded random kernels give the same bits as accelerators and on the CPU."""

import os

import numpy as np
import pytest

import demac
from tests.compiler.hls.random_kernels import PRELUDE, Kernel

FIRST_SEED = int(os.environ.get("DEMAC_SEED", 1))
SOAK, IN_A_MODEL, CALLS = 320, 10, 6
BATCHES = [(FIRST_SEED, 1), *((FIRST_SEED + start, 2) for start in range(0, SOAK, IN_A_MODEL))]


def bits(array):
    """Without a struct's padding."""
    return [array[name].tobytes() for name in array.dtype.names] if array.dtype.names else array.tobytes()


@pytest.mark.slow
@pytest.mark.parametrize(("first", "parts"), BATCHES)
def test_random_kernels_give_the_cpus_bits(machines, tmp_path, first, parts):
    kernels = [Kernel(seed, parts) for seed in range(first, first + IN_A_MODEL)]
    source = tmp_path / "kernels.c"
    source.write_text("\n\n".join([PRELUDE, *(kernel.source for kernel in kernels)]) + "\n")
    print(f"seeds from {first}, in {source}")
    program, wrong = demac.load(source), []
    with demac.connect("sim:cores=1,accelerators=on") as machine:
        for kernel in kernels:
            for call in range(CALLS):
                entry, arguments = program[kernel.name], kernel.arguments(call)
                expected, run = (
                    machines("cpu").run(entry, arguments),
                    machine.run(entry, arguments, timeout=60),
                )
                assert [each.calls for each in run.stats.accelerators if each.name == kernel.name] == [1]
                wrong += [
                    (kernel.name, call, name)
                    for name, array in expected.outputs.items()
                    if bits(np.asarray(array)) != bits(np.asarray(run.outputs[name]))
                ]
    assert not wrong
