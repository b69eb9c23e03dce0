"""The `[zynq]` table of a board's file, and the clock that its processing system can make."""

from dataclasses import dataclass
from typing import Annotated

from demac_runtime.errors import RequestError

HIGHEST_MHZ = 250

_DIVISORS = range(1, 64)
_ROUNDING = 1.001
"""So that 33.33 asks for a thirtieth of 1000 MHz."""

Setting = Annotated[str, r"[A-Za-z][A-Za-z0-9_]{0,99}=[ -~]{1,200}"]


@dataclass(frozen=True)
class Zynq:
    """`pll_mhz` is the source of PL clock 0 as the board boots, which no bitstream can change.

    The processing system gets the preset of `board_part`, which has no version, and then `settings`.
    """

    family: Annotated[str, "zynq7|zynqmp"]
    pynq: bool
    pll_mhz: Annotated[float, 250, 3000]
    board_part: Annotated[str, r"[\w.-]{1,60}:[\w.-]{1,60}:[\w.-]{1,60}"] | None = None
    settings: tuple[Setting, ...] = ()
    control_port: Annotated[int, 0, 1] = 0
    memory_port: Annotated[int, 0, 3] = 0

    @property
    def address_bits(self) -> int:
        """Of a high-performance port."""
        return 32 if self.family == "zynq7" else 49


@dataclass(frozen=True)
class Clock:
    """PL clock 0, which is a PLL's output after two dividers."""

    pll_mhz: float
    divisors: tuple[int, int]

    @staticmethod
    def at_most(pll_mhz: float, megahertz: float) -> "Clock":
        lowest = pll_mhz / _DIVISORS[-1] ** 2
        if not lowest <= megahertz <= HIGHEST_MHZ:
            raise RequestError(
                f"a Zynq's PL clock goes from {lowest:.2f} to {HIGHEST_MHZ} MHz, so `--clock` cannot be "
                f"{megahertz:g}"
            )
        pairs = ((first, second) for second in _DIVISORS for first in _DIVISORS)
        slow_enough = (pair for pair in pairs if pll_mhz / (pair[0] * pair[1]) <= megahertz * _ROUNDING)
        return Clock(pll_mhz, min(slow_enough, key=lambda pair: pair[0] * pair[1]))

    @property
    def megahertz(self) -> float:
        return round(self.pll_mhz / (self.divisors[0] * self.divisors[1]), 3)

    @property
    def nanoseconds(self) -> float:
        """The period, rounded down to the picoseconds in which Vivado counts."""
        return 1e6 * self.divisors[0] * self.divisors[1] // self.pll_mhz / 1000
