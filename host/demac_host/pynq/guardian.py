"""`Guardian`: a process that stops the machine if this one dies.

Linux frees a dead process's buffer at once, and the machine would go on writing to memory that is then
someone else's. A fork shares the buffer and the board's lock, so both last until it has ended too.
"""

from __future__ import annotations

import os
import signal
import stat
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from demac_runtime.errors import BoardError


class Guardian:
    """It keeps the file `lock` open, and calls `stop` unless it has been dismissed."""

    def __init__(self, stop: Callable[[], object], lock: int) -> None:
        watched, self._pipe = os.pipe()
        before = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())  # for good, in the child
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # of threads: the child needs none of their locks
                self._pid = os.fork()
            if not self._pid:
                _watch(watched, lock, stop)
            os.setpgid(self._pid, self._pid)  # out of reach of a kill of this process's group
        except OSError as error:
            os.close(self._pipe)
            raise BoardError(f"cannot start the process that guards the machine: {error.strerror}") from None
        finally:
            os.close(watched)
            signal.pthread_sigmask(signal.SIG_SETMASK, before)

    def dismiss(self) -> None:
        with suppress(ProcessLookupError, ChildProcessError):  # the user's program may have reaped it
            if not os.waitpid(self._pid, os.WNOHANG)[0]:
                os.kill(self._pid, signal.SIGKILL)
                os.waitpid(self._pid, 0)
        os.close(self._pipe)


def _watch(pipe: int, lock: int, stop: Callable[[], object]) -> NoReturn:
    try:
        # The buffer belongs to a device's file. Any pipe or socket kept here would hide its end from a peer.
        for file in {int(path.name) for path in Path("/proc/self/fd").iterdir()} - {pipe, lock}:
            with suppress(OSError):
                if not stat.S_ISCHR(os.fstat(file).st_mode):
                    os.close(file)
        os.read(pipe, 1)
        stop()
    finally:
        os._exit(0)
