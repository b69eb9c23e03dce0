"""The machine is a design that real FPGAs can hold, and that open tools take all the way."""

import pytest

from demac_hdl import verilog
from demac_hdl.config import Config
from demac_hdl.synthesis import ecp5, pins, xilinx

pytestmark = pytest.mark.slow


def test_memories_become_block_ram_on_xilinx():
    resources = xilinx.estimate(verilog.export(Config(cores=2)).read_text(), verilog.TOP)

    # Eight for each scratchpad, four for each data cache and a few small ones: no copies, and none in LUTs.
    assert 2 * 13 <= resources.block_rams <= 2 * 16 + 4
    assert resources.luts < xilinx.XC7Z020.luts / 4


def test_closes_timing_on_ecp5(tmp_path):
    routed = ecp5.route(pins.on_three_pins(Config(cores=1)), tmp_path, megahertz=50)

    assert routed.resources.block_rams >= 24
    assert routed.megahertz >= 50
