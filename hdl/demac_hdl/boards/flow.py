"""`Flow`: what builds a bitstream for one family of boards."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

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


@dataclass(frozen=True)
class Design:
    """`seeds` is how many placements a flow may try. `options` are how a user asks for this design."""

    board: Board
    config: Config
    clock_mhz: float
    seeds: int = 8
    options: tuple[str, ...] = ()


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
            board, cores = self.design.board, self.design.config.cores
            raise LimitError(
                f"a machine with {cores} core{'s' * (cores > 1)} does not fit `{board.name}` ({board.part}): "
                f"it needs about {' and '.join(excesses)}. {advice}"
            )
