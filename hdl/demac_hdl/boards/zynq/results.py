"""Reads and checks what `build.tcl` leaves in a bundle's folder."""

import re
import struct
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from demac_runtime.bundles import BITSTREAM, HANDOFF, REPORTS
from demac_runtime.errors import ToolError

from ...synthesis.resources import Resources

RECEIPT, _UTILISATION = f"{REPORTS}result.txt", f"{REPORTS}utilisation.txt"
REPORT_FILES = (RECEIPT, _UTILISATION, f"{REPORTS}timing.txt", f"{REPORTS}drc.txt")

_AGAIN = "Run build.tcl again"
_COPY = "Copy it again, or run build.tcl again"
_BIT_START = bytes.fromhex("0009 0ff00ff00ff00ff000 0001")


@dataclass(frozen=True)
class Result:
    """`fmax_mhz` is the clock at which the worst path would have no slack."""

    fmax_mhz: float
    resources: Resources
    vivado: str


def failure(folder: Path) -> str | None:
    """Why the script failed, if it got as far as to say."""
    return _receipt(folder).get("failure") if (folder / RECEIPT).is_file() else None


def read(folder: Path, *, build_id: str, part: str, clock_mhz: float) -> Result:
    """Raises `ToolError` unless the folder has a whole bitstream of that design, which met timing."""
    receipt = _receipt(folder)
    for key, wanted in {"build_id": build_id, "part": part, "clock_mhz": str(clock_mhz)}.items():
        if (found := receipt.get(key, "missing")) != wanted:
            raise ToolError(f"{RECEIPT} is of another build: its {key} is {found}, not {wanted}. {_AGAIN}")
    if "failure" in receipt:
        raise ToolError(f"Vivado's build failed: {receipt['failure']}")
    try:
        period, slack, version = float(receipt["period_ns"]), float(receipt["slack_ns"]), receipt["vivado"]
    except (KeyError, ValueError):
        raise ToolError(f"{RECEIPT} is damaged. {_AGAIN}") from None
    if not 0 <= slack < period:
        raise ToolError(f"timing is not met: {RECEIPT} gives a slack of {slack:g} ns. Use a lower `--clock`")
    made = {name: _contents(folder, name) for name in (BITSTREAM, HANDOFF)}
    _check_bitstream(made[BITSTREAM], build_id)
    _check_handoff(made[HANDOFF])
    for name, data in made.items():
        if receipt.get(name) != str(_checksum(data)):
            raise ToolError(f"{name} is not the file that {RECEIPT} records. {_COPY}")
    resources = _resources(_contents(folder, _UTILISATION).decode(errors="replace"))
    return Result(round(1000 / (period - slack), 3), resources, version)


def _contents(folder: Path, name: str) -> bytes:
    try:
        return (folder / name).read_bytes()
    except OSError as error:
        raise ToolError(f"cannot read Vivado's {name}: {error.strerror}. {_AGAIN}") from None


def _receipt(folder: Path) -> dict[str, str]:
    lines = _contents(folder, RECEIPT).decode("utf-8-sig", errors="replace").splitlines()
    return {key: value.strip() for key, _, value in (line.partition(" ") for line in lines)}


def _checksum(data: bytes) -> int:
    """As in build.tcl."""
    return sum(word for (word,) in struct.iter_unpack("<I", data + bytes(-len(data) % 4)))


def _check_bitstream(data: bytes, build_id: str) -> None:
    """The header's fields each have a letter and a length. `a` describes the design, and `e` is the rest."""
    fields, at = {}, len(_BIT_START)
    for letter in "abcde":
        start = at + (5 if letter == "e" else 3)
        if data[at : at + 1] == letter.encode():
            at = start + int.from_bytes(data[at + 1 : start], "big")
            fields[letter] = data[start:at]
    if not data.startswith(_BIT_START) or not fields.get("e") or at != len(data):
        raise ToolError(f"{BITSTREAM} is not a whole bitstream. {_COPY}")
    match = re.search(rb"UserID=(?:0[xX])?([0-9A-Fa-f]{1,8})\b", fields.get("a", b""))
    if (found := f"{int(match[1], 16):08x}" if match else "missing") != build_id:
        raise ToolError(f"{BITSTREAM} is of another build: its ID is {found}, not {build_id}. {_AGAIN}")


def _check_handoff(data: bytes) -> None:
    try:
        registers = ElementTree.fromstring(data).find(".//MEMRANGE[@INSTANCE='machine']")
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise ToolError(f"{HANDOFF} is damaged: {error}. {_COPY}") from None
    if registers is None:
        raise ToolError(f"{HANDOFF} gives no address to a cell called `machine`. {_AGAIN}")


def _resources(report: str) -> Resources:
    def used(row: str) -> float:
        if not (match := re.search(rf"^\| (?:{row})\*? +\| +(\d+(?:\.\d+)?) \|", report, re.MULTILINE)):
            raise ToolError(f"{_UTILISATION} has no row `{row}`. {_AGAIN}")
        return float(match[1])

    return Resources(
        luts=int(used("Slice LUTs|CLB LUTs")),
        flip_flops=int(used("Slice Registers|CLB Registers")),
        block_rams=used("Block RAM Tile"),
        multipliers=int(used("DSPs")),
    )
