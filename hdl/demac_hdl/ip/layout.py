"""What the header and the SVD both work out from the register map."""

from collections.abc import Iterator

from demac_runtime.fpga import registers
from demac_runtime.fpga.registers import SHAPE, Register, Spec

from ..config import Config
from ..identity import build_id


def constants(config: Config) -> dict[Register, int]:
    """What the registers that identify a machine hold."""
    return {
        Register.IDENTITY: registers.IDENTITY,
        Register.VERSION: registers.VERSION,
        Register.BUILD_ID: build_id(config),
        Register.SHAPE: SHAPE.pack(**{name: int(getattr(config, name)) for name in SHAPE.widths}),
    }


def fields(spec: Spec) -> Iterator[tuple[str, int, int, str]]:
    """Each field's name, lowest bit, width and meaning."""
    if spec.fields:
        low = 0
        for name, width in spec.fields.widths.items():
            yield name, low, width, spec.fields.meanings[name]
            low += width
