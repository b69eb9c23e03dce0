"""Installing programs from conda-forge into the cache."""

import asyncio
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from demac_runtime.errors import ToolError

from . import cache, progress

_CHANNEL = "conda-forge"


def _name(spec: str, packages: tuple[str, ...]) -> str:
    return cache.key(spec, *packages)


def installed(spec: str, packages: tuple[str, ...]) -> Path | None:
    """The prefix that `install` gives, if it is there already."""
    return cache.find("conda", _name(spec, packages))


def install(spec: str, packages: tuple[str, ...]) -> Path:
    """A prefix with only `packages` from the solution of `spec`: a full one would bring compilers along."""
    name = _name(spec, packages)

    async def fetch(folder: Path) -> None:
        import rattler  # only a first run pays for this import

        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            gateway = rattler.Gateway(cache_dir=Path(scratch) / "index")
            virtual = rattler.VirtualPackage.detect()
            solution = await rattler.solve([_CHANNEL], [spec], gateway=gateway, virtual_packages=virtual)
            await rattler.install(
                [record for record in solution if record.name.normalized in packages],
                target_prefix=folder,
                alternative_target_prefix=folder.with_name(name),
                cache_dir=Path(scratch) / "packages",
                show_progress=False,
            )

    def build(folder: Path) -> None:
        try:
            # A thread of its own, because a notebook's thread already has an event loop.
            with ThreadPoolExecutor(1) as thread:
                thread.submit(asyncio.run, asyncio.wait_for(fetch(folder), 900)).result()
        except Exception as error:
            raise ToolError(
                f"cannot install {spec} from {_CHANNEL}: {error or 'timed out'}. "
                "Check the network, or install it yourself and put it on PATH"
            ) from None

    with progress.step(f"Installing {packages[0]} from {_CHANNEL}"):
        return cache.entry("conda", name, build)
