"""Measures the corpus in all its variants, on this computer and on simulated machines."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from demac_compiler import build
from demac_host.machine import Machine
from demac_runtime.accelerators import DEFAULT_MEGAHERTZ
from demac_runtime.calls import is_input
from demac_runtime.image import Access, Image, Procedure
from demac_runtime.sections import hull, resolve
from demac_runtime.targets import Target, parse_target
from demac_toolchain import cache as store
from demac_toolchain.progress import step

from ...analyses.resources import Budget
from ...errors import MismatchError, RefusedError
from ...exploration import Usage
from ...exploration.estimates import Estimator
from ...exploration.shapes import Shape, Space
from ...generation.codelets import kernel_file
from ...generation.design import Design
from . import dataset
from .corpus import FOLDER, Sizes, Subject, subjects
from .dataset import Point

Opener = Callable[[build.Sources, Target], AbstractContextManager[tuple[Machine, Image]]]

CYCLES = (2_500, 8_000, 25_000, 70_000, 160_000, 400_000)
"""About what one core takes at each of a kernel's sizes."""
HOST_CYCLES = (25_000, 400_000, 3_000_000, 20_000_000)
THREADS = {"host": (1, 2), "cores": (1, 2, 4, 8)}
GRAINS = (1, 4, 16)
_WIDTHS = (1, 3, 8)
_UNITS, _HOST_REPEATS = 12, 11


@dataclass(frozen=True)
class _Batch:
    """What is built into one image, and runs on one machine."""

    place: str
    threads: int
    designs: tuple[tuple[Subject, Design | None], ...]

    @property
    def target(self) -> str:
        return f"cpu:workers={self.threads}" if self.place == "host" else f"sim:cores={self.threads}"


def measure(path: Path, opener: Opener, places: Collection[str], kernels: Collection[str]) -> int:
    """Adds the points that a file lacks, and gives their number."""
    done, added = {point.key for point in dataset.resume(path)}, 0
    expected: dict[object, dict[str, Any]] = {}
    for batch in _batches([subjects()[name] for name in kernels], places):
        wanted = [(each, design, p) for each, design in batch.designs for p in _points(batch, each, design)]
        wanted = [item for item in wanted if item[2].key not in done]
        if not wanted:
            continue
        with (
            opener(_sources(batch), parse_target(batch.target)) as (machine, image),
            step(f"Measuring {len(wanted)} points on {batch.target}"),
        ):
            for subject, design, point in wanted:
                procedure = image.procedure(subject.name)
                arguments, bytes_in, bytes_out = _arguments(procedure, point.sizes)
                runs = [
                    machine.run(image, subject.name, arguments, timeout=600)
                    for _ in range(_HOST_REPEATS if batch.place == "host" else 1)
                ]
                _compare(
                    point, expected.setdefault((point.kernel, point.sizes), runs[0].outputs), runs[0].outputs
                )
                time = runs[0].stats.cycles or min(run.stats.seconds for run in runs) * 1e9
                estimate = (
                    _estimate(subject, design, point.sizes) if design and batch.place == "accelerator" else 0
                )
                dataset.add(
                    path, replace(point, estimate=estimate, bytes_in=bytes_in, bytes_out=bytes_out, time=time)
                )
                added += 1
        expected = {
            key: outputs
            for key, outputs in expected.items()
            if sum(np.size(o) for o in outputs.values()) < 1e5
        }
    return added


def _batches(chosen: list[Subject], places: Collection[str]) -> Iterator[_Batch]:
    for place in filter(places.__contains__, THREADS):
        for grain, collapsed in ((grain, collapsed) for collapsed in (False, True) for grain in GRAINS):
            is_plain = grain == 1 and not collapsed
            able = [
                each
                for each in chosen
                if is_plain or (each.kernel and each.kernel.is_parallel and (each.inner or not collapsed))
            ]
            designs = tuple(
                (each, Design("cores", grain, collapsed=collapsed) if each.kernel else None) for each in able
            )
            # One thread has nothing to balance, so a few points show what pieces cost.
            counts = [
                threads
                for threads in THREADS[place]
                if threads > 1 or grain == 1 or (grain == 16 and not collapsed)
            ]
            yield from (_Batch(place, threads, designs) for threads in counts)
    for width in _WIDTHS if "accelerator" in places else ():
        pending: list[tuple[Subject, Design | None]] = []
        for subject in chosen:
            if (design := _accelerator(subject, width)) is not None:
                pending.append((subject, design))
            if pending and (
                subject is chosen[-1] or sum(d.copies for _, d in pending if d) >= _UNITS // (1 + width // 8)
            ):
                yield _Batch("accelerator", 1, tuple(pending))
                pending = []


def _accelerator(subject: Subject, width: int) -> Design | None:
    """A widened one has lanes or is unrolled. At the middle width, some have two copies instead."""
    kernel, design, widened = subject.kernel, Design("accelerator"), width > 1
    if kernel is None or (widened and not kernel.is_parallel):
        return None
    try:
        if width == _WIDTHS[-1] or (widened and zlib.crc32(subject.name.encode()) % 3):
            space = Space(kernel, {}, {})
            shape = (
                Shape(lanes=((space.top, width),))
                if len(kernel.labels) > 1
                else Shape(unrolled=((space.top, width // 2 * 2),))
            )
            design = replace(
                design,
                text=space.text(shape),
                steps=shape.steps[:1],
                lanes=(shape.lanes or shape.unrolled)[0][1],
            )
        elif widened:
            design = replace(design, copies=2, pieces=2)
        _estimate(subject, design, _sizes(subject, CYCLES[0]))
    except RefusedError:
        return None
    return design


@cache
def _estimate(subject: Subject, design: Design, sizes: Sizes) -> int:
    kernel = subject.kernel
    assert kernel is not None
    usage = Usage({next(iter(kernel.labels)): subject.counts(sizes).trips}, {}, dict(sizes))
    return round(Estimator(kernel, usage, Budget(), DEFAULT_MEGAHERTZ).exact(design, design.copies).cycles)


@cache
def _sizes(subject: Subject, cycles: int) -> Sizes:
    return subject.sizes(cycles, cycles)


def _points(batch: _Batch, subject: Subject, design: Design | None) -> Iterator[Point]:
    is_parallel = subject.kernel is not None and subject.kernel.is_parallel
    grain, collapsed = (design.pieces, design.collapsed) if design and is_parallel else (0, False)
    for sizes in dict.fromkeys(
        _sizes(subject, each) for each in (HOST_CYCLES if batch.place == "host" else CYCLES)
    ):
        if design and batch.place == "accelerator":
            yield Point(
                subject.name,
                sizes,
                batch.place,
                design.copies,
                int(is_parallel),
                False,
                " ".join(design.steps),
            )
        else:
            yield Point(subject.name, sizes, batch.place, batch.threads, grain, collapsed)


def _sources(batch: _Batch) -> build.Sources:
    files = [kernel_file(each.kernel, design) for each, design in batch.designs if each.kernel and design]

    def fill(folder: Path) -> None:
        for file in files:
            (folder / f"{file.name}.c").write_text(file.text)

    folder = store.entry("corpus", store.key(*(file.text for file in files)), fill)
    whole = dict.fromkeys(FOLDER / f"{each.family}.c" for each, design in batch.designs if design is None)
    copies = tuple(item for file in files for item in file.copies.items())
    return build.Sources((*(folder / f"{file.name}.c" for file in files), *whole), copies=copies)


def _arguments(procedure: Procedure, sizes: Sizes) -> tuple[dict[str, Any], int, int]:
    """The same random data every time, and the bytes that go in and out."""
    arguments: dict[str, Any] = {p.name: dict(sizes)[p.name] for p in procedure.parameters if not p.pointer}
    scalars, rng, moved = {name: np.int32(value) for name, value in sizes}, np.random.default_rng(1), [0, 0]
    for parameter in (each for each in procedure.parameters if each.pointer):
        extents, dtype = resolve(parameter, scalars.__getitem__, lambda *_: 0), parameter.type.dtype
        moved[0] += sum(each.length for each in extents if each.access is not Access.OUT) * dtype.itemsize
        moved[1] += sum(each.length for each in extents if each.access is not Access.IN) * dtype.itemsize
        if is_input(parameter):
            length = hull(extents).stop
            data = rng.uniform(0.5, 1.5, length) if dtype.kind == "f" else rng.integers(0, 256, length)
            arguments[parameter.name] = data.astype(dtype)
    return arguments, moved[0], moved[1]


def _compare(point: Point, expected: dict[str, Any], outputs: dict[str, Any]) -> None:
    """Each machine has its own `expf`, so floats may differ a little."""
    for name, wanted in expected.items():
        is_float = np.asarray(wanted).dtype.kind == "f"
        if not (
            np.allclose(outputs[name], wanted, 1e-4, 1e-4, equal_nan=True)
            if is_float
            else np.array_equal(outputs[name], wanted)
        ):
            raise MismatchError(f"two variants give different `{name}`s: one of them is {point}")
