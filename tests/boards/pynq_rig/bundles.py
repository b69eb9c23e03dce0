"""Bundles for the stand-in board. A bitstream has Vivado's header, and then only says what it is."""

import json
import struct
from pathlib import Path
from string import Template

import numpy as np

from demac_hdl.identity import build_id
from demac_runtime.bundles import Manifest, files_in
from demac_runtime.targets import SimTarget
from demac_sim.machine import config_of

CONFIG = config_of(SimTarget(cores=4))
BUILD_ID = f"{build_id(CONFIG):08x}"
BOARDS = {"zynq7": ("pynq-z2", "xc7z020clg400-1"), "zynqmp": ("kv260", "xck26-sfvc784-2LV-c")}

_SYSTEMS = {"zynq7": ("processing_system7", "IRQ_F2P"), "zynqmp": ("zynq_ultra_ps_e", "pl_ps_irq0")}
_CLOCK = {
    "zynq7": {
        "PCW_FPGA_FCLK{}_ENABLE": 1,
        "PCW_FCLK{}_PERIPHERAL_DIVISOR0": 5,
        "PCW_FCLK{}_PERIPHERAL_DIVISOR1": 4,
        "PCW_FCLK{}_PERIPHERAL_CLKSRC": "IO PLL",
    },
    "zynqmp": {
        "PSU__FPGA_PL{}_ENABLE": 1,
        "PSU__CRL_APB__PL{}_REF_CTRL__DIVISOR0": 5,
        "PSU__CRL_APB__PL{}_REF_CTRL__DIVISOR1": 4,
        "PSU__CRL_APB__PL{}_REF_CTRL__SRCSEL": "IOPLL",
        "PSU__CRL_APB__PL{}_REF_CTRL__ACT_FREQMHZ": 50,
    },
}


def make(folder, family="zynq7", *, cell="machine", made_for=None, **changes):
    """A `cell` that is not the machine's makes some other design. `changes` are to the manifest."""
    folder.mkdir(parents=True)
    board, part = BOARDS[family]
    (folder / "machine.bit").write_bytes(_bitstream(made_for or part, cell))
    (folder / "machine.hwh").write_text(_handoff(family, cell))
    described = {
        "board": board,
        "flow": "zynq",
        "part": part,
        "config": {name: int(value) for name, value in CONFIG.numbers.items()},
        "build_id": BUILD_ID,
        "clock_mhz": 50.0,
        "fmax_mhz": None,
        "resources": {},
        "tools": {},
        "loading": {"family": family, "pynq": True},
        "bitstream": "machine.bit",
        "files": files_in(folder),
    }
    Manifest(**described | changes).write(folder)
    return folder


def _bitstream(part, cell):
    text = json.dumps({"part": part, "cell": cell}).encode().ljust(256)
    header = struct.pack(">h9sh", 9, b"\x0f\xf0" * 4, 1)
    for key, value in zip(b"abcd", ("system;Version=2024.1", part, "2025/01/01", "00:00:00"), strict=True):
        header += struct.pack(">Bh", key, len(value) + 1) + value.encode() + b"\0"
    return header + struct.pack(">ci", b"e", len(text)) + np.frombuffer(text, "u4").byteswap().tobytes()


def _handoff(family, cell):
    clocks = "".join(
        f'<PARAMETER NAME="{name.format(index)}" VALUE="{value}"/>'
        for index in range(4)
        for name, value in _CLOCK[family].items()
    )
    system, irq = _SYSTEMS[family]
    template = Template(Path(__file__).with_name("machine.hwh").read_text())
    return template.substitute(ps=system, irq=irq, clocks=clocks, cell=cell.replace("/", "_"), name=cell)
