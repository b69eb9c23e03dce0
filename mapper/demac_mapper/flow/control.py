"""From a project to a folder that runs."""

from __future__ import annotations

import json
from dataclasses import replace
from pathlib import Path

from demac_runtime.errors import RequestError

from .. import folder
from ..meta.project import Project
from ..platforms import Platform
from ..trials import Workload
from . import pages
from .mapping import Mapping
from .options import Options
from .report import Report
from .strategies import Strategy


def map_project(
    project: Project,
    platform: Platform,
    workload: Workload,
    options: Options,
    strategy: Strategy | None = None,
    output: Path | None = None,
    *,
    force: bool = False,
) -> Report:
    """Without `output` it only reports."""
    if output is not None:
        check_output(project, output, force=force)
    mapping = Mapping(project, platform, workload, options)
    (strategy or Mapping.automatic)(mapping)
    program, report = mapping.finish()
    if output is not None:
        extras = {
            "report.md": pages.markdown(report),
            "report.json": json.dumps(report.to_json(), indent=2) + "\n",
        }
        folder.write(replace(program, extras=extras), output, force=force)
    return report


def check_output(project: Project, output: Path, *, force: bool) -> None:
    for name in project.files():
        if (project.root / name).is_relative_to(output.resolve()):
            raise RequestError(f"{output} holds the program's own {name}; name a new folder")
    folder.check(output, force=force)
