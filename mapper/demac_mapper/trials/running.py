"""Builds and runs the original and mapped programs, each inside the shelter of `fixed/shelter.c`."""

from __future__ import annotations

import os
import signal
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from demac_compiler.hosted import native
from demac_runtime.errors import FaultError, RunTimeoutError, SourceError, ToolError
from demac_runtime.results import Run
from demac_toolchain import cache, process

from .. import folder
from ..folder import Mapped
from ..meta.project import Project
from .behaviour import Behaviour, Workload

_SOURCES = tuple(Path(__file__).parent / "fixed" / name for name in ("shelter.c", "clocks.c"))


@dataclass(frozen=True)
class _Shelter:
    place: Path

    @property
    def environment(self) -> dict[str, str]:
        others = os.environ.get("LD_PRELOAD", "")
        return {"LD_PRELOAD": f"{self.place / 'shelter.so'} {others}".strip(), "DEMAC_TRIAL": str(self.place)}

    def behaviour(self, status: int, seconds: float, working: Path) -> Behaviour:
        files: dict[str, bytes | None] = {}
        for kind in ("removed", "written"):
            for path in (each for each in (self.place / kind).rglob("*") if each.is_file()):
                real = Path("/", path.relative_to(self.place / kind))
                name = real.relative_to(working) if real.is_relative_to(working) else real
                files[str(name)] = path.read_bytes() if kind == "written" else None
        if not (self.place / "stdout").exists():
            raise ToolError(
                f"a trial cannot load its library from {self.place}. Set TMPDIR to another folder"
            )
        stdout, stderr = ((self.place / name).read_bytes() for name in ("stdout", "stderr"))
        return Behaviour(status, stdout, stderr, files, seconds)


@contextmanager
def _sheltered() -> Iterator[_Shelter]:
    parts = native.objects(_SOURCES, (), ())

    def link(entry: Path) -> None:
        native.link(_SOURCES, parts, ["dl"], (), entry / "shelter.so", ["-shared"])

    library = cache.entry("trial-shelter", cache.key(*(part.parent.name for part in parts)), link)
    with tempfile.TemporaryDirectory(prefix="demac-trial-") as scratch:
        # LD_PRELOAD cannot name a path with a space, which the cache's may have.
        Path(scratch, "shelter.so").symlink_to(library / "shelter.so")
        yield _Shelter(Path(scratch).resolve())


@contextmanager
def built(
    project: Project,
    files: Mapping[str, bytes] | None = None,
    extra: tuple[Path, ...] = (),
    flags: tuple[str, ...] = (),
) -> Iterator[Path]:
    """A project as a plain program, compiled as host code is. `files` replace its own."""
    sources, include = project.relative()
    with tempfile.TemporaryDirectory(prefix="demac-program-") as scratch:
        root = Path(scratch, "host")
        for name, data in (files or project.files()).items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(data)
        program = Path(scratch, "bin", name_of(project))
        program.parent.mkdir()
        try:
            parts = native.objects(sources, include, project.defines, flags, folder=root)
            paths = [root / source for source in sources]
            parts += native.objects(extra, (), ()) if extra else []
            native.link(paths, parts, project.libraries, project.library_folders, program, flags)
        except SourceError as error:
            own = os.path.relpath(project.root)
            raise SourceError(str(error).replace(f"{root}/", "" if own == "." else f"{own}/")) from None
        yield program


def name_of(project: Project) -> str:
    """A mapped program's `argv[0]` is the stem of the file that has `main`."""
    mains = (each for each in project.functions if each.name == "main" and each.file)
    return next((each.unit.path for each in mains), project.sources[0]).stem


def executed(
    program: Path, workload: Workload, environment: Mapping[str, str] | None = None, *, name: str = ""
) -> Behaviour:
    """Its `argv[0]` is `name`, or else its file's."""
    with _sheltered() as shelter:
        began = time.monotonic()
        try:
            result = process.run(
                [program, *workload.argv],
                cwd=workload.folder,
                env={**shelter.environment, "DEMAC_TRIAL_NAME": name or program.name, **(environment or {})},
                stdin=workload.stdin,
                check=False,
                timeout=workload.timeout,
            )
        except ToolError:
            if time.monotonic() - began < workload.timeout:
                raise
            raise RunTimeoutError(
                f"the program did not end in {workload.timeout:g} s. Give it a smaller input, or a --timeout"
            ) from None
        if result.returncode == 127 and not (shelter.place / "stdout").exists():
            raise ToolError(f"the program cannot start: {result.stderr.decode(errors='replace').strip()}")
        made = shelter.behaviour(result.returncode, time.monotonic() - began, workload.folder.resolve())
    if result.returncode < 0:
        last = made.stderr.decode(errors="replace").strip().rpartition("\n")[2][:200]
        cause = signal.strsignal(-result.returncode) or f"signal {-result.returncode}"
        raise FaultError(f"the program crashes on this input: {cause}" + f", after `{last}`" * bool(last))
    return made


def is_worth_repeating(seconds: Sequence[float]) -> bool:
    """Whether runs that took so long are short enough for one interruption to spoil their times."""
    return len(seconds) < 3 and sum(seconds) < 0.5


def original(project: Project, workload: Workload) -> Behaviour:
    with built(project) as program:
        return executed(program, workload)


def mapped(
    program: Mapped, target: str, workload: Workload, runner: Callable[..., Run]
) -> tuple[Behaviour, Run]:
    """`runner` is `run_folder`."""
    program = replace(program, extras={})
    with _sheltered() as shelter:
        (shelter.place / "stdin").write_bytes(workload.stdin)
        # The same path for the same program, so that what it is built into is found in the cache.
        kept = cache.entry(
            "trial", cache.key(repr(program)), lambda own: folder.write(program, own / "mapped")
        )
        with (shelter.place / "stdin").open("rb") as stdin:
            run = runner(
                kept / "mapped",
                target,
                workload.argv,
                workload.timeout,
                stdin=stdin.fileno(),
                cwd=workload.folder,
                environment=shelter.environment,
            )
        status = int(run.outputs["return"]) % 256
        return shelter.behaviour(status, run.stats.seconds, workload.folder.resolve()), run
