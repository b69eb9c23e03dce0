"""What the head has done on a node's computer: start the node, end it, read its log, or see to its board.

The head sends this file's text to a Python there, so it needs the standard library alone. A request follows
as a line of JSON, and the answer is a line that starts with `MARK`: a login script may print things too.
"""

from __future__ import annotations

import base64
import hashlib
import json
import os
import select
import signal
import subprocess
import sys
import time
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

MARK = b"demac answers: "
_LOG_BYTES = 1 << 20
_LOOK_SECONDS, _TERM_SECONDS, _KILL_SECONDS = 0.1, 2.0, 5.0


class Failure(Exception):
    """Its arguments are the message, and perhaps the `kind` of error."""


def data_folder() -> Path:
    return _folder("XDG_DATA_HOME", ".local/share") / "clusters"


def private(folder: Path) -> Path:
    """Makes sure that the folder exists, and is its owner's alone."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.chmod(0o700)
    return folder


def stamp_of(pid: int) -> str:
    """What tells a process from any other that has had its number. It is empty for one that has ended."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].decode().split()
    except OSError:
        return ""
    state, threads, started = fields[0], fields[17], fields[19]
    if state in "ZX" and int(threads) <= 1:  # its files stay open until its last thread has gone
        return ""
    with suppress(OSError):
        started += " " + Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    return started


def start(
    settings: dict[str, Any],
    log: str,
    archive: str,
    folder: str,
    environment: dict[str, str],
    needs: dict[str, str],
    lease: float = 0,
) -> None:
    """Starts a node from `archive`, or else from the demac that is installed here.

    The node stays only if the head then sends a line, to say that it has recorded it. So a head that is
    interrupted, or whose connection drops, leaves no node that nobody knows of. With a `lease`, it stays
    only while the head sends something within every so many seconds.
    """
    _require(needs | ({} if archive else {"demac_sim": "demac"}))
    program = [str(_stored(base64.b64decode(archive)))] if archive else ["-P", "-m", "demac_cluster.node"]
    path = data_folder() / log
    private(path.parent)
    if path.exists():
        path.replace(f"{path}.1")
    node = subprocess.Popen(
        [sys.executable, *program],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600),
        cwd=folder or None,
        env=os.environ | environment,
        start_new_session=True,
    )
    assert node.stdin and node.stdout
    is_recorded = False
    try:
        with suppress(BrokenPipeError):
            node.stdin.write(json.dumps(settings).encode() + b"\n")
            node.stdin.flush()
        if sys.stdin in select.select([node.stdout, sys.stdin], [], [])[0]:
            return
        if not (line := node.stdout.readline()):
            raise Failure(f"it ended at once, and {path} says: {_tail(path, 1).strip() or 'nothing'}")
        if "error" in (greeting := json.loads(line)):
            raise Failure(greeting["error"], greeting["kind"])
        _answer(port=greeting["port"], pid=node.pid, stamp=stamp_of(node.pid), log=str(path))
        if lease:
            _attend(node, lease)
        else:
            is_recorded = bool(sys.stdin.buffer.readline())
    finally:
        if not is_recorded and node.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(node.pid, signal.SIGKILL)
            node.wait()


def end(pid: int, stamp: str, grace: float) -> None:
    """Gives a node `grace` seconds to end by itself. No signal goes to another process with its number."""
    steps = [
        ((), grace),
        ((signal.SIGTERM, signal.SIGCONT), _TERM_SECONDS),
        ((signal.SIGKILL,), _KILL_SECONDS),
    ]
    for signals, seconds in steps:
        for number in signals:
            if stamp and stamp_of(pid) == stamp:
                with suppress(ProcessLookupError):
                    os.kill(pid, number)
        until = time.monotonic() + seconds
        while (is_alive := stamp and stamp_of(pid) == stamp) and time.monotonic() < until:
            time.sleep(0.02)
        if not is_alive:
            return _answer()
    raise Failure(f"process {pid} outlives SIGKILL")


def read(log: str, lines: int) -> None:
    path = data_folder() / log
    _answer(path=str(path), text=_tail(path, lines) if path.exists() else None)


def board(archive: str, action: str, design: dict[str, Any] | None, arguments: dict[str, Any]) -> None:
    """Has the agent's own code flash or describe the PYNQ board that this is."""
    _require({"pynq": "pynq"})
    sys.path.insert(0, str(_stored(base64.b64decode(archive))))
    sent = design and import_module("demac_host.pynq.design").Design.unpack(design)
    try:
        _answer(result=getattr(import_module("demac_host.pynq.machine"), action)(sent, **arguments))
    except import_module("demac_runtime.errors").Error as error:
        raise Failure(str(error), error.kind) from None


def _require(needs: dict[str, str]) -> None:
    """`needs` has packages by their modules, beyond those that every node needs."""
    needs = {"numpy": "NumPy", "zmq": "pyzmq"} | needs
    if missing := [package for module, package in needs.items() if not find_spec(module)]:
        why = "; a simulated machine needs all of demac there" if "demac" in missing else ""
        raise Failure(f"{sys.executable} lacks {' and '.join(missing)}{why}. `python` names another Python")


def _attend(node: subprocess.Popen[bytes], lease: float) -> None:
    """Until the head hangs up or falls silent, or the node ends. A node ends when its input does."""
    assert node.stdin
    until = time.monotonic() + lease
    while node.poll() is None and time.monotonic() < until:
        if select.select([sys.stdin], [], [], _LOOK_SECONDS)[0]:
            until = time.monotonic() + lease * bool(os.read(sys.stdin.fileno(), 4096))
    node.stdin.close()
    with suppress(subprocess.TimeoutExpired):
        node.wait(_KILL_SECONDS)


def _tail(path: Path, lines: int) -> str:
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _LOG_BYTES))
        return "".join(file.read(_LOG_BYTES).decode(errors="replace").splitlines(keepends=True)[-lines:])


def _folder(variable: str, default: str) -> Path:
    given = Path(os.environ.get(variable, ""))
    return (given if given.is_absolute() else Path.home() / default) / "demac"


def _stored(archive: bytes) -> Path:
    folder = private(_folder("XDG_CACHE_HOME", ".cache") / "agents")
    path = folder / f"{hashlib.sha256(archive).hexdigest()[:32]}.pyz"
    if not path.exists() or path.read_bytes() != archive:
        draft = path.with_suffix(f".{os.urandom(8).hex()}")  # computers may share a home folder
        try:
            draft.write_bytes(archive)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    return path


def _answer(**values: object) -> None:
    sys.stdout.buffer.write(b"\n" + MARK + json.dumps(values).encode() + b"\n")
    sys.stdout.flush()


if __name__ == "__main__":
    request = json.loads(sys.stdin.buffer.readline())
    errands: dict[str, Any] = {"start": start, "end": end, "read": read, "board": board}
    try:
        errands[request.pop("errand")](**request)
    except Failure as failure:
        _answer(**dict(zip(("error", "kind"), failure.args, strict=False)))
    except OSError as error:
        _answer(error=str(error))
