"""`Flow`: what builds a bitstream for one family of boards."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from math import ceil
from pathlib import Path
from typing import Any

from demac_runtime.accelerators import Footprint, Synthesis
from demac_runtime.errors import LimitError

from ..config import Config
from ..synthesis.resources import Resources
from .description import Board

_NAMES = {
    "luts": "LUTs",
    "flip_flops": "flip-flops",
    "block_rams": "block RAMs",
    "multipliers": "multipliers",
}

_DISPATCHER, _SOCKET = Footprint(350, 180), Footprint(1100, 650, 1)
"""A little under what Yosys gives for an ECP5."""


def with_accelerators(machine: Resources, config: Config, *, density: int = 1) -> Resources:
    """One of a family's LUTs, block RAMs or multipliers does the work of `density` of an ECP5's."""
    parts = [_DISPATCHER] * bool(config.units)
    for fitting in config.accelerators:
        parts += [_SOCKET, fitting.accelerator.footprint] * fitting.copies
    return Resources(
        luts=machine.luts + sum(part.luts for part in parts) // density,
        flip_flops=machine.flip_flops + sum(part.flip_flops for part in parts),
        block_rams=machine.block_rams + sum(part.block_rams for part in parts) // density,
        multipliers=machine.multipliers + sum(part.multipliers for part in parts) // density,
    )


@dataclass(frozen=True)
class Design:
    """`seeds` is how many placements a flow may try. `options` are how a user asks for this design.

    `report` is the compiler's, on the accelerators, and `wiring` the table for an array of such boards.
    """

    board: Board
    config: Config
    clock_mhz: float
    seeds: int = 8
    options: tuple[str, ...] = ()
    report: str = ""
    wiring: str = ""

    @property
    def synthesis(self) -> Synthesis:
        """The compiler's delays are an ECP5's. A Zynq's fabric is assumed to be twice as fast."""
        return Synthesis(ceil(self.clock_mhz if self.board.ecp5 else self.clock_mhz / 2))


@dataclass(frozen=True)
class Built:
    """The part of a manifest that a flow knows. `clock_mhz` is the clock that the board will really have."""

    bitstream: str | None
    clock_mhz: float
    fmax_mhz: float | None
    resources: Resources
    tools: Mapping[str, str]
    loading: Mapping[str, Any]


class Flow(ABC):
    def __init__(self, design: Design) -> None:
        """Raises `RequestError` for a design that the board cannot have."""
        self.design = design

    @abstractmethod
    def forecast(self, config: Config) -> Resources:
        """What a machine would take on this board, worked out at once. It errs on the low side."""

    @abstractmethod
    def build(self, folder: Path) -> Built:
        """Fills an empty folder, with reports in `reports/`. Missed timing raises `ToolError`."""

    @property
    def lacks(self) -> str:
        """The tool without which `build` gives no bitstream, if one is missing."""
        return ""

    def excesses(self, needed: Resources) -> list[str]:
        capacity = asdict(self.design.board.capacity)
        return [
            f"{count:,.0f} {_NAMES[name]} of {capacity[name]:,}"
            for name, count in asdict(needed).items()
            if count > capacity[name]
        ]

    def check_fit(self, needed: Resources, advice: str = "Use fewer `--cores`") -> None:
        if excesses := self.excesses(needed):
            board, cores, units = self.design.board, self.design.config.cores, self.design.config.units
            beside = f" and {units} accelerator{'s' * (units > 1)}" * bool(units)
            raise LimitError(
                f"a machine with {cores} core{'s' * (cores > 1)}{beside} does not fit `{board.name}` "
                f"({board.part}): it needs about {' and '.join(excesses)}. {advice}"
            )
