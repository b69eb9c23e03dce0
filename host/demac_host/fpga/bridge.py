"""`Bridge`: the narrow way from the host to an FPGA machine."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from demac_runtime.image import Image


class SharedBuffer(ABC):
    """Memory that the machine sees at the AXI address `address`, and the host as the bytes of `array`.

    The two views agree only after a sync, which may move whole lines of `LINE` bytes.
    """

    LINE = 64
    address: int
    array: np.ndarray
    piece = 1 << 30
    """So many bytes are synced in a fraction of a second."""

    @abstractmethod
    def flush(self, start: int, stop: int) -> None:
        """Makes what the host wrote to a range visible to the machine."""

    @abstractmethod
    def invalidate(self, start: int, stop: int) -> None:
        """Makes what the machine wrote to a range visible to the host."""


class Bridge(ABC):
    """Registers, buffers and the interrupt. The driver uses a bridge from one thread at a time."""

    clock_hz: int
    board = "NAME"
    """What `demac build --board` calls it."""
    is_direct = True
    """Whether the host is attached to this board, and does not reach it through another."""
    memory_advice = "The target key `memory` raises it"
    stack_advice = "`demac build --scratchpad` raises it"

    @abstractmethod
    def read(self, offset: int) -> int:
        """Reads the 32-bit register at a byte offset."""

    def read_many(self, offsets: Sequence[int]) -> list[int]:
        """Reads registers in order. Where a round trip is slow, they share one."""
        return [self.read(offset) for offset in offsets]

    @abstractmethod
    def write(self, offset: int, value: int) -> None:
        """Writes the 32-bit register at a byte offset."""

    @abstractmethod
    def allocate(self, size: int) -> SharedBuffer:
        """The machine's global memory: contiguous, and aligned to 4 KB."""

    @abstractmethod
    def wait(self, seconds: float) -> bool:
        """Waits at most this long for the interrupt, and says whether it is raised."""

    def prepare(self, image: Image) -> None:  # noqa: B027
        """Does the slow part of `fit`. Unlike the other methods, it may be called at any time."""

    def is_prepared(self, image: Image) -> bool:
        return True

    def fit(self, image: Image) -> bool:
        """Whether it has replaced the stopped machine by one with the image's accelerators. Memory stays."""
        return False

    @abstractmethod
    def close(self) -> None:
        """Frees the bridge and its buffers."""
