"""What the FPGA machine costs and how fast it can be clocked, from Yosys and nextpnr."""

import tempfile
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

from demac_hdl import verilog
from demac_hdl.config import Config
from demac_hdl.scheduler.slice import Slice
from demac_hdl.synthesis import ecp5, pins, xilinx

from . import plots
from .figures import Figure

_WORDS = {
    "luts": "LUTs",
    "flip_flops": "flip-flops",
    "block_rams": "block RAMs",
    "multipliers": "multipliers",
}


def area() -> Iterator[Figure]:
    """The scheduling hardware is all that a machine for the software scheduler leaves out."""
    config, capacity = Config(cores=8), asdict(xilinx.XC7Z020)
    whole, without = (
        xilinx.estimate(verilog.export(each).read_text(), verilog.TOP)
        for each in (config, replace(config, scheduled=False))
    )
    for kind, used in asdict(whole).items():
        yield Figure(f"7 series: {_WORDS[kind]} of 8 cores, against an XC7Z020", used, at_most=capacity[kind])
    for kind, used in asdict(without).items():
        yield Figure(f"7 series: {_WORDS[kind]} of 8 cores without the scheduling hardware", used)
    yield Figure(
        "7 series: LUTs of scheduling hardware per core", (whole.luts - without.luts) / 8, at_most=800
    )
    yield Figure(
        "7 series: LUTs of a slice alone", xilinx.estimate(verilog.convert(Slice(config), "top"), "top").luts
    )
    shares = {_WORDS[kind]: 100 * used / capacity[kind] for kind, used in asdict(whole).items()}
    inner = {_WORDS[kind]: 100 * used / capacity[kind] for kind, used in asdict(without).items()}
    plots.bars(
        "area", shares, "% of an XC7Z020, 8 cores; the darker part is the scheduling hardware", inner=inner
    )


def clock() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        routed = ecp5.route(pins.on_three_pins(Config(cores=4)), Path(folder), megahertz=50)
    for kind, used in asdict(routed.resources).items():
        yield Figure(f"ECP5 85F: {_WORDS[kind]} of 4 cores", used)
    for seed, megahertz in enumerate(routed.missed, 1):
        yield Figure(f"ECP5 85F: MHz of 4 cores with seed {seed}, which was given up", megahertz)
    yield Figure("ECP5 85F: MHz of 4 cores, placed and routed", routed.megahertz, at_least=50)
