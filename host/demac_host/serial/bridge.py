"""`SerialBridge`: a board's registers and memory, over its link."""

from __future__ import annotations

import mmap
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise

import numpy as np

from demac_runtime import wire
from demac_runtime.errors import BoardError, OutOfMemoryError, size_text
from demac_runtime.wire import Op

from ..fpga.bridge import Bridge, SharedBuffer
from .line import Line
from .link import MOST_WORDS, MOST_ZEROS, Command, Link

_POLL_SECONDS = 0.002


def _pieces(start: int, stop: int, most: int) -> Iterator[tuple[int, int]]:
    return ((at, min(at + most, stop)) for at in range(start, stop, most))


class _Mirror(SharedBuffer):
    """The host's copy of the board's memory. Lines of zeros are named, and not sent."""

    address, piece = 0, 1 << 16

    def __init__(self, link: Link, size: int) -> None:
        self._link, self.array = link, np.frombuffer(mmap.mmap(-1, size, mmap.MAP_PRIVATE), np.uint8)

    def flush(self, start: int, stop: int) -> None:
        start, stop = start - start % self.LINE, stop + -stop % self.LINE
        if start >= stop:
            return
        is_filled = np.asarray(self.array[start:stop].reshape(-1, self.LINE).any(axis=1))
        edges = [0, *(np.flatnonzero(np.diff(is_filled)) + 1).tolist(), len(is_filled)]
        for first, end in pairwise(edges):
            op, most = (Op.WRITE, MOST_WORDS) if is_filled[first] else (Op.ZERO, MOST_ZEROS)
            for at, until in _pieces(start + first * self.LINE, start + end * self.LINE, 4 * most):
                data = self.array[at:until].tobytes() if op is Op.WRITE else b""
                self._link.queue(op, at, (until - at) // 4, data)
        if stop - start >= self.piece:
            self._link.drain()

    def invalidate(self, start: int, stop: int) -> None:
        if start >= stop:
            return
        start, stop = start - start % 4, stop + -stop % 4
        pieces = _pieces(start, stop, 4 * MOST_WORDS)
        reads = [self._link.queue(Op.READ, at, (until - at) // 4) for at, until in pieces]
        self.array[start:stop] = np.frombuffer(_answers(self._link, reads), np.uint8)


class SerialBridge(Bridge):
    """Writes wait for the next read, and share its round trip. `board` and `memory` are the board's word."""

    memory_advice = "That is as much as the board's SDRAM allows"

    def __init__(self, port: str, baud: int) -> None:
        self.link = Link(Line(port, baud))
        try:
            hello = self.link.queue(Op.HELLO, wire.ABOUT, wire.GREETING.size // 4)
            magic, version, self.clock_hz, self.memory, name = wire.GREETING.unpack(
                _answers(self.link, [hello])
            )
            if magic != wire.MAGIC or version != wire.VERSION:
                raise BoardError(
                    f"the board on {port} speaks version {version} of the serial protocol, and this demac "
                    f"speaks {wire.VERSION}. Rebuild its bundle with `demac build`, and load it with `demac "
                    "flash`"
                )
        except BaseException:
            self.link.line.close()
            raise
        self.board = name.rstrip(b"\0").decode(errors="replace")

    def read(self, offset: int) -> int:
        return self.read_many([offset])[0]

    def read_many(self, offsets: Sequence[int]) -> list[int]:
        runs: list[list[int]] = []
        for offset in offsets:
            if runs and offset == runs[-1][0] + 4 * runs[-1][1] and runs[-1][1] < MOST_WORDS:
                runs[-1][1] += 1
            else:
                runs.append([offset, 1])
        reads = [self.link.queue(Op.READ, wire.REGISTERS + start, count) for start, count in runs]
        return np.frombuffer(_answers(self.link, reads), "<u4").tolist()

    def write(self, offset: int, value: int) -> None:
        self.link.queue(Op.WRITE, wire.REGISTERS + offset, 1, value.to_bytes(4, "little"))

    def allocate(self, size: int) -> SharedBuffer:
        if size > self.memory:
            raise OutOfMemoryError(
                f"{size_text(size)} are needed, and the board has {size_text(self.memory)}"
            )
        return _Mirror(self.link, size)

    def wait(self, seconds: float) -> bool:
        """Every answer carries the interrupt."""
        until = time.monotonic() + seconds
        while True:
            _answers(self.link, [self.link.queue(Op.READ, wire.ABOUT, 0)])
            if self.link.interrupt or (left := until - time.monotonic()) <= 0:
                return self.link.interrupt
            time.sleep(min(left, _POLL_SECONDS))

    def close(self) -> None:
        with suppress(BoardError):
            self.link.drain()
        self.link.line.close()


def _answers(link: Link, reads: Sequence[Command]) -> bytes:
    link.drain()
    return b"".join([read.answer or b"" for read in reads])
