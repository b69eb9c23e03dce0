"""Another board of an array, as a bridge and as a device."""

from __future__ import annotations

import mmap
from collections.abc import Iterable, Sequence

import numpy as np

from demac_runtime.errors import FaultError
from demac_runtime.fpga.addresses import GLOBAL
from demac_runtime.fpga.packets import REGISTERS

from ..fpga.bridge import Bridge, SharedBuffer
from ..fpga.device import Device
from .post import Post


class _RemoteBuffer(SharedBuffer):
    """The board's node manager reads and writes its memory, so the board must be enabled."""

    piece = 1 << 14

    def __init__(self, post: Post, board: int, size: int, address: int) -> None:
        self._post, self._board, self.address = post, board, address
        self.array = np.frombuffer(mmap.mmap(-1, size, mmap.MAP_PRIVATE), np.uint8)

    def flush(self, start: int, stop: int) -> None:
        start, stop = start - start % 4, stop + -stop % 4
        self._post.write(self._board, GLOBAL + start, self.array[start:stop].view("<u4").tolist())

    def invalidate(self, start: int, stop: int) -> None:
        start, stop = start - start % 4, stop + -stop % 4
        (words,) = self._post.read([(self._board, GLOBAL + start, (stop - start) // 4)])
        self.array[start:stop].view("<u4")[:] = 0 if words is None else words


class RemoteBridge(Bridge):
    """Every board has its memory at the AXI `address` of board 0's. The interrupt is board 0's too."""

    is_direct = False

    def __init__(self, post: Post, number: int, address: int) -> None:
        self._post, self._number, self._address = post, number, address
        near = post.bridge
        self.clock_hz, self.board = near.clock_hz, near.board
        self.memory_advice, self.stack_advice = near.memory_advice, near.stack_advice

    def read(self, offset: int) -> int:
        return self.read_many([offset])[0]

    def read_many(self, offsets: Sequence[int]) -> list[int]:
        runs: list[list[int]] = []
        for offset in offsets:
            if runs and offset == runs[-1][0] + 4 * runs[-1][1]:
                runs[-1][1] += 1
            else:
                runs.append([offset, 1])
        parts = self._post.read([(self._number, REGISTERS + start, count) for start, count in runs])
        return [word for part in parts for word in part or ()]

    def write(self, offset: int, value: int) -> None:
        self._post.set(self._number, offset, value)

    def allocate(self, size: int) -> SharedBuffer:
        return _RemoteBuffer(self._post, self._number, size, self._address)

    def wait(self, seconds: float) -> bool:
        return self._post.bridge.wait(seconds)

    def close(self) -> None:
        pass


class RemoteDevice(Device):
    """A packet can read a scratchpad as well as global memory, which saves a request for each word."""

    def __init__(self, post: Post, number: int, like: Device) -> None:
        self._post, self.number = post, number
        super().__init__(
            RemoteBridge(post, number, like.memory_address), memory=like.memory, build_id=like.build_id
        )

    def read(self, address: int, size: int) -> bytes:
        skipped = address % 4
        (words,) = self._post.read([(self.number, address - skipped, (skipped + size + 3) // 4)])
        if words is None or address >> 16 == REGISTERS >> 16:
            raise FaultError(f"bad address {address:#x}")
        return np.array(words, "<u4").tobytes()[skipped : skipped + size]

    def words(self, places: Iterable[int]) -> list[int]:
        return [(found or [0])[0] for found in self._post.read([(self.number, at, 1) for at in places])]
