"""The installer behind `conda.install`. It is a process of its own, so that Ctrl-C can simply kill it.

python -m demac_toolchain.conda_install SPEC FOLDER PREFIX SCRATCH PACKAGE...
"""

import asyncio
import os
import sys
from pathlib import Path

import rattler


async def install(spec: str, folder: str, prefix: str, scratch: str, *packages: str) -> None:
    """Puts some packages of the solution of `spec` into `folder`, which will be renamed to `prefix`."""
    gateway = rattler.Gateway(cache_dir=Path(scratch) / "index")
    virtual = rattler.VirtualPackage.detect()
    solution = await rattler.solve(["conda-forge"], [spec], gateway=gateway, virtual_packages=virtual)
    await rattler.install(
        [record for record in solution if record.name.normalized in packages],
        target_prefix=folder,
        alternative_target_prefix=prefix,
        cache_dir=Path(scratch) / "packages",
        show_progress=False,
    )


if __name__ == "__main__":
    status = 0
    try:
        asyncio.run(install(*sys.argv[1:]))
    except Exception as error:
        print(error, file=sys.stderr, flush=True)
        status = 1
    os._exit(status)  # rattler's threads can crash an interpreter that is shutting down
