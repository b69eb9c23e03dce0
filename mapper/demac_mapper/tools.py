"""The outside tools as objects: the host's compiler, and the accelerator compiler with its board."""

from __future__ import annotations

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from demac_compiler.hosted import native
from demac_runtime.accelerators import LoopReport
from demac_runtime.errors import RequestError

from . import trials
from .analyses.resources import BOARD, Budget, Utilisation
from .analyses.synthesis import Synthesisable, synthesisable
from .exploration import Usage
from .exploration.estimates import Estimator
from .generation.design import Design
from .generation.kernel import Kernel, kernel_of
from .meta.nodes import Node
from .meta.project import Project
from .platforms import Platform
from .trials import Behaviour, Workload


@dataclass(frozen=True)
class Compiler:
    """The one that builds host code, with more `flags`, such as `("-O3", "-fopenmp")`."""

    flags: tuple[str, ...] = ()

    @property
    def version(self) -> str:
        return native.version()

    def build(self, project: Project, output: str | os.PathLike[str]) -> Path:
        if any(Path(output).resolve() == project.root / name for name in project.files()):
            raise RequestError(f"{output} is one of the program's own files")
        with trials.built(project, flags=self.flags) as program:
            try:
                return Path(shutil.copy(program, output))
            except OSError as error:
                raise RequestError(f"cannot write {output}: {error.strerror}") from None

    def run(self, project: Project, workload: Workload | None = None) -> Behaviour:
        """As a trial, so that no file changes."""
        with trials.built(project, flags=self.flags) as program:
            return trials.executed(program, workload or Workload())


@dataclass(frozen=True)
class Estimate:
    """Of one call. `utilisation` is the whole machine's, with the design's copies."""

    cycles: int
    loops: tuple[LoopReport, ...]
    utilisation: Utilisation


@dataclass(frozen=True)
class Synthesiser:
    """For a `sim` platform that is put on a `board`. It schedules and estimates, and makes no hardware."""

    platform: Platform
    board: str = BOARD

    def check(self, node: Node) -> Synthesisable:
        return synthesisable(node)

    def estimate(
        self, what: Kernel | Node, design: Design | None = None, usage: Usage | None = None
    ) -> Estimate:
        """Raises `RefusedError` if it cannot be built. Without a `usage`, unknown counts are taken as 16."""
        kernel = what if isinstance(what, Kernel) else kernel_of(what, specialise=True)
        design, budget = design or Design("accelerator"), Budget(self.board, self.platform.machine)
        estimator = Estimator(kernel, usage or Usage(), budget, self.platform.megahertz)
        found = estimator.exact(design, design.copies)
        return Estimate(
            round(found.cycles), found.loops, budget.after(found.footprint, design.copies).utilisation()
        )
