"""PYNQ boards, this computer or another: loading one, and seeing how one is."""

from pathlib import Path

from demac_cluster.launch import board
from demac_host.pynq import machine
from demac_host.pynq.design import Design
from demac_runtime.bundles import Bundle
from demac_runtime.errors import RequestError
from demac_runtime.targets import PynqTarget, key_value
from demac_toolchain.progress import step


def flash(bundle: Bundle, host: str | None) -> str:
    """Loads a bundle, reads its build ID back, and gives the board's target."""
    design = Design.of(bundle)
    try:
        target = PynqTarget(host=None if host is None else key_value(PynqTarget, "host", host))
    except RequestError:
        raise RequestError(f"`--host` must be USER@BOARD, or a name that ssh knows, not `{host}`") from None
    with step(f"Loading the bundle on {host or 'this board'}"):
        if host is None:
            machine.flash(design)
        else:
            board.ask(target, "flash", design)
    return str(target)


def describe(target: PynqTarget) -> str:
    """What a board is and has. It goes on with whatever it was doing."""
    design = Design.open(Path(target.bundle)) if target.bundle else None
    if target.host is None:
        return machine.describe(design, target.memory)
    with step(f"Asking {target.host}"):
        return f"{target.host}: {board.ask(target, 'describe', design, memory=target.memory)}"
