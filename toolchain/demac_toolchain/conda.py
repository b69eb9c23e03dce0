"""Programs from conda-forge, in the cache."""

import sys
import tempfile
from pathlib import Path

from demac_runtime.errors import ToolError

from . import cache, process, progress


def installed(spec: str, packages: tuple[str, ...]) -> Path | None:
    """The prefix that `install` gives, if it is there already."""
    return cache.find("conda", cache.key(spec, *packages))


def install(spec: str, packages: tuple[str, ...]) -> Path:
    """A prefix with only `packages` from the solution of `spec`: a full one would bring compilers along."""
    name = cache.key(spec, *packages)

    def build(folder: Path) -> None:
        with tempfile.TemporaryDirectory(dir=folder.parent, ignore_cleanup_errors=True) as scratch:
            installer = [sys.executable, "-m", f"{__package__}.conda_install"]
            command = [*installer, spec, str(folder), str(folder.with_name(name)), scratch, *packages]
            result = process.run(command, cwd=Path(scratch), check=False, timeout=900)
        if result.returncode:
            raise ToolError(
                f"cannot install {spec} from conda-forge: {result.stderr.decode(errors='replace').strip()}\n"
                "Check the network, or install it yourself and put it on PATH"
            )

    with progress.step(f"Installing {packages[0]} from conda-forge"):
        return cache.entry("conda", name, build)
