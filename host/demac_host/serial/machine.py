"""Opening a `serial` target."""

from __future__ import annotations

import shlex
from dataclasses import replace
from pathlib import Path

from demac_runtime.bundles import Bundle
from demac_runtime.errors import BoardError
from demac_runtime.targets import SerialTarget

from ..fpga import identity
from ..fpga.machine import FpgaMachine
from .bridge import SerialBridge
from .line import only_board

USUAL_BAUD = 3_000_000


def connect(target: SerialTarget) -> tuple[SerialBridge, str, dict[str, int]]:
    """A bridge to a board that holds what the target asks for, with its machine's build ID and shape."""
    bundle = Bundle.open(Path(target.bundle), flow="ecp5") if target.bundle else None
    port = target.port or only_board()
    built_for = bundle.manifest.loading.get("baud") if bundle else None
    bridge = SerialBridge(port, target.baud or (built_for if type(built_for) is int else USUAL_BAUD))
    try:
        if bundle and bundle.manifest.board != bridge.board:
            raise BoardError(
                f"the bundle {bundle.folder} is for a `{bundle.manifest.board}`, and the board on {port} is "
                f"a `{bridge.board}`. Give the right `port`, or build a bundle with `--board {bridge.board}`"
            )
        flash = shlex.join(["demac", "flash", str(bundle.folder) if bundle else "DIR", "--port", port])
        if bundle and round(bundle.manifest.clock_mhz * 1e6) != bridge.clock_hz:
            raise BoardError(
                f"the board runs at {bridge.clock_hz / 1e6:g} MHz, and the bundle {bundle.folder} was built "
                f"for {bundle.manifest.clock_mhz:g}. Load the bundle with `{flash}`"
            )
        return bridge, *identity.check(bridge, bundle, f"`{flash}`")
    except BaseException:
        bridge.close()
        raise


def open_board(target: SerialTarget) -> FpgaMachine:
    bridge, *_ = connect(target)
    name = str(replace(target, port=bridge.link.line.name))
    return FpgaMachine(
        bridge, target=name, memory=bridge.memory, accelerators=target.accelerators, topology=target.array
    )
