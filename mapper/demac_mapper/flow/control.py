"""From a project to a folder that runs."""

from __future__ import annotations

import json
from dataclasses import replace
from pathlib import Path

from demac_runtime.errors import RequestError, listing, suggest

from .. import folder
from ..meta.project import Project
from ..platforms import Platform
from ..trials import Workload
from . import opencl, pages, verdicts
from .mapping import Mapping
from .options import Options
from .report import Report
from .strategies import Strategy

KINDS = ("codelets", "opencl")


def map_project(
    project: Project,
    platform: Platform,
    workload: Workload,
    options: Options,
    strategy: Strategy | None = None,
    output: Path | None = None,
    *,
    force: bool = False,
    emit: str = "codelets",
) -> Report:
    """Without `output` it only reports."""
    if emit not in KINDS:
        raise RequestError(f"the mapper cannot emit `{emit}`; it has {listing(KINDS)}.{suggest(emit, KINDS)}")
    if not any(function.name == "main" for function in project.functions):
        if output is not None or strategy is not None or options.place:
            raise RequestError(
                "the sources have no `main`, and a loop is moved only if a run can check it. Add a file "
                "whose `main` calls them. Without -o, --place and --strategy you get the loops' verdicts"
            )
        return verdicts.only(project, platform, options)
    project.link_openmp()
    if emit == "opencl":
        return _opencl(project, platform, workload, options, strategy, output)
    if output is not None:
        check_output(project, output, force=force)
    mapping = Mapping(project, platform, workload, options)
    (strategy or Mapping.automatic)(mapping)
    program, report = mapping.finish()
    if output is not None:
        folder.write(replace(program, extras=_pages(report)), output, force=force)
    return report


def _opencl(
    project: Project,
    platform: Platform,
    workload: Workload,
    options: Options,
    strategy: Strategy | None,
    output: Path | None,
) -> Report:
    if platform.is_fpga:
        raise RequestError(
            "an OpenCL project is for any OpenCL device, and is tried on PoCL; leave out `--on`"
        )
    if output is not None:
        opencl.check(output)
    everywhere = () if any("=" not in word for word in options.place) else ("cores",)
    mapping = Mapping(project, platform, workload, replace(options, place=(*options.place, *everywhere)))
    (strategy or Mapping.automatic)(mapping)
    files, report = opencl.finish(mapping)
    if output is not None:
        opencl.write(files | {name: text.encode() for name, text in _pages(report).items()}, output)
    return report


def _pages(report: Report) -> dict[str, str]:
    return {"report.md": pages.markdown(report), "report.json": json.dumps(report.to_json(), indent=2) + "\n"}


def check_output(project: Project, output: Path, *, force: bool) -> None:
    for name in project.files():
        if (project.root / name).is_relative_to(output.resolve()):
            raise RequestError(f"{output} holds the program's own {name}; name a new folder")
    folder.check(output, force=force)
