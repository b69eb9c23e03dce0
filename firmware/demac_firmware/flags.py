"""How C is compiled for the cores."""

from collections.abc import Iterable
from pathlib import Path

from demac_runtime import INCLUDE
from demac_runtime.image import Architecture
from demac_toolchain import zig

HERE = Path(__file__).parent
LINKER_SCRIPT = HERE / "image.ld"

CODE_GENERATION = (
    "-O2",
    "-fomit-frame-pointer",
    "-ffunction-sections",
    "-fdata-sections",
    "-fno-stack-protector",
)


def target_flags(architecture: Architecture) -> list[str]:
    """The instruction set, and the C library's headers. These do not depend on the scheduler.

    The headers are musl's, so a call that the machine lacks fails at the link, by name.
    """
    library = zig.home() / "lib"
    headers = library / "libc" / "include"
    return [
        *("-target", "riscv32-unknown-elf", "-mabi=ilp32", "-nostdinc"),
        "-march=rv32im_zfinx" if architecture.has_zfinx else "-march=rv32im",
        *_system([library / "include", headers / "riscv32-linux-musl", headers / "generic-musl"]),
    ]


def machine_flags(architecture: Architecture) -> list[str]:
    """`target_flags`, and the machine's own headers."""
    folders = (INCLUDE, HERE / "include", HERE / "include" / scheduler_folder(architecture))
    linked = [*_system([HERE / "include" / "linked"]), "-DCODIR_LINKED"] if architecture.is_linked else []
    return [*_system(folders), *linked, *target_flags(architecture)]


def scheduler_folder(architecture: Architecture) -> str:
    """Where, under `include` and `src`, the files for the architecture's scheduler are."""
    return "software" if architecture.schedules_in_firmware else "hardware"


def _system(folders: Iterable[Path]) -> list[str]:
    return [flag for folder in folders for flag in ("-isystem", str(folder))]
