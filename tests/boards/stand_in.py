"""A `vivado` that runs its script in a real Tcl 8.5, against the strict commands in `vivado/`."""

import os
import platform
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from demac_toolchain import conda

_MAIN = Path(__file__).parent / "vivado" / "main.tcl"


def tclsh():
    """Vivado's own version, where conda-forge has it."""
    spec = "tk 8.5.*" if platform.machine() == "x86_64" else "tk"
    return conda.install(spec, ("tk", "libzlib")) / "bin" / "tclsh"


def demac(*words, env=None):
    command = [sys.executable, "-m", "demac", *map(str, words)]
    ended = subprocess.run(command, env=env, capture_output=True, text=True, timeout=550, check=False)
    assert "Traceback" not in ended.stderr and "internal error" not in ended.stderr
    return ended


@dataclass(frozen=True)
class Vivado:
    folder: Path

    @staticmethod
    def install(folder):
        (folder / "tmp").mkdir(parents=True)
        program = folder / "vivado"
        program.write_text(f'#!/bin/sh\nexec {shlex.join([str(tclsh()), str(_MAIN)])} "$@"\n')
        program.chmod(0o755)
        return Vivado(folder)

    def environment(self, fate="met"):
        """It is on PATH there, and the record starts afresh."""
        (self.folder / "record").write_text("")
        return os.environ | {
            "PATH": f"{self.folder}{os.pathsep}{os.environ['PATH']}",
            "TMPDIR": str(self.folder / "tmp"),
            "VIVADO_RECORD": str(self.folder / "record"),
            "VIVADO_FATE": fate,
        }

    def by_hand(self, bundle, fate="met", *more):
        command = ["vivado", "-mode", "batch", "-source", "build.tcl", *more]
        env = self.environment(fate)
        return subprocess.run(
            command, cwd=bundle, env=env, capture_output=True, errors="replace", timeout=60, check=False
        )

    def recorded(self, kind):
        rows = (line.split("\t") for line in (self.folder / "record").read_text().splitlines())
        return [tuple(row[1:]) for row in rows if row[0] == kind]

    def temporary_files(self):
        return list((self.folder / "tmp").iterdir())
