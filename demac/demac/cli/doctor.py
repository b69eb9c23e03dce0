"""`demac doctor`."""

import json
import platform
import shutil
import sys
import tempfile
from collections.abc import Callable
from dataclasses import asdict, dataclass
from importlib import metadata
from pathlib import Path
from typing import Annotated

import typer

from demac_runtime import __version__
from demac_runtime.errors import Error, ToolError, size_text
from demac_runtime.image import Architecture
from demac_runtime.targets import parse_target
from demac_toolchain import cache, cxx, verilator, zig

from . import options, progress

_ROOM_NEEDED = 500 << 20
_REINSTALL = "Reinstall demac with pip, which brings back its dependencies"


@dataclass(frozen=True)
class Finding:
    name: str
    ok: bool
    detail: str
    fix: str | None


def _platform() -> str:
    return f"{Architecture.host().value} Linux, Python {platform.python_version()}"


def _packages() -> str:
    from packaging.requirements import Requirement

    needed = [item for item in map(Requirement, metadata.requires("demac") or ()) if item.marker is None]
    for requirement in needed:
        installed = metadata.version(requirement.name)
        if not requirement.specifier.contains(installed, prereleases=True):
            raise ToolError(f"{requirement.name} is {installed}, and demac needs {requirement.specifier}")
    return f"all {len(needed)} have a supported version"


def _cache() -> str:
    cache.root().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=cache.root()):
        free = shutil.disk_usage(cache.root()).free
    if free < _ROOM_NEEDED:
        raise ToolError(
            f"{cache.root()} has {size_text(free)} free, and first builds need {size_text(_ROOM_NEEDED)}"
        )
    return f"{cache.root()}, {size_text(free)} free"


def _zig() -> str:
    clang = zig.run(["clang", "--version"]).stdout.decode().partition("\n")[0].partition(" (")[0]
    return f"{zig.version()}, with {clang}"


def _libclang() -> str:
    if any(distribution.name == "libclang" for distribution in metadata.distributions()):
        raise ToolError("the package `libclang` is installed too, and shares its folder with `libclang-ng`")
    from clang import cindex

    cindex.Index.create()
    return metadata.version("libclang-ng")


def _cxx() -> str:
    compiler = cxx.find()
    if compiler.program is None:
        return "none on PATH, so zig builds simulators; the first then takes minutes longer"
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "probe.cpp").write_text("#include <deque>\n")
        compiler.run(["-std=c++17", "-fsyntax-only", "probe.cpp"], cwd=Path(folder))
    return compiler.version


def _verilator() -> str:
    found = verilator.find()
    if found is None:
        return (
            f"no version {verilator.OLDEST} or later yet; the first run on sim installs one from conda-forge"
        )
    return f"{found.version} at {found.program}"


def _zeromq() -> str:
    import zmq

    from demac_cluster.communicators.zeromq import require_curve

    require_curve()
    return f"{zmq.zmq_version()}, with CURVE"


_CHECKS: tuple[tuple[str, Callable[[], str], str], ...] = (
    ("platform", _platform, "Use x86-64 or AArch64 Linux; on Windows, WSL 2 provides it"),
    ("packages", _packages, _REINSTALL),
    ("cache", _cache, "Set XDG_CACHE_HOME to a folder that you can write to and that has room"),
    ("zig", _zig, _REINSTALL),
    ("libclang", _libclang, "pip uninstall libclang; pip install --force-reinstall 'libclang-ng>=22,<23'"),
    ("c++", _cxx, "Install g++ with its standard library, or set CXX to a compiler that works"),
    ("verilator", _verilator, f"Put Verilator {verilator.OLDEST} or later on PATH, or delete the cache"),
    ("zeromq", _zeromq, "pip install --force-reinstall --only-binary :all: pyzmq"),
)


def command(
    on: Annotated[
        str | None,
        typer.Option(
            "--on", metavar="TARGET", help="A board to examine too, such as serial:port=/dev/ttyUSB0."
        ),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Check the tools, their versions and the boards, and name the fix for each that fails."""
    from ..boards import checks

    findings, of_boards = [], checks.of(None if on is None else parse_target(on))
    with progress.shown():
        for name, check, fix in (*_CHECKS, *of_boards):
            try:
                findings.append(Finding(name, True, check(), None))
            except Exception as error:  # a broken installation can raise anything
                findings.append(
                    Finding(
                        name, False, str(error) if isinstance(error, Error | OSError) else repr(error), fix
                    )
                )

    failed = [finding.name for finding in findings if not finding.ok]
    message = f"these checks failed: {', '.join(failed)}"
    if as_json:
        report = {
            "version": __version__,
            "ok": not failed,
            "checks": [asdict(finding) for finding in findings],
        }
        print(
            json.dumps(report | ({"error": {"kind": ToolError.kind, "message": message}} if failed else {}))
        )
    else:
        print(f"demac {__version__}")
        for finding in findings:
            print(f"{'ok' if finding.ok else 'FAILED':7}{finding.name:11}{finding.detail}")
            if finding.fix:
                print(f"{'':7}{'fix:':11}{finding.fix}")
    if failed:
        print(f"demac: {message}", file=sys.stderr)
        raise typer.Exit(1)
