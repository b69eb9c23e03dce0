"""A synthesised accelerator on a bench of its own. DEMAC_SEED picks another seed."""

from pathlib import Path

from amaranth import ResetSignal
from amaranth.lib import wiring

import demac
from demac_hdl.accelerators.interface import ACCELERATOR
from demac_hdl.instances import instance
from tests.hdl.assembly import Assembly, efforts


class Generated(wiring.Component):
    def __init__(self, module):
        self._module = module
        super().__init__(ACCELERATOR)

    def elaborate(self, platform):
        return instance(self._module, self, reset=ResetSignal())


@efforts
def test_an_accelerator_is_right_under_memory_stalls(tmp_path, effort):
    (built,) = demac.load(Path(__file__).with_name("generated.c")).filter.accelerators()

    assert any("a channel of" in line for line in built.memories) and built.loops[0].flattened
    blocks = Assembly(unit=Generated(built.module))
    assert blocks.run("accelerators", ["generated"], tmp_path, effort, built.verilog) == 1
