"""From a design to a bitstream for an ECP5 board."""

import shutil
from math import ceil
from pathlib import Path

from demac_runtime.bundles import REPORTS
from demac_runtime.errors import RequestError, ToolError, listing
from demac_toolchain import progress

from ... import verilog
from ...config import Config
from ...identity import build_id
from ...synthesis import ecp5
from ...synthesis.resources import Resources
from ..flow import Built, Design, Flow, with_accelerators
from ..shell.sdram import HIGHEST_MHZ, LOWEST_MHZ
from ..shell.uart import LEAST_CYCLES_PER_BIT
from . import top
from .pll import Pll

_KEPT = ("yosys.txt", "nextpnr.log", "nextpnr.json", "pins.lpf")
_HOPELESS = 0.8
"""No other seed makes up for a first that reaches only this share of the clock."""

_IDCODES = {
    **{"12k": 0x21111043, "25k": 0x41111043, "45k": 0x41112043, "85k": 0x41113043},
    **{"um-25k": 0x01111043, "um-45k": 0x01112043, "um-85k": 0x01113043},
    **{"um5g-25k": 0x81111043, "um5g-45k": 0x81112043, "um5g-85k": 0x81113043},
}
_BLOCK_BYTES = 2048


class Ecp5Flow(Flow):
    def __init__(self, design: Design) -> None:
        super().__init__(design)
        assert design.board.ecp5 is not None
        self._wired = wired = design.board.ecp5
        self._check_wiring()
        if not LOWEST_MHZ <= design.clock_mhz <= HIGHEST_MHZ:
            raise RequestError(
                f"the SDRAM's controller works from {LOWEST_MHZ} to {HIGHEST_MHZ} MHz, so `--clock` cannot "
                f"be {design.clock_mhz:g}"
            )
        self.pll = Pll.nearest(wired.oscillator_mhz, design.clock_mhz)
        if 1e6 * self.pll.megahertz < LEAST_CYCLES_PER_BIT * wired.uart.baud:
            raise RequestError(
                f"{wired.uart.baud:,} baud needs a clock of {LEAST_CYCLES_PER_BIT * wired.uart.baud / 1e6:g} "
                f"MHz, and it is {self.pll.megahertz:g}. Raise `--clock`, or lower the board's `baud`"
            )

    def forecast(self, config: Config) -> Resources:
        """The constants are a little under what Yosys gives."""
        luts = 3000 + 1400 * config.floating + 700 * config.scheduled
        memories = (config.scratchpad, config.data_cache, config.instruction_cache)
        blocks = sum(ceil(size / _BLOCK_BYTES) for size in memories) + 3 + 3 * config.scheduled
        linked = bool(config.links)
        machine = Resources(
            luts=3000 + config.cores * luts + 3500 * linked + 500 * config.links,
            flip_flops=1500 + config.cores * (1100 + 300 * config.floating + 350 * config.scheduled),
            block_rams=3 + config.cores * blocks + 6 * linked + 2 * config.links,
            multipliers=config.cores * (4 + 4 * config.floating),
        )
        return with_accelerators(machine, config)

    def verilog(self) -> str:
        """The whole design, whose top level is `top.TOP`."""
        return verilog.export(self.design.config).read_text() + top.export(self.design, self._wired, self.pll)

    def build(self, folder: Path) -> Built:
        work, wired = folder / "work", self._wired
        work.mkdir()
        (work / "pins.lpf").write_text(top.constraints(wired, self.design.config, self.pll.megahertz))
        with progress.step("Generating the board's Verilog"):
            (work / "design.v").write_text(self.verilog())
        with progress.step("Synthesising with Yosys"):
            self.check_fit(ecp5.synthesise(work))
        routed = self._route(work)
        with progress.step("Packing the bitstream"):
            bitstream = Path(shutil.move(ecp5.pack(work, build_id(self.design.config)), folder))
        (folder / REPORTS).mkdir()
        for name in (*_KEPT, "seeds.txt"):
            shutil.move(work / name, folder / REPORTS)
        shutil.rmtree(work)
        loading = {"loader": wired.loader, "idcode": _IDCODES[wired.device], "baud": wired.uart.baud}
        return Built(
            bitstream.name, self.pll.megahertz, routed.megahertz, routed.resources, ecp5.versions(), loading
        )

    def _check_wiring(self) -> None:
        board, wired, packages = self.design.board, self._wired, ecp5.packages(self._wired.chip)
        where = f"in the file of `{board.name}`,"
        if not board.part.upper().startswith(wired.chip):
            raise RequestError(f"{where} `ecp5.device` is an {wired.chip}, and `part` is an {board.part}")
        if wired.package not in packages:
            raise RequestError(f"{where} `ecp5.package` must be one of {listing(packages)}")
        for port, pins in wired.pins(self.design.config.links, self.design.config.lanes).items():
            if absent := [pin for pin in pins if pin not in packages[wired.package]]:
                raise RequestError(
                    f"{where} `{port}` is on {absent[0]}, and a {wired.package} has no such I/O"
                )

    def _route(self, work: Path) -> ecp5.Routed:
        wired, clock, reached = self._wired, self.pll.megahertz, list[float]()
        part = (f"--{wired.device}", "--package", wired.package, "--speed", str(wired.speed))
        for seed in range(1, self.design.seeds + 1):
            earlier = f" again, after {reached[-1]:.1f} of {clock:g} MHz" if reached else ""
            with progress.step(f"Placing and routing{earlier}"):
                routed = ecp5.route(work, part, seed)
            reached.append(routed.megahertz)
            (work / "seeds.txt").write_text(
                "".join(f"seed {number}: {mhz:.2f} MHz\n" for number, mhz in enumerate(reached, 1))
            )
            if routed.megahertz >= clock:
                return routed
            if max(reached) < _HOPELESS * clock:
                break
        raise ToolError(
            f"timing is missed: the best of {len(reached)} placement{'s' * (len(reached) > 1)} reaches "
            f"{max(reached):.1f} MHz, and the clock is {clock:g} MHz. Use a lower `--clock`, fewer `--cores` "
            "or more `--seeds`"
        )
