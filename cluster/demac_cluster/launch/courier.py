"""`Courier`: takes errands to nodes' computers, several at once, here or over ssh."""

from __future__ import annotations

import json
import os
import re
import select
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, TypeVar

from demac_runtime.errors import BoardError, BundleError, Error, OutOfMemoryError, TargetError, ToolError
from demac_runtime.interrupts import POLL_SECONDS

from . import errand
from .description import Node

T = TypeVar("T")
R = TypeVar("R")

_AT_ONCE = 8
"""By default, sshd starts to drop connections when ten are logging in."""

_RESOLVE_SECONDS, _PARTING_SECONDS, _HANG_UP_SECONDS, _RENEW_SECONDS = 10.0, 10.0, 0.5, 0.5
_SSH_FAILED, _NOT_FOUND = 255, (126, 127)
_ERRORS = {kind.kind: kind for kind in (TargetError, BundleError, BoardError, OutOfMemoryError)}

# ssh keeps an option's first value: the user's come after the fixed ones, and before the defaults.
_FIXED = ("-T", "-a", "-x", "-oBatchMode=yes", "-oRemoteCommand=none", "-oClearAllForwardings=yes")
_DEFAULTS = ("-oConnectTimeout=10", "-oServerAliveInterval=5")

_BOOT = (
    "import sys; sys.path[:] = filter(None, sys.path); "
    'sys.version_info >= (3, 10) or sys.exit("%s is Python %s, and a node needs 3.10 or later" '
    "% (sys.executable, sys.version.split()[0])); "
    "import json; exec(json.loads(sys.stdin.buffer.readline()))"
)
"""Any Python can run this far enough to say that it is too old."""

_AS_ROOT = (
    "sh",
    "-c",
    '[ "$(id -u)" = 0 ] || set -- sudo -n -H "$@"; exec "$@"',
    "demac",
    *("bash", "-l", "-c", 'exec "$@"', "demac"),
)
"""Runs what follows in root's login, where PYNQ's /etc/profile.d has put its own Python first on PATH."""


def command_for(node: Node) -> list[str]:
    """It starts a Python on the node's computer. Nothing else reaches a shell: the rest goes as input."""
    before, python = _AS_ROOT * node.needs_root, node.python or "python3"
    if not node.host:
        return [*before, python if before else node.python or sys.executable, "-c", _BOOT]
    word = "~/" + shlex.quote(python[2:]) if python.startswith("~/") else shlex.quote(python)
    command = " ".join(["exec", *map(shlex.quote, before), word, "-c", shlex.quote(_BOOT)])
    return ["ssh", *_FIXED, *node.ssh, *_DEFAULTS, "--", node.host, command]


def hostname_of(node: Node) -> str:
    """The name that ssh would connect to, which its configuration may give. Nothing is connected to."""
    if node.host:
        with suppress(OSError, subprocess.TimeoutExpired):  # the errand will say what is wrong
            shown = subprocess.run(
                ["ssh", "-G", *_FIXED, *node.ssh, "--", node.host],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_RESOLVE_SECONDS,
                start_new_session=True,
            )
            for line in shown.stdout.decode(errors="replace").splitlines():
                if line.startswith("hostname "):
                    return line.partition(" ")[2]
    return node.host.rpartition("@")[2]


class Courier:
    def __init__(self) -> None:
        self._is_recalled = threading.Event()

    def each(self, work: Callable[[T], R], items: Sequence[T]) -> list[R | Error]:
        """The result or the error of `work` for each item. An interruption ends the errands under way."""

        def attempt(item: T) -> R | Error:
            try:
                return work(item)
            except Error as error:
                return error

        pool = ThreadPoolExecutor(_AT_ONCE, "demac courier")
        try:
            return list(pool.map(attempt, items))
        except BaseException:
            self._is_recalled.set()
            raise
        finally:
            pool.shutdown(cancel_futures=True)

    def ask(self, node: Node, seconds: float, **request: object) -> dict[str, Any]:
        """The answer to an errand."""
        with self.visit(node, seconds, **request) as answer:
            return answer

    @contextmanager
    def visit(self, node: Node, seconds: float, **request: object) -> Iterator[dict[str, Any]]:
        """Gives the answer to an errand, which is then confirmed unless the block raises."""
        with self._answered(node, seconds, request) as (process, answer):
            yield answer
            _part(process)

    @contextmanager
    def stay(
        self, node: Node, seconds: float, lease: float, **request: object
    ) -> Iterator[tuple[dict[str, Any], threading.Event]]:
        """Renews an errand's `lease` until the block ends. The event is set if the errand ends first."""
        ended, leaving = threading.Event(), threading.Event()
        with self._answered(node, seconds, request | {"lease": lease}) as (process, answer):

            def renew() -> None:
                assert process.stdin
                with suppress(OSError):
                    while not leaving.wait(_RENEW_SECONDS) and process.poll() is None:
                        process.stdin.write(b"\n")
                ended.set()

            thread = threading.Thread(target=renew, name="demac lease", daemon=True)
            thread.start()
            try:
                yield answer, ended
            finally:
                leaving.set()
                thread.join()
                _part(process)

    @contextmanager
    def _answered(
        self, node: Node, seconds: float, request: dict[str, object]
    ) -> Iterator[tuple[subprocess.Popen[bytes], dict[str, Any]]]:
        lines = "".join(json.dumps(each) + "\n" for each in (Path(errand.__file__).read_text(), request))
        # This is a file, since a master connection that ssh leaves behind would keep a pipe open.
        with tempfile.TemporaryFile() as complaints, _started(node, complaints) as process:
            answer = self._exchange(process, lines.encode(), seconds)
            if answer is None:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_HANG_UP_SECONDS)
                complaints.seek(0)
                raise ToolError(_explanation(node, process.returncode, complaints.read()))
            if "error" in answer:
                raise _ERRORS.get(answer.get("kind", ""), ToolError)(answer["error"])
            yield process, answer

    def _exchange(
        self, process: subprocess.Popen[bytes], data: bytes, seconds: float
    ) -> dict[str, Any] | None:
        """None if the process ends without an answer."""
        assert process.stdin and process.stdout
        sending, receiving = process.stdin.fileno(), process.stdout.fileno()
        os.set_blocking(sending, False)
        files, heard, until = select.poll(), b"", time.monotonic() + seconds
        files.register(sending, select.POLLOUT)
        files.register(receiving, select.POLLIN)
        while b"\n" not in (answer := heard.partition(errand.MARK)[2]):
            if self._is_recalled.is_set() or time.monotonic() > until:
                raise ToolError(f"its computer gave no answer in {seconds:g} s")
            for file, _ in files.poll(1000 * POLL_SECONDS):
                if file == receiving:
                    if not (more := os.read(receiving, 1 << 16)):
                        return None
                    heard += more
                    continue
                try:
                    data = data[os.write(sending, data) :]
                except BrokenPipeError:
                    data = b""
                if not data:
                    files.unregister(sending)
        return json.loads(answer.partition(b"\n")[0])


@contextmanager
def _started(node: Node, complaints: IO[bytes]) -> Iterator[subprocess.Popen[bytes]]:
    command = command_for(node)
    try:
        process = subprocess.Popen(
            command,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=complaints,
            # With no terminal and no askpass, not even a jump host's ssh can prompt.
            env=os.environ | {"SSH_ASKPASS_REQUIRE": "never"},
            start_new_session=True,
        )
    except OSError as error:
        hint = ". Install OpenSSH's client" if node.host else ""
        raise ToolError(f"cannot run {command[0]}: {error.strerror}{hint}") from None
    with process:
        try:
            yield process
        finally:
            assert process.stdin
            process.stdin.close()  # an errand that is not confirmed undoes its work
            try:
                process.wait(_HANG_UP_SECONDS)
            except subprocess.TimeoutExpired:
                with suppress(PermissionError):  # root's errand ends by itself, now that its input has
                    os.killpg(process.pid, signal.SIGKILL)


def _part(process: subprocess.Popen[bytes]) -> None:
    assert process.stdin
    with suppress(OSError, subprocess.TimeoutExpired):
        process.stdin.write(b"\n")
        process.stdin.close()
        process.wait(_PARTING_SECONDS)


def _explanation(node: Node, status: int | None, complaints: bytes) -> str:
    lines = [line.strip() for line in complaints.decode(errors="replace").splitlines() if line.strip()]
    said = "; ".join(line.rstrip(".") for line in lines[-3:]) or f"it ended with status {status}"
    if node.host and status == _SSH_FAILED:
        login = shlex.join(["ssh", *node.ssh, node.host])
        return f"{said}. `{login}` must log in without asking anything; `ssh-copy-id` installs your key"
    if node.needs_root and re.search(r"\bsudo(:|ers)", said):
        allow = 'echo "$USER ALL=(ALL) NOPASSWD: ALL" | sudo tee /etc/sudoers.d/demac'
        command = shlex.join(["ssh", "-t", *node.ssh, node.host, allow]) if node.host else allow
        return f"{said}. pynq needs root, and sudo must not ask for a password. Run this once: `{command}`"
    if status in _NOT_FOUND:
        return f"{said}. The key `python` names the Python to use"
    return said
