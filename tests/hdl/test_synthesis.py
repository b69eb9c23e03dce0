"""The default machine is a design that real FPGAs can hold and clock."""

import pytest

from benchmarks import synthesis
from demac_hdl.config import Config

pytestmark = pytest.mark.slow


def test_memories_become_block_ram_on_xilinx():
    resources = synthesis.xilinx(Config(cores=4))

    # Eight for each scratchpad and one for each cache: no copies, and nothing large left in LUTs.
    assert 4 * 9 <= resources.block_rams <= 4 * 10
    assert resources.luts < 53_200 / 2, "four cores should fill less than half of an XC7Z020"


def test_closes_timing_on_ecp5():
    resources, megahertz = synthesis.ecp5(Config(cores=1))

    assert resources.block_rams >= 16
    assert megahertz >= 50
