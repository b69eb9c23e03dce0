"""The report on sources that cannot be run: which loops are parallel, and why."""

from __future__ import annotations

from demac_toolchain.progress import step

from ..analyses.timing.profiles import LoopTime
from ..meta.project import Project
from ..platforms import Platform
from .options import Options
from .report import Report, as_found


def only(project: Project, platform: Platform, options: Options) -> Report:
    with step("Judging every loop"):
        loops = tuple(
            as_found(loop, LoopTime(), options.reorder_floats, "there is no `main` to run it")
            for loop in project.query("Loop").nodes()
        )
    check = "The sources have no `main`, so nothing was run or moved."
    return Report(str(platform), False, 0.0, 0.0, check, loops)
