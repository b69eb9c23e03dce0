"""`Zynq`: the board as the pynq package and Linux show it. Nothing here touches the PL's registers."""

from __future__ import annotations

import asyncio
import json
import os
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from demac_runtime.bundles import HANDOFF, Bundle
from demac_runtime.errors import BoardError, BundleError, Error

from .design import FAMILIES

CELL = "machine"

_FAMILY_OF = {"armv7l": "zynq7", "aarch64": "zynqmp"}

_ZYNQ7_CHIPS = {
    **{"0x3": "xc7z007s", "0x2": "xc7z010", "0x1c": "xc7z012s", "0x8": "xc7z014s", "0x1b": "xc7z015"},
    **{"0x7": "xc7z020", "0xc": "xc7z030", "0x12": "xc7z035", "0x11": "xc7z045", "0x16": "xc7z100"},
}
"""By the device field of the IDCODE, which Linux shows as `soc_id`."""

_ZYNQMP_CHIPS = {"-k24": "xck24", "-k26": "xck26", "-zcu102": "xczu9eg", "-zcu104": "xczu7ev"}
"""By a word of the device tree's `compatible`. Only secure firmware may read these chips' IDCODE."""

_RECORDS = ("global_pl_state_.json", "global_pl_state.json")
"""Of what pynq last loaded: from 3.1, and in 3.0, whose own reader would hash the bitstream each time."""

_LITTER = Path("loaded.xclbin")
"""pynq writes this in the working folder at each download."""


class Zynq:
    """`chip` is the start of a Vivado part's name, or empty if the board does not say."""

    def __init__(self) -> None:
        if not find_spec("pynq"):
            raise BoardError(
                f"{sys.executable} has no pynq package. If the board is another computer, add "
                "`host=USER@BOARD` to the target, or `--host` to `demac flash`. On the board itself, use "
                "PYNQ's own Python, which `sudo -i` puts first on PATH"
            )
        if os.geteuid():
            raise BoardError("pynq needs root. Run this after `sudo -i`, or from another computer by `host`")
        os.environ.setdefault("XILINX_XRT", "/usr")  # sudo drops it, and pynq then looks for no device
        with calling("pynq cannot open this computer's FPGA", "Check that it is a board with a PYNQ image"):
            try:
                asyncio.get_event_loop()
            except RuntimeError:  # pynq's device asks for one, and only the main thread has it by default
                asyncio.set_event_loop(asyncio.new_event_loop())
            import pynq

            self.pynq, device = pynq, pynq.Device.active_device
        self.family = _FAMILY_OF.get(getattr(device, "arch", None) or os.uname().machine, "")
        if self.family == "zynq7":
            self.chip = _ZYNQ7_CHIPS.get(_text("/sys/devices/soc0/soc_id"), "")
        else:
            names = _text("/proc/device-tree/compatible")
            self.chip = next((chip for word, chip in _ZYNQMP_CHIPS.items() if word in names), "")

    @property
    def title(self) -> str:
        return FAMILIES.get(self.family, "computer that is no Zynq") + f" ({self.chip})" * bool(self.chip)

    def check(self, bundle: Bundle) -> None:
        manifest = bundle.manifest
        if manifest.loading["family"] != self.family or not manifest.part.lower().startswith(self.chip):
            raise BoardError(
                f"this is the wrong board: it is a {self.title}, and the bundle {bundle.folder} is for a "
                f"`{manifest.board}`, with an {manifest.part}. Use such a board, or run `demac build` with "
                "the `--board` of this one"
            )

    def overlay(self, bitstream: Path, bundle: Bundle) -> tuple[Any, dict[str, Any]]:
        """An overlay that is not yet loaded, and the machine's entry in it."""
        fix = f"Rebuild it with {bundle.rebuild}"
        with calling(f"pynq cannot read the bundle {bundle.folder}", fix, BundleError):
            overlay = self.pynq.Overlay(str(bitstream), download=False)
        for name in (CELL, f"{CELL}/s_axi"):
            if "phys_addr" in overlay.ip_dict.get(name, ()):
                return overlay, overlay.ip_dict[name]
        raise BundleError(f"the bundle {bundle.folder} is mismatched: its {HANDOFF} has no `{CELL}`. {fix}")

    def download(self, overlay: Any, bundle: Bundle) -> int:
        """Loads the PL, and gives its clock in Hz."""
        was_there = _LITTER.exists()
        fix = f"Check that its FPGA is an {bundle.manifest.part}; `dmesg` there has the kernel's reason"
        try:
            with calling(f"the board cannot load the bundle {bundle.folder}", fix):
                mhz = self._set_clock(bundle.manifest.clock_mhz)
                overlay.clock_dict = {index: each for index, each in overlay.clock_dict.items() if index}
                overlay.download()
        finally:
            if not was_there:
                with suppress(OSError):
                    _LITTER.unlink()
        if not _is_operating():
            raise BoardError(f"the board's FPGA did not start with the bundle {bundle.folder}. {fix}")
        return round(mhz * 1e6)

    def name_of(self, bitstream: Path) -> str:
        """What pynq records of a bitstream that it loads."""
        return self.pynq.pl_server.global_state.bitstream_hash(str(bitstream))

    def has_lost(self, name: str) -> bool:
        """Whether a bitstream that was loaded since the board started has been displaced."""
        folder = Path(self.pynq.pl_server.global_state.STATE_DIR)
        for record in _RECORDS:
            try:
                if json.loads((folder / record).read_bytes())["bitfile_hash"] != name:
                    return True
            except FileNotFoundError:  # `PL.reset()` deletes the record, and loads nothing
                pass
            except (ValueError, KeyError):  # it is being written
                return True
            else:
                break
        return not _is_operating()

    def _set_clock(self, most_mhz: float) -> float:
        """pynq 3 would copy the design's divisors, which give another rate if the board's PLL differs."""
        clocks = self.pynq.Clocks
        for percent in range(100, 0, -1):  # pynq takes the nearest rate, which may be above
            clocks.fclk0_mhz = most_mhz * percent / 100
            if clocks.fclk0_mhz <= most_mhz * 1.0001:
                return clocks.fclk0_mhz
        raise RuntimeError(f"its clock does not go down to {most_mhz:g} MHz")


def contiguous_memory() -> tuple[int, int] | None:
    """The free and the total bytes of the pool that pynq allocates from, if Linux has one."""
    sizes = dict(re.findall(r"^Cma(Free|Total): *(\d+) kB", _text("/proc/meminfo"), re.MULTILINE))
    return (1024 * int(sizes["Free"]), 1024 * int(sizes["Total"])) if len(sizes) == 2 else None


@contextmanager
def calling(failure: str, fix: str, kind: type[Error] = BoardError) -> Iterator[None]:
    """pynq raises errors of every type, and warns of what does not concern a user of demac."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    except Exception as error:
        raise kind(f"{failure}: {' '.join(str(error).split()) or repr(error)}. {fix}") from None


def _is_operating() -> bool:
    return _text("/sys/class/fpga_manager/fpga0/state") == "operating"


def _text(path: str) -> str:
    try:
        return Path(path).read_text(errors="replace").strip()
    except OSError:
        return ""
