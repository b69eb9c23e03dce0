"""`InterruptLine`: the machine's interrupt, through an AXI interrupt controller and Linux's UIO driver.

pynq says where all three are. Its own `Interrupt` is not used, because that ties the line to one asyncio
loop for the life of the process, and every connection here has a thread of its own.
"""

from __future__ import annotations

import os
import select
import sys
from typing import Any

from .zynq import CELL

_STATUS, _ENABLE, _ACKNOWLEDGE, _MASTER = 0x00, 0x08, 0x0C, 0x1C
_HARDWARE_ON = 3
_UNMASK = (1).to_bytes(4, sys.byteorder)


class InterruptLine:
    """Raises `LookupError` or `OSError` if the design or the board has no such line."""

    def __init__(self, pynq: Any, overlay: Any) -> None:
        pins = [pin for name, pin in overlay.interrupt_pins.items() if name.startswith(f"{CELL}/")]
        if not pins:
            raise LookupError("the design does not connect it to an AXI interrupt controller")
        pin = pins[0]
        number = overlay.interrupt_controllers[pin["controller"]]["raw_irq"]
        if (device := pynq.interrupt.get_uio_irq(number)) is None:
            raise LookupError(f"the board has no UIO device for interrupt {number}")
        self._bit = 1 << pin["index"]
        self._controller = pynq.MMIO(overlay.ip_dict[pin["controller"]]["phys_addr"], 32)
        self._file = os.open(device, os.O_RDWR)
        self._arrivals = select.poll()
        self._arrivals.register(self._file, select.POLLIN)
        self._controller.write(_ENABLE, self._bit)
        self._controller.write(_MASTER, _HARDWARE_ON)

    def wait(self, seconds: float) -> bool:
        # The controller remembers a level that has gone, and takes one that is still there again.
        self._controller.write(_ACKNOWLEDGE, self._bit)
        if self._controller.read(_STATUS) & self._bit:
            return True
        self._arrives(0)  # one that came after the last wait had given up
        os.write(self._file, _UNMASK)  # Linux masks the line each time that it fires
        return self._arrives(seconds)

    def close(self) -> None:
        os.close(self._file)

    def _arrives(self, seconds: float) -> bool:
        return bool(self._arrivals.poll(1000 * seconds) and os.read(self._file, 4))
