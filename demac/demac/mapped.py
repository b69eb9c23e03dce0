"""Runs mapped programs: a whole folder, or kernels alone on arguments that were captured."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from demac_compiler import build
from demac_host.cpu import CpuMachine
from demac_host.cpu.child import Surroundings
from demac_host.diagnosis import timeout_of
from demac_host.machine import Machine
from demac_host.offloading import Observer, Offloader, check_kernels
from demac_runtime import interrupts
from demac_runtime.errors import RequestError
from demac_runtime.exports import narrowed
from demac_runtime.image import Architecture, Image
from demac_runtime.results import Run
from demac_runtime.targets import CpuTarget, Target, parse_target
from demac_toolchain import cache

from .machine import architecture_of, open_target, synthesis_of
from .program import check_offloading, folder_sources

if TYPE_CHECKING:
    from demac_mapper.folder import KernelFile


def run_folder(
    path: str | os.PathLike[str],
    target: str,
    argv: Sequence[str] = (),
    timeout: float | None = None,
    observe: Observer | None = None,
    *,
    stdin: int | None = None,
    stderr: int | None = None,
    cwd: Path | None = None,
    environment: Mapping[str, str] | None = None,
) -> Run:
    """Runs a folder's `main`. With `observe`, kernels are exported even to `cpu`, and it hears of each call.

    `stdin` and `stderr` are file descriptors for the host code, and `cwd` its working folder.
    """
    sources = folder_sources(Path(path))
    surroundings = Surroundings(stdin, stderr, cwd, tuple((environment or {}).items()))
    with opened(sources, parse_target(target), observe, surroundings) as (machine, image):
        return machine.run(image, "main", {"argv": list(argv)}, timeout=timeout)


def run_kernels(
    files: Sequence[KernelFile],
    target: str,
    calls: Sequence[tuple[str, Mapping[str, Any]]],
    timeout: float | None = None,
) -> list[Run]:
    """Runs each call on one machine that has all the kernels. `timeout` is for all the calls together.

    A call's arguments may be those of another kernel with the same parameters, whose sections hold its own.
    """
    paths = tuple(map(_stored, files))
    copies = tuple(item for file in files for item in file.copies.items())
    runs: list[Run] = []
    with opened_for(build.Sources(paths, copies=copies), parse_target(target)) as (machine, image):
        for name, arguments in calls:
            left = None if timeout is None else timeout - sum(run.stats.seconds for run in runs)
            if runs and left is not None and left <= 0:
                raise timeout_of(timeout or 0, [f"the calls before that of `{name}`"])
            runs.append(machine.run(image, name, narrowed(image.procedure(name), arguments), timeout=left))
    return runs


@contextmanager
def opened(
    sources: build.Sources,
    target: Target,
    observe: Observer | None = None,
    surroundings: Surroundings | None = None,
) -> Iterator[tuple[Machine, Image]]:
    """A machine that runs the `main` of a program with host code on a target, and the image to give it."""
    if isinstance(target, CpuTarget) and not target.emulate and observe is None:
        image = build.build(sources, Architecture.host(), target.watch)
        with _closing(CpuMachine(target, surroundings=surroundings)) as machine:
            yield machine, image
        return
    check_offloading(sources, str(target))
    image = build.build(sources, Architecture.host())
    check_kernels(image, str(target))  # a mistake should not wait for a simulator's build
    host = CpuTarget(memory=target.memory) if isinstance(target, CpuTarget) else None
    with ExitStack() as stack:
        kernels = stack.enter_context(opened_for(sources.kernels, target)) if sources.kernels.paths else None
        offloader = Offloader(str(target), kernels, host=host, observe=observe, surroundings=surroundings)
        yield stack.enter_context(_closing(offloader)), image


@contextmanager
def opened_for(
    sources: build.Sources, target: Target, image: Image | None = None
) -> Iterator[tuple[Machine, Image]]:
    """A target's machine and the image of a program without host code. `image` is one already built."""
    kind = architecture_of(target), target.watch, synthesis_of(target)
    image = image or build.build(sources, *kind)
    with _closing(open_target(target, lambda _, *other: build.build(sources, *other), image)) as machine:
        about = machine.description
        if (about.architecture, target.watch, about.synthesis) != kind:  # only a board itself knows
            image = build.build(sources, about.architecture, target.watch, about.synthesis)
        yield machine, image


@contextmanager
def _closing(machine: Machine) -> Iterator[Machine]:
    try:
        yield machine
    finally:
        with interrupts.deferred():
            machine.close()


def _stored(file: KernelFile) -> Path:
    """A path that is the same for the same text, so that its image is built once."""
    if not file.name.isidentifier():
        raise RequestError(f"a kernel's name must be an identifier, not {file.name!r}")
    name, data = f"{file.name}.c", file.text.encode(errors="surrogateescape")

    def fill(folder: Path) -> None:
        (folder / name).write_bytes(data)

    return cache.entry("kernel-source", cache.key(name, data), fill) / name
