"""`Tenancy`: one process at a time has the board, and leaves word if its machine may be running."""

from __future__ import annotations

import fcntl
import json
import os
import time
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from demac_runtime.errors import BoardError
from demac_runtime.interrupts import POLL_SECONDS

VERSION = 1

_LOCK = Path("/run/demac/pynq.lock")
"""It is the same for every user, only root can make it, and like the PL it is empty after a boot."""


class InUse(BoardError):
    def __init__(self, pid: object) -> None:
        self.user = f"process {pid}" if type(pid) is int else "another process"
        super().__init__(
            f"the board is in use, by {self.user} there. Wait for its run, or close its connection; if it is "
            "a cluster's node, `demac cluster down` stops it"
        )


@dataclass(frozen=True)
class Loaded:
    """A machine in the PL: pynq's name for its bitstream, and the address of its registers."""

    bitstream: str
    address: int


class Tenancy:
    """`left` is a machine that an earlier tenant did not stop."""

    def __init__(self, patience: float) -> None:
        try:
            _LOCK.parent.mkdir(exist_ok=True)
            self.file = os.open(_LOCK, os.O_RDWR | os.O_CREAT, 0o644)
        except OSError as error:
            raise BoardError(f"cannot open the board's lock, {_LOCK}: {error.strerror}") from None
        try:
            self._lock(time.monotonic() + patience)
            said = self._read()
            if said.get("version", VERSION) != VERSION and said.get("running"):
                raise BoardError("another version of demac has left its machine running. Reboot the board")
            self.left = Loaded(**said["running"]) if said.get("running") else None
            self.note(self.left)
        except BaseException:
            os.close(self.file)
            raise

    def note(self, running: Loaded | None) -> None:
        text = json.dumps({"version": VERSION, "pid": os.getpid(), "running": running and asdict(running)})
        os.pwrite(self.file, text.encode().ljust(256), 0)  # one write, so that a kill leaves it whole

    def close(self) -> None:
        fcntl.flock(self.file, fcntl.LOCK_UN)  # closing would not do, if the user's program has forked
        os.close(self.file)

    def _lock(self, until: float) -> None:
        while True:
            with suppress(BlockingIOError):
                return fcntl.flock(self.file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if time.monotonic() >= until:
                raise InUse(self._read().get("pid"))
            time.sleep(POLL_SECONDS)

    def _read(self) -> dict[str, Any]:
        try:
            return dict(json.loads(os.pread(self.file, 4096, 0)))
        except (ValueError, TypeError):
            return {}
