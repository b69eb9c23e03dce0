"""The Verilated machine as a bridge."""

import ctypes
import mmap
from pathlib import Path

import numpy as np

from demac_host.fpga.bridge import Bridge, SharedBuffer
from demac_runtime.errors import OutOfMemoryError, ToolError, size_text
from demac_runtime.fpga.records import Op
from demac_runtime.fpga.registers import REQUEST, Register
from demac_runtime.image import Image

from .array import Rig
from .models import Models

# Above 4 GB, as on a 64-bit board, so that the whole of the base address is exercised.
_BASE_ADDRESS = 0x8_1000_0000


class _Buffer(SharedBuffer):
    """The host has its own copy, like a cache that is never evicted, so a missing sync fails here."""

    def __init__(self, size: int) -> None:
        try:
            self.array, self.device = (
                np.frombuffer(mmap.mmap(-1, size, mmap.MAP_PRIVATE), np.uint8) for _ in range(2)
            )
        except OSError:
            raise OutOfMemoryError(
                f"this computer cannot spare {size_text(size)} twice over; lower `memory`"
            ) from None
        self.address = _BASE_ADDRESS

    def flush(self, start: int, stop: int) -> None:
        lines = self._lines(start, stop)
        self.device[lines] = self.array[lines]

    def invalidate(self, start: int, stop: int) -> None:
        lines = self._lines(start, stop)
        self.array[lines] = self.device[lines]

    def _lines(self, start: int, stop: int) -> slice:
        return slice(start - start % self.LINE, stop + -stop % self.LINE)


class VerilatorBridge(Bridge):
    """The machine's clock runs only during calls to the bridge. With `models`, it is fitted to each image.

    With a `rig`, it is board 0 of an array.
    """

    _library: ctypes.CDLL
    _model: Path
    clock_hz = 50_000_000
    stack_advice = "The target key `scratchpad` raises it"

    def __init__(
        self, model: Path, *, memory: int, latency: int, models: Models | None = None, rig: Rig | None = None
    ) -> None:
        self.rig = rig
        self._buffer, self._latency, self._models = _Buffer(memory), latency, models
        self._board: int | None = None
        self._open(model)

    def prepare(self, image: Image) -> None:
        if self._models:
            self._models.library(image)

    def is_prepared(self, image: Image) -> bool:
        return self._models is None or self._models.has(image)

    def fit(self, image: Image) -> bool:
        if self._models is None or (model := self._models.library(image)) == self._model:
            return False
        self._open(model)
        return True

    def _open(self, model: Path) -> None:
        """Puts a machine on the memory, in place of any other."""
        try:
            library = ctypes.CDLL(str(model))
        except OSError as error:
            raise ToolError(
                f"cannot load the simulator: {error}. Delete {model.parent} to rebuild it"
            ) from None
        pointer, u32, u64 = ctypes.c_void_p, ctypes.c_uint32, ctypes.c_uint64
        for function, result, arguments in (
            (library.board_open, pointer, (u64, pointer, u64, u32)),
            (library.board_close, None, (pointer,)),
            (library.board_read, ctypes.c_int64, (pointer, u32)),
            (library.board_write, ctypes.c_int64, (pointer, u32, u32)),
            (library.board_wait, ctypes.c_bool, (pointer, ctypes.c_double)),
        ):
            function.restype, function.argtypes = result, arguments
        self._shut()
        self._library, self._model, memory = library, model, self._buffer.device
        self._board = library.board_open(_BASE_ADDRESS, memory.ctypes.data, len(memory), self._latency)
        if self.rig and self._board:
            self.rig.build(library, self._board, self.clock_hz)

    def read(self, offset: int) -> int:
        return self._checked(self._library.board_read(self._board, offset), offset)

    def write(self, offset: int, value: int) -> None:
        if self.rig and offset == Register.REQUEST.value.offset and REQUEST.unpack(value)["op"] == Op.LAUNCH:
            self.rig.note_launch()
        self._checked(self._library.board_write(self._board, offset, value), offset)

    def allocate(self, size: int) -> SharedBuffer:
        if size > len(self._buffer.array):
            raise OutOfMemoryError(
                f"{size_text(size)} are needed, and {size_text(len(self._buffer.array))} are free"
            )
        return self._buffer

    def wait(self, seconds: float) -> bool:
        return self._library.board_wait(self._board, seconds)

    def close(self) -> None:
        self._shut()

    def _shut(self) -> None:
        board, self._board = self._board, None
        if board:
            self._library.board_close(board)

    @staticmethod
    def _checked(result: int, offset: int) -> int:
        if result < 0:
            raise ToolError(f"the simulated machine did not answer an access to register {offset:#x}")
        return result
