"""How C is compiled for the cores."""

from pathlib import Path

from demac_runtime import INCLUDE
from demac_toolchain import zig

HERE = Path(__file__).parent
LINKER_SCRIPT = HERE / "image.ld"

TARGET = ("-target", "riscv32-unknown-elf", "-march=rv32im", "-mabi=ilp32")
CODE_GENERATION = (
    "-O2",
    "-fomit-frame-pointer",
    "-ffunction-sections",
    "-fdata-sections",
    "-fno-stack-protector",
)


def include_flags() -> list[str]:
    """The system headers. They are musl's, so a call that the machine lacks fails at the link, by name."""
    library = zig.home() / "lib"
    headers = library / "libc" / "include"
    folders = (
        INCLUDE,
        HERE / "include",
        library / "include",
        headers / "riscv32-linux-musl",
        headers / "generic-musl",
    )
    return ["-nostdinc", *(flag for folder in folders for flag in ("-isystem", str(folder)))]
