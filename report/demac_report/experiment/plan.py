"""The points of an experiment: each case compiled and checked for each target, and named by what it is."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache as memoised
from pathlib import Path
from typing import Any

from demac_runtime import __version__
from demac_runtime.calls import prepare
from demac_runtime.errors import ArgumentError, TargetError
from demac_runtime.image import Image
from demac_runtime.targets import parse_target
from demac_toolchain import zig

from .description import Build, Case, Experiment, arguments_text, within
from .digests import digest
from .targets import Setting


@dataclass(frozen=True)
class Compiled:
    """A program for one target. `handle` is what that target's machine runs."""

    image: Image
    entry: str
    handle: Any


@dataclass(frozen=True, eq=False)
class Point:
    """A case on a target. `key` changes with anything that would make its stored rows out of date."""

    case: Case
    target: Setting
    compiled: Compiled
    arguments: dict[str, Any]
    key: str

    def __str__(self) -> str:
        return f"{self.case} on {self.target.name}"


def compiler_version() -> str:
    return f"zig {zig.version()}"


def plan(
    experiment: Experiment,
    compile_for: Callable[[Build, str, dict[str, Any]], Compiled],
    parse_value: Callable[[str, str], Any],
) -> list[Point]:
    """Raises for any mistake that can be found without a machine. A target that is listed twice counts once.

    `parse_value` reads an argument that is given as a string, such as a `.npy` path.
    """
    targets: dict[str, Setting] = {}
    for setting in experiment.targets:
        targets.setdefault(setting.name, setting)
    machines = {name: _machine_digest(setting) for name, setting in targets.items()}
    parsed = memoised(parse_value)

    points = []
    for case in experiment.cases:
        with within(f"program `{case}`"):
            arguments = {k: parsed(k, v) if isinstance(v, str) else v for k, v in case.arguments.items()}
            programs: dict[str, str] = {}
            for name, target in targets.items():
                compiled = compile_for(case.build, target.text, arguments)
                if compiled.image.digest not in programs:
                    programs[compiled.image.digest] = _call_digest(case, compiled, arguments)
                key = digest(programs[compiled.image.digest], machines[name], __version__, compiler_version())
                points.append(Point(case, target, compiled, arguments, key))
    return points


def _call_digest(case: Case, compiled: Compiled, arguments: dict[str, Any]) -> str:
    try:
        call = prepare(compiled.image, compiled.image.procedure(compiled.entry), arguments)
    except ArgumentError as error:
        if "must be one" not in str(error):
            raise
        raise ArgumentError(f"{error}. To try each of them, move it from `arguments` to `sweep`") from None
    return digest(
        *(case.program, *sorted(case.build.defines), arguments_text(case.arguments)),
        *(compiled.image.digest, compiled.entry),
        *(value.tobytes() for value in call.values.values()),
        *(buffer.data or b"" for buffer in call.buffers),
    )


def _machine_digest(target: Setting) -> str:
    """A cluster file is part of its target: with other nodes in it, the same string is another machine."""
    file = getattr(parse_target(target.text), "file", None)
    try:
        return digest(target.name, Path(file).expanduser().read_bytes() if file else b"")
    except OSError as error:
        raise TargetError(f"target `{target.text}`: cannot read {file}: {error.strerror}") from None
