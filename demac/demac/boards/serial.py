"""ECP5 boards: loading one with openFPGALoader, and seeing what one holds."""

import re
import shutil
import sys
import time
from dataclasses import replace

from demac_host.serial import line, machine
from demac_runtime.bundles import Bundle
from demac_runtime.errors import BoardError, BundleError, RequestError, ToolError, size_text
from demac_runtime.targets import SerialTarget
from demac_toolchain import process
from demac_toolchain.progress import step

LOADER = "openFPGALoader"
INSTALL = f"Install {LOADER}: `sudo apt install openfpgaloader`, or from its own releases"

_DETECT_SECONDS, _LOAD_SECONDS, _RETURN_SECONDS = 30, 900, 5.0


def flash(bundle: Bundle, port: str | None, *, persist: bool) -> str:
    """Loads a bundle, reads its build ID back if the board's port is known, and gives the board's target."""
    loader, idcode, baud = (bundle.manifest.loading.get(key) for key in ("loader", "idcode", "baud"))
    if not (isinstance(loader, str) and loader.isprintable() and type(idcode) is type(baud) is int):
        raise BundleError(f"the manifest of {bundle.folder} is damaged. Rebuild it with {bundle.rebuild}")
    if (program := shutil.which(LOADER)) is None:
        raise ToolError(f"{LOADER} is not on PATH. {INSTALL}")
    if port == "":
        raise RequestError("`--port` is empty")
    found = [port] if port else line.boards()
    if len(found) > 1:
        raise BoardError(f"{len(found)} boards are plugged in: {', '.join(found)}. Choose one with `--port`")
    if found:
        line.Line(found[0], baud).close()  # a port that is mistyped or in use must stop the load
    command = [program, "-b", loader, *_chosen(port)]
    with step("Looking for the board"):
        _check_chip(_run([*command, "--detect"], _DETECT_SECONDS), bundle, idcode)
    with step("Writing the board's flash" if persist else "Loading the bitstream"):
        _run([*command, *["--write-flash"] * persist, str(bundle.bitstream.absolute())], _LOAD_SECONDS)
    target = SerialTarget(found[0] if found else None, None if baud == machine.USUAL_BAUD else baud)
    if not found:
        print("No serial port was found to read the build ID back on; `--port` names one", file=sys.stderr)
        return str(target)
    with step("Reading the build ID back"):
        _check_loaded(replace(target, bundle=str(bundle.folder)))
    return str(target)


def describe(target: SerialTarget) -> str:
    """What a board holds. It goes on with whatever it was doing."""
    bridge, build_id, shape = machine.connect(target)
    bridge.close()
    cores = shape["cores"]
    return (
        f"{bridge.board} on {bridge.link.line.name}: build {build_id}, {cores} core{'s' * (cores > 1)} at "
        f"{bridge.clock_hz / 1e6:g} MHz, {size_text(bridge.memory)}"
    )


def _chosen(port: str | None) -> list[str]:
    """The loader talks to the USB chip and not to its port, and tells chips apart by their serial numbers."""
    number = line.serial_number(port) if port else None
    if not number and len(line.boards()) > 1:
        raise BoardError(f"{LOADER} cannot tell which board is on {port}. Unplug the others")
    return [f"--ftdi-serial={number}"] if number else []


def _run(command: list[str], seconds: float) -> str:
    ended = process.run(command, check=False, timeout=seconds)
    said = (ended.stdout + ended.stderr).decode(errors="replace")
    if not ended.returncode:
        return said
    words = "; ".join([each.strip() for each in said.splitlines() if each.strip()][-3:])
    if re.search(r"usb_open\(\) failed|permission", said, re.IGNORECASE):
        advice = (
            f"You may not use its USB device: install {LOADER}'s udev rules, and join the group `plugdev`"
        )
    else:
        advice = "Check that the cable carries data and is in the board's JTAG socket (US1 on a ULX3S)"
    raise BoardError(f"{LOADER} cannot load the board: {words}. {advice}")


def _check_chip(report: str, bundle: Bundle, idcode: int) -> None:
    codes = [int(code, 16) for code in re.findall(r"idcode\s+0x([0-9a-fA-F]+)", report)]
    # Older loaders leave out the top four bits. They check the whole code themselves, as they load.
    if codes and not any(code in (idcode, idcode & 0x0FFF_FFFF) for code in codes):
        model = re.search(r"model\s+(\S+)", report)
        raise BoardError(
            f"this is the wrong board: it has {f'an {model[1]}' if model else 'another FPGA'}, and the "
            f"bundle {bundle.folder} is for a `{bundle.manifest.board}`, with an {bundle.manifest.part}. "
            "Plug that in, or build with a `--board` file for this one"
        )


def _check_loaded(target: SerialTarget) -> None:
    """The loader takes the USB chip from the kernel's serial driver, so the port is gone for a moment."""
    until = time.monotonic() + _RETURN_SECONDS
    while True:
        try:
            describe(target)
            return
        except BoardError as error:
            if time.monotonic() > until:
                raise BoardError(f"{LOADER} has loaded the bitstream, but {error}") from None
        time.sleep(0.2)
