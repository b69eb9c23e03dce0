"""The parameters of a machine's RTL."""

from dataclasses import dataclass

from demac_runtime.fpga.addresses import SCRATCHPAD_BITS
from demac_runtime.targets import MAX_CORES


@dataclass(frozen=True, kw_only=True)
class Config:
    """Sizes are powers of two: `scratchpad` and `instruction_cache` in bytes, and `queue` in tasks."""

    cores: int = 4
    scratchpad: int = 32 * 1024
    instruction_cache: int = 4 * 1024
    queue: int = 64

    def __post_init__(self) -> None:
        if not 1 <= self.cores <= MAX_CORES:
            raise ValueError(f"a machine has 1 to {MAX_CORES} cores, not {self.cores}")
        ranges = {
            "scratchpad": (1024, 1 << SCRATCHPAD_BITS),
            "instruction_cache": (64, 65536),
            "queue": (2, 1024),
        }
        for name, (lowest, highest) in ranges.items():
            size = getattr(self, name)
            if not lowest <= size <= highest or size & (size - 1):
                raise ValueError(f"{name} must be a power of two from {lowest} to {highest}, not {size}")

    @property
    def scratchpad_bits(self) -> int:
        return self.scratchpad.bit_length() - 1

    @property
    def queue_bits(self) -> int:
        return self.queue.bit_length() - 1

    @property
    def core_bits(self) -> int:
        return (self.cores - 1).bit_length()
