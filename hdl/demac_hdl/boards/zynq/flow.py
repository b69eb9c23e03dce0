"""From a design to a bitstream for a Zynq board, or without Vivado, to all that Vivado needs."""

from pathlib import Path

from demac_runtime.bundles import BITSTREAM
from demac_toolchain import yosys

from ...config import Config
from ...identity import build_id
from ...synthesis import xilinx
from ...synthesis.resources import Resources
from ..flow import Built, Design, Flow, with_accelerators
from . import project, results, vivado
from .system import Clock

_BLOCK_BYTES = 4096
_TASKS_IN_A_BLOCK = 256


class ZynqFlow(Flow):
    def __init__(self, design: Design) -> None:
        super().__init__(design)
        assert design.board.zynq is not None
        self._system = design.board.zynq
        self.clock = Clock.at_most(self._system.pll_mhz, design.clock_mhz)

    @property
    def lacks(self) -> str:
        return "" if vivado.find() else "Vivado"

    def forecast(self, config: Config) -> Resources:
        """The constants are a little under what Yosys gives for the machine alone."""
        floating, scheduled = config.floating, config.scheduled
        memories = (config.scratchpad, config.data_cache, config.instruction_cache)
        blocks = sum(size // _BLOCK_BYTES for size in memories) + 1.5
        blocks += scheduled * (0.5 + config.queue // _TASKS_IN_A_BLOCK)
        machine = Resources(
            luts=1000 + config.cores * (1800 + 1000 * floating + 800 * scheduled),
            flip_flops=1000 + config.cores * (900 + 300 * floating + 400 * scheduled),
            block_rams=1.5 + 1.5 * scheduled + config.cores * blocks,
            multipliers=config.cores * (4 + 2 * floating),
        )
        return with_accelerators(machine, config, density=2)

    def build(self, folder: Path) -> Built:
        config, megahertz = self.design.config, self.clock.megahertz
        loading = {"family": self._system.family, "pynq": self._system.pynq}
        project.write(folder, self.design, self._system, self.clock)
        if (program := vivado.find()) is None:
            estimate = xilinx.estimate_machine(config)
            self.check_fit(estimate)
            return Built(None, megahertz, None, estimate, {"yosys": yosys.version()}, loading)
        vivado.run(program, folder)
        identity = f"{build_id(config):08x}"
        result = results.read(folder, build_id=identity, part=self.design.board.part, clock_mhz=megahertz)
        tools = {"vivado": result.vivado}
        return Built(BITSTREAM, megahertz, result.fmax_mhz, result.resources, tools, loading)
