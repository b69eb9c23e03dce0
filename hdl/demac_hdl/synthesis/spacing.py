"""Makes nextpnr leave room for wires where the network meets.

Its placer does not look at congestion, and packs the logic outside the tiles as tightly as any other. So many
buses cross there that the router then makes long detours, or never ends.
"""

import json
from collections import Counter
from pathlib import Path

_MOST_USERS = 2


def spread(netlist: Path, spaced: Path) -> int:
    """Adds an idle LUT to each short net outside the tiles, to keep a site beside it. Gives their number."""
    design = json.loads(netlist.read_text())
    cells = design["modules"]["top"]["cells"]
    users = Counter(
        bit
        for cell in cells.values()
        for port, bits in cell["connections"].items()
        if cell["port_directions"][port] == "input"
        for bit in bits
    )
    luts = {name: cell["connections"] for name, cell in cells.items() if cell["type"] == "LUT4"}
    # Any other net may be part of a wide multiplexer, which allows it no second user.
    between_luts = {bit for ports in luts.values() for port in "ABCD" for bit in ports[port]}
    outputs = (ports["Z"][0] for name, ports in luts.items() if "tile_" not in name)
    short = [bit for bit in outputs if bit in between_luts and users[bit] <= _MOST_USERS]
    for number, bit in enumerate(short):
        cells[f"spacer{number}"] = {
            "type": "LUT4",
            "parameters": {"INIT": "0" * 16},
            "port_directions": {"D": "input"},
            "connections": {"D": [bit]},
        }
    spaced.write_text(json.dumps(design))
    return len(short)
