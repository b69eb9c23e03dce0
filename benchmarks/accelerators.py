"""Each example as an accelerator, beside the same source on one core, and beside its report's estimate."""

import statistics
import tempfile
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

import demac
from demac_hdl.boards import build, description
from demac_hdl.boards.flow import Design
from demac_hdl.config import Config
from demac_runtime.fitting import fit

from .figures import EXAMPLES, Figure, check
from .hardware import WORDS

GEMM32 = EXAMPLES / "gemm32.c"
SOURCES = (GEMM32, *sorted((EXAMPLES / "accelerators").glob("*.c")))
_MOST_CYCLES = {"gemm32": 42_000, "gemm": 10_000}
_AVERAGED = ("gemm32", "fir", "sobel", "kmeans", "nbody", "histogram", "crc")


def workloads() -> dict[str, dict[str, Any]]:
    rng = np.random.default_rng(8)

    def reals(count: int) -> np.ndarray:
        return rng.standard_normal(count, np.float32)

    matrices, data = {"a": reals(1024), "b": reals(1024)}, {"data": rng.integers(0, 256, 16384, np.uint8)}
    return {
        "gemm32": matrices,
        "gemm": matrices,
        "fir": {
            "x": rng.integers(-9999, 9999, 8207, np.int16),
            "taps": rng.integers(-999, 4000, 16, np.int16),
        },
        "sobel": {"image": rng.integers(0, 90, 128 * 96, np.uint8)},
        "kmeans": {"points": reals(4096), "centres": reals(32)},
        "nbody": {"bodies": reals(512).view([(name, "f4") for name in ("x", "y", "z", "mass")])},
        "histogram": data,
        "crc": data,
        "smooth": {"x": reals(8194), "n": 8192},
    }


def bits(run: demac.Run) -> dict[str, bytes]:
    return {name: np.asarray(value).tobytes() for name, value in run.outputs.items()}


def beside_a_core() -> Iterator[Figure]:
    """The mean takes gemm as it is written without pragmas, and leaves out the chain."""
    program, gains = demac.load(*SOURCES), {}
    reports = {each.name: each for each in program.gemm32.accelerators()}
    with (
        demac.connect("cpu") as cpu,
        demac.connect("sim:cores=1,accelerators=off") as core,
        demac.connect("sim:cores=1,accelerators=on") as machine,
    ):
        for name, arguments in workloads().items():
            expected, slow, fast = (each.run(program[name], arguments) for each in (cpu, core, machine))
            check(name, (bits(slow), bits(fast)), (bits(expected), bits(expected)))
            assert slow.stats.cycles and fast.stats.cycles
            gains[name] = slow.stats.cycles / fast.stats.cycles
            yield Figure(f"{name}: cycles on one core", slow.stats.cycles)
            yield Figure(
                f"{name}: cycles as an accelerator", fast.stats.cycles, at_most=_MOST_CYCLES.get(name)
            )
            yield Figure(f"{name}: times faster", gains[name])
            yield Figure(
                f"{name}: longest initiation interval",
                max(loop.interval or 0 for loop in reports[name].loops),
                at_most=1 if name in _MOST_CYCLES else None,
            )
            if estimate := reports[name].cycles:
                error = 100 * abs(estimate / fast.stats.cycles - 1)
                yield Figure(f"{name}: % by which the estimate of {estimate:,} is off", error, at_most=10)
    mean = statistics.geometric_mean(gains[name] for name in _AVERAGED)
    yield Figure("accelerators: times faster than one core, in geometric mean", mean, at_least=10)


def clock() -> Iterator[Figure]:
    accelerators = demac.load(GEMM32).gemm32.accelerators()
    design = Design(description.find("ulx3s-85f"), Config(cores=1, accelerators=fit(accelerators, "1")), 50)
    with tempfile.TemporaryDirectory() as folder:
        manifest = build.build(design, Path(folder)).manifest
    for kind, used in manifest.resources.items():
        yield Figure(f"ULX3S: {WORDS[kind]} of a core, gemm32 and the shell", used)
    for kind, used in asdict(accelerators[0].footprint).items():
        yield Figure(f"ULX3S: {WORDS[kind]} of gemm32, as its report estimates", used)
    yield Figure("ULX3S: MHz of a core and gemm32, placed and routed", manifest.fmax_mhz or 0, at_least=50)
