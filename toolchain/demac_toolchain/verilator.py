"""Verilator: one on PATH if it is new enough, and otherwise conda-forge's."""

import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from demac_runtime.errors import ToolError

from . import conda, process

OLDEST = "5.036"
_CONDA = (f"verilator>={OLDEST}", ("verilator", "libstdcxx", "libgcc", "libzlib"))


@dataclass(frozen=True)
class Verilator:
    """An installation. `root` holds its `include` folder."""

    program: Path
    root: Path
    version: str

    def run(self, arguments: Sequence[str | Path], *, cwd: Path) -> None:
        process.run([self.program, *arguments], cwd=cwd, env={"VERILATOR_ROOT": str(self.root)})


def find() -> Verilator | None:
    """A usable Verilator, if that needs no download."""
    on_path = shutil.which("verilator")
    if on_path and (version := _version(Path(on_path))) and float(version) >= float(OLDEST):
        root = process.run([on_path, "--getenv", "VERILATOR_ROOT"]).stdout.decode().strip()
        return Verilator(Path(on_path), Path(root), version)
    prefix = conda.installed(*_CONDA)
    return _from_conda(prefix) if prefix else None


def require() -> Verilator:
    """A usable Verilator, which is installed first if need be."""
    return find() or _from_conda(conda.install(*_CONDA))


def _from_conda(prefix: Path) -> Verilator:
    # `verilator` itself is only a Perl wrapper.
    program = prefix / "bin" / "verilator_bin"
    version = _version(program)
    if version is None:
        raise ToolError(
            f"{program} does not run. Delete {prefix}, or put Verilator {OLDEST} or later on PATH"
        )
    return Verilator(program, prefix / "share" / "verilator", version)


def _version(program: Path) -> str | None:
    output = process.run([program, "--version"], check=False, timeout=30).stdout.decode(errors="replace")
    match = re.match(r"Verilator (\d+\.\d+)", output)
    return match[1] if match else None
