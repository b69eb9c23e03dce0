"""The numbers and layouts in the firmware's headers are those that the RTL and the driver use."""

import re

import pytest

from demac_firmware import flags
from demac_hdl.core.decoder import Service
from demac_host import mail
from demac_host.array import loaded
from demac_host.fpga import blocks
from demac_host.fpga.schedulers import HardwareScheduler, SoftwareScheduler, software
from demac_runtime.accelerators import MAX_UNITS
from demac_runtime.faults import Fault
from demac_runtime.fpga import addresses, packets, records
from demac_runtime.fpga.records import END_FLAGS, HEADER, NOTE, SLOT_STATE, Op
from demac_runtime.image import Architecture
from demac_runtime.targets import MAX_CORES
from demac_runtime.topology import MOST_BOARDS
from demac_toolchain import zig

FIRMWARE = flags.HERE / "src" / "firmware.h"
ATOMICS = (Op.ADD, Op.SWAP, Op.COMPARE, Op.EXCHANGE)
CONTROL_WORDS = ("CYCLES_LOW", "CYCLES_HIGH", "CURRENT_RUN", "FINISHED")

COMMON = {
    **{f"&{name}": getattr(addresses, name) for name in CONTROL_WORDS},
    **{f"FAULT_{name}": Fault[name] for name in re.findall(r"FAULT_(\w+) =", FIRMWARE.read_text())},
    **{f"CODIR_{fault.name}": fault for fault in (Fault.DONE_TWICE, Fault.BAD_INDEX, Fault.BAD_COUNT)},
    **{f"CODIR_SERVICE_{service.name}": service for service in Service},
    **{f"ATOMIC_{op.name}": op - Op.ADD for op in ATOMICS},
    "HOST_SLOT": addresses.HOST_SLOT,
    "WINDOWS": addresses.WINDOWS,
    "RUNS": records.RUNS,
    "CODE_BITS": addresses.CODE_BITS,
    "CODIR_WINDOW_BITS": addresses.WINDOW_BITS,
    "CODIR_SCRATCHPAD_BITS": addresses.SCRATCHPAD_BITS,
    "CODIR_MAX_CORES": MAX_CORES,
    "offsetof(struct machine, run)": blocks.MACHINE.size,
    "offsetof(struct run, frame)": blocks.RUN.size,
    **{
        f"offsetof(struct post_office, {name.lower()})": getattr(blocks.GuestBlock, name)
        - blocks.GuestBlock.OFFICE
        for name in ("WRITTEN", "READ", "RING")
    },
    **{f"CODIR_MAIL_{purpose.name}": purpose for purpose in mail.Purpose},
    "sizeof(codir_letter)": mail.HEADER.size,
}
HARDWARE = {
    **{f"CODIR_OP_{op.name}": op for op in Op if op <= Op.RETIRE},
    **{f"CODIR_{flag.upper()}": END_FLAGS.pack(**{flag: 1}) for flag in END_FLAGS.widths},
    **{f"CODIR_{name}": getattr(addresses, name) for name in ("SUBMIT", "BACKLOG")},
    **{f"CODIR_{fault.name}": fault for fault in (Fault.OUTSIDE_SECTION, Fault.OUTSIDE_ARRAY)},
    "CODIR_UNIT_BAD_ADDRESS": Fault.BAD_ADDRESS,
    "CODIR_MAX_UNITS": MAX_UNITS,
    "HEADER_OF_ONE_TASK": HEADER.pack(live=1, tasks=1),
    "CODIR_FAR_SLOTS": blocks.FAR_SLOTS,
    "CODIR_BUSY": SLOT_STATE.pack(busy=1),
    "CODIR_ONCE": SLOT_STATE.pack(once=1),
    "1 << CODIR_COUNT_SHIFT": SLOT_STATE.pack(count=1),
    "sizeof(codir_member)": HardwareScheduler.member_bytes,
}
SOFTWARE = {
    **{f"CODIR_NOTE_{note.upper()}": NOTE.pack(**{note: 1}) for note in NOTE.widths},
    **{f"offsetof(codir_worker, {member.name.lower()})": member for member in software.Worker},
    **{f"CODIR_{flag}": getattr(software, flag) for flag in ("FLAGGED", "SHARED", "BUSY")},
    "CODIR_MAX_COUNT": software.COUNT_OFFSET,
    "CODIR_OWES_DONE": HEADER.pack(live=1),
    "sizeof(codir_member)": SoftwareScheduler.member_bytes,
    "sizeof(codir_worker) + 15 & -16": software.WORKER_BYTES,
    "sizeof(struct machine)": blocks.MACHINE.size + software.SETTINGS.size,
    "sizeof(struct procedure)": software.PROCEDURE.size,
}
LINKED = {
    **{f"KIND_{kind.name}": kind for kind in packets.Kind if kind <= packets.Kind.PLACE},
    **{f"MARK_{name}": records.Mark[name] for name in ("CODE", "INVOKE", "SIGNAL", "MOVE_FROM", "MOVE_TO")},
    **{f"ORDER_{flag.upper()}": packets.ORDER.pack(**{flag: 1}) for flag in ("posted", "last")},
    **{name: getattr(packets, name) for name in ("TICKETS", "PINNED_TICKETS")},
    "ORDERS": addresses.ORDERS,
    "GLOBAL": addresses.GLOBAL,
    "1 << BOARD_SHIFT": packets.ORDER.pack(board=1),
    "MARK_SHIFT": sum(NOTE.widths.values()),
    "MOST_BOARDS": MOST_BOARDS,
    "SMALL_LOAN": loaded.SMALL_LOAN,
    "FAULT_CANNOT_TRAVEL": Fault.CANNOT_TRAVEL,
    "offsetof(struct board, blamed)": loaded.BOARD.size,
}


@pytest.mark.parametrize(
    ("architecture", "own"),
    [
        (Architecture.RV32IM, HARDWARE),
        (Architecture.RV32IM_SOFTWARE, SOFTWARE),
        (Architecture.RV32IM_LINKED, LINKED),
    ],
)
def test_headers_agree_with_python(architecture, own):
    checks = [f'_Static_assert((unsigned)({c}) == {int(value)}u, "");' for c, value in (COMMON | own).items()]
    command = ["clang", *flags.machine_flags(architecture), "-w", "-include", FIRMWARE, "-fsyntax-only"]
    command += ["-include", "codir_units.h"] * (own is HARDWARE)
    command += ["-include", FIRMWARE.parent / "linked" / "boards.h"] * (own is LINKED)

    result = zig.run([*command, "-x", "c", "-"], stdin="\n".join(checks).encode(), check=False)

    assert result.stderr.decode() == ""
