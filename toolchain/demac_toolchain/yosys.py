"""Yosys for synthesis and proofs: one on PATH if it is new enough, and otherwise conda-forge's."""

import re
import shutil
from pathlib import Path

from . import conda, process

OLDEST = (0, 50)
_CONDA = ("yosys>=0.50", ("yosys", "libffi", "libgcc", "libstdcxx", "libzlib", "ncurses", "readline", "tk"))


def run(script: str, *, cwd: Path) -> None:
    """Runs Yosys commands, installing it first if need be."""
    process.run([_program(), "-q", "-p", script], cwd=cwd, env={"TMPDIR": str(cwd)})


def version() -> str:
    return process.run([_program(), "-V"], timeout=30).stdout.decode().split()[1]


def run_abc(script: str, *, cwd: Path, timeout: float) -> str:
    """Runs commands in the ABC that comes with Yosys, and gives what they print."""
    program = _program().with_name("yosys-abc")
    if not program.exists():
        program = conda.install(*_CONDA) / "bin" / "yosys-abc"
    return process.run([program, "-s", "-q", script], cwd=cwd, timeout=timeout).stdout.decode()


def _program() -> Path:
    if on_path := shutil.which("yosys"):
        match = re.match(rb"Yosys (\d+)\.(\d+)", process.run([on_path, "-V"], check=False, timeout=30).stdout)
        if match and (int(match[1]), int(match[2])) >= OLDEST:
            return Path(on_path)
    return conda.install(*_CONDA) / "bin" / "yosys"
