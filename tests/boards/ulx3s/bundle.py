"""A bundle for the simulated board. Only its bitstream is not real."""

from demac_hdl.identity import build_id
from demac_runtime.bundles import Manifest, files_in
from tests.boards.ulx3s.board import REAL, SMALL


def bundle_in(folder, **changes):
    (folder / "reports").mkdir(parents=True)
    (folder / "machine.bit").write_bytes(b"\xff\0Part: LFE5U-85F-6CABGA381\0" + bytes(range(256)))
    (folder / "reports/nextpnr.log").write_text("routed\n")
    fields = {
        "board": "ulx3s-85f",
        "flow": "ecp5",
        "part": "LFE5U-85F-6BG381C",
        "config": SMALL.numbers,
        "build_id": f"{build_id(SMALL):08x}",
        "clock_mhz": 50,
        "fmax_mhz": 55.5,
        "resources": {"luts": 1},
        "tools": {"yosys": "0.60"},
        "loading": {"loader": "ulx3s", "idcode": 0x41113043, "baud": REAL},
        "bitstream": "machine.bit",
        "files": files_in(folder),
    }
    Manifest(**fields | changes).write(folder)
    return folder
