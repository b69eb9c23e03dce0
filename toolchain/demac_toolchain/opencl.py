"""PoCL, which runs OpenCL on this computer's processor, with the loader and headers that programs need."""

import os
import shlex
import shutil
from pathlib import Path

from . import cache, conda, zig

# What the two libraries load. The rest of the solution is for SPIR-V.
_PACKAGES = (
    *("pocl-cpu", "pocl-cpu-minimal", "pocl-core", "ocl-icd", "opencl-headers"),
    *("libclang-cpp19.1", "libllvm19", "libhwloc", "libjpeg-turbo", "libgcc", "libstdcxx"),
    *("libxml2-16", "icu", "libiconv", "libzlib", "zstd"),
)
_SPEC = "pocl-cpu ==7.1 *_2"  # the list of packages is that of this build


def prefix() -> Path:
    """The folder with `include/CL` and `lib/libOpenCL.so`. The first call installs it."""
    return conda.installed(_SPEC, _PACKAGES) or conda.install(_SPEC, _PACKAGES)


def environment() -> dict[str, str]:
    """What to add to a program's environment, so that PoCL is the only OpenCL that it finds."""
    found = {
        "OCL_ICD_VENDORS": str(prefix() / "etc" / "OpenCL" / "vendors"),
        "POCL_CACHE_DIR": str(cache.root() / "pocl"),
    }
    if not shutil.which("ld"):
        found["PATH"] = os.pathsep.join(filter(None, [str(_linker()), os.environ.get("PATH")]))
    return found


def _linker() -> Path:
    """PoCL links each kernel with the `ld` on PATH. This folder has one that is zig's."""
    script = f'#!/bin/sh\nexec {shlex.quote(str(zig.home() / "zig"))} ld.lld "$@"\n'

    def build(folder: Path) -> None:
        (folder / "ld").write_text(script)
        (folder / "ld").chmod(0o755)

    return cache.entry("linker", cache.key(script), build)
