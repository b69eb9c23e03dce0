"""The parameters of a machine's RTL."""

from dataclasses import dataclass

from demac_runtime.fpga.addresses import SCRATCHPAD_BITS
from demac_runtime.targets import MAX_CORES


@dataclass(frozen=True, kw_only=True)
class Config:
    """Sizes are powers of two: `queue` in tasks, `trace` in records, and the others in bytes.

    Cores that are `floating` have Zfinx. A machine that is not `scheduled` has no scheduling hardware,
    and with a `trace` of 0 there are no trace units.
    """

    cores: int = 4
    scratchpad: int = 32 * 1024
    instruction_cache: int = 4 * 1024
    data_cache: int = 16 * 1024
    queue: int = 256
    floating: bool = True
    scheduled: bool = True
    trace: int = 0

    def __post_init__(self) -> None:
        if not 1 <= self.cores <= MAX_CORES:
            raise ValueError(f"a machine has 1 to {MAX_CORES} cores, not {self.cores}")
        ranges = {
            "scratchpad": (1024, 1 << SCRATCHPAD_BITS - 1),
            "instruction_cache": (128, 65536),
            "data_cache": (128, 65536),
            "queue": (2, 1024),
            **({"trace": (2, 1 << 19)} if self.trace else {}),
        }
        for name, (lowest, highest) in ranges.items():
            size = getattr(self, name)
            if not lowest <= size <= highest or size & (size - 1):
                raise ValueError(f"{name} must be a power of two from {lowest} to {highest}, not {size}")

    @property
    def scratchpad_bits(self) -> int:
        return self.scratchpad.bit_length() - 1

    @property
    def cache_bits(self) -> int:
        return self.data_cache.bit_length() - 1

    @property
    def queue_bits(self) -> int:
        return self.queue.bit_length() - 1

    @property
    def trace_bits(self) -> int:
        return max(0, self.trace.bit_length() - 1)

    @property
    def core_bits(self) -> int:
        return (self.cores - 1).bit_length()
