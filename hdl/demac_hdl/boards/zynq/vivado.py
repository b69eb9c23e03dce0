"""Runs Vivado on a folder that has `build.tcl`."""

import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from demac_runtime.bundles import REPORTS
from demac_runtime.errors import ToolError
from demac_toolchain import process, progress

from . import results
from .project import SCRIPT

TIMEOUT_SECONDS = 6 * 3600
SCRATCH = ".Xil"
"""Vivado makes this folder wherever it is started."""

_POLL_SECONDS = 0.2
_MOST_LINES = 10


def find() -> Path | None:
    found = shutil.which("vivado")
    return Path(found).absolute() if found else None


def run(program: Path, folder: Path) -> None:
    """The project takes hundreds of megabytes, so only its results and the log are kept."""
    (folder / REPORTS).mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="demac-vivado-", ignore_cleanup_errors=True) as scratch:
        work = Path(scratch) / "work"
        options = ("-mode", "batch", "-nojournal", "-log", f"{REPORTS}vivado.log", "-source", SCRIPT)
        with _stages_shown(work / "stage.txt"):
            ended = process.run(
                [program, *options, "-tclargs", work], cwd=folder, check=False, timeout=TIMEOUT_SECONDS
            )
    shutil.rmtree(folder / SCRATCH, ignore_errors=True)
    if ended.returncode:
        lines = (ended.stdout + ended.stderr).decode(errors="replace").splitlines()
        errors = [line for line in lines if line.startswith("ERROR: [")][:_MOST_LINES]
        reason = results.failure(folder)
        if reason is None or not any(line.startswith("ERROR: demac:") for line in lines):
            reason, errors = f"it ended with status {ended.returncode}", errors or lines[-_MOST_LINES:]
        raise ToolError("\n".join([f"Vivado's build failed: {reason}", *errors]))


@contextmanager
def _stages_shown(path: Path) -> Iterator[None]:
    finished = threading.Event()

    def stage() -> str:
        with suppress(OSError):
            return path.read_text(errors="replace")
        return ""

    def follow() -> None:
        while not finished.is_set():
            shown = stage()
            with progress.step(f"{shown} in Vivado" if shown else "Starting Vivado"):
                while not finished.wait(_POLL_SECONDS) and stage() in (shown, ""):
                    pass

    thread = threading.Thread(target=follow, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
