"""Checks that a board holds a machine that this demac can drive, and that it is a bundle's."""

from demac_runtime.bundles import Bundle
from demac_runtime.errors import BoardError
from demac_runtime.fpga import registers
from demac_runtime.fpga.registers import Register

from .bridge import Bridge

_READ = (Register.IDENTITY, Register.VERSION, Register.BUILD_ID, Register.SHAPE)


def check(bridge: Bridge, bundle: Bundle | None, flash: str) -> tuple[str, dict[str, int]]:
    """Gives the build ID and the shape, and writes nothing. `flash` is the command that loads a bundle."""
    identity, version, number, shape = bridge.read_many([register.value.offset for register in _READ])
    build_id, found = f"{number:08x}", registers.SHAPE.unpack(shape)
    if identity != registers.IDENTITY:
        raise BoardError(f"the board does not hold a demac machine. Load one with {flash}")
    if version != registers.VERSION:
        advice = f"Rebuild it with `demac build`, and load it with {flash}"
        raise BoardError(
            f"the board's machine is {'stale' if version < registers.VERSION else 'too new'}: it has version "
            f"{version} of the register map, and this demac drives version {registers.VERSION}. "
            + (f"Load the bundle with {flash}" if bundle else advice)
        )
    if bundle is None:
        return build_id, found
    if build_id != bundle.manifest.build_id:
        raise BoardError(
            f"the board holds build {build_id}, and the bundle {bundle.folder} is build "
            f"{bundle.manifest.build_id}. Load the bundle with {flash}"
        )
    if wrong := [name for name, value in bundle.manifest.shape.items() if found[name] != value]:
        raise BoardError(
            f"the manifest of {bundle.folder} does not match its own machine, in `{wrong[0]}`. Rebuild it "
            f"with {bundle.rebuild}"
        )
    return build_id, found
