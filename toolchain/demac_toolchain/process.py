"""Running an outside tool so that neither it nor its children outlive the call."""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from demac_runtime.errors import ToolError


def run(
    command: Sequence[str | Path],
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    check: bool = True,
    timeout: float = 3600,
) -> subprocess.CompletedProcess[bytes]:
    """Runs a command and captures its output. `env` adds to the environment."""
    name = Path(command[0]).name
    try:
        process = subprocess.Popen(
            command,
            cwd=cwd,
            env={**os.environ, **(env or {})},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
    except OSError as error:
        raise ToolError(
            f"cannot start {command[0]}: {error.strerror}. `demac doctor` checks the tools"
        ) from None
    with process:
        try:
            stdout, stderr = process.communicate(stdin, timeout)
        except BaseException as error:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            if isinstance(error, subprocess.TimeoutExpired):
                raise ToolError(f"{name} did not finish in {timeout:g} s") from None
            raise
    if check and process.returncode:
        tail = "\n".join((stderr or stdout).decode(errors="replace").splitlines()[-30:])
        raise ToolError(f"{name} failed with status {process.returncode}:\n{tail}")
    return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)
