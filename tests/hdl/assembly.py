"""Several blocks side by side in one model, since each Verilator build costs seconds."""

import pytest
from amaranth import Elaboratable, Module
from amaranth.lib import wiring
from amaranth.lib.wiring import Out

from demac_sim.bench import run_bench
from tests.hdl.harness import SEED

efforts = pytest.mark.parametrize("effort", [1, pytest.param(10, marks=pytest.mark.slow)])


class Assembly(Elaboratable):
    """Has each block's ports under its name. They share the clock and the reset, and nothing else."""

    def __init__(self, **blocks):
        self._blocks = blocks
        self.signature = wiring.Signature({name: Out(block.signature) for name, block in blocks.items()})
        vars(self).update(blocks)

    def elaborate(self, platform):
        m = Module()
        for name, block in self._blocks.items():
            m.submodules[f"{name}_block"] = block
        return m

    def run(self, package, benches, folder, effort, verilog=""):
        """Runs the `NAME_bench` modules of a package of `tests.hdl`, and gives how many tests they have."""
        print("seed", SEED)
        modules = ",".join(f"tests.hdl.{package}.{name}_bench" for name in benches)
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("DEMAC_EFFORT", str(effort))
            return run_bench(self, modules, folder, seed=SEED, modules=verilog)
