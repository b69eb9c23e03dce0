"""`Store`: the arrays that stay on an FPGA machine, at the top of its global memory."""

from __future__ import annotations

import weakref
from collections import deque
from collections.abc import Callable

from demac_runtime.errors import OutOfMemoryError, RequestError, size_text
from demac_runtime.fpga.registers import Register

from ..spans import Spans
from .bridge import SharedBuffer
from .device import Device
from .plan import whole_lines


class Stored:
    """The host holds its bytes until it has an `offset`. `ask` has the driver's thread answer a question."""

    def __init__(
        self, data: bytes, device: Device, ask: Callable[[Callable[[], bytes]], bytes | None]
    ) -> None:
        self.data, self.size, self._device, self._ask = data, len(data), device, ask
        self.offset: int | None = None

    def read(self) -> bytes:
        data = self._ask(self.fetch)
        if data is None and self.offset is not None:
            raise RequestError(
                "an array cannot be read in a future's callback, or once its machine has failed"
            )
        return self.data if data is None else data

    def fetch(self) -> bytes:
        if self.offset is None:
            return self.data
        if self._device[Register.ENABLE]:
            self._device.settle()
        return bytes(self._device.view(self.offset, self.size))


class Store:
    """An array is placed when a run first uses it, while no image is loaded. Only the driver calls it."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._spans = Spans(range(device.memory), SharedBuffer.LINE)  # counted down from the top
        self._placed: weakref.WeakSet[Stored] = weakref.WeakSet()
        self._dropped: deque[int] = deque()

    def place(self, arrays: list[Stored]) -> None:
        """It also leaves the rest of memory to the next image, as the device's `spare`."""
        device = self._device
        while self._dropped:
            self._spans.give(self._dropped.popleft())
        for stored in arrays:
            if stored.offset is not None:
                continue
            depth = self._spans.take(stored.size)
            if depth is None:
                raise OutOfMemoryError(
                    f"memory exhausted: an array that was put needs {size_text(stored.size)}, and "
                    f"{size_text(self._spans.free)} are available. {device.bridge.memory_advice}"
                )
            weakref.finalize(stored, self._dropped.append, depth)
            offset = device.memory - depth - whole_lines(stored.size)
            device.write(offset, stored.data)
            stored.offset, stored.data = offset, b""
            self._placed.add(stored)
        device.spare = device.memory - self._spans.end

    def rescue(self) -> None:
        """Brings every array back to the host, so that it outlives the machine."""
        for stored in self._placed:
            stored.data, stored.offset = bytes(self._device.view(stored.offset or 0, stored.size)), None
