"""What `demac doctor` checks for boards. A tool that only some boards need may be absent."""

import os
import shutil
from collections.abc import Callable
from functools import partial

from demac_host.serial import line
from demac_runtime.errors import BoardError, RequestError, ToolError
from demac_runtime.targets import PynqTarget, SerialTarget, Target
from demac_toolchain import process

from . import serial

Check = tuple[str, Callable[[], str], str]
"""A name, a function that describes what it finds or raises, and the fix."""


def of(board: Target | None) -> list[Check]:
    """No board is spoken to unless it is named."""
    checks: list[Check] = [
        ("loader", _loader, serial.INSTALL),
        ("vivado", _vivado, ""),
        (
            "ports",
            _ports,
            "Join the group that owns it, as with `sudo usermod -aG dialout $USER`, and log in again",
        ),
    ]
    fix = "Do as that says; docs/boards.md has more"
    if isinstance(board, SerialTarget):
        checks.append(("board", partial(serial.describe, board), fix))
    elif isinstance(board, PynqTarget):
        from . import pynq  # it needs pyzmq, which the doctor must be able to find broken

        checks.append(("board", partial(pynq.describe, board), fix))
    elif board is not None:
        raise RequestError(f"`--on` names a board here, as `serial` or `pynq`, and {board} is none")
    return checks


def _loader() -> str:
    if (program := shutil.which(serial.LOADER)) is None:
        if line.boards():
            raise ToolError(f"a ULX3S is plugged in, and {serial.LOADER} is not on PATH")
        return f"no {serial.LOADER} on PATH; only `demac flash` for an ECP5 board needs it"
    said = process.run([program, "--Version"], timeout=30).stdout.decode(errors="replace").strip()
    return f"{said} at {program}"


def _vivado() -> str:
    return shutil.which("vivado") or "none on PATH, so `demac build` for a Zynq board only writes the project"


def _ports() -> str:
    ports = line.boards()
    if closed := [port for port in ports if not os.access(port, os.R_OK | os.W_OK)]:
        raise BoardError(f"a ULX3S is on {closed[0]}, which you may not open")
    if not ports:
        return "no ULX3S is plugged in"
    return f"a ULX3S on {' and '.join(ports)}; `--on serial:port={ports[0]}` shows what it holds"
