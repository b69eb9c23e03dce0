"""AD-4: how much of a board's FPGA a design takes, by an estimate or by a bundle's own report."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from demac_hdl.boards import description
from demac_hdl.boards.build import flow_of
from demac_hdl.boards.flow import Design
from demac_hdl.config import Config
from demac_hdl.synthesis.resources import Resources
from demac_runtime.accelerators import MAX_UNITS, Accelerator, Footprint
from demac_runtime.bundles import Bundle
from demac_runtime.errors import BundleError, LimitError
from demac_runtime.fitting import Fitting

BOARD = "pynq-z2"
"""Where the simulated machine is taken to sit."""

MOST_LUTS = 0.9
"""An estimate may fill this share of the LUTs. The rest is for its error, and for routing."""

_WORDS = {
    "luts": "LUTs",
    "flip_flops": "flip-flops",
    "block_rams": "block RAMs",
    "multipliers": "multipliers",
}


@dataclass(frozen=True)
class Utilisation:
    """Counts are in the family's own units. Those that are `measured` come from a synthesis tool."""

    part: str
    used: Resources
    capacity: Resources
    measured: bool = False

    @property
    def shares(self) -> dict[str, float]:
        capacity = asdict(self.capacity)
        return {kind: count / capacity[kind] for kind, count in asdict(self.used).items()}

    @property
    def fullness(self) -> float:
        """The largest share of what may be used. Above 1, the design does not fit."""
        shares = self.shares
        return max(*shares.values(), shares["luts"] / (1 if self.measured else MOST_LUTS))

    @property
    def fits(self) -> bool:
        return self.fullness <= 1

    def __str__(self) -> str:
        shares = self.shares
        parts = (f"{n:,.0f} {_WORDS[kind]} ({shares[kind]:.0%})" for kind, n in asdict(self.used).items())
        return f"{'about ' * (not self.measured)}{', '.join(parts)} of the {self.part}"


@dataclass(frozen=True)
class Budget:
    """A board with a machine on it, which has the accelerators in `taken` already, each with its copies.

    A design may have a `share` of what is left, so that there is room for other kernels.
    """

    board: str = BOARD
    machine: Config = Config(cores=1)  # noqa: RUF009 (it is frozen)
    taken: tuple[tuple[Footprint, int], ...] = ()
    share: float = 1.0

    @property
    def free_units(self) -> int:
        return MAX_UNITS - sum(copies for _, copies in self.taken)

    def after(self, footprint: Footprint, copies: int = 1) -> Budget:
        return replace(self, taken=(*self.taken, (footprint, copies)))

    def utilisation(self) -> Utilisation:
        return estimated(self.taken, self.machine, self.board)

    def claim(self, footprint: Footprint, copies: int = 1) -> float:
        """How much of this budget some units would take, of what is scarcest. Above 1, they do not fit."""
        if copies > self.free_units:
            return float("inf")
        before, after = self.utilisation().shares, self.after(footprint, copies).utilisation().shares
        free = {kind: ((MOST_LUTS if kind == "luts" else 1) - used) for kind, used in before.items()}
        if min(free.values()) < 0:
            return float("inf")
        units = (copies - 1) / (self.free_units * self.share or 1e-9) * (self.share < 1)
        return max(
            units, *((after[k] - before[k]) / max(room * self.share, 1e-9) for k, room in free.items())
        )


def estimated(
    units: Iterable[tuple[Footprint, int]], machine: Config | None = None, board: str = BOARD
) -> Utilisation:
    """Of a machine with so many copies of accelerators, whose reports give these footprints."""
    fittings = tuple(Fitting(Accelerator("", "", "", 0, 0, footprint=each), copies) for each, copies in units)
    try:
        config = replace(machine or Config(cores=1), accelerators=fittings)
    except ValueError as error:
        raise LimitError(str(error)) from None
    found = description.find(board)
    used = flow_of(Design(found, config, found.clock_mhz)).forecast(config)
    return Utilisation(found.part, used, Resources(**asdict(found.capacity)))


def of_bundle(folder: str | os.PathLike[str], board: str | None = None) -> Utilisation:
    """As its build reported. A `board` of the user's own is the path of its file."""
    manifest = Bundle.read(Path(folder)).manifest
    found = description.find(board or manifest.board)
    if found.part != manifest.part:
        raise BundleError(f"{folder} is for the part {manifest.part}, and `{found.name}` has {found.part}")
    if missing := [word for kind, word in _WORDS.items() if kind not in manifest.resources]:
        raise BundleError(f"{folder} does not say how many {missing[0]} it takes. Run `demac build` again")
    luts, flip_flops, block_rams, multipliers = (manifest.resources[kind] for kind in _WORDS)
    used = Resources(int(luts), int(flip_flops), block_rams, int(multipliers))
    return Utilisation(found.part, used, Resources(**asdict(found.capacity)), measured=True)
