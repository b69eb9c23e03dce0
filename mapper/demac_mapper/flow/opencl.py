"""The end of a mapping that writes an OpenCL project. Its device is not known, so nothing is timed."""

from __future__ import annotations

import tempfile
from collections.abc import Mapping as Files
from dataclasses import replace
from pathlib import Path

from demac_runtime import interrupts
from demac_runtime.errors import Error, RequestError
from demac_toolchain.progress import step

from .. import trials
from ..errors import RefusedError
from ..generation import opencl
from ..generation.kernel import Kernel
from .mapping import Mapping
from .report import LoopReport, Report, report_of


def finish(mapping: Mapping) -> tuple[dict[str, bytes], Report]:
    """The project's files, which have been run on PoCL against the original."""
    expected, (choices, reasons), kernels = mapping.judge.expected, mapping.choices(), []
    for choice in choices:
        try:
            opencl.opencl_project(mapping.project, [choice.kernel])
            kernels.append(choice.kernel)
        except RefusedError as refusal:
            if choice.is_named:
                raise
            reasons[choice.kernel.loop.location] = refusal.reason
    files = opencl.opencl_project(mapping.project, kernels)
    with step("Trying the project on PoCL"), tempfile.TemporaryDirectory(prefix="demac-opencl-") as scratch:
        _fill(Path(scratch), files)
        environment = opencl.environment()
        environment["DEMAC_TRIAL_SPARED"] = str(Path(environment["POCL_CACHE_DIR"]).resolve())
        name = trials.name_of(mapping.project)
        mapping.judge.compare(
            trials.executed(opencl.build(scratch), mapping.workload, environment, name=name)
        )
    report = report_of(mapping, [], reasons, None, expected, is_exact=mapping.judge.is_exact)
    return files, replace(
        report, target="OpenCL", loops=tuple(_placed(each, kernels) for each in report.loops)
    )


def _placed(loop: LoopReport, kernels: list[Kernel]) -> LoopReport:
    for kernel in kernels:
        for each in kernel.labels.values():
            if (each.location.file, each.line, each.location.column) == (loop.file, loop.line, loop.column):
                is_own = each.location == kernel.loop.location
                why = "it is hot" if is_own else f"it goes with the loop of line {kernel.loop.line}"
                design = ("device, as an NDRange" if kernel.is_parallel else "device") if is_own else None
                if is_own and kernel.is_parallel and not loop.parallel:
                    tested = f"{loop.reason}; it is parallel otherwise, which the host tests before each call"
                    loop = replace(loop, parallel=True, reason=tested)
                return replace(loop, placed="device", why=why, kernel=kernel.name, design=design)
    return loop


def check(output: Path) -> None:
    """The project is the user's from then on, so none is ever replaced."""
    if output.exists() and not (output.is_dir() and not any(output.iterdir())):
        raise RequestError(f"{output} exists; an OpenCL project needs a new or an empty folder")


def write(files: Files[str, bytes], output: Path) -> None:
    check(output)
    try:
        output.absolute().parent.mkdir(parents=True, exist_ok=True)
        with interrupts.deferred(), tempfile.TemporaryDirectory(prefix=".demac-", dir=output.parent) as draft:
            _fill(Path(draft, "new"), files)
            Path(draft, "new").rename(output)
    except OSError as error:
        raise Error(f"cannot write the folder {output}: {error.strerror}") from None


def _fill(folder: Path, files: Files[str, bytes]) -> None:
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
