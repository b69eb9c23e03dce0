"""The C++ compiler for simulators: the system's if there is one, because zig must first build its libc++."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from . import process, zig


@dataclass(frozen=True)
class Cxx:
    """`program` is None for zig."""

    program: str | None
    version: str

    def run(self, arguments: Sequence[str | Path], *, cwd: Path) -> None:
        if self.program is None:
            zig.run(["c++", *arguments], cwd=cwd)
        else:
            process.run([self.program, *arguments], cwd=cwd, env={"TMPDIR": str(cwd)})


def find() -> Cxx:
    """The first of $CXX, g++ and clang++ that answers, or else zig."""
    for name in (os.environ.get("CXX", ""), "g++", "clang++"):
        if program := shutil.which(name):
            result = process.run([program, "--version"], check=False, timeout=30)
            if not result.returncode:
                return Cxx(program, result.stdout.decode(errors="replace").partition("\n")[0])
    return Cxx(None, f"zig {zig.version()}")
