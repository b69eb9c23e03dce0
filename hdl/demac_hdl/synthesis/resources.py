"""What a design takes of an FPGA."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Resources:
    """`luts` includes distributed RAM. Each family counts in its own LUTs, block RAMs and multipliers."""

    luts: int
    flip_flops: int
    block_rams: float
    multipliers: int
