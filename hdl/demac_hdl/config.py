"""The parameters of a machine's RTL."""

from dataclasses import dataclass, fields

from demac_runtime.accelerators import MAX_UNITS
from demac_runtime.fitting import Fitting
from demac_runtime.fpga.addresses import SCRATCHPAD_BITS
from demac_runtime.targets import MAX_CORES
from demac_runtime.topology import AXES, Route


@dataclass(frozen=True, kw_only=True)
class Config:
    """Sizes are powers of two: `queue` in tasks, `trace` in records, and the others in bytes.

    Cores that are `floating` have Zfinx. A machine that is not `scheduled` has no scheduling hardware,
    and with a `trace` of 0 there are no trace units. Each of the `accelerators` has a queue, in their order.
    `ports` is how many links the board has on each axis, each with so many data `lanes` either way.
    """

    cores: int = 4
    scratchpad: int = 32 * 1024
    instruction_cache: int = 4 * 1024
    data_cache: int = 16 * 1024
    queue: int = 256
    floating: bool = True
    scheduled: bool = True
    trace: int = 0
    accelerators: tuple[Fitting, ...] = ()
    ports: Route = (0, 0, 0)
    lanes: int = 4

    def __post_init__(self) -> None:
        if not 1 <= self.cores <= MAX_CORES:
            raise ValueError(f"a machine has 1 to {MAX_CORES} cores, not {self.cores}")
        if self.units > MAX_UNITS or any(fitting.copies < 1 for fitting in self.accelerators):
            raise ValueError(f"a machine has a copy or more of each accelerator, and {MAX_UNITS} at most")
        if self.accelerators and (self.trace or not self.scheduled):
            raise ValueError("accelerators need the hardware scheduler, and cannot be traced")
        if not {*self.ports} <= {0, 1, 2} or self.lanes not in (2, 4) or (self.links and not self.scheduled):
            raise ValueError("links need the hardware scheduler, with up to 2 on an axis, of 2 or 4 lanes")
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
    def numbers(self) -> dict[str, int]:
        """Everything but the accelerators."""
        plain = (each.name for each in fields(self) if each.name not in ("accelerators", "ports", "lanes"))
        linked = {f"{axis}_ports": count for axis, count in zip(AXES, self.ports, strict=True)}
        linked["lanes"] = self.lanes
        return {name: getattr(self, name) for name in plain} | (linked if self.links else {})

    @property
    def links(self) -> int:
        return sum(self.ports)

    @property
    def units(self) -> int:
        """How many accelerators there are, copies included."""
        return sum(fitting.copies for fitting in self.accelerators)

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
