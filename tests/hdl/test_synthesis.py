"""The machine is a design that real FPGAs can hold."""

import pytest

from demac_hdl import verilog
from demac_hdl.config import Config
from demac_hdl.synthesis import xilinx

pytestmark = pytest.mark.slow


def test_memories_become_block_ram_on_xilinx():
    resources = xilinx.estimate(verilog.export(Config(cores=2)).read_text(), verilog.TOP)

    # Eight for each scratchpad, four for each data cache and a few small ones: no copies, and none in LUTs.
    assert 2 * 13 <= resources.block_rams <= 2 * 16 + 4
    assert resources.luts < xilinx.XC7Z020.luts / 4
