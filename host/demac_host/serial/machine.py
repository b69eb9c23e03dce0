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


def connect(target: SerialTarget) -> tuple[SerialBridge, str, dict[str, int]]:
    """A bridge to a board that holds what the target asks for, with its machine's build ID and shape."""
    bundle = Bundle.open(Path(target.bundle), flow="ecp5") if target.bundle else None
    port = target.port or only_board()
    bridge = SerialBridge(port, target.baud)
    try:
        if bundle and bundle.manifest.board != bridge.board:
            raise BoardError(
                f"the bundle {bundle.folder} is for a `{bundle.manifest.board}`, and the board on {port} is "
                f"a `{bridge.board}`. Give the right `port`, or build a bundle with `--board {bridge.board}`"
            )
        flash = shlex.join(["demac", "flash", str(bundle.folder) if bundle else "DIR", "--port", port])
        return bridge, *identity.check(bridge, bundle, f"`{flash}`")
    except BaseException:
        bridge.close()
        raise


def open_board(target: SerialTarget) -> FpgaMachine:
    bridge, *_ = connect(target)
    return FpgaMachine(bridge, target=str(replace(target, port=bridge.link.line.name)), memory=bridge.memory)
