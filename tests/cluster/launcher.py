"""`mpiexec` on loopback, from conda-forge's MPICH."""

import os
import subprocess
from pathlib import Path

from demac_toolchain import conda

_PACKAGES = (
    *("mpich", "ucx", "libfabric", "libfabric1", "libhwloc", "rdma-core", "libnl", "libxml2", "libxml2-16"),
    *("libiconv", "liblzma", "libzlib", "icu", "libudev1", "libsystemd0", "libcap", "libgcc", "libstdcxx"),
)


def start(ranks, *command):
    prefix = conda.install("mpich>=4.3,<6", _PACKAGES)
    settings = {
        "MPI4PY_LIBMPI": str(prefix / "lib" / "libmpi.so.12"),
        "UCX_TLS": "self,sm",
        "FI_PROVIDER": "shm",
    }
    return subprocess.Popen(
        [
            prefix / "bin" / "mpiexec",
            "-launcher",
            "fork",
            "-iface",
            "lo",
            "-n",
            str(ranks),
            *map(str, command),
        ],
        env=os.environ | settings,
        cwd=Path(__file__).parents[2],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def run(ranks, *command):
    """The exit status, the output and the errors."""
    with start(ranks, *command) as process:
        try:
            output, errors = process.communicate(timeout=500)
        finally:
            process.terminate()
    return process.returncode, output, errors
