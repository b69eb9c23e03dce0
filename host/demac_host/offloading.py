"""`Offloader`: runs a mapped program's host code on this computer, and its kernels on another machine."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Mapping
from concurrent.futures import wait
from dataclasses import astuple, replace
from itertools import combinations
from typing import Any

import numpy as np

from demac_runtime import interrupts
from demac_runtime.errors import ArgumentError, FaultError, RequestError, RunError, RunTimeoutError
from demac_runtime.exports import Export
from demac_runtime.image import Access, Image, Parameter
from demac_runtime.results import CoreStats, NodeStats, Run, Stats
from demac_runtime.sections import Extent
from demac_runtime.targets import CpuTarget

from .cpu import CpuMachine
from .cpu.child import Surroundings
from .diagnosis import timeout_of
from .job import Elsewhere, Job
from .machine import Machine

Observer = Callable[[str, Mapping[str, Any], Run], object]
"""Is told a kernel's name, the arguments that it was exported with, and its run."""


def check_kernels(image: Image, target: str) -> None:
    """Refuses a mapped program with a kernel that cannot leave the host."""
    for kernel in map(image.procedure, image.procedure("main").invokes):
        if not kernel.stealable and kernel.side != "host":
            reason = kernel.stays or "its sections cannot be copied"
            raise RequestError(
                f"{kernel.location}: the kernel `{kernel.name}` cannot run on {target}, because {reason}. "
                f"Map the program again for that target, with `demac map ... --on {target}`"
            )


class Offloader(CpuMachine):
    """`machine` runs the kernels, from their own image. It stays open when this one is closed.

    A program that has no kernels needs neither, and gives the `target` that it was meant for.
    """

    def __init__(
        self,
        target: str,
        kernels: tuple[Machine, Image] | None,
        *,
        host: CpuTarget | None = None,
        observe: Observer | None = None,
        surroundings: Surroundings | None = None,
    ) -> None:
        # A second worker would start a kernel before it could be exported.
        super().__init__(replace(host or CpuTarget(), workers=1), surroundings=surroundings)
        self._kernels, self._observe, self._name = kernels, observe, target

    def _job(self, image: Image, entry: str, arguments: Mapping[str, Any], timeout: float | None) -> Job:
        job = super()._job(image, entry, arguments, timeout)
        check_kernels(image, self._name)
        if self._kernels:
            machine, kernels = self._kernels
            machine.prepare(kernels)
        job.elsewhere = _Calls(self._name, self._kernels, self._observe)
        return job


class _Calls(Elsewhere):
    """The kernel calls of one run, and their totals."""

    def __init__(self, target: str, kernels: tuple[Machine, Image] | None, observe: Observer | None) -> None:
        self._target, self._kernels, self._observe = target, kernels, observe
        self._totals: dict[str, Counter[str]] = {}
        self._last: Run | None = None
        self._cores: tuple[CoreStats, ...] | None = None
        self._nodes: dict[str, NodeStats] = {}
        self._lost: dict[str, None] = {}

    def run(self, job: Job, export: Export) -> Run | None:
        kernel = export.procedure
        if self._kernels is None or kernel.side == "host":
            return None
        if pair := _overlap(export):
            job.warn(
                f"{kernel.location}: warning: a call of `{kernel.name}` ran on the host, because "
                f"`{pair[0]}` and `{pair[1]}` overlap, and copies of them would not"
            )
            return None
        begun = time.monotonic()
        run = self._await(job, *self._kernels, export)
        ended = time.monotonic()
        if self._last is None:  # a cluster compiles and loads for its first run
            job.deadline += max(0, ended - begun - run.stats.seconds)
        self._count(export, run)
        if self._observe:
            self._observe(kernel.name, export.arguments, run)
            job.deadline += time.monotonic() - ended
        return run

    def _await(self, job: Job, machine: Machine, image: Image, export: Export) -> Run:
        name = export.procedure.name
        left = None if job.timeout is None else max(job.deadline - time.monotonic(), 1e-3)
        try:
            future = machine.submit(image, name, export.arguments, timeout=left)
        except ArgumentError as error:
            raise FaultError(f"the kernel `{name}` cannot be sent to {self._target}: {error}") from None
        try:
            while not wait([future], interrupts.POLL_SECONDS).done:
                if job.interrupted or job.future.done():
                    break
        finally:
            future.cancel()
        if future.cancelled():
            job.future.cancel()
            raise RunError("the run was cancelled")
        try:
            return future.result()
        except RunTimeoutError as error:  # it names only the time that was left
            whole = timeout_of(job.timeout or 0, [str(error).partition("Running: ")[2]])
            whole.printed = error.printed
            raise whole from None

    def _count(self, export: Export, run: Run) -> None:
        self._last, stats = run, run.stats
        total = self._totals.setdefault(export.procedure.name, Counter())
        total.update(nanoseconds=round(stats.seconds * 1e9), cycles=stats.cycles or 0)
        for parameter, _, extents in export.places:
            for extent in extents:
                size = extent.length * extent.rows * parameter.type.dtype.itemsize
                total["in"] += size * (extent.access is not Access.OUT)
                total["out"] += size * (extent.access is not Access.IN)
        if stats.cores:
            self._cores = tuple(map(_sum, self._cores, stats.cores)) if self._cores else stats.cores
        for node in stats.nodes or ():
            before = self._nodes.get(node.name, NodeStats(node.name, 0, 0))
            self._nodes[node.name] = NodeStats(
                node.name, before.tps + node.tps, before.bytes_sent + node.bytes_sent
            )
        self._lost |= dict.fromkeys(stats.lost or ())

    def finish(self, run: Run) -> Run:
        """A kernel's seconds become those of its machine, without the time that its sections took to pack."""
        last, seconds, kernels = self._last, run.stats.seconds, []
        is_timed = (
            last.stats.cycles is not None if last else self._target.startswith(("sim", "serial", "pynq"))
        )
        for kernel in run.stats.kernels or ():
            total = self._totals.get(kernel.name)
            if total is not None:
                seconds += total["nanoseconds"] / 1e9 - kernel.seconds
                kernel = replace(
                    kernel, seconds=total["nanoseconds"] / 1e9, bytes_in=total["in"], bytes_out=total["out"]
                )
            kernels.append(replace(kernel, cycles=(total["cycles"] if total else 0) if is_timed else None))
        stats: Stats = replace(
            run.stats,
            seconds=seconds,
            cycles=sum(kernel.cycles or 0 for kernel in kernels) if is_timed else None,
            cores=self._cores,
            nodes=tuple(self._nodes.values()) or None,
            lost=tuple(self._lost) if self._nodes else None,
            kernels=tuple(kernels),
        )
        return replace(run, stats=stats, target=self._target, build_id=last.build_id if last else None)


def _sum(first: CoreStats, second: CoreStats) -> CoreStats:
    total = CoreStats(*map(sum, zip(astuple(first), astuple(second), strict=True)))
    return replace(total, peak_frames=max(first.peak_frames, second.peak_frames))


def _overlap(export: Export) -> tuple[str, str] | None:
    """Two pointers whose sections share a byte that one of them writes."""
    for (one, here, ours), (other, there, theirs) in combinations(export.places, 2):
        for a, b in ((a, b) for a in ours for b in theirs if {a.access, b.access} != {Access.IN}):
            (starts, size), (others, other_size) = _rows(one, here, a), _rows(other, there, b)
            if (
                np.searchsorted(others, starts + size) > np.searchsorted(others + other_size, starts, "right")
            ).any():
                return one.name, other.name
    return None


def _rows(parameter: Parameter, address: int, extent: Extent) -> tuple[np.ndarray, int]:
    """The address of each row, in rising order, and a row's bytes."""
    size = parameter.type.dtype.itemsize
    return np.sort(
        address + (extent.first + np.arange(extent.rows) * extent.stride) * size
    ), extent.length * size
