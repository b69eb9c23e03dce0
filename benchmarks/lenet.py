"""LeNet-5 through the ONNX front end: beside onnxruntime on the CPU, and on one and eight simulated cores."""

import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

import demac
from examples.lenet import images, lenet

from .figures import Figure, check, medians

CALLS = 100


def program() -> demac.Program:
    with tempfile.TemporaryDirectory() as folder:
        onnx.save(lenet(), Path(folder) / "lenet.onnx")
        return demac.load(Path(folder) / "lenet.onnx")


def session(threads: int) -> onnxruntime.InferenceSession:
    """With its defaults, which include every optimisation."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(lenet().SerializeToString(), options, ["CPUExecutionProvider"])


def checked(machine: demac.Machine, model: demac.Program, batch: np.ndarray) -> demac.Run:
    run, (expected,) = machine.run(model, input=batch), session(1).run(None, {"input": batch})
    check(f"agreement on {run.target}", np.allclose(run.outputs["output"], expected, rtol=0, atol=1e-4), True)
    return run


def milliseconds(call: Callable[[], object]) -> float:
    """Of a whole call from Python, once the rival's threads have stopped spinning."""
    time.sleep(0.2)
    times = []
    for _ in range(CALLS):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def beside_onnxruntime() -> Iterator[Figure]:
    model = program()
    for threads in sorted({1, min(len(os.sched_getaffinity(0)), 4)}):
        rival = session(threads)
        with demac.connect(f"cpu:workers={threads}") as machine:
            for batch in map(images, (1, 64, 1024)):
                checked(machine, model, batch)
                calls = {
                    "demac": partial(machine.run, model, input=batch),
                    "onnxruntime": partial(rival.run, None, {"input": batch}),
                }
                times = medians({name: partial(milliseconds, call) for name, call in calls.items()})
                case = f"LeNet-5, batch {len(batch)}, {threads} thread{'s' * (threads > 1)}"
                for name, value in times.items():
                    yield Figure(f"onnx: ms for {case}, {name}", value)
                ratio, target = times["demac"] / times["onnxruntime"], 2 if len(batch) == 64 else None
                yield Figure(f"onnx: time against onnxruntime, {case}", ratio, at_most=target)


def scaling() -> Iterator[Figure]:
    model = program()
    with demac.connect("sim:cores=1") as one, demac.connect("sim:cores=8") as eight:
        for batch in map(images, (1, 8)):
            alone, together = (checked(machine, model, batch).stats.cycles or 0 for machine in (one, eight))
            case = f"LeNet-5, batch {len(batch)}"
            yield Figure(f"onnx: cycles on 1 simulated core, {case}", alone)
            yield Figure(f"onnx: cycles on 8 simulated cores, {case}", together)
            yield Figure(f"onnx: speed-up on 8 simulated cores, {case}", alone / together, at_least=6)
