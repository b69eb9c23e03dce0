"""QEMU's user mode and an ARM C library: this computer's own, or else ones that are fetched into the cache.

conda-forge has both for AArch64. For ARMv7 it has neither, so they come from the system's apt sources.
"""

import re
import shutil
import tempfile
from functools import cache as remembered
from pathlib import Path

from demac_runtime.errors import ToolError
from demac_runtime.image import Architecture

from . import cache, conda, process, progress

_CONDA_QEMU = (
    "qemu-execve-aarch64>=9",
    ("qemu-execve-aarch64", "libcapstone", "libgcc", "libglib", "libiconv", "libzlib", "pcre2"),
)
_CONDA_LIBRARY = ("sysroot_linux-aarch64>=2.34", ("sysroot_linux-aarch64",))
_ARMV7_ROOT, _AARCH64_ROOT = "usr/arm-linux-gnueabihf", "usr/aarch64-linux-gnu"
_APT_SECONDS = 900
_HOOKS = ("Pre-Invoke", "Post-Invoke", "Post-Invoke-Success")


@remembered
def command(architecture: Architecture) -> tuple[str, ...]:
    """What goes before an executable to run it, on the processor of that architecture's boards."""
    if architecture is Architecture.ARMV7:
        processor, (program, root) = "cortex-a9", _for_armv7()
    else:
        processor, (program, root) = "cortex-a53", _for_aarch64()
    return str(program), "-cpu", processor, "-L", str(root)


def _for_armv7() -> tuple[Path, Path]:
    # Since Debian 13, `qemu-user` is the static one, and `qemu-user-static` only links to it.
    builds = {"qemu-user-static": "usr/bin/qemu-arm-static", "qemu-user": "usr/bin/qemu-arm"}
    return (
        _on_path("qemu-arm", oldest=6) or _from_apt("QEMU", builds),
        _installed(_ARMV7_ROOT) or _from_apt("ARMv7's C library", {"libc6-armhf-cross": _ARMV7_ROOT}),
    )


def _for_aarch64() -> tuple[Path, Path]:
    # Before version 8 it keeps a record of each mapped page, and a node maps as much as there is memory.
    return (
        _on_path("qemu-aarch64", oldest=8) or conda.install(*_CONDA_QEMU) / "bin" / "qemu-execve-aarch64",
        _installed(_AARCH64_ROOT) or conda.install(*_CONDA_LIBRARY) / "aarch64-conda-linux-gnu" / "sysroot",
    )


def _on_path(name: str, *, oldest: int) -> Path | None:
    for program in filter(None, map(shutil.which, (name, f"{name}-static"))):
        match = re.search(
            rb"version (\d+)", process.run([program, "-version"], check=False, timeout=30).stdout
        )
        if match and int(match[1]) >= oldest:
            return Path(program)
    return None


def _installed(root: str) -> Path | None:
    return Path("/", root) if Path("/", root, "lib", "libc.so.6").exists() else None


def _from_apt(what: str, places: dict[str, str]) -> Path:
    """One file or folder, from the first of these packages that has it. Nothing outside the cache changes."""
    key, name = cache.key(Architecture.host().value, *places), Path(next(iter(places.values()))).name

    def build(folder: Path) -> None:
        for package, place in places.items():
            with tempfile.TemporaryDirectory(dir=folder.parent, ignore_cleanup_errors=True) as scratch:
                process.run(["dpkg-deb", "-x", _download(package, Path(scratch)), Path(scratch, "files")])
                if (found := Path(scratch, "files", place)).exists() and not found.is_symlink():
                    found.rename(folder / name)
                    return
        raise ToolError(f"{' and '.join(places)} lack {name}")

    if folder := cache.find("apt", key):
        return folder / name
    try:
        with progress.step(f"Fetching {what} with apt"):
            return cache.entry("apt", key, build) / name
    except ToolError as error:
        reason = error if shutil.which("apt-get") else "this system has no apt-get"
        raise ToolError(
            f"cannot fetch {what}: {reason}\n"
            f"`emulate=armv7` needs qemu-arm on PATH, and glibc for armhf in /{_ARMV7_ROOT}/lib"
        ) from None


def _download(package: str, folder: Path) -> Path:
    """The system's lists of packages may be absent or stale, and only root can renew those."""
    if process.run(
        ["apt-get", "download", package], cwd=folder, check=False, timeout=_APT_SECONDS
    ).returncode:
        (folder / "lists" / "partial").mkdir(parents=True)
        # The system's hooks would act on its own lists.
        settings = folder / "apt.conf"
        settings.write_text("".join(f"#clear APT::Update::{hook};\n" for hook in _HOOKS))
        apt = ["apt-get", f"-c={settings}", f"-oDir::State::Lists={folder}/lists", f"-oDir::Cache={folder}"]
        process.run([*apt, "update"], timeout=_APT_SECONDS)
        process.run([*apt, "download", package], cwd=folder, timeout=_APT_SECONDS)
    return next(folder.glob("*.deb"))
