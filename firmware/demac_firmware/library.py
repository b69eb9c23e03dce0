"""The libraries that programs for the cores link with, built once into the cache.

Start-up, the heap, atomics and printf are ours. Arithmetic, `<math.h>` and the other functions that need no
operating system come from the sources that zig ships: its compiler-rt and libc, and musl.
"""

import re
from functools import cache as memoised
from pathlib import Path

from demac_runtime import INCLUDE
from demac_runtime.image import Architecture
from demac_toolchain import cache, progress, zig

from .flags import CODE_GENERATION, HERE, machine_flags, scheduler_folder, target_flags

_ZIG_FLAGS = ("-OReleaseFast", "-ffunction-sections", "-fdata-sections", "-fstrip", "-fno-builtin")
_NEED_A_SYSTEM = ("fcntl.zig", "malloc.zig", "pthread.zig", "unistd.zig", "sys/*.zig")


@memoised
def fingerprint() -> str:
    """A cache key for everything that goes into the libraries."""
    return cache.key(cache.tree_key(HERE, INCLUDE), zig.version())


def essentials(architecture: Architecture) -> list[Path]:
    """What every program links with, as objects. The firmware's come first, so that theirs win over
    compiler-rt's among weak definitions.
    """
    zig_flags = _zig_flags(architecture)

    def build_firmware(folder: Path) -> None:
        flags = [*machine_flags(architecture), *CODE_GENERATION, "-std=gnu11", "-ffreestanding"]
        flags += ["-Wall", "-Wextra", "-Werror", "-c"]
        places = (HERE / "src", HERE / "src" / scheduler_folder(architecture))
        sources = [path for place in places for path in sorted(place.glob("*.c"))]
        zig.run(["clang", *flags, *sources], cwd=folder)
        if architecture.is_linked:  # it seldom runs, so most of its time goes to fetching it
            zig.run(["clang", *flags, "-Os", *sorted((HERE / "src" / "linked").glob("*.c"))], cwd=folder)

    def build_arithmetic(folder: Path) -> None:
        _build_zig("compiler_rt.zig", folder, "-target", "riscv32-freestanding-none", *zig_flags)

    with progress.step("Building the firmware"):
        folders = (
            cache.entry("firmware", cache.key(fingerprint(), architecture.value), build_firmware),
            cache.entry("compiler-rt", cache.key(zig.version(), *zig_flags), build_arithmetic),
        )
    return [path for folder in folders for path in sorted(folder.glob("*.o"))]


def extras(architecture: Architecture) -> Path:
    """An archive with the rest of `<math.h>`, `<complex.h>`, `<string.h>`, `<ctype.h>` and `<stdlib.h>`."""
    musl, zig_flags = zig.home() / "lib" / "libc" / "musl", _zig_flags(architecture)
    folders = ("arch/riscv32", "arch/generic", "src/include", "src/internal")
    flags = [
        *target_flags(architecture),
        *CODE_GENERATION,
        "-std=c99",
        "-ffreestanding",
        "-ffp-contract=off",
        "-D_XOPEN_SOURCE=700",
        "-w",
    ]
    flags += [f"-I{musl / folder}" for folder in folders]

    def build(folder: Path) -> None:
        sources = [path for part in ("math", "complex") for path in sorted((musl / "src" / part).glob("*.c"))]
        # compiler-rt has fma, and musl's needs the A extension.
        sources = [path for path in sources if path.stem not in ("fma", "fmaf", "fmal")]
        zig.run(["clang", *flags, "-c", *sources, musl / "src" / "fenv" / "fenv.c"], cwd=folder)
        _build_zig("c.zig", folder, "-lc", "-target", "riscv32-linux-musl", "-fsingle-threaded", *zig_flags)
        objects = sorted(folder.glob("*.o"))
        zig.run(["ar", "rcs", "extras.a", *objects], cwd=folder)
        for path in objects:
            path.unlink()

    with progress.step("Building the C library"):
        return cache.entry("libc", cache.key(zig.version(), *zig_flags, *flags), build) / "extras.a"


def unusable(names: set[str]) -> set[str]:
    """Those names whose definitions in zig's libraries need Linux, or RISC-V's own atomics."""
    folder = zig.home() / "lib" / "c"
    text = "".join(path.read_text() for pattern in _NEED_A_SYSTEM for path in folder.glob(pattern))
    system = set(re.findall(r'symbol\(&[^,]+, "(\w+)"\)', text))
    return {name for name in names if name in system or name.startswith("__atomic_")}


def _zig_flags(architecture: Architecture) -> tuple[str, ...]:
    return "-mcpu=generic_rv32+m" + "+zfinx" * architecture.has_zfinx, *_ZIG_FLAGS


def _build_zig(root: str, folder: Path, *flags: str) -> None:
    zig.run(["build-obj", zig.home() / "lib" / root, *flags, "-femit-bin=zig.o"], cwd=folder)
