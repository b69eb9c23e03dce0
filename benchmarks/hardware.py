"""What the FPGA machine costs and how fast it can be clocked, from Yosys and nextpnr."""

import tempfile
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

from demac_hdl import verilog
from demac_hdl.boards import build, description
from demac_hdl.boards.flow import Design
from demac_hdl.config import Config
from demac_hdl.scheduler.slice import Slice
from demac_hdl.synthesis import xilinx

from . import plots
from .figures import Figure

WORDS = {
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
        yield Figure(f"7 series: {WORDS[kind]} of 8 cores, against an XC7Z020", used, at_most=capacity[kind])
    for kind, used in asdict(without).items():
        yield Figure(f"7 series: {WORDS[kind]} of 8 cores without the scheduling hardware", used)
    yield Figure(
        "7 series: LUTs of scheduling hardware per core", (whole.luts - without.luts) / 8, at_most=800
    )
    yield Figure(
        "7 series: LUTs of a slice alone", xilinx.estimate(verilog.convert(Slice(config), "top"), "top").luts
    )
    shares = {WORDS[kind]: 100 * used / capacity[kind] for kind, used in asdict(whole).items()}
    inner = {WORDS[kind]: 100 * used / capacity[kind] for kind, used in asdict(without).items()}
    plots.bars(
        "area", shares, "% of an XC7Z020, 8 cores; the darker part is the scheduling hardware", inner=inner
    )


def clock() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        manifest = build.build(
            Design(description.find("ulx3s-85f"), Config(cores=4), 50), Path(folder)
        ).manifest
        seeds = (Path(folder) / "reports/seeds.txt").read_text().splitlines()
    for kind, used in manifest.resources.items():
        yield Figure(f"ULX3S: {WORDS[kind]} of 4 cores and the shell", used)
    yield Figure("ULX3S: placements tried", len(seeds))
    yield Figure("ULX3S: MHz of 4 cores, placed and routed", manifest.fmax_mhz or 0, at_least=50)
