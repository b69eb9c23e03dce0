"""Running an outside tool so that neither it nor its children outlive the call."""

import atexit
import os
import signal
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from demac_runtime import interrupts
from demac_runtime.errors import ToolError

_DYING_SECONDS = 5.0

_running: set[subprocess.Popen[bytes]] = set()
_starting = threading.Lock()


def run(
    command: Sequence[str | Path],
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    check: bool = True,
    timeout: float = 3600,
    name: str = "",
) -> subprocess.CompletedProcess[bytes]:
    """Runs a command and captures its output. `env` adds to the environment. Errors call it `name`."""
    name, deadline, output = name or Path(command[0]).name, time.monotonic() + timeout, None
    with interrupts.deferred() as interrupted, _start(command, cwd, env or {}, stdin) as process:
        try:
            while output is None and not interrupted and time.monotonic() < deadline:
                with suppress(subprocess.TimeoutExpired):
                    output = process.communicate(timeout=interrupts.POLL_SECONDS)
        finally:
            if _kill(process):
                # The tool's own children cannot be waited for, but they keep its pipes open until they die.
                with suppress(subprocess.TimeoutExpired):
                    process.communicate(timeout=_DYING_SECONDS)
            _running.discard(process)
    if output is None:
        raise ToolError(f"{name} did not finish in {timeout:g} s")
    stdout, stderr = output
    if check and process.returncode:
        tail = "\n".join((stderr or stdout).decode(errors="replace").splitlines()[-30:])
        raise ToolError(f"{name} failed with status {process.returncode}:\n{tail}")
    return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)


def end_children() -> None:
    """Kills and reaps the calling thread's children, such as the Yosys that Amaranth starts and abandons.

    It is for a program that is about to exit, and whose children are all demac's.
    """
    with suppress(OSError):
        for child in map(int, Path("/proc/thread-self/children").read_text().split()):
            with suppress(OSError):
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)


def _start(
    command: Sequence[str | Path], cwd: Path | None, env: Mapping[str, str], stdin: bytes
) -> subprocess.Popen[bytes]:
    try:
        # Input comes from a file, because `communicate` does not go on feeding a pipe after a timeout.
        with os.fdopen(os.memfd_create("demac-input"), "w+b") as given, _starting:
            given.write(stdin)
            given.seek(0)
            process = subprocess.Popen(
                command,
                cwd=cwd,
                env={**os.environ, **env},
                stdin=given,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
            _running.add(process)
            return process
    except OSError as error:
        raise ToolError(
            f"cannot start {command[0]}: {error.strerror}. `demac doctor` checks the tools"
        ) from None


def _kill(process: subprocess.Popen[bytes]) -> bool:
    """Kills a tool's process group, unless the tool has been reaped and its id may be another's."""
    if process.returncode is not None:
        return False
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    return True


@atexit.register
def _end_running() -> None:
    """A daemon thread may still be in `run` when the interpreter exits."""
    with _starting:
        for process in list(_running):
            _kill(process)
            process.wait()


def _forget_running() -> None:
    """A fork has neither its parent's tools nor the threads that were starting them."""
    global _starting
    _starting = threading.Lock()
    _running.clear()


os.register_at_fork(after_in_child=_forget_running)
