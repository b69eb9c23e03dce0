"""Yosys's estimate for the Xilinx 7 series. No open tool places and routes for it."""

import json
import tempfile
from collections import Counter
from dataclasses import asdict
from pathlib import Path

from demac_toolchain import cache, progress, yosys

from ..config import Config
from ..identity import design_key
from ..verilog import TOP, export
from .resources import Resources

XC7Z020 = Resources(luts=53_200, flip_flops=106_400, block_rams=140, multipliers=220)

# How many LUTs each kind of distributed RAM takes.
_LUTS_IN = {
    **dict.fromkeys(("RAM32X1S", "RAM64X1S"), 1),
    **dict.fromkeys(("RAM32X1D", "RAM64X1D", "RAM128X1S"), 2),
    **dict.fromkeys(("RAM32M", "RAM64M", "RAM128X1D", "RAM256X1S"), 4),
}


def estimate_machine(config: Config) -> Resources:
    """From the cache. One tile is synthesised for all, which is several times quicker than flattening."""

    def build(folder: Path) -> None:
        resources = estimate(export(config).read_text(), TOP, whole="demac_tile")
        (folder / "resources.json").write_text(json.dumps(asdict(resources)))

    with progress.step("Estimating resources with Yosys"):
        key = cache.key(design_key(config), Path(__file__).read_bytes(), yosys.version())
        return Resources(**json.loads((cache.entry("estimate", key, build) / "resources.json").read_text()))


def estimate(verilog: str, top: str, *, whole: str = "") -> Resources:
    """Inverters count as LUTs, and block RAMs are of 36 Kbit. The module `whole` is synthesised once."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "design.v").write_text(verilog)
        flow = f"synth_xilinx -family xc7 -flatten -noiopad -top {top}"
        if whole:
            flow = f"setattr -mod -set keep_hierarchy 1 {whole}; {flow}; setattr -mod -unset keep_hierarchy"
            flow += "; flatten"
        yosys.run(f"read_verilog design.v; {flow}; tee -q -o stat.json stat -json", cwd=folder)
        cells = Counter(json.loads((folder / "stat.json").read_text())["design"]["num_cells_by_type"])

    def count(*prefixes: str) -> int:
        return sum(number for kind, number in cells.items() if kind.startswith(prefixes))

    rams = [kind for kind in cells if kind.startswith("RAM") and not kind.startswith("RAMB")]
    return Resources(
        luts=count("LUT", "SRL", "INV") + sum(_LUTS_IN[kind] * cells[kind] for kind in rams),
        flip_flops=count("FD"),
        block_rams=cells["RAMB36E1"] + cells["RAMB18E1"] / 2,
        multipliers=cells["DSP48E1"],
    )
