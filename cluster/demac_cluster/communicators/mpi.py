"""The MPI communicator. MPI loses nothing and survives nothing, so no peer is ever given up."""

from __future__ import annotations

import select
import threading
import time
from collections import deque
from collections.abc import Sequence
from math import inf
from typing import Any

from demac_host.guests import Bytes
from demac_runtime.errors import ToolError

from . import Communicator

HEAD_ADDRESS = "head"
_NODE_TAG, _HEAD_TAG, _FROM_HEAD_TAG = 0, 1, 2
_MOST_AT_ONCE = 256

# A blocking call of MPI's would spin on a core that the workers need. So it is polled, less and less often.
_SHARE_OF_SILENCE, _NAPS = 0.125, (0.0001, 0.001)
_LONG_SILENCE_SECONDS, _LONG_NAP = 1.0, 0.01

_calling = threading.Lock()
"""Rank 0 has a thread for the head and one for its node, and they take turns."""


def library() -> Any:
    """mpi4py's `MPI`, started."""
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError, OSError) as error:
        cause = str(error).splitlines()[0]
        raise ToolError(
            f"the target `mpi` needs an MPI library, such as MPICH or Open MPI: {cause}"
        ) from None
    if MPI.Query_thread() < MPI.THREAD_SERIALIZED:
        raise ToolError("the target `mpi` needs an MPI library that allows threads (MPI_THREAD_SERIALIZED)")
    return MPI


def address_of(rank: int) -> str:
    return f"rank:{rank}"


class Mpi(Communicator):
    """The head's end, or a rank's node's. `world` is a communicator of MPI's that nothing else uses."""

    patience = inf

    def __init__(self, world: Any, *, is_head: bool) -> None:
        self._mpi, self._world, self._is_head = library(), world, is_head
        self._status = self._mpi.Status()
        self._sending: deque[tuple[Any, bytes]] = deque()
        self._active_at = time.monotonic()

    def send(self, address: str, frame: bytes) -> bool:
        if address == HEAD_ADDRESS:
            rank, tag = 0, _HEAD_TAG
        else:
            rank, tag = int(address.partition(":")[2]), _FROM_HEAD_TAG if self._is_head else _NODE_TAG
        with _calling:
            self._sending.append((self._world.Isend([frame, self._mpi.BYTE], rank, tag), frame))
        self._active_at = time.monotonic()
        return True

    def wait(self, seconds: float, files: Sequence[int]) -> tuple[list[tuple[str, Bytes]], list[int]]:
        until, poller = time.monotonic() + seconds, select.poll()
        for file in files:
            poller.register(file, select.POLLIN)
        while True:
            frames, readable, now = self._collect(), poller.poll(0), time.monotonic()
            if frames or readable or now >= until:
                self._active_at = now if frames or readable else self._active_at
                return frames, [file for file, _ in readable]
            silence = now - self._active_at
            nap = min(max(_SHARE_OF_SILENCE * silence, _NAPS[0]), _NAPS[1])
            if nap < _NAPS[1]:
                time.sleep(nap)
            else:
                poller.poll(1000 * min(until - now, _LONG_NAP if silence > _LONG_SILENCE_SECONDS else nap))

    def expect(self, address: str, *, peers: int) -> None:
        """Every rank can already reach every other."""

    def is_connecting(self) -> bool:
        return False

    def broken(self) -> list[str]:
        return []

    def forget(self, address: str) -> None:
        """There is no connection to drop."""

    def close(self) -> None:
        until = time.monotonic() + 1
        while self._sending and time.monotonic() < until:
            self.wait(0.001, ())

    def drain_until(self, request: Any) -> None:
        """Takes in late frames until a request completes, since MPI may not end with any in flight."""
        while True:
            with _calling:
                if request.Test():
                    return
            self.wait(0.001, ())

    def _collect(self) -> list[tuple[str, Bytes]]:
        frames: list[tuple[str, Bytes]] = []
        with _calling:
            while self._sending and self._sending[0][0].Test():
                self._sending.popleft()
            for tag in (_HEAD_TAG,) if self._is_head else (_FROM_HEAD_TAG, _NODE_TAG):
                for _ in range(_MOST_AT_ONCE):
                    message = self._world.Improbe(self._mpi.ANY_SOURCE, tag, self._status)
                    if message is None:
                        break
                    data = bytearray(self._status.Get_count(self._mpi.BYTE))
                    message.Recv([data, self._mpi.BYTE])
                    frames.append(
                        (
                            HEAD_ADDRESS if tag == _FROM_HEAD_TAG else address_of(self._status.Get_source()),
                            data,
                        )
                    )
        return frames
