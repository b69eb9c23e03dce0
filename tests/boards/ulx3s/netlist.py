"""The netlist that nextpnr is given, as Verilog. Its logic cells have Yosys's own models."""

import json
import re

from demac_hdl.synthesis import ecp5
from demac_toolchain import yosys

_KEPT = {
    "DP16KD": ("block_ram", r"(CLK|CE|WE|RST|AD|DI|DO)[AB]"),
    "MULT18X18D": ("multiplier", r"[ABP]|SIGNED[AB]"),
    "TRELLIS_IO": ("BB", r"[BITO]"),
}


def replace_design(folder):
    """Synthesises `design.v`, and writes the result over it."""
    ecp5.synthesise(folder)
    top = json.loads((folder / "netlist.json").read_text())["modules"]["top"]
    top["cells"] = {
        f"cell{number}": _gathered(cell) if cell["type"] in _KEPT else cell
        for number, cell in enumerate(top["cells"].values())
        if cell["type"] != "$scopeinfo"
    }
    top["netnames"] = {name: net for name, net in top["netnames"].items() if name in top["ports"]}
    (folder / "cells.json").write_text(json.dumps({"modules": {"top": top}}))
    yosys.run(
        "read_json cells.json; read_verilog +/lattice/common_sim.vh +/lattice/ccu2c_sim.vh; hierarchy -top "
        "top; proc; flatten -wb; opt_expr -fine; opt_clean -purge; splitnets; write_verilog -noattr design.v",
        cwd=folder,
    )


def _gathered(cell):
    (kind, wanted), given, buses = _KEPT[cell["type"]], cell["parameters"], {}
    pins = (re.fullmatch(r"([A-Z]+)(\d*)", name) for name in cell["connections"])
    for pin in sorted(pins, key=lambda pin: int(pin[2] or 0)):
        if re.fullmatch(wanted, pin[1]):
            buses.setdefault(pin[1], []).extend(cell["connections"][pin[0]])
    if kind != "block_ram":
        return {"type": kind, "connections": buses}
    assert given["DATA_WIDTH_A"] == given["DATA_WIDTH_B"] and "WRITETHROUGH" not in given.values()
    assert not any("1" in value for name, value in given.items() if name.startswith("INITVAL"))
    return {"type": kind, "parameters": {"WIDTH": given["DATA_WIDTH_A"]}, "connections": buses}
