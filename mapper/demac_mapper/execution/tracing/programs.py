"""Building and running traced programs: a plain one with `main`, or any entry on the CPU machine."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import cache as memoised
from pathlib import Path
from typing import Any

import demac_runtime
from demac_compiler.backends.base import Libraries
from demac_compiler.backends.cpu import CpuBackend
from demac_compiler.hosted import native
from demac_host.cpu import CpuMachine
from demac_host.cpu.child import Surroundings
from demac_runtime.errors import FaultError, ToolError
from demac_runtime.image import Architecture, Image
from demac_runtime.targets import CpuTarget
from demac_toolchain import cache, process, zig
from demac_toolchain.progress import step

from ... import trials
from ...meta import languages
from ...meta.project import Project
from ...trials import Workload
from ..graph import ExecutionGraph
from . import room
from .tables import instrumented

_HERE = Path(__file__).parent
_TRACER = tuple(sorted((_HERE / "fixed").glob("*.c")))
# Variables go into registers, and loops stay as they are written.
_TO_IR = (
    *("-O1", "-fno-unroll-loops", "-fno-vectorize", "-fno-slp-vectorize", "-fno-math-errno", "-w"),
    *("-mllvm", "-disable-loop-idiom-all"),
    *("-gline-tables-only", "-fdebug-compilation-dir=.", "-fno-discard-value-names", "-S", "-emit-llvm"),
)
_FROM_IR = ("-O1", "-Xclang", "-disable-llvm-passes", "-w", "-c", "-x", "ir", "-")


@contextmanager
def built(project: Project, untraced: Sequence[Path] = ()) -> Iterator[Path]:
    """A traced executable. Its files have their names from the project's `root`."""
    project.link_openmp()
    sources, include = project.relative()
    options = [*(f"-I./{each}" for each in include), *(f"-D{each}" for each in project.defines)]
    with tempfile.TemporaryDirectory(prefix="demac-traced-") as scratch, step("Instrumenting"):
        root = Path(scratch, "host")
        project.write(root)
        parts = native.objects([*_TRACER, *untraced], (), ())
        for number, source in enumerate(sources):
            flags = [*_host_flags(project.is_cpp(Path(source))), *options, "-fPIC", "-fcommon"]
            parts.append(Path(scratch, f"{number}.o"))
            _compile(f"./{source}", flags, ["-fPIC"], parts[-1], root)
        program = Path(scratch, trials.name_of(project))
        paths = [root / source for source in sources]
        native.link(paths, parts, project.libraries, project.library_folders, program)
        yield program


def traced(program: Path, workload: Workload, memory: int = room.DEFAULT_BYTES) -> ExecutionGraph:
    """One run of what has been `built`. It changes none of the user's files."""
    with room.opened(memory) as own, step("Tracing"):
        with _blaming_frames("Segmentation"):
            status = trials.executed(program, workload, own.environment).status
        return own.graph((f"the program exits with status {status}",) * bool(status))


def trace_main(project: Project, workload: Workload, memory: int = room.DEFAULT_BYTES) -> ExecutionGraph:
    with built(project) as program:
        return traced(program, workload, memory)


def trace_entry(
    image: Image, entry: str, arguments: Mapping[str, Any], timeout: float, memory: int = room.DEFAULT_BYTES
) -> ExecutionGraph:
    """Runs an image from `TracingBackend` on one worker."""
    with room.opened(memory) as own, step("Tracing"):
        surroundings = Surroundings(environment=tuple(own.environment.items()))
        with (
            closing(CpuMachine(CpuTarget(workers=1), surroundings=surroundings)) as machine,
            _blaming_frames("stack overflow"),
        ):
            machine.run(image, entry, arguments, timeout=timeout)
        return own.graph()


@contextmanager
def _blaming_frames(symptom: str) -> Iterator[None]:
    try:
        yield
    except FaultError as error:
        if symptom not in str(error):
            raise
        raise FaultError(
            f"{error}\nTracing makes stack frames larger, so a deep recursion may not fit"
        ) from None


class TracingBackend(CpuBackend):
    """The scheduler's code is not traced, so its queues add no edges."""

    def __init__(self) -> None:
        super().__init__(Architecture.host())

    def fingerprint(self, libraries: Libraries) -> str:
        return cache.key(
            super().fingerprint(libraries),
            cache.tree_key(_HERE),
            (_HERE.parent / "operations.py").read_bytes(),
        )

    def objects(self, sources: Sequence[Path], folder: Path) -> list[Path]:
        runtime = str(Path(demac_runtime.__file__).parent)
        made = [folder / f"unit{number}.o" for number in range(len(sources))]
        # With line tables of their own, the runtime's inline functions can be told from their callers.
        flags = [*self.clang_flags(), "-Dnodebug=unused", "-fno-pic", "-fstack-clash-protection"]
        flags.append("-DCODIR_NESTING_H")  # a callee that runs as a nested call would delay its siblings
        for source, output in zip(sources, made, strict=True):
            _compile(source.name, flags, ["-fno-pic"], output, source.parent, runtime)
        return [*made, *native.objects(_TRACER, (), ())]


def _compile(
    source: str,
    reading: list[str],
    generating: list[str],
    output: Path,
    folder: Path,
    runtime: str | None = None,
) -> None:
    module = zig.run(["clang", *reading, *_TO_IR, source, "-o", "-"], cwd=folder).stdout.decode("latin-1")
    target = reading[reading.index("-target") :][:2]
    text = instrumented(module, runtime).encode("latin-1")
    zig.run(["clang", *target, *generating, *_FROM_IR, "-o", output], stdin=text)


@memoised
def _host_flags(is_cpp: bool) -> list[str]:
    """C++ takes the headers of the library that this computer's compiler links."""
    flags, driver = languages.flags(is_cpp), native.compile_command("c++")
    if not is_cpp or driver[0] == str(zig.home() / "zig"):
        return flags
    listing = process.run([*driver, "-E", "-v", "-"], env={"LC_ALL": "C"}).stderr.decode(errors="replace")
    found = re.search(r"<\.\.\.> search starts here:\n(.*?)\nEnd of search list", listing, re.DOTALL)
    if found is None:
        raise ToolError(f"{driver[0]} does not say where its headers are. $CXX names another compiler")
    own = zig.home() / "lib" / "include"
    folders = [Path(line.strip()) for line in found[1].splitlines()]
    folders = [own if (each / "stdarg.h").exists() else each for each in folders]
    target = flags[flags.index("-target") :][:2]
    dialect = ["-x", "c++", "-std=gnu++17", "-fsigned-char", "-ffp-contract=off", "-Wno-everything"]
    return [*dialect, *target, "-nostdinc", *(f"-isystem{each}" for each in (languages.INCLUDE, *folders))]
