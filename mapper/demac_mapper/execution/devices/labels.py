"""What the networks learn from: the predictor's corpus, traced at the sizes at which it was measured."""

from __future__ import annotations

import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

import numpy as np

from demac_runtime.errors import RequestError
from demac_toolchain.progress import step

from ... import hosts
from ...analyses import timing
from ...meta.project import Project
from ...meta.types import Pointer, Real, size_of
from ...prediction.learning.corpus import FOLDER, Subject, subjects
from ...prediction.learning.dataset import Point
from ...trials import Workload
from .. import tracing
from ..graph import ExecutionGraph
from .choice import CORES, Setting
from .samples import Sample, sample_of

LEAST_RUNS = 20
SETTINGS = tuple(
    Setting(cores, megahertz, resident, bytes_a_second=speed)
    for cores in (4, 8)
    for megahertz in (50, 100)
    for resident, speed in ((False, hosts.BYTES_A_SECOND), (True, hosts.BYTES_A_SECOND), (True, 300e3))
)
"""The data are on the host or on the FPGA of a Zynq, or on an FPGA at the end of a serial line."""

_DRIVER = Path(__file__).parent / "fixed" / "driver.c"


@dataclass(frozen=True, eq=False)
class Labelled:
    """One kernel at one size. `cycles` are by `choice.OUTPUTS`, for each device's best variant."""

    kernel: str
    family: str
    sample: Sample
    cycles: np.ndarray
    moved: int


def labelled(points: Sequence[Point]) -> list[Labelled]:
    """The FPGA's cycles are the points'. The host's are modelled, by running the kernel here."""
    runs = _runs(points)
    if len(runs) < LEAST_RUNS:
        raise RequestError(
            f"the data set has {len(runs)} loops' sizes with all their cores, and training needs {LEAST_RUNS}"
        )
    made = []
    host = _on_host([own[0] for own in runs])
    for own, graph in zip(runs, graphs([own[0] for own in runs]), strict=True):
        first = own[0]
        spread = [min(p.time for p in own if p.place == "cores" and p.threads == count) for count in CORES]
        hardware = min((p.time for p in own if p.place == "accelerator"), default=np.inf)
        cycles, sample = np.array([host[first], *spread, hardware]), sample_of(graph, graph.counts())
        made.append(Labelled(first.kernel, first.family, sample, cycles, first.bytes_in + first.bytes_out))
    return made


def graphs(points: Sequence[Point]) -> Iterator[ExecutionGraph]:
    """Of each one's kernel, at its sizes."""
    chosen = [subjects()[name] for name in dict.fromkeys(point.kernel for point in points)]
    with tempfile.TemporaryDirectory(prefix="demac-corpus-") as scratch:
        Path(scratch, "calls.h").write_text(_calls(chosen))
        driver = Path(shutil.copy(_DRIVER, scratch))
        # The optimiser would see that nothing writes a `static` table, and leave out its loads.
        project = Project(*_files(chosen), defines=["static=__attribute__((used)) static"])
        with tracing.built(project, [driver]) as program:
            for point in points:
                yield tracing.traced(program, Workload(_words(point)))


def _runs(points: Sequence[Point]) -> list[list[Point]]:
    """The FPGA's points of each loop and size that has been measured on all numbers of cores."""
    found = defaultdict(list)
    for point in (each for each in points if each.place != "host" and subjects()[each.kernel].kernel):
        found[point.kernel, point.sizes].append(point)
    return [own for own in found.values() if {p.threads for p in own if p.place == "cores"} >= {*CORES}]


def _on_host(points: Sequence[Point]) -> dict[Point, float]:
    by_kernel = defaultdict(list)
    for point in points:
        by_kernel[point.kernel].append(point)
    chosen = [subjects()[name] for name in by_kernel]
    texts = {_DRIVER: _DRIVER.read_text(), _DRIVER.with_name("calls.h"): _calls(chosen)}
    project = Project(*_files(chosen), texts={str(path): text for path, text in texts.items()})
    found: dict[Point, float] = {}
    for turn in ([*filter(None, each)] for each in zip_longest(*by_kernel.values())):
        with step("Modelling the host"):
            workload = Workload(tuple(word for point in turn for word in _words(point)))
            profile = timing.time_functions(project, workload, modelled=True)
        found |= {point: profile.of(project.function(point.kernel)).seconds * hosts.HERTZ for point in turn}
    return found


def _files(chosen: Sequence[Subject]) -> list[Path]:
    return [FOLDER / f"{family}.c" for family in dict.fromkeys(each.family for each in chosen)]


def _words(point: Point) -> tuple[str, ...]:
    room = 4 * (point.bytes_in + point.bytes_out) + 4096
    return point.kernel, *(str(dict(point.sizes).get(name, 0)) for name in "nmk"), str(room)


def _calls(chosen: Sequence[Subject]) -> str:
    lines = []
    for subject in chosen:
        types, arguments = [], []
        for parameter in subject.function.parameters:
            element = parameter.type.to if isinstance(parameter.type, Pointer) else None
            types.append("void *" if element else "int")
            filled = element and f"numbers(bytes, {size_of(element)}, {int(isinstance(element, Real))})"
            arguments.append(filled or parameter.name)
        lines += [
            f"void {subject.name}({', '.join(types)});",
            f'if (!strcmp(kernel, "{subject.name}")) {subject.name}({", ".join(arguments)});',
        ]
    return "\n".join(lines) + "\n"
