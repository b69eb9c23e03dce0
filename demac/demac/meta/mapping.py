"""Mapping a program, with a way to run what is made."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from demac_mapper import platforms
from demac_mapper.flow import strategies
from demac_mapper.flow.control import map_project
from demac_mapper.flow.mapping import Mapping
from demac_mapper.flow.options import Options
from demac_mapper.flow.report import Report
from demac_mapper.generation.design import Design
from demac_mapper.meta.nodes import Node
from demac_mapper.meta.project import Project
from demac_mapper.platforms import KernelTime
from demac_mapper.trials import Workload
from demac_runtime.errors import RequestError

from ..mapped import run_folder

PathLike = str | os.PathLike[str]


class Platform(platforms.Platform):
    """The machine that a target string names: `cpu`, or `sim`, which is taken to sit in a PYNQ-Z2."""

    def __init__(self, target: str = "cpu") -> None:
        super().__init__(target, run_folder)


def map_program(
    project: Project,
    target: str = "cpu",
    output: PathLike | None = None,
    *,
    argv: Sequence[str] = (),
    stdin: bytes = b"",
    timeout: float = 600.0,
    strategy: strategies.Strategy | PathLike | None = None,
    place: str | Iterable[str] = (),
    budget: float = Options.budget,
    threshold: float | None = None,
    reorder_floats: bool = False,
    tolerance: float = Options.tolerance,
    force: bool = False,
    emit: str = "codelets",
    exhaustive: bool = False,
    fresh: bool = False,
    partitioner: str | None = None,
) -> Report:
    """What `demac map` does. A strategy's edits stay in `project`. Without `output` it only reports."""
    if not isinstance(project, Project):
        raise RequestError(f"expected a Project, such as Project('app.c'), not {project!r}")
    if not timeout > 0:
        raise RequestError(f"the timeout must be a number of seconds above zero, not {timeout:g}")
    options = Options(
        budget,
        threshold,
        reorder_floats,
        tolerance,
        (place,) if isinstance(place, str) else tuple(place),
        exhaustive,
        fresh,
        partitioner,
    )
    function = strategy if strategy is None or callable(strategy) else strategies.load(Path(strategy))
    workload = Workload(tuple(map(str, argv)), stdin, Path.cwd(), timeout)
    folder = None if output is None else Path(output)
    return map_project(project, Platform(target), workload, options, function, folder, force=force, emit=emit)


def time_kernel(
    loop: Node, target: str = "cpu", design: Design | None = None, workload: Workload | None = None
) -> KernelTime:
    """AD-3: runs the program with just this loop moved, by default to the cores, and checks its results."""
    mapping = Mapping(loop.project, Platform(target), workload or Workload(), Options(fresh=True))
    return mapping.time_kernel(loop, design or Design("cores"))
