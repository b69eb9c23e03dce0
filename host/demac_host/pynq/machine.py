"""What is done on the board itself: opening a `pynq` target, flashing, and saying how the board is."""

from __future__ import annotations

import platform
import shlex
from pathlib import Path

from demac_runtime.errors import size_text
from demac_runtime.targets import PynqTarget

from ..fpga.machine import FpgaMachine
from . import flashed
from .bridge import PynqBridge, shortage
from .design import Design
from .tenancy import InUse, Tenancy
from .zynq import Zynq, contiguous_memory


def open_board(target: PynqTarget, design: Design | None = None, host: str = "") -> FpgaMachine:
    """A head sends the `design` in place of the key `bundle`. `host` is what it calls this computer."""
    if design is None and target.bundle:
        design = Design.open(Path(target.bundle))
    bridge = PynqBridge(design, _flash_command(design, host), interrupts=target.interrupts == "auto")
    return FpgaMachine(
        bridge, target=str(target), memory=target.memory, times_guests=True, accelerators=target.accelerators
    )


def flash(design: Design, host: str = "") -> None:
    PynqBridge(design, _flash_command(design, host), interrupts=False).close()


def describe(design: Design | None, memory: int, host: str = "") -> str:
    """Raises what opening the board would, as far as that is known without loading or disturbing it."""
    zynq = Zynq()
    bundle = (design or flashed.recall(_flash_command(None, host))).bundle
    zynq.check(bundle)
    try:
        Tenancy(0).close()
        use = "free"
    except InUse as refusal:
        use = f"in use by {refusal.user}"
    # Linux lends the pool to its page cache and takes it back on demand, so only the total is a limit.
    free, total = contiguous_memory() or (0, 0)
    if memory > total:
        raise shortage(memory)
    manifest = bundle.manifest
    return (
        f"{zynq.title}, {use}, with pynq {zynq.pynq.__version__} on Python {platform.python_version()}: "
        f"{'can load' if design else 'flashed with'} build {manifest.build_id}, {manifest.config['cores']} "
        f"cores at {manifest.clock_mhz:g} MHz; {size_text(free)} of {size_text(total)} of contiguous memory "
        "are free"
    )


def _flash_command(design: Design | None, host: str) -> str:
    folder = str(design.bundle.folder) if design else "DIR"
    return f"`{shlex.join(['demac', 'flash', folder, *['--host', host] * bool(host)])}`"
